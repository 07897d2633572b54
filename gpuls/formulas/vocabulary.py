"""What a formula receives, what it returns, and the small pieces that all formulas share."""

import operator
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import product
from typing import Any, NamedTuple, Protocol

import numpy as np

Scalar = Any
"""One number per sample: a NumPy array, or a symbol while the formula is being traced."""
Offset = tuple[int, ...]


class View(Protocol):
    """An array as seen from one sample. Reads past its edge repeat the edge."""

    ndim: int
    channels: int

    def at(self, offset: Offset = (), channel: int = 0) -> Scalar:
        """The value at `offset` from the sample."""

    def inside(self, offset: Offset) -> Scalar:
        """Whether `offset` from the sample lies within the array."""


class Effects(NamedTuple):
    """What one sample contributes to the results of `Backend.apply`."""

    fields: Sequence[Sequence[Scalar]] = ()
    """For each output array, the value of each of its channels."""
    sums: Sequence[Scalar] = ()
    maxima: Sequence[Scalar] = ()
    bins: Sequence[tuple[Scalar, Scalar]] = ()
    """Pairs of a bin's index and the amount, of magnitude 1 at most, to add to it."""


def vector(view: View, offset: Offset = ()) -> list[Scalar]:
    return [view.at(offset, channel) for channel in range(view.channels)]


def corners(extent: Sequence[int]) -> list[Offset]:
    """Every offset in a box of this extent whose first corner is the sample."""
    return list(product(*map(range, extent)))


def along(axis: int, ndim: int, distance: int = 1) -> Offset:
    return tuple(distance if other == axis else 0 for other in range(ndim))


def face_neighbours(ndim: int) -> list[Offset]:
    return [along(axis, ndim, distance) for axis in range(ndim) for distance in (-1, 1)]


def total(terms: Iterable[Scalar]) -> Scalar:
    return reduce(operator.add, terms)


def mean(terms: Sequence[Scalar]) -> Scalar:
    return total(terms) * (1 / len(terms))


def least(terms: Iterable[Scalar]) -> Scalar:
    return reduce(np.minimum, terms)


def greatest(terms: Iterable[Scalar]) -> Scalar:
    return reduce(np.maximum, terms)


def every(conditions: Iterable[Scalar]) -> Scalar:
    return reduce(operator.and_, conditions)


def dot(left: Iterable[Scalar], right: Iterable[Scalar]) -> Scalar:
    return total(a * b for a, b in zip(left, right, strict=True))


def clamp(value: Scalar, low: Scalar, high: Scalar) -> Scalar:
    return np.minimum(np.maximum(value, low), high)


def indicator(condition: Scalar) -> Scalar:
    # Typed, because NumPy would make float64 of two plain numbers.
    return np.where(condition, np.float32(1), np.float32(0))


def square(value: Scalar) -> Scalar:
    return value * value
