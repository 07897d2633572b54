"""Splits an image in two: choose a start, descend, and keep the split if it pays."""

from dataclasses import replace
from typing import NamedTuple

from gpuls.solver import prices
from gpuls.solver.descent import Descent, Observer
from gpuls.solver.levels import Level, extend
from gpuls.solver.partition import Partition, gain, measure, one_region
from gpuls.solver.seeds import Guidance, keep_seeded
from gpuls.solver.starts import choose_start, find_threshold, natural_nu, pattern_level_set

NOTHING_GIVEN = Guidance()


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
    levels = [replace(finest, model=finest.model.coarse)]
    found = find_threshold(levels, given)
    if nu is None:
        nu = smoothness * natural_nu(finest, levels, found)
    start = choose_start(levels, found, nu, given)
    descent, ends = Descent(nu, max_iterations, observe), []
    if finest.pins is not None:
        for model, level in {level.model: level for level in (levels[0], finest)}.items():
            descent.seed_totals[model] = level.marked_totals(finest.pins)[0]

    if pattern and given.guide is None:
        # Both regions of a pattern look alike, so at first any smoothing would erase it.
        upper = [finest, *extend(levels)[1:-2]]
        phi, totals = descent.run(
            upper, pattern_level_set(upper[-1], pattern), unsmoothed_first=True
        )
        ends.append(measure(finest, phi, nu, totals))
    if start is not None and not descent.interrupted:
        levels[:] = [finest, *levels[1 : start[0] + 1]]
        phi, totals = descent.run(levels, start[1])
        if given.grow:
            phi = keep_seeded(finest.backend, phi, given.pins, finest.mask)
        ends.append(measure(finest, phi, nu, None if given.grow else totals))
    best = min(ends, key=lambda partition: partition.energy, default=None)
    if best:
        price = region_cost * prices.region_price(best.totals[:, 0].sum())
        if finest.pins is not None or descent.interrupted or gain(finest, best) > price:
            return Outcome(best, descent)
    return Outcome(one_region(finest, nu), descent)
