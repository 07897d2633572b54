"""The one interface behind which NumPy, Numba and CUDA do the same few operations.

Arrays are (channels, *shape) or just `shape`. An int16 array holds numbers in [-1, 1] in fixed
point, which halves the memory and the traffic of features, forces and level sets.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuls.backends.tiling import Shape
from gpuls.formulas.curvature import Step
from gpuls.formulas.vocabulary import Effects

Array = Any
"""A NumPy or CuPy array, whichever the backend holds."""
Formula = Callable[..., Effects]

FIXED_ONE = 32767
BIN_ONE = 2**30
"""Bins add integers, whose sum does not depend on the order of threads."""


class BackendError(RuntimeError):
    """A backend cannot run here."""


class Field(NamedTuple):
    """An array that a formula reads in some other way than the plain one."""

    array: Array
    zoom: Shape | None = None
    """Per axis, log2 of the array's samples per sample of the grid: 1 is finer, -1 coarser."""
    fixed_point: bool = True


class Table(NamedTuple):
    """A 1D array that a formula indexes, with constants or with per-sample numbers."""

    array: Array


class Tiles(NamedTuple):
    """A list of tiles: the first `count[0]` of `indices`. Both stay on the device."""

    indices: Array
    count: Array


class Tally(NamedTuple):
    """The sums, maxima and bins of an `apply`, on the device."""

    per_tile: Array
    """(sums + maxima, tiles) float64."""
    sums: int
    bins: Array | None
    """int64, in units of `1 / BIN_ONE`."""


def fold_on_host(per_tile: np.ndarray, sums: int, out: np.ndarray) -> np.ndarray:
    per_tile[:sums].sum(axis=1, out=out[:sums])
    per_tile[sums:].max(axis=1, out=out[sums:])
    return out


class Backend(ABC):
    name: str
    xp: Any = np
    asynchronous = False
    """Whether reading a result waits for queued work, and so should be rare."""

    @property
    def ndimage(self) -> Any:
        from scipy import ndimage

        return ndimage

    @abstractmethod
    def describe(self) -> str:
        """The hardware and library versions in use."""

    def to_device(self, array: Array) -> Array:
        return array

    def to_host(self, array: Array) -> np.ndarray:
        return array

    def apply(
        self, formula: Formula, shape: Shape, arguments: dict[str, Any], **options: Any
    ) -> Tally:
        """Run what `prepare` gives, once."""
        run, tally = self.prepare(formula, shape, arguments, **options)
        run()
        return tally

    @abstractmethod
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
        """A function that evaluates `formula(**arguments)` over a grid, and the tally it fills.

        An array or a `Field` reaches the formula as a `View`, a list as numbers that may change
        from call to call, and a `Table` as something to index. Any other argument must be
        hashable, and is compiled in. An output may also be an input that is read without offsets.

        Bins are added to what the tally holds. So are sums where `tiles` limits the work to a list.
        """

    @abstractmethod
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
        """Take `sweeps` steps in each listed tile, from `phi` into the same tile of `staged`.

        A tile sees a frozen halo of one sample, and cells that cross the image's edge weigh
        nothing. Where a sample moves by more than `tolerance`, its tile is set to 1 in `awake`,
        and so is the neighbouring tile if the sample lies on their common face.
        """

    def nearest_zeros(self, array: Array, spacing: Sequence[float]) -> Array:
        """For each sample, the indices (ndim, *shape) of the nearest one that is False."""
        return self.ndimage.distance_transform_edt(
            array, sampling=spacing, return_distances=False, return_indices=True
        )

    def list_tiles(self, indices: np.ndarray) -> Tiles:
        """Tiles from their rising indices on the host."""
        return Tiles(indices, np.array([len(indices)]))

    def take_awake(self, awake: Array) -> Tiles:
        """List the tiles whose entry in `awake` is positive, and clear it."""
        indices = np.flatnonzero(awake > 0)
        awake[:] = 0
        return self.list_tiles(indices)

    def fold(self, tally: Tally, out: Array) -> None:
        """Leave in `out` the sums and then the maxima over all tiles, taken in a fixed order."""
        fold_on_host(tally.per_tile, tally.sums, out)

    def read(self, tally: Tally) -> np.ndarray:
        """What `fold` gives, on the host."""
        return fold_on_host(self.to_host(tally.per_tile), tally.sums, np.empty(len(tally.per_tile)))

    def read_bins(self, tally: Tally) -> np.ndarray:
        return self.to_host(tally.bins) / BIN_ONE

    def new_tally(self, rows: int, sums: int, tiles: int, bins: int, *, clear: bool) -> Tally:
        allocate = self.xp.zeros if clear and rows else self.xp.empty
        binned = self.xp.zeros(bins, np.int64) if bins else None
        return Tally(allocate((rows, tiles), np.float64), sums, binned)
