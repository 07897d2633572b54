"""A Gaussian with full covariance for each region: the review's eqs. 19 to 22."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import log, pi
from typing import NamedTuple

import numpy as np

from gpuls.formulas.vocabulary import Scalar, clamp
from gpuls.models.base import NEARLY_EMPTY, RegionModel, principal_axes

LEAST_DEVIATION = 1e-3
"""Keeps flat regions and redundant channels from being singular."""
BORROWED_SAMPLES = 4
"""Samples' worth of the pooled covariance that each region gets, so a tiny one is not sharp."""


class _Pairs(NamedTuple):
    """The distinct entries of a symmetric matrix, which are the products among the statistics."""

    rows: np.ndarray
    columns: np.ndarray
    numbers: np.ndarray
    """For each entry of the matrix, which product it is."""
    halves: np.ndarray
    """Half of how often each product occurs in the matrix."""


@cache
def _pairs(channels: int) -> _Pairs:
    rows, columns = np.triu_indices(channels)
    numbers = np.empty((channels, channels), np.intp)
    numbers[rows, columns] = numbers[columns, rows] = np.arange(len(rows))
    return _Pairs(rows, columns, numbers, np.where(rows == columns, 0.5, 1))


def moments(totals: np.ndarray, channels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Count, mean and covariance from totals (..., n)."""
    count = np.maximum(totals[..., 0], NEARLY_EMPTY)
    averages = clamp(totals[..., 1:] / count[..., None], -1, 1)
    mean, products = averages[..., :channels], averages[..., channels:]
    return count, mean, products.take(_pairs(channels).numbers, -1) - outer(mean)


def outer(vectors: np.ndarray) -> np.ndarray:
    return vectors[..., :, None] * vectors[..., None, :]


def pool(count: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The covariance within regions, averaged over them."""
    shares = count / count.sum(-1, keepdims=True)
    return (shares[..., None, None] * covariance).sum(-3, keepdims=True)


def quadratic_weights(mean: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """The weights on the statistics that give half the squared Mahalanobis distance."""
    rows, columns, _, halves = _pairs(mean.shape[-1])
    linear = -(precision * mean[..., None, :]).sum(-1)
    constant = -0.5 * (linear * mean).sum(-1, keepdims=True)
    quadratic = precision[..., rows, columns] * halves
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
        rows, columns, *_ = _pairs(len(features))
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
        weights[..., 0] += 0.5 * (log_determinant + channels * log(2 * pi))
        return weights

    def probes(self, blocks: np.ndarray, channels: int) -> np.ndarray:
        """The principal components of the features, and the distance from their mean."""
        _, mean, covariance = moments(blocks.sum(0), channels)
        axes = principal_axes(covariance)
        components = np.zeros((len(axes), blocks.shape[1]))
        components[:, 1 : 1 + channels] = axes
        return np.vstack([components, quadratic_weights(mean, _floored_inverse(covariance)[0])])
