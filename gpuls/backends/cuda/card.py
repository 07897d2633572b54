"""CuPy on a real card."""

from typing import Any

import cupy

from gpuls.backends.cuda.source import OPTIONS

BLOCKS_PER_MULTIPROCESSOR = 24


class Card:
    xp = cupy

    def __init__(self) -> None:
        # Raises, with CUDA's reason, where there is no driver or no card.
        multiprocessors = cupy.cuda.Device().attributes["MultiProcessorCount"]
        self.resident_blocks = BLOCKS_PER_MULTIPROCESSOR * multiprocessors

    @property
    def ndimage(self) -> Any:
        from cupyx.scipy import ndimage

        return ndimage

    def describe(self) -> str:
        name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
        return f"{name}, CuPy {cupy.__version__}"

    def compile(self, text: str, name: str) -> Any:
        return cupy.RawKernel(text, name, options=OPTIONS)
