"""The contract between a region model and the solver."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from gpuls.formulas.vocabulary import Scalar

MOST_PROBES = 3
NEARLY_EMPTY = 1e-9


class RegionModel(ABC):
    """A family of densities whose cost, `-log p`, is a weighted sum of a sample's statistics.

    Provisional: this interface may change between releases.

    A region's *totals* are its sample count, the sums of `statistics`, and then the count in each
    bin. Being sums, they give the solver its incremental updates and its pyramid. Features lie in
    [-1, 1], and most within [-0.25, 0.25]. Kernels are cached by model, so make it hashable by
    value, as a frozen dataclass is.
    """

    bins_per_channel = 0

    def statistics(self, features: Sequence[Scalar]) -> Sequence[Scalar]:
        """A formula: the numbers, each within [-1, 1], that a sample adds to its region."""
        return []

    def bins(self, features: Sequence[Scalar]) -> Sequence[Scalar]:
        """A formula: the bin, below `bins_per_channel`, that each channel falls in."""
        return []

    @abstractmethod
    def fit(self, totals: np.ndarray, channels: int) -> np.ndarray:
        """From totals (..., regions, n) to the weights of each region's cost, of the same shape."""

    def energy(self, totals: np.ndarray, channels: int) -> np.ndarray:
        """The summed cost (...) of all samples, each under its own region's fit."""
        return (self.likelihood.fit(totals, channels) * totals).sum((-2, -1))

    def merit(self, totals: np.ndarray, channels: int) -> np.ndarray:
        """What a partition saves against one region; starts are compared by this."""
        whole = totals.sum(-2, keepdims=True)
        return self.energy(whole, channels) - self.energy(totals, channels)

    @property
    def likelihood(self) -> "RegionModel":
        """The model that energies are measured with, where `fit` departs from the best fit."""
        return self

    @property
    def coarse(self) -> "RegionModel":
        """The model for the pyramid and the starts. It must not use bins."""
        return self

    def probes(self, blocks: np.ndarray, channels: int) -> np.ndarray:
        """Rows of weights on the statistics, whose thresholds are tried as starts.

        `blocks` (count, n) holds the totals of coarse blocks that cover the image. By default
        the probes are the directions in which those differ most.
        """
        means = blocks[:, 1:] / blocks[:, :1]
        directions = principal_axes(np.atleast_2d(np.cov(means.T, aweights=blocks[:, 0], ddof=0)))
        return np.pad(directions, ((0, 0), (1, 0)))


def principal_axes(covariance: np.ndarray) -> np.ndarray:
    """The leading eigenvectors, as rows, with signs that do not depend on rounding."""
    axes = np.linalg.eigh(covariance)[1].T[::-1][:MOST_PROBES]
    largest = np.take_along_axis(axes, np.abs(axes).argmax(1)[:, None], 1)
    return axes * np.sign(largest)
