"""Splits an image in two: choose a start, descend, and keep the split if it pays."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpuls.backends.interface import FIXED_ONE, Array
from gpuls.formulas import regions
from gpuls.solver import prices
from gpuls.solver.descent import Descent, Observer, is_split
from gpuls.solver.levels import Level, build_pyramid
from gpuls.solver.seeds import Guidance, keep_seeded
from gpuls.solver.starts import Threshold, best_threshold, default_probes

PATTERNS = ("circles", "rectangles")
PATTERN_PERIOD = 8
FALLBACK_NU = 2.0
WEAK_FORCE = 0.3
NOTHING_GIVEN = Guidance()


class Partition(NamedTuple):
    phi: Array
    totals: np.ndarray
    energy: float


def measure(level: Level, phi: Array, nu: float, totals: np.ndarray | None = None) -> Partition:
    totals = level.totals(phi) if totals is None else totals
    if is_split(totals):
        energy = level.model.energy(totals, level.channels) + nu * level.boundary(phi)
        return Partition(phi, totals, float(energy))
    return Partition(phi, totals, _whole_energy(level, totals))


def _whole_energy(level: Level, totals: np.ndarray) -> float:
    return float(level.model.energy(totals.sum(0, keepdims=True), level.channels))


def _gain(level: Level, partition: Partition) -> float:
    return _whole_energy(level, partition.totals) - partition.energy


def _one_region(level: Level, nu: float) -> Partition:
    return measure(level, level.backend.xp.full(level.shape, -FIXED_ONE, np.int16), nu)


def _pattern(level: Level, name: str) -> Array:
    axes = [np.abs(np.arange(PATTERN_PERIOD) - (PATTERN_PERIOD - 1) / 2)] * len(level.shape)
    distance = np.linalg.norm(np.meshgrid(*axes), 2 if name == "circles" else np.inf, axis=0)
    unit = np.where(distance < 0.38 * PATTERN_PERIOD, FIXED_ONE, -FIXED_ONE).astype(np.int16)
    repeated = unit[np.ix_(*(np.arange(length) % PATTERN_PERIOD for length in level.shape))]
    return level.backend.to_device(repeated)


def _guided_threshold(levels: list[Level], guide: Array) -> Threshold | None:
    """The best threshold of the likelihood ratio between the samples marked 1 and -1."""
    finest = levels[0]
    (inside, rest), (outside, _) = finest.totals(guide), finest.totals(-guide)
    marked = np.stack([inside, outside])
    if not is_split(marked):
        return None
    # A trace of the whole image keeps the fit of a single seed from being arbitrarily sharp.
    # Beyond that the marks are trusted as if there were as many of them as samples.
    whole = inside + rest
    fits = finest.model.fit(marked / marked[:, :1] * whole[0] + 0.03 * whole, finest.channels)
    return best_threshold(levels, fits[1:] - fits[:1], near_zero=True)


def _at_full_resolution(levels: list[Level], phi: Array) -> Array:
    for finer, coarser in reversed(list(pairwise(levels))):
        phi = replace(finer, pins=None).enlarge(phi, coarser.shrink)
    return phi


def _natural_nu(finest: Level, levels: list[Level], found: Threshold | None) -> float:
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


def _choose_start(
    levels: list[Level], found: Threshold | None, nu: float, init: Array | None, guide: Array | None
) -> tuple[int, Array] | None:
    """A level's number and a level set on it: `init`, or else the threshold if that is better."""
    finest = levels[0]
    if found is None:
        start = guide if init is None else init
        return None if start is None else (0, _pinned(finest, start))
    if init is not None:
        promised = finest.model.energy(found.totals, finest.channels) + nu * found.boundary
        gain = _whole_energy(finest, found.totals) - promised
        if _gain(finest, measure(finest, init, nu)) > max(gain, 0):
            return 0, _pinned(finest, init)
    # Under a weak force a front creeps, and a coarser level does the same work in fewer steps.
    number, force = (
        found.level,
        prices.fitted_separation(finest.model, found.totals, finest.channels) / 2,
    )
    while number + 1 < len(levels) and force * min(levels[number].spacing) < WEAK_FORCE * nu:
        number += 1
    level = levels[number]
    phi = found.level_set(level)
    if guide is not None and not _agrees(levels, number, phi, guide):
        phi = -phi
    return number, phi if level.pins is None else _pinned(level, phi)


class Outcome(NamedTuple):
    partition: Partition
    descent: Descent


def split(
    finest: Level,
    *,
    nu: float | None = None,
    smoothness: float = 1.0,
    region_cost: float = 1.0,
    max_iterations: int | None = None,
    observe: Observer | None = None,
    given: Guidance = NOTHING_GIVEN,
    pattern: str | None = None,
) -> Outcome:
    """The best partition found. With a guide, its inside is the object."""
    guide = given.guide
    levels = build_pyramid(replace(finest, model=finest.model.coarse))
    found = None if guide is None else _guided_threshold(levels, guide)
    found = found or best_threshold(levels, default_probes(levels[-1]))
    if nu is None:
        nu = smoothness * _natural_nu(finest, levels, found)
    start = _choose_start(levels, found, nu, given.start, guide)
    levels[0] = finest

    descent, ends = Descent(nu, max_iterations, observe), []
    if pattern and guide is None:
        # Both regions of a pattern look alike, so at first any smoothing would erase it.
        upper = levels[: max(len(levels) - 2, 1)]
        phi, totals = descent.run(upper, _pattern(upper[-1], pattern), unsmoothed_first=True)
        ends.append(measure(finest, phi, nu, totals))
    if start is not None and not descent.interrupted:
        del levels[start[0] + 1 :]
        phi, totals = descent.run(levels, start[1])
        if given.grow:
            phi = keep_seeded(finest.backend, phi, given.pins, finest.mask)
        ends.append(measure(finest, phi, nu, None if given.grow else totals))
    best = min(ends, key=lambda partition: partition.energy, default=None)
    must_keep = finest.pins is not None or descent.interrupted
    if best and (
        must_keep
        or _gain(finest, best) > region_cost * prices.region_price(best.totals[:, 0].sum())
    ):
        return Outcome(best, descent)
    return Outcome(_one_region(finest, nu), descent)
