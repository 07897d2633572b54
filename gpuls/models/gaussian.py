"""A Gaussian with full covariance for each region: the review's eqs. 19 to 22."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from gpuls.formulas.vocabulary import Scalar
from gpuls.models.base import NEARLY_EMPTY, RegionModel, principal_axes

LEAST_DEVIATION = 1e-3
"""Keeps flat regions and redundant channels from being singular."""
BORROWED_SAMPLES = 4
"""Samples' worth of the pooled covariance that each region gets, so a tiny one is not sharp."""


@cache
def _pairs(channels: int) -> tuple[np.ndarray, ...]:
    return np.triu_indices(channels)


def moments(totals: np.ndarray, channels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Count, mean and covariance from totals (..., n)."""
    rows, columns = _pairs(channels)
    count = np.maximum(totals[..., 0], NEARLY_EMPTY)
    averages = np.clip(totals[..., 1:] / count[..., None], -1, 1)
    mean = averages[..., :channels]
    products = np.empty((*mean.shape, channels))
    products[..., rows, columns] = products[..., columns, rows] = averages[..., channels:]
    return count, mean, products - outer(mean)


def outer(vectors: np.ndarray) -> np.ndarray:
    return vectors[..., :, None] * vectors[..., None, :]


def pool(count: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The covariance within regions, averaged over them."""
    shares = count / count.sum(-1, keepdims=True)
    return (shares[..., None, None] * covariance).sum(-3, keepdims=True)


def quadratic_weights(mean: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """The weights on the statistics that give half the squared Mahalanobis distance."""
    rows, columns = _pairs(mean.shape[-1])
    linear = -(precision * mean[..., None, :]).sum(-1)
    constant = -0.5 * (linear * mean).sum(-1, keepdims=True)
    quadratic = precision[..., rows, columns] * np.where(rows == columns, 0.5, 1)
    return np.concatenate([constant, linear, quadratic], -1)


def _floored_inverse(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Precision and log determinant. Rounding can leave a flat region's variance below zero."""
    if covariance.shape[-1] == 1:
        variance = np.maximum(covariance, 0) + LEAST_DEVIATION**2
        return 1 / variance, np.log(variance[..., 0, 0])
    covariance = covariance + LEAST_DEVIATION**2 * np.eye(covariance.shape[-1])
    return np.linalg.inv(covariance), np.linalg.slogdet(covariance)[1]


@dataclass(frozen=True)
class Gaussian(RegionModel):
    def statistics(self, features: Sequence[Scalar]) -> Sequence[Scalar]:
        rows, columns = _pairs(len(features))
        products = [features[i] * features[j] for i, j in zip(rows, columns, strict=True)]
        return [*features, *products]

    def covariances(self, count: np.ndarray, mean: np.ndarray, own: np.ndarray) -> np.ndarray:
        """The covariance that each region is given; the variants of this model differ here."""
        borrowed = (BORROWED_SAMPLES / (count + BORROWED_SAMPLES))[..., None, None]
        return own + borrowed * (pool(count, own) - own)

    def fit(self, totals: np.ndarray, channels: int) -> np.ndarray:
        count, mean, own = moments(totals, channels)
        precision, log_determinant = _floored_inverse(self.covariances(count, mean, own))
        weights = quadratic_weights(mean, precision)
        weights[..., 0] += 0.5 * (log_determinant + channels * np.log(2 * np.pi))
        return weights

    def probes(self, blocks: np.ndarray, channels: int) -> np.ndarray:
        """The principal components of the features, and the distance from their mean."""
        _, mean, covariance = moments(blocks.sum(0), channels)
        axes = principal_axes(covariance)
        components = np.zeros((len(axes), blocks.shape[1]))
        components[:, 1 : 1 + channels] = axes
        return np.vstack([components, quadratic_weights(mean, _floored_inverse(covariance)[0])])
