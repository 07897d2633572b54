"""Writes the Python source of Numba kernels around traced formulas.

Every kernel takes its words and values, a work list, a cursor into that list, its own bins and its
own scratch buffer. The cursor holds the next item, the end, and how many items to take at once.
"""

from collections.abc import Iterable
from math import prod
from typing import NamedTuple

import numpy as np

from gpuls.backends.compiled import HEADER
from gpuls.backends.interface import FIXED_ONE
from gpuls.backends.program import (
    CELLS,
    FORCE,
    PHI,
    Layout,
    Program,
    Signature,
    StepSignature,
    trace_step,
)
from gpuls.backends.tiling import LONGEST_RUN, TILE, as_3d
from gpuls.backends.tracer import Node

PROLOGUE = """\
import numpy as np
from gpuls.backends.cpu.intrinsics import *
from gpuls.backends.cpu.rows import *

real = np.{real}

def run(all_words, all_values, all_work, all_cursor, all_bins, scratch):
    words, values = pointer(all_words.ctypes.data, np.int64), pointer(all_values.ctypes.data, real)
    work, cursor = pointer(all_work.ctypes.data, np.int64), pointer(all_cursor.ctypes.data, np.int64)
    bins = pointer(all_bins.ctypes.data, np.int64)
    s = pointer((np.int64(scratch.ctypes.data) + 63) & -64, real)
    depth, height, width = words[0], words[1], words[2]
    tiles_z, tiles_y, tiles_x = words[3], words[4], words[5]
"""
TILE_ORIGIN = [
    "tile_x, tile_y = tile % tiles_x, tile // tiles_x % tiles_y",
    "tile_z = tile // tiles_x // tiles_y",
    "z0, y0, x0 = tile_z * {0}, tile_y * {1}, tile_x * {2}",
]


class Source(NamedTuple):
    text: str
    scratch: int
    """Numbers in the scratch buffer."""


class _Scratch:
    def __init__(self) -> None:
        self.size = 0

    def reserve(self, count: int) -> int:
        start = self.size
        # Whole cache lines, and an odd number of them so that rows fall in different sets.
        self.size += 16 * (-(-count // 16) | 1)
        return start


def _block(header: str, body: Iterable[str]) -> list[str]:
    return [header, *(f"    {line}" for line in body)]


def _each_item(body: Iterable[str]) -> list[str]:
    share = _block("for item in range(first, min(first + cursor[2], cursor[1])):", body)
    take = "first = fetch_add(cursor, cursor[2])"
    return [take, *_block("while first < cursor[1]:", [*share, take])]


def _module(real: type, layouts: Iterable[Layout], body: list[str], scratch: _Scratch) -> Source:
    arrays = []
    for n, layout in enumerate(layouts):
        dtype = "uint8" if layout.dtype == np.bool_ else layout.dtype.name
        arrays.append(f"a{n} = ahead(words, {HEADER + 8 * n})")
        arrays.append(f"d{n} = pointer(a{n}[0], np.{dtype})")
    lines = _block(PROLOGUE.format(real=real.__name__), [*arrays, *body])
    return Source("\n".join(lines) + "\n", scratch.size)


def _scale(layout: Layout) -> str:
    return f"real({1 / FIXED_ONE if layout.fixed_point else 1})"


def _load(n: int, layout: Layout, target: str, place: str, x: str, count: str) -> str:
    load = "load_packed" if layout.packed else "load_strided"
    row = f"row_of(d{n}, a{n}, {place})"
    return f"{load}(ahead(s, {target}), {row}, a{n}, {x}, {count}, {_scale(layout)})"


def _store(n: int, layout: Layout, source: str, place: str, count: str) -> str:
    if not layout.packed:
        raise ValueError("an output must be contiguous along its last axis")
    store = "store_fixed" if layout.fixed_point else "store_plain"
    return f"{store}(ahead(row_of(d{n}, a{n}, {place}), x0), ahead(s, {source}), {count})"


def _zoomed(coordinate: str, shift: int) -> str:
    if shift == 0:
        return coordinate
    return f"({coordinate} << {shift})" if shift > 0 else f"({coordinate} >> {-shift})"


class _RowReader:
    """Prints a formula's leaves, and collects what must run before its loop for them to work."""

    def __init__(self, signature: Signature, program: Program, scratch: _Scratch) -> None:
        self.layouts, self.scratch = signature.layouts, scratch
        self.ramp = scratch.reserve(LONGEST_RUN)
        self.once = [f"ramp(ahead(s, {self.ramp}), {LONGEST_RUN})"]
        self.per_row: list[str] = []
        spans: dict[tuple[int, int, int, int], list[int]] = {}
        for number in program.trace.needed(program.results):
            node = program.trace.nodes[number]
            if node[0] == "load":
                _, array, channel, (dz, dy, dx) = node
                spans.setdefault((array, channel, dz, dy), []).append(dx)
        self.starts = {row: self._stage(*row, min(dx), max(dx)) for row, dx in spans.items()}

    def _stage(self, array: int, channel: int, dz: int, dy: int, left: int, right: int) -> int:
        layout = self.layouts[array]
        zoom_z, zoom_y, zoom_x = layout.zoom
        place = f"{channel}, {_zoomed('z', zoom_z)} + {dz}, {_zoomed('y', zoom_y)} + {dy}"
        x = f"{_zoomed('x0', zoom_x)} + {left}"
        start = self.scratch.reserve((LONGEST_RUN << max(zoom_x, 0)) + right - left + 1)
        if zoom_x >= 0:
            count = f"{_zoomed('(n - 1)', zoom_x)} + {right - left + 1}"
            self.per_row.append(_load(array, layout, str(start), place, x, count))
            return start - left
        if left != right:
            raise ValueError("a coarser array can be read at one offset along a row only")
        narrow, count = self.scratch.reserve(LONGEST_RUN), f"{_zoomed('(n - 1)', zoom_x)} + 1"
        self.per_row.append(_load(array, layout, str(narrow), place, x, count))
        rows = f"ahead(s, {start}), ahead(s, {narrow})"
        self.per_row.append(
            f"double({rows}, {count})" if zoom_x == -1 else f"magnify({rows}, x0, {-zoom_x}, n)"
        )
        return start - left

    def __call__(self, node: Node) -> str:
        kind, array, *rest = node
        name = f"{kind}{len(self.once)}_{len(self.per_row)}"
        if kind == "value":
            self.once.append(f"{name} = values[{array}]")
            return name
        if kind == "entry":
            self.once.append(
                f"{name} = real(d{array}[bounded({rest[0]}, a{array}[7]) * a{array}[4]])"
            )
            return name
        if kind == "lookup":
            self.once.append(f"{name}, {name}_step = a{array}[7], a{array}[4]")
            return f"real(d{array}[bounded(np.int64(v{rest[0]}), {name}) * {name}_step])"
        zoom = self.layouts[array].zoom
        if kind == "load":
            channel, (dz, dy, dx) = rest
            return f"s[{self.starts[array, channel, dz, dy] + dx} + {1 << max(zoom[2], 0)} * i]"
        axis, distance = rest
        position = f"{_zoomed(('z', 'y', 'x0')[axis], zoom[axis])} + {distance}"
        self.per_row.append(f"{name} = {position}")
        if axis < 2:
            self.per_row.append(f"{name}_fits = ({name} >= 0) & ({name} < a{array}[{5 + axis}])")
            return f"{name}_fits"
        self.per_row.append(f"{name}_from, {name}_to = real(-{name}), real(a{array}[7] - {name})")
        x = f"s[{self.ramp} + i] * real({2.0 ** zoom[2]})"
        return f"({x} >= {name}_from) & ({x} < {name}_to)"


def apply_source(signature: Signature, program: Program) -> Source:
    """A kernel that takes runs of tiles row by row, and sums down columns before across them."""
    tile = as_3d(TILE[signature.ndim], 1)
    scratch = _Scratch()
    reader = _RowReader(signature, program, scratch)
    sample = program.trace.python(program.results, reader)
    before_run, after_row, after_run = [], [], []
    for array, channel, node in program.stores:
        at = scratch.reserve(LONGEST_RUN)
        sample.append(f"s[{at} + i] = v{node}")
        after_row.append(_store(array, signature.layouts[array], str(at), f"{channel}, z, y", "n"))
    for row, node in enumerate(program.sums + program.maxima):
        at, is_sum = scratch.reserve(LONGEST_RUN), row < len(program.sums)
        cell = f"s[{at} + i]"
        fold = f"ahead(per_tile, {row} * tiles + tile), ahead(s, {at}), {tile[2]}, count"
        before_run.append(f"fill(ahead(s, {at}), real({0 if is_sum else '-np.inf'}), span)")
        if is_sum:
            sample.append(f"{cell} += v{node}")
            after_run.append(f"fold_sums({fold}, words[11])")
        else:
            sample.append(f"{cell} = select(v{node} > {cell}, v{node}, {cell})")
            after_run.append(f"fold_maxima({fold})")
    for pair in program.bins:
        starts = [scratch.reserve(LONGEST_RUN) for _ in pair]
        sample += [f"s[{at} + i] = v{n}" for at, n in zip(starts, pair, strict=True)]
        rows = f"ahead(s, {starts[0]}), ahead(s, {starts[1]})"
        after_row.append(f"add_to_bins(bins, words[10], {rows}, n)")

    hints = [
        f"prefetch(ahead(row_of(d{n}, a{n}, 0, z + {8 // tile[1] or 1}, y), x0 + i))"
        for n, layout in enumerate(signature.layouts)
        if layout.zoom == (0, 0, 0) and layout.dtype == np.int16
    ]
    if hints:
        reader.per_row += _block("if words[11]:", _block("for i in range(0, n + 31, 32):", hints))
    one_row = [*reader.per_row, *_block("for i in range(n):", sample), *after_row]
    one_plane = _block(f"for y in range(y0, min(y0 + {tile[1]}, height)):", one_row)
    one_run = [
        "tile, count = work[2 * item], work[2 * item + 1]",
        *(line.format(*tile) for line in TILE_ORIGIN),
        f"span = count * {tile[2]}",
        "n = min(span, width - x0)",
        *before_run,
        *_block(f"for z in range(z0, min(z0 + {tile[0]}, depth)):", one_plane),
        *after_run,
    ]
    body = [
        "per_tile = pointer(words[8], np.float64)",
        "tiles = tiles_z * tiles_y * tiles_x",
        *reader.once,
        *_each_item(one_run),
    ]
    return _module(signature.real, signature.layouts, body, scratch)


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
    tile = work[min(item + 1, cursor[1] - 1)]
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
    scratch = _Scratch()
    names = ("z", "y", "x", "faces", "before", "phi", "cells", "force", "weights", "moved")
    at = {name: scratch.reserve(size + 2 * pitch) for name in names}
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
        _load(n, layouts[n], f"{at[name]} + at", "0, z, y", "x0 - 1", str(pitch))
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
        store=_store(1, layouts[1], f"{at['phi']} + at", "0, z, y", f"min({tile[2]}, width - x0)"),
    )
    setup, one_tile = (part.format(**fields).splitlines() for part in (SWEEP_SETUP, SWEEP_TILE))
    return _module(np.float32, layouts, [*setup, *_each_item(one_tile)], scratch)
