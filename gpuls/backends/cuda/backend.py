"""Launches the kernels. Nothing here waits for the device, except `to_host`."""

import struct
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from gpuls.backends.compiled import HEADER, CompiledBackend, Launch
from gpuls.backends.cuda.source import Source, apply_source, kernel_text, sweep_source
from gpuls.backends.interface import Array, Tally, Tiles
from gpuls.backends.numpy_backend import NumpyBackend
from gpuls.backends.program import Program, Signature, StepSignature

MOST_BLOCKS = 2**31 - 1
MOST_PADDING, HARMLESS_CUBE = 3, 2**25
CHEAPER_TO_COPY = 2048
LARGEST_ARGUMENT = 4096
LONGEST_STRIDE = 2**29
"""In samples along the first axis; in bytes it must fit 32 bits."""


class Device(Protocol):
    """What the backend needs of CuPy and a card. The tests supply an emulation."""

    xp: Any
    resident_blocks: int
    """Enough blocks to fill the card."""

    @property
    def ndimage(self) -> Any: ...

    def describe(self) -> str: ...

    def compile(self, text: str, name: str) -> Callable[[tuple, tuple, tuple], None]:
        """A kernel that is called as a `cupy.RawKernel` is."""


class CudaBackend(CompiledBackend):
    name = "cuda"
    asynchronous = True

    def __init__(self, device: Device) -> None:
        super().__init__()
        self.device, self.xp = device, device.xp

    @property
    def ndimage(self) -> Any:
        return self.device.ndimage

    def describe(self) -> str:
        return self.device.describe()

    def to_device(self, array: Array) -> Array:
        known = isinstance(array, np.ndarray | self.xp.ndarray)
        return self.xp.asarray(array if known else self.xp.from_dlpack(array))

    def to_host(self, array: Array) -> np.ndarray:
        return array.get()

    def address(self, array: Array) -> int:
        if not isinstance(array, self.xp.ndarray):
            raise TypeError(f"a CUDA kernel was handed a {type(array).__name__} from the host")
        return array.data.ptr

    def _launcher(self, source: Source) -> Callable[..., None]:
        """Every launch goes through here: a RawKernel itself checks nothing."""
        packing = struct.Struct(source.packing)
        if packing.size > LARGEST_ARGUMENT:
            raise ValueError(f"{source.name} takes more arguments than a CUDA kernel can")
        kernel = self.device.compile(source.text, source.name)
        record = np.dtype((np.void, packing.size))

        def launch(blocks: int, numbers: Sequence[float], threads: int = source.threads) -> None:
            if blocks > MOST_BLOCKS:
                raise ValueError(f"{source.name} needs more blocks than a CUDA grid holds")
            if blocks:
                kernel((blocks,), (threads,), (np.frombuffer(packing.pack(*numbers), record),))

        return launch

    def _tile_launcher(self, source: Source) -> Callable[[Launch], None]:
        start = self._launcher(source)

        def run(launch: Launch) -> None:
            strides = launch.words[HEADER + 2 :: 8]
            if max(strides) >= LONGEST_STRIDE:
                raise ValueError("a row or plane is too long for the CUDA kernels; transpose it")
            blocks = launch.grid.size
            # A list's length is known only on the device.
            if launch.tiles is not None:
                blocks = min(blocks, self.device.resident_blocks)
            start(blocks, launch.words + launch.values)

        return run

    def compile_apply(self, signature: Signature, program: Program) -> Callable[[Launch], None]:
        return self._tile_launcher(apply_source(signature, program))

    def compile_sweep(self, signature: StepSignature) -> Callable[[Launch], None]:
        return self._tile_launcher(sweep_source(signature))

    @cached_property
    def _compact(self) -> Callable[..., None]:
        return self._launcher(Source("compact", kernel_text("compact.cu"), 256, "=4q"))

    @cached_property
    def _fold(self) -> Callable[..., None]:
        return self._launcher(Source("fold", kernel_text("fold.cu"), 1024, "=4q"))

    def nearest_zeros(self, array: Array, spacing: Sequence[float]) -> Array:
        # CuPy pads to a cube of the longest side, which for a thin stack may fit no card.
        if max(array.shape) ** array.ndim > max(MOST_PADDING * array.size, HARMLESS_CUBE):
            return self.to_device(NumpyBackend().nearest_zeros(self.to_host(array), spacing))
        return super().nearest_zeros(array, spacing)

    def list_tiles(self, indices: np.ndarray) -> Tiles:
        both = self.to_device(np.concatenate([[len(indices)], indices]).astype(np.int32))
        return Tiles(both[1:], both[:1])

    def take_awake(self, awake: Array) -> Tiles:
        count = awake.size
        tiles = Tiles(self.xp.empty(count, np.int32), self.xp.zeros(1, np.int32))
        self._compact(-(-count // 256), [*map(self.address, (awake, *tiles)), count])
        return tiles

    def fold(self, tally: Tally, out: Array) -> None:
        rows, tiles = tally.per_tile.shape
        numbers = [self.address(tally.per_tile), self.address(out), tiles, tally.sums]
        self._fold(rows, numbers, min(-(-tiles // 32) * 32, 1024))

    def read(self, tally: Tally) -> np.ndarray:
        if tally.per_tile.size <= CHEAPER_TO_COPY:
            return super().read(tally)
        folded = self.xp.empty(len(tally.per_tile), np.float64)
        self.fold(tally, folded)
        return self.to_host(folded)
