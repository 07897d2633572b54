"""The solver's parts serve more than two regions and local growth, with no backend touched."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from benchmarks.phantoms import ball, dice
from gpuls.backends.interface import FIXED_ONE
from gpuls.formulas.curvature import Step
from gpuls.formulas.vocabulary import face_neighbours, greatest
from gpuls.models import MODELS
from gpuls.solver.band import Band
from gpuls.solver.descent import STEP, set_force
from tests.cases import level_of

MODEL = MODELS["gaussian"]


def signed(inside):
    return np.where(inside, FIXED_ONE, -FIXED_ONE).astype(np.int16)


def evolve(level, inside, step, rounds, nu=1.5):
    band = Band(level, level.backend.to_device(signed(inside)), step)
    for _ in range(rounds):
        weights = MODEL.fit(band.look()[0], 1)
        set_force(band, weights[1] - weights[0], nu)
        band.advance(8, 0.2)
    return level.backend.to_host(band.phi) > 0


def test_four_regions_compete_in_pairs(backend):
    rows, columns = np.indices((60, 64))
    truth = np.where(ball((60, 64), (30, 30), 14), 3, np.where(rows < 25, 0, 1 + (columns > 35)))
    image = np.random.default_rng(0).normal(truth * 0.15 - 0.2, 0.05)
    labels = np.roll(truth, (3, -3), (0, 1))
    for one, other in [*combinations(range(4), 2)] * 2:
        both = np.isin(labels, (one, other))
        won = evolve(level_of(backend, image[None], MODEL, both), labels == one, STEP, 1)
        labels = np.where(both, np.where(won, one, other), labels)
    assert (labels == truth).mean() > 0.98


@dataclass(frozen=True)
class FrontOnly(Step):
    """A sample may join the object only from beside it."""

    def update(self, phi, cells, force, weights):
        moved = super().update(phi, cells, force, weights)
        beside = greatest(phi.at(offset) for offset in ((), *face_neighbours(phi.ndim))) > 0
        return np.where(beside, moved, np.minimum(moved, phi.at()))


def test_a_front_grows_from_a_seed_in_a_volume_and_no_further(backend):
    shape = (20, 22, 44)
    seeded, twin = ball(shape, (10, 11, 11), 8), ball(shape, (10, 11, 32), 8)
    image = np.random.default_rng(0).normal(0.3 * (seeded | twin), 0.05)
    start = ball(shape, (10, 11, 11), 3)
    level = level_of(backend, image[None], MODEL, pins=signed(start).clip(0))
    assert dice(evolve(level, start, FrontOnly(), 3, 0.7), seeded) > 0.98
    assert dice(evolve(level, start, STEP, 3, 0.7), seeded | twin) > 0.98
