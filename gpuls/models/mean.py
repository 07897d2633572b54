"""Regions that differ in their means alone: the model of Chan and Vese."""

from dataclasses import dataclass

import numpy as np

from gpuls.models.gaussian import Gaussian, pool


@dataclass(frozen=True)
class Mean(Gaussian):
    """All regions share one variance for each channel, which puts the cost in nats."""

    def covariances(self, count: np.ndarray, mean: np.ndarray, own: np.ndarray) -> np.ndarray:
        return np.broadcast_to(pool(count, own) * np.eye(own.shape[-1]), own.shape)
