"""A finished level set with its regions' totals and its energy."""

from typing import NamedTuple

import numpy as np

from gpuls.backends.interface import FIXED_ONE, Array
from gpuls.solver.descent import is_split
from gpuls.solver.levels import Level


class Partition(NamedTuple):
    phi: Array
    totals: np.ndarray
    energy: float


def measure(level: Level, phi: Array, nu: float, totals: np.ndarray | None = None) -> Partition:
    totals = level.totals(phi) if totals is None else totals
    if is_split(totals):
        energy = level.model.energy(totals, level.channels) + nu * level.boundary(phi)
        return Partition(phi, totals, float(energy))
    return Partition(phi, totals, whole_energy(level, totals))


def whole_energy(level: Level, totals: np.ndarray) -> float:
    return float(level.model.energy(totals.sum(0, keepdims=True), level.channels))


def gain(level: Level, partition: Partition) -> float:
    return whole_energy(level, partition.totals) - partition.energy


def one_region(level: Level, nu: float) -> Partition:
    return measure(level, level.backend.xp.full(level.shape, -FIXED_ONE, np.int16), nu)
