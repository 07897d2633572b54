"""What a boundary and a region cost, in nats, when the user does not say."""

import numpy as np

from gpuls.models import RegionModel

FULL_NOISE = 1.8
"""The noise in the force between Gaussians whose means are two deviations apart."""
SCATTERED_BOUNDARY = {2: 0.7, 3: 0.44}
"""A little under the least boundary per cut cell that a random labelling has."""
LEAST_NOISE = 0.025
"""As a share of the separation; even a clean image is smoothed a little."""


def separation(difference: np.ndarray, totals: np.ndarray) -> float:
    """How much more the inside's samples favour the inside than the outside's do, on average."""
    return float(abs(difference @ (totals[0] / totals[0, 0] - totals[1] / totals[1, 0])))


def fitted_separation(model: RegionModel, totals: np.ndarray, channels: int) -> float:
    inside, outside = model.fit(totals, channels)
    return separation(outside - inside, totals)


def boundary_weight(
    model: RegionModel, totals: np.ndarray, channels: int, boundary: float
) -> float:
    """Nu for a partition with these totals and this much boundary.

    Where boundaries are rare, each piece is more of a surprise. But the length term also rounds
    off what the data say, so it is no heavier than the noise in the force calls for.
    """
    rarity = 1.2 + 0.18 * np.log(max(totals[:, 0].sum() / max(boundary, 1), 1))
    apart = fitted_separation(model, totals, channels)
    # A log-likelihood ratio's variance is its separation, and a tempered force is a multiple of it.
    true_apart = max(fitted_separation(model.likelihood, totals, channels), 1e-12)
    noise = apart * max(true_apart**-0.5, LEAST_NOISE)
    easing = np.clip(noise / FULL_NOISE, 1e-3, 1) ** 0.75
    # Rounded, so that backends whose sums differ in the last bit agree on it.
    return float(f"{rarity * easing:.2g}")


def description_length(blocks: np.ndarray, boundary: np.ndarray) -> np.ndarray:
    """About the nats that it takes to write down a labelling of blocks with this much boundary.

    No threshold of pure noise saves this much, at any scale.
    """
    boundary = np.maximum(boundary, 1)
    return boundary * (0.75 + 0.33 * np.log(np.maximum(blocks / boundary, 1)))


def coherence(blocks: np.ndarray, share: np.ndarray, boundary: np.ndarray, ndim: int) -> np.ndarray:
    """From 0, for a labelling as ragged as a random one with the same `share` inside, to 1.

    Noise that is not Gaussian, such as photon counts or outliers, fits two Gaussians far better
    than one. But that split is scattered, and a region is not.
    """
    cut_cells = 1 - share ** (2**ndim) - (1 - share) ** (2**ndim)
    scattered = blocks * np.maximum(cut_cells, 1e-30) * SCATTERED_BOUNDARY[ndim]
    return np.maximum(1 - boundary / scattered, 0) ** 2


def region_price(samples: float) -> float:
    """Schwarz's price for the handful of numbers that say what and where a region is."""
    return 2 * float(np.log(max(samples, 1)))
