"""A smoothed histogram for each region and channel: any shape of density."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpuls.formulas.intensity import BULK
from gpuls.formulas.vocabulary import Scalar, clamp
from gpuls.models.base import NEARLY_EMPTY, RegionModel
from gpuls.models.binned import BinnedModel

UNIFORM_SHARE = 1e-4
"""Bounds the cost of a value that a region has never held."""
WINDOW = 0.2
"""The Parzen window, in deviations of the whole image."""
KNOTS = 9


def _log_shares(counts: np.ndarray) -> np.ndarray:
    # One borrowed sample keeps a tiny region from being sure of itself.
    everywhere = counts.sum(-3, keepdims=True)
    counts = counts + everywhere / (everywhere.sum(-1, keepdims=True) + NEARLY_EMPTY)
    shares = counts / (counts.sum(-1, keepdims=True) + NEARLY_EMPTY)
    return np.log((1 - UNIFORM_SHARE) * shares + UNIFORM_SHARE / counts.shape[-1])


@dataclass(frozen=True)
class Parzen(BinnedModel):
    bins_per_channel = 256

    def costs(self, histograms: np.ndarray) -> np.ndarray:
        # The width must not depend on the partition, or energies could not be compared.
        whole = histograms.sum(-3, keepdims=True)
        count = whole.sum(-1, keepdims=True) + NEARLY_EMPTY
        mean = (whole * self.bin_centres).sum(-1, keepdims=True) / count
        variance = (whole * (self.bin_centres - mean) ** 2).sum(-1, keepdims=True) / count
        width = np.maximum(WINDOW * np.sqrt(variance), self.bin_width)
        padded = 2 * self.bins_per_channel
        response = np.exp(-2 * (np.pi * width * np.fft.rfftfreq(padded, self.bin_width)) ** 2)
        smooth = np.fft.irfft(np.fft.rfft(histograms, padded) * response)[..., : padded // 2]
        return np.log(self.bin_width) - _log_shares(np.maximum(smooth, 0))

    @property
    def coarse(self) -> RegionModel:
        return SoftHistogram()


@dataclass(frozen=True)
class SoftHistogram(RegionModel):
    """A few overlapping bins as ordinary statistics, so that blocks can hold their means."""

    def statistics(self, features: Sequence[Scalar]) -> Sequence[Scalar]:
        places = [clamp((v / BULK + 1) * ((KNOTS - 1) / 2), 0, KNOTS - 1) for v in features]
        return [np.maximum(1 - np.abs(at - knot), 0) for at in places for knot in range(KNOTS)]

    def fit(self, totals: np.ndarray, channels: int) -> np.ndarray:
        regions = totals.shape[:-1]
        counts = np.maximum(totals[..., 1:], 0).reshape(*regions, channels, KNOTS)
        costs = -_log_shares(counts).reshape(*regions, -1)
        return np.concatenate([np.zeros((*regions, 1)), costs], -1)

    def probes(self, blocks: np.ndarray, channels: int) -> np.ndarray:
        """The default probes, and the channels' means, which find objects smaller than a block."""
        means = np.kron(np.eye(channels)[:3], np.linspace(-1, 1, KNOTS))
        return np.vstack([np.pad(means, ((0, 0), (1, 0))), super().probes(blocks, channels)[:2]])
