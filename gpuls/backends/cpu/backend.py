"""Shares a kernel's tiles among threads.

The kernels release the GIL and run on an ordinary pool. Numba's `parallel=True` would abort the
process when two Python threads call it at once.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from math import prod
from typing import Any

import numba
import numpy as np

from gpuls.backends.compiled import CompiledBackend
from gpuls.backends.cpu.source import Source, apply_source, sweep_source
from gpuls.backends.cpu.store import compile_kernel
from gpuls.backends.interface import Array, Tally, Tiles
from gpuls.backends.program import Program, Signature, StepSignature
from gpuls.backends.tiling import Tiling, runs

WORK_PER_THREAD = 2**17
"""Passes over a sample that repay waking a thread."""


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(numba.config.NUMBA_NUM_THREADS - 1, 1), "gpuls")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def _address(array: np.ndarray) -> int:
    return array.ctypes.data


class NumbaBackend(CompiledBackend):
    name = "numba"

    def __init__(self, threads: int | None = None) -> None:
        super().__init__()
        self.threads = threads or numba.config.NUMBA_NUM_THREADS

    def describe(self) -> str:
        return f"Numba {numba.__version__}, {self.threads} threads"

    def address(self, array: Array) -> int:
        return _address(array)

    def compile_apply(self, signature: Signature, program: Program) -> Any:
        run = self._runner(
            signature.formula.__name__, apply_source(signature, program), signature.real
        )

        def launch(
            words: list, values: list, grid: Tiling, tiles: Tiles | None, tally: Tally
        ) -> None:
            count = len(tiles.indices) if tiles else grid.size
            work = runs(grid, tiles.indices if tiles else None)
            run(words, values, work, count * prod(grid.tile), tally.bins)

        return launch

    def compile_sweep(self, signature: StepSignature) -> Any:
        run = self._runner("sweep", sweep_source(signature), np.float32)

        def launch(words: list, values: list, grid: Tiling, tiles: Tiles) -> None:
            run(words, values, tiles.indices, 8 * len(tiles.indices) * prod(grid.tile), None)

        return launch

    def _runner(self, name: str, source: Source, real: type) -> Callable[..., None]:
        kernel = compile_kernel(name.strip("<>"), source.text)

        def share(
            words: np.ndarray,
            values: np.ndarray,
            work: np.ndarray,
            bins: Any,
            first: int,
            last: int,
        ) -> None:
            scratch: np.ndarray = np.zeros(source.scratch + 16, real)
            aligned = -(-_address(scratch) // 64) * 64
            bins_at = 0 if bins is None else _address(bins)
            kernel(_address(words), _address(values), aligned, _address(work), bins_at, first, last)

        def run(words: list, values: list, work: np.ndarray, effort: int, bins: Any) -> None:
            shared: tuple[Any, Any, Any] = np.array(words, np.int64), np.array(values, real), work
            threads = min(self.threads, effort // WORK_PER_THREAD, len(work))
            if threads <= 1:
                share(*shared, bins, 0, len(work))
                return
            ends = [len(work) * n // threads for n in range(threads + 1)]
            private = [None if bins is None else np.zeros_like(bins) for _ in range(1, threads)]
            others = []
            try:
                for own, first, last in zip(private, ends[1:], ends[2:], strict=False):
                    others.append(_pool().submit(share, *shared, own, first, last))
                share(*shared, bins, 0, ends[1])
            finally:
                # The kernels hold bare addresses, so the arrays must outlive them, Ctrl-C or not.
                wait(others)
            for other, own in zip(others, private, strict=True):
                other.result()
                if own is not None:
                    bins += own

        return run
