"""Counts, on a sample of a level's tiles, what every threshold of some probes would give."""

from math import prod
from typing import NamedTuple

import numpy as np

from gpuls.backends.interface import BIN_ONE, Field
from gpuls.backends.tiling import tiling
from gpuls.formulas import thresholds
from gpuls.formulas.thresholds import EXTRA, STEPS
from gpuls.solver.levels import Level

SAMPLED_BLOCKS = 2**13
STANDARD_ERRORS = 3


class Census(NamedTuple):
    """Arrays that start (levels, probes, thresholds)."""

    cuts: np.ndarray
    """The probe's reading at the threshold."""
    totals: np.ndarray
    """(..., 2, statistics): above the threshold, and below it."""
    boundary: np.ndarray
    """Measured in the level's blocks."""
    coherence: np.ndarray
    """0 if the smaller side's blocks are scattered at random; 1 if they lie all together."""


def _importance(extremes: np.ndarray, wanted: int) -> tuple[np.ndarray, float]:
    """How many tiles each tile of a sample stands for, as a share of the second result.

    The tiles with the most extreme readings stand for themselves, so no lone object is missed.
    """
    filled = extremes[0] > -np.inf
    count = np.count_nonzero(filled)
    if count <= wanted + len(extremes):
        return filled.astype(np.float32), 1.0
    extreme = extremes.argmax(1)
    filled[extreme] = False
    (ordinary,) = filled.nonzero()
    others = len(ordinary)
    # An odd stride, so as not to keep to the same columns of tiles.
    ordinary = ordinary[:: count // 1024 | 1]
    # One tile from each band of contrast. Bands narrow towards the top, where sparse objects are.
    contrast = extremes[0, ordinary] + extremes[len(extremes) // 2, ordinary]
    edges = np.linspace(0, 1, wanted + 1) ** 2
    ranks = ((edges[:-1] + edges[1:]) * (len(ordinary) / 2)).astype(int)
    chosen = ordinary[(-contrast).argsort(kind="stable")[ranks]]
    importance = np.bincount(chosen, (edges[1:] - edges[:-1]) * others, len(filled))
    importance[extreme] = 1
    most = float(importance.max())
    return (importance / most).astype(np.float32), most


def take_census(levels: list[Level], probes: np.ndarray, limit: float = np.inf) -> Census:
    """Thresholds are spread evenly over each probe's readings, as far as those are within `limit`.

    Each stage is launched for all levels before any is read, so a card is kept busy.
    """
    backend, columns = levels[0].backend, levels[0].dense + EXTRA
    arguments = {"probes": probes.ravel().tolist()}
    surveys = [
        backend.apply(thresholds.probe_extremes, level.shape, {**level.source, **arguments})
        for level in levels
    ]
    extremes = [backend.to_host(survey.per_tile) for survey in surveys]
    peaks = np.array([found.max(1) for found in extremes])
    low, high = np.clip([-peaks[:, len(probes) :], peaks[:, : len(probes)]], -limit, limit)
    step = np.maximum(high - low, 1e-6 * np.abs(probes).max(1) + 1e-30) / STEPS
    scaled = probes / step[..., None]
    scaled[..., 0] -= low / step

    tallies, scales = [], []
    for level, found, weights in zip(levels, extremes, scaled, strict=True):
        grid = tiling(level.shape)
        importance, stands_for = _importance(found, SAMPLED_BLOCKS // prod(grid.tile))
        zoom = tuple(1 - side.bit_length() for side in grid.tile)
        tally = backend.apply(
            thresholds.threshold_census,
            level.shape,
            {
                **level.source,
                "probes": weights.ravel().tolist(),
                "reach": level.reach,
                "importance": Field(backend.to_device(importance.reshape(grid.counts)), zoom),
            },
            bins=len(probes) * STEPS * columns,
            tiles=backend.list_tiles(importance.nonzero()[0]) if not importance.all() else None,
        )
        tallies.append(tally.bins)
        units = [level.block_samples] * level.dense + [1] * EXTRA
        scales.append([unit * stands_for / BIN_ONE for unit in units])

    table = np.reshape([*map(backend.to_host, tallies)], (len(levels), len(probes), STEPS, columns))
    # Whole numbers until here, so that nothing is left of an empty side.
    below = table.cumsum(2)
    sides = np.stack([below[:, :, -1:] - below, below], -2)[:, :, :-1]
    sides = sides * np.array(scales)[:, None, None, None]
    counts = np.maximum(sides[..., 0], 1e-30)
    shares = counts / counts.sum(-1, keepdims=True)
    pairs = np.maximum(sides[..., -1].sum(-1, keepdims=True), 1e-30)
    together = np.stack([sides[..., 0, -2], sides[..., 1, -1]], -1) / (pairs * shares)
    counted = pairs / np.array(scales)[:, -1, None, None, None] / BIN_ONE
    chance = shares + STANDARD_ERRORS / np.sqrt(counted)
    beyond_chance = (together - chance) / np.maximum(1 - shares, 1e-30)
    coherence = np.where(shares[..., 0] < 0.5, beyond_chance[..., 0], beyond_chance[..., 1])
    cuts = low[..., None] + step[..., None] * np.arange(1, STEPS)
    return Census(cuts, sides[..., :-EXTRA], sides[..., 0, -EXTRA], np.clip(coherence, 0, 1))
