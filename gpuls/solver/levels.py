"""The pyramid. A coarse level holds block means of statistics, not a shrunken image.

Every level therefore has the same energy, on partitions made of its blocks, and regions that
differ only in spread stay apart at any size.
"""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from gpuls.backends.interface import Array, Backend, Field, Tally
from gpuls.backends.tiling import Shape
from gpuls.formulas import boundary, regions
from gpuls.models import RegionModel

COARSEST = 1024
"""The pyramid ends at the first level with no more blocks than this."""


class Outline(NamedTuple):
    boundary: float
    inside_border: float
    """How much of the edge of the image, or of the mask, the inside holds."""
    outside_border: float


@dataclass(eq=False)
class Level:
    backend: Backend
    model: RegionModel
    channels: int
    data: Array
    """Features at full resolution, and block means of statistics on the other levels."""
    mask: Array | None
    pins: Array | None
    """1 and -1 where a seed holds a sample inside and outside, else 0."""
    spacing: tuple[float, ...]
    """Size of a block, the finest spacing at full resolution being 1."""
    block_samples: int = 1
    shrink: Shape = ()
    """Per axis, log2 of the finer level's blocks per block; empty at full resolution."""
    masked: bool = False
    """Whether the image has a mask; a coarser level holds it in its counts."""

    def __post_init__(self) -> None:
        self.masked |= self.mask is not None

    @property
    def shape(self) -> Shape:
        return self.data.shape[1:]

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def reach(self) -> list[float]:
        return [min(self.spacing) / length for length in self.spacing]

    @property
    def boundary_unit(self) -> float:
        """What a unit of boundary, measured in blocks, is at full resolution."""
        return self.block_samples / min(self.spacing)

    @property
    def source(self) -> dict[str, Any]:
        """The arguments from which a formula gets a sample's statistics."""
        return {"data": self.data, "mask": self.mask, "model": None if self.shrink else self.model}

    @property
    def bins(self) -> int:
        return self.model.bins_per_channel * self.channels

    @cached_property
    def dense(self) -> int:
        """The number of statistics that are not bins, the count included."""
        return 1 + len(self.model.statistics([np.float32(0)] * self.channels))

    @cached_property
    def cell_weights(self) -> Array | None:
        if not self.masked:
            return None
        presence = self.data[0] if self.shrink else self.mask
        return self.compute(boundary.cell_weights, presence=presence)

    def compute(self, formula: Any, **arguments: Any) -> Array:
        field = self.backend.xp.empty(self.shape, np.int16)
        self.backend.apply(formula, self.shape, arguments, out=[field])
        return field

    def as_totals(self, sums: np.ndarray, tally: Tally) -> np.ndarray:
        """Rows of sums, joined by their bins and counted in samples of full resolution."""
        if self.bins:
            sums = np.hstack([sums, self.backend.read_bins(tally).reshape(len(sums), -1)])
        return sums * self.block_samples

    def totals(self, phi: Array) -> np.ndarray:
        """The totals of the inside and of the outside."""
        arguments = {"phi": phi, **self.source}
        tally = self.backend.apply(regions.region_sums, self.shape, arguments, bins=2 * self.bins)
        return self.as_totals(self.backend.read(tally).reshape(2, -1), tally)

    def marked_totals(self, marks: Array) -> tuple[np.ndarray, np.ndarray]:
        """The totals of the samples marked 1 and of those marked -1; then those of all samples."""
        (inside, rest), (outside, _) = self.totals(marks), self.totals(-marks)
        return np.stack([inside, outside]), inside + rest

    def outline(self, phi: Array) -> Outline:
        arguments = {
            "phi": phi,
            "mask": self.mask,
            "weights": self.cell_weights,
            "reach": self.reach,
            "faces": [(n > 1) * scale for n, scale in zip(self.shape, self.reach, strict=True)],
        }
        sizes = self.backend.read(self.backend.apply(boundary.outline, self.shape, arguments))
        return Outline(*(sizes * self.boundary_unit).tolist())

    def enlarge(self, phi: Array, shrink: Shape) -> Array:
        """Bring a level set here from a level that is coarser by `shrink`."""
        source = Field(phi, tuple(-steps for steps in shrink))
        return self.compute(regions.copy, source=source, pins=self.pins)

    def coarser(self) -> "Level":
        # Thick slices wait until the other axes have caught up with them.
        long = [size for size, n in zip(self.spacing, self.shape, strict=True) if n > 1]
        shrink = tuple(
            int(n > 1 and size < 1.5 * min(long))
            for size, n in zip(self.spacing, self.shape, strict=True)
        )
        block = tuple(1 << steps for steps in shrink)
        shape = tuple(-(-n // side) for n, side in zip(self.shape, block, strict=True))
        xp, apply = self.backend.xp, self.backend.apply
        data = xp.empty((self.dense, *shape), np.float32)
        finer = {
            **self.source,
            "data": Field(self.data, shrink),
            "mask": None if self.mask is None else Field(self.mask, shrink),
        }
        apply(regions.block_means, shape, {**finer, "block": block}, out=[data])
        pins = None
        if self.pins is not None:
            pins = xp.empty(shape, np.int16)
            apply(
                regions.block_pins,
                shape,
                {"pins": Field(self.pins, shrink), "block": block},
                out=[pins],
            )
        spacing = tuple(size * side for size, side in zip(self.spacing, block, strict=True))
        samples = self.block_samples * prod(block)
        return Level(
            self.backend,
            self.model,
            self.channels,
            data,
            None,
            pins,
            spacing,
            samples,
            shrink,
            self.masked,
        )


def extend(levels: list[Level], block_samples: float = np.inf) -> list[Level]:
    """Add coarser levels until their blocks are this large or few, and return all up to there."""
    while levels[-1].size > COARSEST and levels[-1].block_samples < block_samples:
        levels.append(levels[-1].coarser())
    return [
        level
        for n, level in enumerate(levels)
        if n == 0 or levels[n - 1].block_samples < block_samples
    ]
