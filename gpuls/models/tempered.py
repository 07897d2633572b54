"""The default model: Gaussians that are widened by the distance between their means."""

from dataclasses import dataclass

import numpy as np

from gpuls.models.base import RegionModel
from gpuls.models.gaussian import Gaussian
from gpuls.models.mean import Mean

WIDENING = 0.05
"""Added to every variance, in units of the squared distance between means, for each channel."""


@dataclass(frozen=True)
class TemperedGaussian(Gaussian):
    """A real background is often so even that a plain Gaussian gives all blur to the object.

    Widening both regions moves the boundary to about half the contrast, where people draw it, and
    changes nothing where regions differ in spread alone. Each channel's spread adds its own pull
    on the boundary, so colour takes three times as much.
    """

    def covariances(self, count: np.ndarray, mean: np.ndarray, own: np.ndarray) -> np.ndarray:
        regions, channels = mean.shape[-2:]
        gaps = ((mean[..., :, None, :] - mean[..., None, :, :]) ** 2).sum((-2, -1))
        widening = WIDENING * min(channels, 3) / max(regions - 1, 1) * gaps
        return super().covariances(count, mean, own) + widening[..., None, None] * np.eye(channels)

    def merit(self, totals: np.ndarray, channels: int) -> np.ndarray:
        # By likelihood alone, "flat against all the rest" would beat "bright against dark".
        return 0.25 * super().merit(totals, channels) + 0.75 * Mean().merit(totals, channels)

    @property
    def likelihood(self) -> RegionModel:
        # Widening is a cost to every sample, which one small object could never repay.
        return Gaussian()
