"""A Laplace density for each region and channel, which outliers hardly move."""

from dataclasses import dataclass

import numpy as np

from gpuls.models.base import NEARLY_EMPTY, RegionModel
from gpuls.models.binned import BinnedModel
from gpuls.models.gaussian import BORROWED_SAMPLES, Gaussian


@dataclass(frozen=True)
class Laplace(BinnedModel):
    """The median and the mean deviation from it are not sums, but a fine histogram gives both."""

    bins_per_channel = 1024

    def costs(self, histograms: np.ndarray) -> np.ndarray:
        running = histograms.cumsum(-1)
        count = running[..., -1:]
        median = self.bin_centres[(running >= count / 2).argmax(-1)]
        distance = np.abs(self.bin_centres - median[..., None])
        summed = (histograms * distance).sum(-1, keepdims=True)
        pooled = summed.sum(-3, keepdims=True) / (count.sum(-3, keepdims=True) + NEARLY_EMPTY)
        scale = (summed + BORROWED_SAMPLES * pooled) / (count + BORROWED_SAMPLES)
        scale = np.maximum(scale, self.bin_width / 2)
        return distance / scale + np.log(2 * scale)

    @property
    def coarse(self) -> RegionModel:
        return Gaussian()
