"""Chooses where to start, by comparing the energies of many thresholds at every scale.

No single start works: small objects vanish on coarse levels, and faint or lone ones drown in noise
on fine levels. But at the right scale, some threshold of some probe is close to the answer. One
pass over a sample of a level's tiles gives the energy of all its thresholds at once.
"""

from typing import NamedTuple

import numpy as np

from gpuls.backends.interface import Array, Field, Tally
from gpuls.backends.tiling import tiling
from gpuls.formulas import thresholds
from gpuls.formulas.thresholds import STEPS
from gpuls.solver.levels import Level
from gpuls.solver.prices import coherence, description_length

SAMPLED_BLOCKS = 2**14
SEARCH_FULL_RESOLUTION_UP_TO = 4096
CERTAIN = 8.0
"""A log-likelihood ratio beyond which thresholds need not be told apart."""
NEARLY_AS_GOOD = 0.9
"""A coarser start is cheaper, and is preferred while it keeps this share of the best gain."""


class Threshold(NamedTuple):
    level: int
    probe: np.ndarray
    """Weights on the statistics; their sum is positive inside."""
    totals: np.ndarray
    """Of the inside and the outside, estimated like `boundary` from the sampled tiles."""
    boundary: float

    def level_set(self, level: Level) -> Array:
        probe = self.probe.tolist()
        return level.compute(thresholds.above_zero, **level.source, probe=probe, pins=None)


def default_probes(top: Level) -> np.ndarray:
    blocks = top if top.shrink else top.coarser()
    totals = top.backend.to_host(blocks.data).reshape(len(blocks.data), -1).T.astype(float)
    return top.model.probes(totals[totals[:, 0] > 0], top.channels)


def _importance(extremes: np.ndarray, wanted: int) -> tuple[np.ndarray, float]:
    """How many tiles each tile of a sample stands for, as a share of the second result.

    The tiles with the most extreme readings stand for themselves, so no lone object is missed.
    """
    (filled,) = np.nonzero(extremes[0] > -np.inf)
    importance = np.zeros(extremes.shape[1], np.float32)
    if len(filled) <= wanted + len(extremes):
        importance[filled] = 1
        return importance, 1.0
    extreme = np.unique(extremes.argmax(1))
    # An odd stride, so as not to keep to the same columns of tiles.
    ordinary = np.setdiff1d(filled[:: len(filled) // 1024 | 1], extreme, assume_unique=True)
    # Spread over calm and busy tiles alike, a few tiles estimate the whole well.
    by_contrast = ordinary[
        extremes[:, ordinary].reshape(2, -1, len(ordinary)).sum(0)[0].argsort(kind="stable")
    ]
    stands_for = (len(filled) - len(extreme)) / wanted
    importance[by_contrast[((np.arange(wanted) + 0.5) * len(ordinary) / wanted).astype(int)]] = 1
    importance[extreme] = 1 / stands_for
    return importance, stands_for


def _census(
    level: Level, probes: np.ndarray, extremes: np.ndarray, limit: float
) -> tuple[np.ndarray, Tally, float]:
    """The probes scaled to run over the steps, their census, and the samples per unit of it."""
    backend, grid = level.backend, tiling(level.shape)
    high, negated_low = extremes.max(1).reshape(2, -1)
    low, high = np.clip([-negated_low, high], -limit, limit)
    scaled = probes.copy()
    scaled[:, 0] -= low
    scaled *= STEPS / np.maximum(high - low, 1e-6 * np.abs(probes).max(1) + 1e-30)[:, None]
    importance, stands_for = _importance(extremes, SAMPLED_BLOCKS // int(np.prod(grid.tile)))
    on_device = backend.to_device(importance.reshape(grid.counts))
    arguments = {
        **level.source,
        "probes": scaled.ravel().tolist(),
        "reach": level.reach,
        "importance": Field(on_device, tuple(1 - side.bit_length() for side in grid.tile)),
    }
    tally = backend.apply(
        thresholds.threshold_census,
        level.shape,
        arguments,
        bins=len(probes) * STEPS * (level.dense + 1),
        tiles=backend.list_tiles(np.flatnonzero(importance)),
    )
    return scaled, tally, stands_for


def _step_of_zero(probe: np.ndarray, scaled: np.ndarray) -> float:
    gain = np.abs(scaled[1:]).max() / max(np.abs(probe[1:]).max(), 1e-30)
    return float(scaled[0] - gain * probe[0])


def _keep_nearest_peak(gains: np.ndarray, start: int) -> None:
    """Rule out the steps beyond the first clear fall on each side of `start`."""
    start = min(max(start, 0), len(gains) - 1)
    for side in (gains[start:], gains[start::-1]):
        best = np.maximum.accumulate(side)
        fallen = (best > 0) & (side < NEARLY_AS_GOOD * best)
        side[np.logical_or.accumulate(fallen)] = -np.inf


def best_threshold(
    levels: list[Level], probes: np.ndarray, *, near_zero: bool = False
) -> Threshold | None:
    """The start of lowest energy, or None if none beats one region.

    With `near_zero` the probes are log-likelihood ratios, and the threshold is the local optimum
    that is reached from a ratio of zero.
    """
    first = 0 if levels[0].size <= SEARCH_FULL_RESOLUTION_UP_TO else 1
    searched, backend = levels[first:], levels[0].backend
    arguments = {"probes": probes.ravel().tolist()}
    surveys = [
        backend.apply(thresholds.probe_extremes, level.shape, {**level.source, **arguments})
        for level in searched
    ]
    extremes = [backend.to_host(survey.per_tile) for survey in surveys]
    censuses = [
        _census(level, probes, found, CERTAIN if near_zero else np.inf)
        for level, found in zip(searched, extremes, strict=True)
    ]
    tables = np.stack(
        [
            backend.read_bins(tally).reshape(len(probes), STEPS, -1)
            * (stands_for * np.array([level.block_samples] * level.dense + [level.boundary_unit]))
            for level, (_, tally, stands_for) in zip(searched, censuses, strict=True)
        ]
    )
    # (levels, probes, steps, statistics): everything at a step or above it.
    above = tables[:, :, ::-1].cumsum(2)[:, :, ::-1]
    whole, inside, size = above[:, :, :1, :-1], above[:, :, 1:, :-1], above[:, :, 1:, -1]
    parts = np.stack([inside, whole - inside], -2)
    model, channels = levels[0].model, levels[0].channels
    saved = model.merit(parts, channels)

    units = np.array([[level.block_samples, level.boundary_unit] for level in searched]).T
    blocks, steps = whole[..., 0] / units[0, :, None, None], size / units[1, :, None, None]
    share = np.clip(inside[..., 0] / np.maximum(whole[..., 0], 1e-30), 0, 1)
    gains = saved - description_length(blocks, steps)
    gains *= coherence(blocks, share, steps, len(levels[0].shape))
    gains[parts[..., 0].min(-1) < 0.5] = 0
    if near_zero:
        for per_probe, (scaled, _, _) in zip(gains, censuses, strict=True):
            for row, probe, weights in zip(per_probe, probes, scaled, strict=True):
                _keep_nearest_peak(row, round(_step_of_zero(probe, weights)) - 1)
    if not gains.max() > 0:
        return None
    probe = int(gains.max((0, 2)).argmax())
    per_level = gains[:, probe].max(1)
    level = int(per_level.argmax())
    while level + 1 < len(searched) and per_level[level + 1] >= NEARLY_AS_GOOD * per_level.max():
        level += 1
    step = int(gains[level, probe].argmax())
    weights = censuses[level][0][probe].copy()
    weights[0] -= step + 1
    best = level, probe, step
    return Threshold(first + level, weights, parts[best], float(size[best]))
