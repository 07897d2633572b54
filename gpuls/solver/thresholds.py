"""Finds where to start, by comparing the energies of many thresholds at every scale.

No single start works: small objects vanish on coarse levels, and faint or lone ones drown in noise
on fine levels. But at the right scale, some threshold of some probe is close to the answer. One
pass over a sample of a level's tiles gives the energy of all its thresholds at once.
"""

from typing import Literal, NamedTuple

import numpy as np

from gpuls.backends.interface import Array
from gpuls.formulas import thresholds
from gpuls.solver.census import take_census
from gpuls.solver.levels import Level, extend
from gpuls.solver.prices import description_length

Freedom = Literal["any", "near", "zero"]

LEAST_GAIN = 3.0
"""In nats; chance gives less."""
SEARCH_FULL_RESOLUTION_UP_TO = 4096
CERTAIN = 8.0
"""A log-likelihood ratio beyond which thresholds need not be told apart."""
NEARLY_AS_GOOD = 0.85
"""Gains are estimates, so a start with this share of the best is no worse."""
SEARCHED_FIRST = 64
"""Samples in a block."""
DECISIVE = 0.05
"""Nats per sample. A split too faint to show in the levels searched first cannot gain so much."""
PROBED_BLOCKS = 4096


class Threshold(NamedTuple):
    level: int
    probe: np.ndarray
    """Weights on the statistics; their sum is positive inside."""
    totals: np.ndarray
    """Of the inside and the outside, estimated like `boundary` from the sampled tiles."""
    boundary: float
    gain: float

    def flipped(self) -> "Threshold":
        return self._replace(probe=-self.probe, totals=self.totals[::-1])

    def level_set(self, level: Level) -> Array:
        probe = self.probe.tolist()
        return level.compute(thresholds.above_zero, **level.source, probe=probe)


def default_probes(levels: list[Level]) -> np.ndarray:
    top = extend(levels, SEARCHED_FIRST)[-1]
    top = top if top.shrink else top.coarser()
    blocks = top.data.reshape(top.dense, -1)
    # A sample of the blocks could miss a small mask.
    stride = 1 if top.masked else top.size // PROBED_BLOCKS | 1
    totals = top.backend.to_host(blocks[:, ::stride]).T.astype(float)
    return top.model.probes(totals[totals[:, 0] > 0], top.channels)


def _keep_nearest_peak(gains: np.ndarray, start: int) -> None:
    """Rule out the steps beyond the first clear fall on each side of `start`."""
    for side in (gains[start:], gains[start::-1]):
        best = np.maximum.accumulate(side)
        fallen = (best > 0) & (side < 0.8 * best)
        side[np.logical_or.accumulate(fallen)] = -np.inf


def best_threshold(
    levels: list[Level], probes: np.ndarray, freedom: Freedom = "any"
) -> Threshold | None:
    """The start of lowest energy, or None if none beats one region.

    Unless `freedom` is "any", the probes are log-likelihood ratios. The threshold is then "zero",
    and only the scale is chosen, or else the optimum that is "near" zero.
    """
    first = 0 if levels[0].size <= SEARCH_FULL_RESOLUTION_UP_TO else 1
    fine = len(extend(levels, SEARCHED_FIRST))
    found = _best_among(levels[first:fine], first, probes, freedom)
    if found and found.gain > DECISIVE * found.totals[:, 0].sum():
        return found
    faint = _best_among(extend(levels)[fine:], fine, probes, freedom)
    if faint and not (found and found.gain >= NEARLY_AS_GOOD * faint.gain):
        return faint
    # Full resolution is dear, and has more to offer only where blocks hide all the structure.
    return found or _best_among(levels[:first], 0, probes, freedom)


def _best_among(
    searched: list[Level], first: int, probes: np.ndarray, freedom: Freedom
) -> Threshold | None:
    if not searched:
        return None
    census = take_census(searched, probes, np.inf if freedom == "any" else CERTAIN)
    samples = census.totals[..., 0]
    blocks = samples.sum(-1) / np.array([level.block_samples for level in searched])[:, None, None]
    gains = searched[0].model.merit(census.totals, searched[0].channels)
    gains -= description_length(blocks, census.boundary)
    # Noise that is not Gaussian, such as photon counts or outliers, fits two Gaussians far better
    # than one. But that split is scattered, and a region is not.
    gains *= census.coherence**2
    if freedom != "any":
        for row in np.ndindex(gains.shape[:2]):
            zero = int(np.abs(census.cuts[row]).argmin())
            if freedom == "near":
                _keep_nearest_peak(gains[row], zero)
            else:
                gains[row][:zero] = gains[row][zero + 1 :] = -np.inf
    if not gains.max() > LEAST_GAIN:
        return None

    probe = int(gains.max((0, 2)).argmax())
    steps = gains[:, probe].argmax(1)
    good = gains[:, probe].max(1) >= NEARLY_AS_GOOD * gains.max()
    # The cleanest of the good starts has the fewest tiles to move.
    level = int((good * census.coherence[np.arange(len(steps)), probe, steps]).argmax())
    best = level, probe, steps[level]
    weights = probes[probe].copy()
    weights[0] -= census.cuts[best]
    boundary = float(census.boundary[best]) * searched[level].boundary_unit
    return Threshold(first + level, weights, census.totals[best], boundary, float(gains.max()))
