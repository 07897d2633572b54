"""What the two compiling backends share: tracing once, and the words that a kernel is handed.

A kernel reads `HEADER` 64-bit words, then each array's address and `Description`.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from gpuls.backends.interface import Array, Backend, Formula, Tally, Tiles
from gpuls.backends.program import (
    Description,
    Program,
    Signature,
    StepSignature,
    bind,
    inspect,
    trace_formula,
)
from gpuls.backends.tiling import Shape, Tiling, as_3d, tiling
from gpuls.formulas.curvature import Step

HEADER = 12
"""Extent (3), tiles per axis (3), listed tiles and their count, then four for the operation."""
SPECIALISATIONS_KEPT = 1024


class Launch(NamedTuple):
    words: list[int]
    values: list[float]
    grid: Tiling
    tiles: Tiles | None
    bins: Array | None
    memory: Sequence[Array]
    """The other arrays whose addresses are among the words."""


class CompiledBackend(Backend):
    def __init__(self) -> None:
        self._formula = lru_cache(SPECIALISATIONS_KEPT)(self._trace_and_compile)
        self._step = lru_cache(SPECIALISATIONS_KEPT)(self.compile_sweep)

    @abstractmethod
    def address(self, array: Array) -> int: ...

    @abstractmethod
    def compile_apply(self, signature: Signature, program: Program) -> Callable[[Launch], None]: ...

    @abstractmethod
    def compile_sweep(self, signature: StepSignature) -> Callable[[Launch], None]: ...

    def _trace_and_compile(self, signature: Signature) -> tuple[Any, int, int, bool]:
        program = trace_formula(signature)
        rows = len(program.sums) + len(program.maxima)
        return self.compile_apply(signature, program), rows, len(program.sums), bool(program.bins)

    def _words(
        self,
        grid: Tiling,
        tiles: Tiles | None,
        extra: Sequence[int],
        arrays: Sequence[Array],
        descriptions: Sequence[Description],
    ) -> list[int]:
        address = self.address
        listed = (address(tiles.indices), address(tiles.count)) if tiles else (0, 0)
        words = [*as_3d(grid.shape, 1), *as_3d(grid.counts, 1), *listed, *extra]
        for array, description in zip(arrays, descriptions, strict=True):
            words.append(address(array))
            words += description
        return words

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
        kernel, rows, sums, uses_bins = self._formula(call.signature)
        tally = onto or self.new_tally(rows, sums, grid.size, bins, clear=bool(tiles))
        if tally.per_tile.shape != (rows, grid.size) or (tally.bins is not None) != uses_bins:
            raise ValueError(f"the tally does not fit the effects of {formula.__name__}")
        binned = (0, 0) if tally.bins is None else (self.address(tally.bins), len(tally.bins))
        extra = (self.address(tally.per_tile), *binned, tiles is not None)
        words = self._words(grid, tiles, extra, call.arrays, call.descriptions)
        launch = Launch(words, call.values, grid, tiles, tally.bins, (call.arrays, tally))
        return partial(kernel, launch), tally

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
        arrays = [phi, staged, force] + ([] if cell_weights is None else [cell_weights])
        grid = tiling(phi.shape)
        if awake.shape != (grid.size,) or awake.dtype != np.float64:
            raise ValueError("awake must hold one float64 for each tile")
        layouts, descriptions = zip(*(inspect(array, grid.shape) for array in arrays), strict=True)
        words = self._words(grid, tiles, (self.address(awake), sweeps, 0, 0), arrays, descriptions)
        kernel = self._step(StepSignature(step, phi.ndim, len(values), layouts))
        kernel(Launch(words, [tolerance, *values], grid, tiles, None, (arrays, awake)))
