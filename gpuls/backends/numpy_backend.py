"""Runs formulas directly on NumPy arrays: the fallback, and the reference for the others."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gpuls.backends.interface import BIN_ONE, FIXED_ONE, Array, Backend, Formula, Tally, Tiles
from gpuls.backends.program import FIXED, Call, bind
from gpuls.backends.tiling import Shape, Tiling, runs, tiling
from gpuls.formulas.curvature import Step, cell_share
from gpuls.formulas.vocabulary import Effects, Offset, every

Box = tuple[slice, ...]
SAMPLES_PER_BATCH = 2**15
"""Keeps a formula's temporaries in the cache."""


def _decode(stored: np.ndarray, real: type, fixed_point: bool) -> np.ndarray:
    values: np.ndarray = stored.astype(real)
    return values * real(1 / FIXED_ONE) if fixed_point else values


def _encode(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return np.rint(np.clip(values, -1, 1) * FIXED_ONE) if dtype == FIXED else values


class _BoxView:
    """An array seen from every sample of a box at once."""

    def __init__(self, call: Call, number: int, box: Box) -> None:
        self.layout, self.real = call.signature.layouts[number], call.signature.real
        self.ndim, self.channels = len(box), self.layout.channels
        array = call.arrays[number]
        self.array = array if array.ndim > self.ndim else array[None]
        zoom = self.layout.zoom[:: 4 - self.ndim]
        self.origins = [
            (np.arange(span.start, span.stop) << max(shift, 0)) >> max(-shift, 0)
            for span, shift in zip(box, zoom, strict=True)
        ]

    def at(self, offset: Offset = (), channel: int = 0) -> np.ndarray:
        # Slice first, so that `take` never copies more than the box.
        wanted = [
            np.minimum(np.maximum(origin + distance, 0), length - 1)
            for origin, distance, length in zip(
                self.origins, offset or (0,) * self.ndim, self.array.shape[1:], strict=True
            )
        ]
        part = self.array[channel][tuple(slice(index[0], index[-1] + 1) for index in wanted)]
        for axis, index in enumerate(wanted):
            if part.shape[axis] != len(index) or self.layout.zoom != (0, 0, 0):
                part = part.take(index - index[0], axis)
        return _decode(part, self.real, self.layout.fixed_point)

    def inside(self, offset: Offset) -> np.ndarray:
        indices = np.ix_(*(o + d for o, d in zip(self.origins, offset, strict=True)))
        extent = self.array.shape[1:]
        return every((i >= 0) & (i < length) for i, length in zip(indices, extent, strict=True))


class _Lookup:
    def __init__(self, entries: np.ndarray) -> None:
        self.entries = entries

    def __getitem__(self, index: Any) -> np.ndarray:
        return self.entries.take(np.asarray(index).astype(np.intp), mode="clip")


class _TileView:
    """A batch of tiles seen from a window of samples in each."""

    channels = 1

    def __init__(self, batch: np.ndarray, first: int, extent: Sequence[int]) -> None:
        self.batch, self.first, self.extent, self.ndim = batch, first, extent, len(extent)

    def at(self, offset: Offset = (), channel: int = 0) -> np.ndarray:
        starts = [self.first + distance for distance in offset or (0,) * self.ndim]
        window = (slice(s, s + n) for s, n in zip(starts, self.extent, strict=True))
        return self.batch[:, *window]

    def inside(self, offset: Offset) -> np.ndarray:
        raise TypeError("a step cannot ask where the image ends")


def _box(grid: Tiling, first: int, count: int) -> Box:
    origin = np.unravel_index(first, grid.counts)
    spans = (1,) * (len(origin) - 1) + (count,)
    return tuple(
        slice(index * side, min((index + span) * side, length))
        for index, span, side, length in zip(origin, spans, grid.tile, grid.shape, strict=True)
    )


@np.errstate(all="ignore")
def _evaluate(call: Call, box: Box) -> Effects:
    real = call.signature.real
    arguments: dict[str, Any] = {}
    for name, kind, detail in call.signature.arguments:
        if kind == "field":
            arguments[name] = _BoxView(call, detail, box)
        elif kind == "table":
            arguments[name] = _Lookup(call.arrays[detail].astype(real))
        elif kind == "values":
            arguments[name] = [real(call.values[index]) for index in detail]
        else:
            arguments[name] = detail
    return call.signature.formula(**arguments)


def _add_bins(bins: np.ndarray, effects: Effects, extent: Shape) -> None:
    for index, amount in effects.bins:
        index = np.clip(np.broadcast_to(index, extent).astype(np.intp), 0, len(bins) - 1).ravel()
        units = np.broadcast_to(np.trunc(amount * BIN_ONE), extent).ravel()
        bins += np.bincount(index, units, len(bins)).astype(np.int64)


# As in a kernel, both sides of an `np.where` are evaluated, and one may hold NaN.
@np.errstate(all="ignore")
def _run(call: Call, grid: Tiling, tiles: Tiles | None, tally: Tally) -> None:
    shape, out = grid.shape, call.arrays[len(call.arrays) - call.signature.outputs :]
    across = tuple(range(len(shape) - 1))
    if tiles is None:
        tally.per_tile[:] = 0
    for first, count in runs(grid, tiles.indices if tiles else None).tolist():
        box = _box(grid, first, count)
        extent = tuple(span.stop - span.start for span in box)
        effects = _evaluate(call, box)
        for array, values in zip(out, effects.fields, strict=True):
            channels = array if array.ndim > len(shape) else array[None]
            for channel, value in zip(channels, values, strict=True):
                channel[box] = _encode(value, array.dtype)
        edges = np.arange(0, extent[-1], grid.tile[-1])
        per_tile = tally.per_tile[:, first : first + count]
        for row, value in enumerate(effects.sums):
            lines = np.broadcast_to(value, extent).sum(across, dtype=np.float64)
            per_tile[row] += np.add.reduceat(lines, edges)
        for row, value in enumerate(effects.maxima, tally.sums):
            per_tile[row] = np.maximum.reduceat(np.broadcast_to(value, extent).max(across), edges)
        if tally.bins is not None:
            _add_bins(tally.bins, effects, extent)


class NumpyBackend(Backend):
    name = "numpy"

    def describe(self) -> str:
        return f"NumPy {np.__version__}, one core"

    def prepare(
        self,
        formula: Formula,
        shape: Shape,
        arguments: dict[str, Any],
        *,
        out: Sequence[Array] = (),
        bins: int = 0,
        tiles: Tiles | None = None,
        onto: Tally | None = None,
        real: type = np.float32,
    ) -> tuple[Callable[[], None], Tally]:
        call, grid = bind(formula, shape, arguments, out, real), tiling(shape)
        tally = onto
        if tally is None:
            one = _evaluate(call, (slice(0, 1),) * len(shape))
            rows = len(one.sums) + len(one.maxima)
            tally = self.new_tally(rows, len(one.sums), grid.size, bins, clear=True)
        return partial(_run, call, grid, tiles, tally), tally

    def sweep(
        self,
        step: Step,
        phi: Array,
        staged: Array,
        force: Array,
        cell_weights: Array | None,
        values: Sequence[float],
        *,
        tiles: Tiles,
        sweeps: int,
        tolerance: float,
        awake: Array,
    ) -> None:
        grid, scales = tiling(phi.shape), [np.float32(scale) for scale in values]
        per_batch = SAMPLES_PER_BATCH // int(np.prod(grid.tile))
        for start in range(0, len(tiles.indices), per_batch):
            batch = _Batch(grid, tiles.indices[start : start + per_batch])
            padded = batch.gather(phi)
            samples = _TileView(padded, 1, grid.tile)
            cell_corners = _TileView(padded, 0, [side + 1 for side in grid.tile])
            pushed = _TileView(batch.gather(force), 1, grid.tile).at()
            weights = batch.cell_shares()
            if cell_weights is not None:
                weights = weights * batch.gather(cell_weights)
            weights = _TileView(weights, 0, cell_corners.extent).at()
            before = samples.at().copy()
            for _ in range(sweeps):
                cells = _TileView(step.diffusivity(cell_corners, scales) * weights, 1, grid.tile)
                samples.at()[...] = step.update(samples, cells, pushed, scales)
            batch.scatter(_encode(samples.at(), staged.dtype), staged)
            batch.wake(np.abs(samples.at() - before) > tolerance, awake)


class _Batch:
    """Some tiles, stacked along a first axis, each with a halo of one sample."""

    def __init__(self, grid: Tiling, indices: np.ndarray) -> None:
        self.grid, self.indices = grid, indices
        self.places = np.unravel_index(indices, grid.counts)
        windows = np.ix_(*(np.arange(-1, side + 1) for side in grid.tile))
        self.coordinates = [
            (place * side).reshape(-1, *(1,) * len(windows)) + window
            for place, side, window in zip(self.places, grid.tile, windows, strict=True)
        ]

    def cell_shares(self) -> np.ndarray:
        last = [max(length - 2, 0) for length in self.grid.shape]
        after = [end - index for end, index in zip(last, self.coordinates, strict=True)]
        return cell_share(self.coordinates, after)

    def gather(self, array: np.ndarray) -> np.ndarray:
        index = (np.clip(c, 0, n - 1) for c, n in zip(self.coordinates, array.shape, strict=True))
        return _decode(array[tuple(index)], np.float32, array.dtype == FIXED)

    def scatter(self, values: np.ndarray, array: np.ndarray) -> None:
        for index, tile in zip(self.indices.tolist(), values, strict=True):
            target = array[_box(self.grid, index, 1)]
            target[...] = tile[tuple(map(slice, target.shape))]

    def wake(self, moved: np.ndarray, awake: np.ndarray) -> None:
        within = every(c < n for c, n in zip(self.coordinates, self.grid.shape, strict=True))
        moved = moved & _TileView(within, 1, self.grid.tile).at()
        awake[self.indices[moved.reshape(len(moved), -1).any(axis=1)]] = 1
        for axis, (place, count) in enumerate(zip(self.places, self.grid.counts, strict=True)):
            stride = int(np.prod(self.grid.counts[axis + 1 :]))
            for face, side in ((0, -1), (-1, 1)):
                touched = moved.take(face, axis + 1).reshape(len(moved), -1).any(axis=1)
                exists = (place + side >= 0) & (place + side < count)
                awake[self.indices[touched & exists] + side * stride] = 1
