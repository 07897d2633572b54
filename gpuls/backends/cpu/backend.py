"""Launches the generated kernels, on several threads when the work repays it."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numba
import numpy as np

from gpuls.backends.compiled import CompiledBackend, Launch
from gpuls.backends.cpu.apply_source import apply_source
from gpuls.backends.cpu.scaffold import Source, work_queues
from gpuls.backends.cpu.store import compile_kernel
from gpuls.backends.cpu.sweep_source import sweep_source
from gpuls.backends.cpu.workers import work_together
from gpuls.backends.interface import Array, BackendError
from gpuls.backends.program import Program, Signature, StepSignature
from gpuls.backends.tiling import runs

WORK_PER_THREAD = 2**16
"""Passes over a sample that repay waking a thread."""
NO_BINS = np.empty(0, np.int64)


def _run(kernel: Callable[..., bool], launch: Launch, *arguments: Any) -> bool:
    """`launch` is here to keep alive the arrays whose bare addresses the kernel holds."""
    return kernel(*arguments)


class NumbaBackend(CompiledBackend):
    name = "numba"

    def __init__(self, threads: int | None = None) -> None:
        if numba.config.DISABLE_JIT:
            raise BackendError("NUMBA_DISABLE_JIT is set")
        super().__init__()
        self.threads = threads or numba.config.NUMBA_NUM_THREADS

    def describe(self) -> str:
        return f"Numba {numba.__version__}, {self.threads} threads"

    def address(self, array: Array) -> int:
        return array.ctypes.data

    def compile_apply(self, signature: Signature, program: Program) -> Callable[[Launch], None]:
        source = apply_source(signature, program)
        run = self._runner(signature.formula.__name__.strip("<>"), source, signature.real)

        def start(launch: Launch) -> None:
            listed = launch.tiles and launch.tiles.indices
            count = launch.grid.size if listed is None else len(listed)
            if count:
                run(launch, runs(launch.grid, listed), count * prod(launch.grid.tile))

        return start

    def compile_sweep(self, signature: StepSignature) -> Callable[[Launch], None]:
        run = self._runner("sweep", sweep_source(signature), np.float32)

        def start(launch: Launch) -> None:
            if launch.tiles and len(listed := launch.tiles.indices):
                run(launch, listed, 4 * len(listed) * prod(launch.grid.tile))

        return start

    def _runner(self, name: str, source: Source, real: type) -> Callable[..., None]:
        kernel = compile_kernel(name, source.text, real)

        def run(launch: Launch, work: np.ndarray, effort: int) -> None:
            threads = max(min(self.threads, effort // WORK_PER_THREAD, len(work)), 1)
            queues = work_queues(len(work), threads)
            shared: tuple = (
                np.array(launch.words),
                np.array(launch.values, real),
                work.ravel(),
                queues,
            )
            bins = [NO_BINS] * threads
            if launch.bins is not None:
                bins = [launch.bins, *(np.zeros_like(launch.bins) for _ in range(1, threads))]
            scratch: np.ndarray = np.zeros((threads, source.scratch + 16), real)
            work_together(
                [
                    partial(_run, kernel, launch, *shared, bins[n], scratch[n], n)
                    for n in range(threads)
                ]
            )
            if launch.bins is not None:
                bins[0] += sum(bins[1:])

        return run
