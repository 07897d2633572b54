"""Writes the Numba kernel that takes several level set steps in a tile, in the cache."""

from collections.abc import Iterable
from math import prod

import numpy as np

from gpuls.backends.cpu.scaffold import (
    TILE_ORIGIN,
    Scratch,
    Source,
    each_item,
    load_row,
    module,
    store_row,
)
from gpuls.backends.program import (
    CELLS,
    FORCE,
    PHI,
    StepSignature,
    trace_step,
)
from gpuls.backends.tiling import TILE, as_3d
from gpuls.backends.tracer import Node

SWEEP_SETUP = """\
awake, sweeps, tolerance = pointer(words[8], np.float64), words[9], values[0]
{values}
for i in range({size}):
    z, y, x = i // {plane} - 1, i // {pitch} % {rows} - {halo_y}, i % {pitch} - 1
    s[{z} + i], s[{y} + i], s[{x} + i], s[{cells} + i] = z, y, x, 0
    faces = 2 * (z == 0) + 4 * (z == {tz} - 1) + 8 * (y == 0) + 16 * (y == {ty} - 1)
    faces += 1 + 32 * (x == 0) + 64 * (x == {tx} - 1)
    s[{faces} + i] = faces * (0 <= y < {ty}) * (0 <= x < {tx})
"""
SWEEP_TILE = """\
    tile = work[item]
    {origin}
    for dz in range({tz} + 2):
        for dy in range({rows}):
            z, y, at = z0 + dz - 1, y0 + dy - {halo_y}, dz * {plane} + dy * {pitch}
            {loads}
    tile = work[min(item + 1, queue[1] - 1)]
    next_x = tile % tiles_x * {tx}
    next_y, next_z = tile // tiles_x % tiles_y * {ty}, tile // tiles_x // tiles_y * {tz}
    tile = work[item]
    for z in range(next_z, next_z + {tz}):
        for y in range(next_y, next_y + {ty}):
            prefetch(ahead(row_of(d0, a0, 0, z, y), next_x + {tx}))
            prefetch(ahead(row_of(d0, a0, 0, z, y), next_x))
            prefetch(ahead(row_of(d1, a1, 0, z, y), next_x))
            prefetch(ahead(row_of(d2, a2, 0, z, y), next_x + {tx}))
            prefetch(ahead(row_of(d2, a2, 0, z, y), next_x))
    first_z, first_y, first_x = real(-z0), real(-y0), real(-x0)
    last_z, last_y = real(max(depth - 2, 0) - z0), real(max(height - 2, 0) - y0)
    last_x = real(max(width - 2, 0) - x0)
    to_z, to_y, to_x = real(depth - z0), real(height - y0), real(width - x0)
    for i in range({size}):
        {share}
        s[{before} + i] = s[{phi} + i]
    for _ in range(sweeps):
        for i in range({cell_count}):
            {diffusivity}
        for i in range({plane}, {plane} + {sample_count}):
            {update}
        for i in range({plane}, {plane} + {sample_count}):
            s[{phi} + i] = select(s[{faces} + i] > 0, s[{moved} + i], s[{phi} + i])
    faces = 0
    for i in range({plane}, {size} - {plane}):
        moving = abs(s[{phi} + i] - s[{before} + i]) > tolerance
        moving &= (s[{z} + i] < to_z) & (s[{y} + i] < to_y) & (s[{x} + i] < to_x)
        faces |= np.int32(select(moving, s[{faces} + i], real(0)))
    for z in range(z0, min(z0 + {tz}, depth)):
        for y in range(y0, min(y0 + {ty}, height)):
            at = (z - z0 + 1) * {plane} + (y - y0 + {halo_y}) * {pitch} + 1
            {store}
    if faces:
        awake[tile] = 1
        wake(awake, tile, faces >> 1, tile_z, tiles_z, tiles_y * tiles_x)
        wake(awake, tile, faces >> 3, tile_y, tiles_y, tiles_x)
        wake(awake, tile, faces >> 5, tile_x, tiles_x, 1)
"""


def sweep_source(signature: StepSignature) -> Source:
    """A kernel that steps a whole padded tile as one flat row, and discards the halo's moves."""
    ndim, layouts = signature.ndim, signature.layouts
    tile, halo_y = as_3d(TILE[ndim], 1), ndim - 2
    pitch, rows = tile[2] + 2, tile[1] + 2 * halo_y
    plane, size = pitch * rows, prod((tile[0] + 2, rows, pitch))
    scratch = Scratch()
    names = ("z", "y", "x", "faces", "before", "phi", "cells", "force", "weights", "moved")
    at = dict(zip(names, scratch.reserve(size + 2 * pitch, len(names)), strict=True))
    trace, share, diffusivity, update = trace_step(signature)

    def leaf(node: Node) -> str:
        if node[0] == "value":
            return f"value{node[1]}"
        if node[0] in ("before", "after"):
            axis = "zyx"[node[1]]
            index = f"s[{at[axis]} + i]"
            return f"{index} - first_{axis}" if node[0] == "before" else f"last_{axis} - {index}"
        _, array, _, (dz, dy, dx) = node
        start = {PHI: at["phi"], CELLS: at["cells"], FORCE: at["force"]}[array]
        return f"s[{start + dz * plane + dy * pitch + dx} + i]"

    def lines(statements: Iterable[str], depth: int) -> str:
        return ("\n" + "    " * depth).join(statements)

    loaded = {0: "phi", 2: "force", 3: "weights"}
    loads = [
        load_row(n, layouts[n], f"{at[name]} + at", "0, z, y", "x0 - 1", str(pitch))
        for n, name in loaded.items()
        if n < len(layouts)
    ]
    weighted = f"s[{at['cells']} + i] = v{diffusivity} * s[{at['weights']} + i]"
    shared = f"s[{at['weights']} + i] {'*=' if len(layouts) > 3 else '='} v{share}"
    fields = dict(
        **at,
        **dict(zip(("tz", "ty", "tx"), tile, strict=True)),
        halo_y=halo_y,
        pitch=pitch,
        rows=rows,
        plane=plane,
        size=size,
        cell_count=size - plane,
        sample_count=size - 2 * plane,
        values=lines((f"value{n} = values[{n + 1}]" for n in range(signature.values)), 0),
        origin=lines((line.format(*tile) for line in TILE_ORIGIN), 1),
        loads=lines(loads, 3),
        share=lines([*trace.python([share], leaf), shared], 2),
        diffusivity=lines([*trace.python([diffusivity], leaf), weighted], 3),
        update=lines([*trace.python([update], leaf), f"s[{at['moved']} + i] = v{update}"], 3),
        store=store_row(
            1, layouts[1], f"{at['phi']} + at", "0, z, y", f"min({tile[2]}, width - x0)"
        ),
    )
    setup, one_tile = (part.format(**fields).splitlines() for part in (SWEEP_SETUP, SWEEP_TILE))
    return module(np.float32, layouts, [*setup, *each_item(one_tile)], scratch)
