"""A finished level set with its regions' totals and its energy."""

from typing import NamedTuple

import numpy as np

from gpuls.backends.interface import FIXED_ONE, Array
from gpuls.solver.descent import is_split
from gpuls.solver.levels import Level, Outline


class Partition(NamedTuple):
    phi: Array
    totals: np.ndarray
    outline: Outline
    energy: float


def measure(level: Level, phi: Array, nu: float, totals: np.ndarray | None = None) -> Partition:
    totals, outline = level.totals(phi) if totals is None else totals, level.outline(phi)
    if not is_split(totals):
        return Partition(phi, totals, outline, whole_energy(level, totals))
    energy = level.model.energy(totals, level.channels) + nu * outline.boundary
    return Partition(phi, totals, outline, float(energy))


def whole_energy(level: Level, totals: np.ndarray) -> float:
    return float(level.model.energy(totals.sum(0, keepdims=True), level.channels))


def gain(level: Level, partition: Partition) -> float:
    return whole_energy(level, partition.totals) - partition.energy


def one_region(level: Level, nu: float) -> Partition:
    return measure(level, level.backend.xp.full(level.shape, -FIXED_ONE, np.int16), nu)
