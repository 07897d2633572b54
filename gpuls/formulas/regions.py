"""Region statistics and the force that they exert.

A sample's statistics are a list that starts with its weight, 1 or 0 by the mask, and perhaps some
bins that it falls in. At full resolution a model computes them from features. On coarser levels
`model` is None, and the channels of `data` are their block means.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from gpuls.formulas.curvature import FORCE_LIMIT
from gpuls.formulas.vocabulary import (
    Effects,
    Offset,
    Scalar,
    View,
    clamp,
    corners,
    dot,
    face_neighbours,
    greatest,
    indicator,
    mean,
    total,
    vector,
)


class SampleModel(Protocol):
    bins_per_channel: int

    def statistics(self, features: Sequence[Scalar]) -> Sequence[Scalar]: ...

    def bins(self, features: Sequence[Scalar]) -> Sequence[Scalar]: ...


def statistics(
    data: View, mask: View | None, model: SampleModel | None, offset: Offset = ()
) -> list[Scalar]:
    if model is None:
        return vector(data, offset)
    values = model.statistics(vector(data, offset))
    if mask is None:
        return [1, *values]
    weight = mask.at(offset)
    return [weight, *(weight * value for value in values)]


def _bins(data: View, model: SampleModel | None) -> list[Scalar]:
    if model is None:
        return []
    indices = model.bins(vector(data))
    return [index + row * model.bins_per_channel for row, index in enumerate(indices)]


def block_means(data: View, mask: View | None, model: SampleModel | None, block: Offset) -> Effects:
    """The next coarser level. What a block holds beyond the image's edge weighs nothing."""
    children = corners(block)
    shares = [indicator(data.inside(child)) * (1 / len(children)) for child in children]
    columns = zip(*(statistics(data, mask, model, child) for child in children), strict=True)
    return Effects(fields=[[dot(shares, column) for column in columns]])


def region_sums(phi: View, data: View, mask: View | None, model: SampleModel | None) -> Effects:
    """The statistics of the inside, then those of the outside; bins likewise."""
    values, indices = statistics(data, mask, model), _bins(data, model)
    inside = indicator(phi.at() > 0)
    outside = 1 - inside
    shift = outside * (len(indices) * model.bins_per_channel) if model else 0
    return Effects(
        sums=[side * value for side in (inside, outside) for value in values],
        bins=[(index + shift, values[0]) for index in indices],
    )


def commit(
    phi: View, staged: View, data: View, mask: View | None, model: SampleModel | None
) -> Effects:
    """Adopt the staged phi, and sum what the inside gains from the samples that changed side."""
    values = statistics(data, mask, model)
    change = indicator(staged.at() > 0) - indicator(phi.at() > 0)
    return Effects(
        fields=[[staged.at()]],
        sums=[change * value for value in values],
        bins=[(index, change * values[0]) for index in _bins(data, model)],
    )


def region_force(
    data: View,
    mask: View | None,
    model: SampleModel | None,
    weights: Sequence[Scalar],
    table: Sequence[Scalar] | None,
    pins: View | None,
) -> Effects:
    """The outside's cost less the inside's; the weights and the table hold that difference."""
    values = statistics(data, mask, model)
    force = dot(weights, values)
    if table is not None:
        force = force + values[0] * total(table[index] for index in _bins(data, model))
    return Effects(fields=[[pinned(force * (1 / FORCE_LIMIT), pins)]])


def pinned(value: Scalar, pins: View | None) -> Scalar:
    return value if pins is None else np.where(pins.at() != 0, pins.at(), value)


def copy(source: View, pins: View | None) -> Effects:
    return Effects(fields=[[pinned(source.at(), pins)]])


def block_pins(pins: View, block: Offset) -> Effects:
    """A block is pinned to the side that most of its seeds are on."""
    votes = total(pins.at(child) for child in corners(block))
    return Effects(fields=[[indicator(votes > 0.5) - indicator(votes < -0.5)]])


def around_pins(pins: View) -> Effects:
    """Spreads seeds to their free neighbours, where the two kinds do not meet."""
    near = [pins.at(offset) for offset in face_neighbours(pins.ndim)]
    side = clamp(total(near) * 2, -1, 1)
    return Effects(fields=[[pinned(side, pins)]])


def unrest(phi: View, force: View) -> Effects:
    """Positive in tiles that hold a boundary, or a force that could start a new object there."""
    around = face_neighbours(phi.ndim)
    side = np.where(phi.at() > 0, np.float32(1), np.float32(-1))
    crossing = greatest(-side * phi.at(offset) for offset in around) + SETTLED
    # Support is capped so that a thin line is not outvoted by its surroundings, and the mean is
    # taken so that one noisy sample is.
    opposing = [
        clamp(-side * force.at(offset) * FORCE_LIMIT, -0.5, FORCE_LIMIT) for offset in ((), *around)
    ]
    return Effects(maxima=[np.maximum(crossing, mean(opposing) - NUCLEATION)])


SETTLED = 0.1
NUCLEATION = 0.7
