"""The first level set of a run: from a threshold, from what the user gave, or from a pattern."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from gpuls.backends.interface import FIXED_ONE, Array
from gpuls.formulas import regions
from gpuls.solver import prices
from gpuls.solver.descent import is_split
from gpuls.solver.levels import Level
from gpuls.solver.partition import gain, measure, whole_energy
from gpuls.solver.thresholds import Threshold, best_threshold

PATTERNS = ("circles", "rectangles")
PATTERN_PERIOD = 8
FALLBACK_NU = 2.0
WEAK_FORCE = 0.3


def pattern_level_set(level: Level, name: str) -> Array:
    axes = [np.abs(np.arange(PATTERN_PERIOD) - (PATTERN_PERIOD - 1) / 2)] * len(level.shape)
    distance = np.linalg.norm(np.meshgrid(*axes), 2 if name == "circles" else np.inf, axis=0)
    unit = np.where(distance < 0.38 * PATTERN_PERIOD, FIXED_ONE, -FIXED_ONE).astype(np.int16)
    repeated = unit[np.ix_(*(np.arange(length) % PATTERN_PERIOD for length in level.shape))]
    return level.backend.to_device(repeated)


def guided_threshold(levels: list[Level], guide: Array, *, pure: bool) -> Threshold | None:
    """The best threshold of the likelihood ratio between the samples marked 1 and -1.

    Seeds are `pure` samples of their regions. A rough start is not, so its ratio is only a hint.
    """
    finest = levels[0]
    marked, whole = finest.marked_totals(guide)
    if not is_split(marked):
        return None
    # A trace of the whole image keeps the fit of a single seed from being arbitrarily sharp.
    # Beyond that the marks are trusted as if there were as many of them as samples.
    fits = finest.model.fit(marked / marked[:, :1] * whole[0] + 0.03 * whole, finest.channels)
    ratio = fits[1:] - fits[:1]
    trusted = best_threshold(levels, ratio, "zero") if pure else None
    return trusted or best_threshold(levels, ratio, "near")


def _at_full_resolution(levels: list[Level], phi: Array) -> Array:
    for finer, coarser in reversed(list(pairwise(levels))):
        phi = replace(finer, pins=None).enlarge(phi, coarser.shrink)
    return phi


def natural_nu(finest: Level, levels: list[Level], found: Threshold | None) -> float:
    if found is None:
        return FALLBACK_NU
    totals = found.totals
    if finest.model != levels[0].model:
        upper = levels[: found.level + 1]
        totals = finest.totals(_at_full_resolution(upper, found.level_set(upper[-1])))
    return prices.boundary_weight(finest, totals, found.boundary)


def _agrees(levels: list[Level], number: int, phi: Array, guide: Array) -> bool:
    """Whether a level set on some level has more of the guide's 1s inside than of its -1s."""
    finest, phi = levels[0], _at_full_resolution(levels[: number + 1], phi)
    tally = finest.backend.apply(
        regions.agreement, finest.shape, {"phi": phi, "guide": guide, "mask": finest.mask}
    )
    inner, inner_hits, outer, outer_hits = finest.backend.read(tally)
    return bool(
        inner_hits / max(inner, 1) + outer_hits / max(outer, 1)
        >= min(inner, 1) / 2 + min(outer, 1) / 2
    )


def _pinned(level: Level, phi: Array) -> Array:
    return level.compute(regions.copy, source=phi, pins=level.pins)


def choose_start(
    levels: list[Level], found: Threshold | None, nu: float, init: Array | None, guide: Array | None
) -> tuple[int, Array] | None:
    """A level's number and a level set on it: `init`, or else the threshold if that is better."""
    finest = levels[0]
    if found is None:
        start = guide if init is None else init
        return None if start is None else (0, _pinned(finest, start))
    if init is not None:
        energy = finest.model.energy(found.totals, finest.channels) + nu * found.boundary
        promised = whole_energy(finest, found.totals) - energy
        if gain(finest, measure(finest, init, nu)) > max(promised, 0):
            return 0, _pinned(finest, init)
    # Under a weak force a front creeps, and a coarser level does the same work in fewer steps.
    number = found.level
    force = prices.fitted_separation(finest.model, found.totals, finest.channels) / 2
    while number + 1 < len(levels) and force * min(levels[number].spacing) < WEAK_FORCE * nu:
        number += 1
    level = levels[number]
    phi = found.level_set(level)
    if guide is not None and not _agrees(levels, number, phi, guide):
        phi = -phi
    return number, phi if level.pins is None else _pinned(level, phi)
