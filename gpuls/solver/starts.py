"""The first level set of a run: from a threshold, from what the user gave, or from a pattern."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from gpuls.backends.interface import FIXED_ONE, Array
from gpuls.formulas import regions
from gpuls.solver import prices
from gpuls.solver.descent import is_split
from gpuls.solver.levels import Level, extend
from gpuls.solver.partition import gain, measure, whole_energy
from gpuls.solver.seeds import FEW_SEEDS, Guidance
from gpuls.solver.thresholds import Threshold, best_threshold, default_probes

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


def find_threshold(levels: list[Level], given: Guidance) -> Threshold | None:
    """The best threshold that keeps to a guide, or failing that of any, with the object inside."""
    if given.guide is None:
        return best_threshold(levels, default_probes(levels))
    model, channels = levels[0].model, levels[0].channels
    marked, whole = levels[0].marked_totals(given.guide)
    typical = marked / np.maximum(marked[:, :1], 1)
    found = None
    if is_split(marked):
        # A trace of the whole image keeps the fit of a few samples from being arbitrarily sharp.
        fits = model.fit(typical * whole[0] + 0.03 * whole, channels)
        ratio = fits[1:] - fits[:1]
        # Many seeds are a fair sample of their regions. A rough start is only a hint.
        if given.start is None and marked[:, 0].min() >= FEW_SEEDS:
            found = best_threshold(levels, ratio, "zero")
        found = found or best_threshold(levels, ratio, "near")
    found = found or best_threshold(levels, default_probes(levels))
    if found is None:
        return None
    inside, outside = model.fit(found.totals, channels)
    return found if (outside - inside) @ (typical[0] - typical[1]) >= 0 else found.flipped()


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


def _pinned(level: Level, phi: Array) -> Array:
    return level.compute(regions.copy, source=phi, pins=level.pins)


def choose_start(
    levels: list[Level], found: Threshold | None, nu: float, given: Guidance
) -> tuple[int, Array] | None:
    """A level's number and a level set on it: the given start, unless the threshold is better."""
    finest, init = levels[0], given.start
    if found is None:
        start = given.guide if init is None else init
        return None if start is None else (0, _pinned(finest, start))
    if init is not None:
        energy = finest.model.energy(found.totals, finest.channels) + nu * found.boundary
        promised = whole_energy(finest, found.totals) - energy
        if gain(finest, measure(finest, init, nu)) > max(promised, 0):
            return 0, _pinned(finest, init)
    # Under a weak force a front creeps, and a coarser level does the same work in fewer steps.
    number = found.level
    force = prices.fitted_separation(finest.model, found.totals, finest.channels) / 2
    while force * min(levels[number].spacing) < WEAK_FORCE * nu and number + 1 < len(
        extend(levels)
    ):
        number += 1
    level = levels[number]
    phi = found.level_set(level)
    return number, phi if level.pins is None else _pinned(level, phi)
