"""Writes the Numba kernel that evaluates a traced formula over runs of tiles."""

import numpy as np

from gpuls.backends.cpu.scaffold import (
    TILE_ORIGIN,
    Scratch,
    Source,
    block,
    each_item,
    load_row,
    module,
    store_row,
)
from gpuls.backends.program import (
    Program,
    Signature,
)
from gpuls.backends.tiling import LONGEST_RUN, TILE, as_3d
from gpuls.backends.tracer import Node


def _zoomed(coordinate: str, shift: int) -> str:
    if shift == 0:
        return coordinate
    return f"({coordinate} << {shift})" if shift > 0 else f"({coordinate} >> {-shift})"


def _each_row(rows: range, steps: list[str]) -> list[str]:
    """A loop that names each row's number `row` and its start `at`; copies would compile slowly."""
    if len(rows) <= 1:
        return [f"row, at = 0, {rows.start}", *steps] if rows else []
    return block(
        f"for row in range({len(rows)}):", [f"at = {rows.start} + {rows.step} * row", *steps]
    )


class _RowReader:
    """Prints a formula's leaves, and collects what must run before its loop for them to work."""

    def __init__(self, signature: Signature, program: Program, scratch: Scratch) -> None:
        self.layouts, self.scratch = signature.layouts, scratch
        (self.ramp,) = scratch.reserve(LONGEST_RUN)
        self.once = [f"ramp(ahead(s, {self.ramp}), {LONGEST_RUN})"]
        self.per_row: list[str] = []
        spans: dict[tuple[int, int, int], list[int]] = {}
        self.channels: dict[int, int] = {}
        for number in program.trace.needed(program.results):
            node = program.trace.nodes[number]
            if node[0] == "load":
                _, array, channel, (dz, dy, dx) = node
                spans.setdefault((array, dz, dy), []).append(dx)
                self.channels[array] = max(self.channels.get(array, 0), channel + 1)
        self.starts = {
            row: [start - min(dx) for start in self._stage(row, min(dx), max(dx))]
            for row, dx in spans.items()
        }

    def _stage(self, row: tuple[int, int, int], left: int, right: int) -> range:
        array, dz, dy = row
        layout = self.layouts[array]
        zoom_z, zoom_y, zoom_x = layout.zoom
        place = f"row, {_zoomed('z', zoom_z)} + {dz}, {_zoomed('y', zoom_y)} + {dy}"
        x, width = f"{_zoomed('x0', zoom_x)} + {left}", right - left + 1
        count = f"{_zoomed('(n - 1)', zoom_x)} + {width}"
        rows = self.scratch.reserve((LONGEST_RUN << max(zoom_x, 0)) + width, self.channels[array])
        if zoom_x >= 0:
            steps = [load_row(array, layout, "at", place, x, count)]
        elif left == right:
            (short,) = self.scratch.reserve(LONGEST_RUN)
            ends = f"ahead(s, at), ahead(s, {short})"
            steps = [
                load_row(array, layout, str(short), place, x, count),
                f"double({ends}, {count})"
                if zoom_x == -1
                else f"magnify({ends}, x0, {-zoom_x}, n)",
            ]
        else:
            raise ValueError("a coarser array can be read at one offset along a row only")
        self.per_row += _each_row(rows, steps)
        return rows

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
            return f"s[{self.starts[array, dz, dy][channel] + dx} + {1 << max(zoom[2], 0)} * i]"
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
    scratch = Scratch()
    reader = _RowReader(signature, program, scratch)
    sample = program.trace.python(program.results, reader)
    after_row = []
    for array in sorted({array for array, _, _ in program.stores}):
        nodes = [node for target, _, node in program.stores if target == array]
        rows = scratch.reserve(LONGEST_RUN, len(nodes))
        sample += [f"s[{at} + i] = v{node}" for at, node in zip(rows, nodes, strict=True)]
        after_row += _each_row(
            rows, [store_row(array, signature.layouts[array], "at", "row, z, y", "n")]
        )

    indices, amounts = (scratch.reserve(LONGEST_RUN, len(program.bins)) for _ in range(2))
    for index_at, amount_at, (index, amount) in zip(indices, amounts, program.bins, strict=True):
        sample += [f"s[{index_at} + i] = v{index}", f"s[{amount_at} + i] = v{amount}"]
    both = f"ahead(s, at), ahead(s, at + {amounts.start - indices.start})"
    after_row += _each_row(indices, [f"add_to_bins(bins, words[10], {both}, n)"])

    sums, maxima = (
        scratch.reserve(LONGEST_RUN, len(part)) for part in (program.sums, program.maxima)
    )
    sample += [f"s[{at} + i] += v{node}" for at, node in zip(sums, program.sums, strict=True)]
    for at, node in zip(maxima, program.maxima, strict=True):
        sample.append(f"s[{at} + i] = select(v{node} > s[{at} + i], v{node}, s[{at} + i])")
    before_run = [
        *_each_row(sums, ["fill(ahead(s, at), real(0), span)"]),
        *_each_row(maxima, ["fill(ahead(s, at), real(-np.inf), span)"]),
    ]
    fold = f"ahead(per_tile, (row + {{}}) * tiles + tile), ahead(s, at), {tile[2]}, count"
    after_run = [
        *_each_row(sums, [f"fold_sums({fold.format(0)}, words[11])"]),
        *_each_row(maxima, [f"fold_maxima({fold.format(len(sums))})"]),
    ]

    hints = [
        f"prefetch(ahead(row_of(d{n}, a{n}, 0, z + {8 // tile[1] or 1}, y), x0 + i))"
        for n, layout in enumerate(signature.layouts)
        if layout.zoom == (0, 0, 0) and layout.dtype == np.int16
    ]
    if hints:
        reader.per_row += block("if words[11]:", block("for i in range(0, n + 31, 32):", hints))
    one_row = [*reader.per_row, *block("for i in range(n):", sample), *after_row]
    one_plane = block(f"for y in range(y0, min(y0 + {tile[1]}, height)):", one_row)
    one_run = [
        "tile, count = work[2 * item], work[2 * item + 1]",
        *(line.format(*tile) for line in TILE_ORIGIN),
        f"span = count * {tile[2]}",
        "n = min(span, width - x0)",
        *before_run,
        *block(f"for z in range(z0, min(z0 + {tile[0]}, depth)):", one_plane),
        *after_run,
    ]
    body = [
        "per_tile = pointer(words[8], np.float64)",
        "tiles = tiles_z * tiles_y * tiles_x",
        *reader.once,
        *each_item(one_run),
    ]
    return module(signature.real, signature.layouts, body, scratch)
