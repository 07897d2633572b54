"""The one grid of tiles that every backend shares, so that all of them take the same steps.

Kernels see every array as 3D. A plane is (rows, 1, columns), which makes the first axis the long
one that a CUDA thread walks along, in 2D and 3D alike.
"""

from functools import lru_cache
from math import prod
from typing import NamedTuple, TypeVar

import numpy as np

T = TypeVar("T")
Shape = tuple[int, ...]
TILE: dict[int, Shape] = {2: (32, 32), 3: (8, 16, 16)}
LONGEST_RUN = 512
"""Samples along the last axis that a CPU backend takes at once; sized for its cache."""


def as_3d(values: tuple[T, ...], middle: T) -> tuple[T, ...]:
    return values if len(values) == 3 else (values[0], middle, values[1])


class Tiling(NamedTuple):
    shape: Shape
    tile: Shape
    counts: Shape
    size: int
    """The number of tiles."""


@lru_cache(maxsize=256)
def tiling(shape: Shape) -> Tiling:
    tile = TILE[len(shape)]
    counts = tuple(-(-length // side) for length, side in zip(shape, tile, strict=True))
    return Tiling(shape, tile, counts, prod(counts))


def runs(grid: Tiling, tiles: np.ndarray | None) -> np.ndarray:
    """Rows of (first tile, number of tiles) that cover `tiles`, or all, along the last axis."""
    if tiles is None:
        return _all_runs(grid)
    column = tiles % grid.counts[-1]
    begins = column % (LONGEST_RUN // grid.tile[-1]) == 0
    begins[1:] |= tiles[1:] != tiles[:-1] + 1
    begins[:1] = True
    (firsts,) = begins.nonzero()
    result = np.empty((len(firsts), 2), np.int64)
    result[:, 0] = tiles[firsts]
    result[:-1, 1] = firsts[1:] - firsts[:-1]
    result[-1:, 1] = len(tiles) - firsts[-1:]
    return result


@lru_cache(maxsize=32)
def _all_runs(grid: Tiling) -> np.ndarray:
    return runs(grid, np.arange(grid.size))
