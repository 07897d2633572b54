"""What a boundary and a region cost, in nats, when the user does not say."""

import numpy as np

from gpuls.models import RegionModel
from gpuls.solver.levels import Level

FULL_NOISE = 1.5
"""Noise in the force beyond this raises nu no further. Gaussians k deviations apart give k."""
IN_A_VOLUME = 0.75
"""A speck of noise has more surface there, and so does a small object."""
LEAST_NOISE = 0.025
"""As a share of the separation; even a clean image is smoothed a little."""


def separation(difference: np.ndarray, totals: np.ndarray) -> float:
    """How much more the inside's samples favour the inside than the outside's do, on average."""
    inside, outside = totals @ difference / np.maximum(totals[:, 0], 0.5)
    return float(abs(inside - outside))


def fitted_separation(model: RegionModel, totals: np.ndarray, channels: int) -> float:
    inside, outside = model.fit(totals, channels)
    return separation(outside - inside, totals)


def boundary_weight(level: Level, totals: np.ndarray, boundary: float) -> float:
    """Nu for a partition with these totals and this much boundary.

    Where boundaries are rare, each piece is more of a surprise. But the length term also rounds
    off what the data say, so it is no heavier than the noise in the force calls for.
    """
    model, channels = level.model, level.channels
    rarity = 0.6 + 0.6 * np.sqrt(np.log(max(totals[:, 0].sum() / max(boundary, 1), 1)))
    if len(level.shape) == 3:
        rarity *= IN_A_VOLUME
    apart = fitted_separation(model, totals, channels)
    # A log-likelihood ratio's variance is its separation, and a tempered force is a multiple of it.
    true_apart = max(fitted_separation(model.likelihood, totals, channels), 1e-12)
    noise = apart * max(true_apart**-0.5, LEAST_NOISE)
    easing = np.clip(noise / FULL_NOISE, 1e-3, 1) ** 0.85
    # Rounded, so that backends whose sums differ in the last bit agree on it.
    return float(f"{rarity * easing:.2g}")


def description_length(blocks: np.ndarray, boundary: np.ndarray) -> np.ndarray:
    """About the nats that it takes to write down a labelling of blocks with this much boundary.

    No threshold of pure noise saves this much, at any scale.
    """
    boundary = np.maximum(boundary, 1)
    return boundary * (0.75 + 0.33 * np.log(np.maximum(blocks / boundary, 1)))


def region_price(samples: float) -> float:
    """Schwarz's price for the handful of numbers that say what and where a region is."""
    return 2 * float(np.log(max(samples, 1)))
