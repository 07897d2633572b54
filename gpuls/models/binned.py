"""What the models that are fitted from each channel's histogram share."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from gpuls.formulas.vocabulary import Scalar, clamp
from gpuls.models.base import RegionModel


class BinnedModel(RegionModel):
    """Channels are taken as independent, as in both papers."""

    @property
    def bin_width(self) -> float:
        return 2 / self.bins_per_channel

    @property
    def bin_centres(self) -> np.ndarray:
        return (np.arange(self.bins_per_channel) + 0.5) * self.bin_width - 1

    def bins(self, features: Sequence[Scalar]) -> Sequence[Scalar]:
        last = self.bins_per_channel - 1
        return [clamp(np.floor((value + 1) * (1 / self.bin_width)), 0, last) for value in features]

    @abstractmethod
    def costs(self, histograms: np.ndarray) -> np.ndarray:
        """`-log p` at each bin's centre, from counts (..., regions, channels, bins)."""

    def fit(self, totals: np.ndarray, channels: int) -> np.ndarray:
        regions = totals.shape[:-1]
        histograms = np.maximum(totals[..., 1:], 0).reshape(*regions, channels, -1)
        costs = self.costs(histograms).reshape(*regions, -1)
        return np.concatenate([np.zeros((*regions, 1)), costs], -1)
