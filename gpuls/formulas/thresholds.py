"""What it takes to know the energy of every threshold of a level after one pass over it.

A probe is a weighted sum of a block's mean statistics, such as its brightness or its spread.
"""

from collections.abc import Sequence

import numpy as np

from gpuls.formulas.curvature import cell_corners, cell_variation
from gpuls.formulas.regions import SampleModel, statistics
from gpuls.formulas.vocabulary import (
    Effects,
    Scalar,
    View,
    clamp,
    dot,
    greatest,
    indicator,
    least,
)

STEPS = 32
EXTRA = 3
TINY = 1e-12


def _probe(values: Sequence[Scalar], probes: Sequence[Scalar]) -> list[Scalar]:
    """`probes` holds the weights of one probe after another."""
    size, scale = len(values), 1 / np.maximum(values[0], TINY)
    return [dot(probes[at : at + size], values) * scale for at in range(0, len(probes), size)]


def probe_extremes(
    data: View, mask: View | None, model: SampleModel | None, probes: Sequence[Scalar]
) -> Effects:
    """Each probe's highest value, then its lowest negated."""
    values = statistics(data, mask, model)
    readings = _probe(values, probes)
    signed = [*readings, *(-reading for reading in readings)]
    return Effects(maxima=[np.where(values[0] > 0, value, -np.inf) for value in signed])


def threshold_census(
    data: View,
    mask: View | None,
    model: SampleModel | None,
    probes: Sequence[Scalar],
    reach: Sequence[Scalar],
    importance: View,
) -> Effects:
    """Bins shaped (probes, STEPS, statistics + EXTRA), for probes scaled from 0 to STEPS.

    Summed from the top step down, the columns give for each threshold the statistics above it,
    the size of its boundary, and the pairs of neighbours that both lie above it. Summed from the
    bottom, the last column gives the pairs that both lie below.
    """
    cell = cell_corners(data.ndim)
    values = {corner: statistics(data, mask, model, corner) for corner in cell}
    readings = {corner: _probe(values[corner], probes) for corner in cell}
    own, weight = values[cell[0]], importance.at()
    cell_weight = weight * least(values[corner][0] for corner in cell)
    pairs = {
        corner: weight * own[0] * indicator(data.inside(corner) & (values[corner][0] > 0))
        for corner in cell
        if sum(corner) == 1
    }
    bins: list[tuple[Scalar, Scalar]] = []
    for number in range(len(readings[cell[0]])):
        heights = {corner: readings[corner][number] for corner in cell}
        rows = {
            corner: (np.floor(clamp(height, 0, STEPS - 1)) + number * STEPS) * (len(own) + EXTRA)
            for corner, height in heights.items()
        }
        here, column = rows[cell[0]], len(own)
        bins += [(here + offset, weight * value) for offset, value in enumerate(own)]
        # By the coarea formula, this is the mean size of the cell's level lines.
        span = greatest(heights.values()) - least(heights.values())
        piece = cell_weight * cell_variation(heights, reach) / np.maximum(span, TINY)
        bins += [(greatest(rows.values()) + column, piece), (least(rows.values()) + column, -piece)]
        for corner, amount in pairs.items():
            bins.append((np.minimum(here, rows[corner]) + (column + 1), amount))
            bins.append((np.maximum(here, rows[corner]) + (column + 2), amount))
    return Effects(bins=bins)


def above_zero(
    data: View,
    mask: View | None,
    model: SampleModel | None,
    probe: Sequence[Scalar],
) -> Effects:
    inside = indicator(dot(probe, statistics(data, mask, model)) > 0)
    return Effects(fields=[[2 * inside - 1]])
