"""The boundary term and the level set step of the review's eq. 18.

Gradients live on cells. A cell is the square or cube between 2^d neighbouring samples, and is
indexed by its first corner. The boundary term is the sum over cells of `sqrt(eta + |grad phi|^2)`,
and the curvature below is exactly its derivative. `|grad phi|^2` is a weighted sum of squared
differences between the cell's corners. `reach[axis]` is one over the spacing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import xor

import numpy as np

from gpuls.formulas.vocabulary import (
    Offset,
    Scalar,
    View,
    along,
    clamp,
    corners,
    dot,
    indicator,
    mean,
    square,
    total,
)

FORCE_LIMIT = 16.0
"""Forces are stored up to this size. Curvature never passes 6, so a force this large pins."""
DIAGONAL_SHARE = 0.65


def heaviside(phi: Scalar) -> Scalar:
    """The smoothed step of Chan and Vese."""
    return 0.5 + np.arctan(phi) * (1 / np.pi)


def _inverse_delta(phi: Scalar) -> Scalar:
    return 1 + phi * phi


def delta(phi: Scalar) -> Scalar:
    """The derivative of `heaviside`, times pi."""
    return 1 / _inverse_delta(phi)


def cell_corners(ndim: int) -> list[Offset]:
    return corners((2,) * ndim)


def _edge_differences(values: dict[Offset, Scalar], axis: int) -> list[Scalar]:
    return [
        values[(*corner[:axis], 1, *corner[axis + 1 :])] - value
        for corner, value in values.items()
        if corner[axis] == 0
    ]


def cell_variation(values: dict[Offset, Scalar], reach: Sequence[Scalar]) -> Scalar:
    """The gradient's length in a cell; for 0 and 1 in 2D, the length of the contour through it."""
    slopes = [
        mean([np.abs(step) for step in _edge_differences(values, axis)]) * scale
        for axis, scale in enumerate(reach)
    ]
    return np.sqrt(total(map(square, slopes)))


def cell_share(before: Sequence[Scalar], after: Sequence[Scalar]) -> Scalar:
    """How much of the image a cell stands for, given how many lie before and after it per axis.

    The outermost cells also cover the half sample between them and the image's edge. Without
    that, specks would be cheap there.
    """
    share: Scalar = 1
    for low, high in zip(before, after, strict=True):
        room = np.minimum(low, high)
        share = share * (indicator(room >= 0) + 0.5 * indicator(room == 0))
    return share


def semi_implicit(phi: Scalar, dt: Scalar, pull: Scalar, stiffness: Scalar) -> Scalar:
    """One step of `phi' = delta(phi) * (pull - stiffness * phi)`, stable for any `dt`."""
    inertia = _inverse_delta(phi)
    return (inertia * phi + dt * pull) / (inertia + dt * stiffness)


def _directions(ndim: int) -> list[Offset]:
    """The kinds of corner pair that are compared: along each axis, and in a plane diagonally."""
    axes = [along(axis, ndim) for axis in range(ndim)]
    return [*axes, (1, 1)] if ndim == 2 else axes


def pair_weights(reach: Sequence[float]) -> list[float]:
    """The weight of each kind of corner pair; for a linear phi, any mix gives its true gradient.

    Edges alone make a sharp slanted boundary cost as much as its staircase, which leaves each step
    to noise. Diagonals mend that. In a volume they would treble the work.
    """
    squares = [scale * scale for scale in reach]
    if len(squares) == 3:
        return [value / 4 for value in squares]
    # No more diagonal than leaves every weight positive, which keeps the step stable.
    diagonal = min(DIAGONAL_SHARE * sum(squares) / 4, min(squares) / 2)
    return [*(value / 2 - diagonal for value in squares), diagonal]


@dataclass(frozen=True)
class Step:
    """How `Backend.sweep` moves a level set; subclass it for another evolution.

    This one keeps phi within [-1, 1], where the energy for fixed statistics is convex. So it
    needs no reinitialisation, and objects may appear anywhere.
    `values` are eta and then the `pair_weights`.
    """

    dt: float = 2.0

    def diffusivity(self, phi: View, values: Sequence[Scalar]) -> Scalar:
        """One over the gradient's length, in the cell that starts at the sample."""
        sums = []
        for direction in _directions(phi.ndim):
            ends = [(c, tuple(map(xor, c, direction))) for c in cell_corners(phi.ndim)]
            sums.append(total(square(phi.at(a) - phi.at(b)) for a, b in ends if a < b))
        return 1 / np.sqrt(values[0] + dot(values[1:], sums))

    def coupling(self, phi: View, cells: View, values: Sequence[Scalar]) -> tuple[Scalar, Scalar]:
        """`pull` and `stiffness`, such that the curvature is `pull - stiffness * phi`."""
        touching = [tuple(c - 1 for c in corner) for corner in cell_corners(phi.ndim)]
        weights, pulls = values[1:], []
        for direction in _directions(phi.ndim):
            shared: dict[Offset, list[Scalar]] = {}
            for cell in touching:
                neighbour = tuple((2 * c + 1) * d for c, d in zip(cell, direction, strict=True))
                shared.setdefault(neighbour, []).append(cells.at(cell))
            pulls.append(total(total(links) * phi.at(to) for to, links in shared.items()))
        return dot(weights, pulls), total(weights) * total(cells.at(cell) for cell in touching)

    def update(self, phi: View, cells: View, force: Scalar, values: Sequence[Scalar]) -> Scalar:
        """The next phi. `force` is the log-likelihood ratio over nu, in units of `FORCE_LIMIT`."""
        pull, stiffness = self.coupling(phi, cells, values)
        return clamp(semi_implicit(phi.at(), self.dt, pull + FORCE_LIMIT * force, stiffness), -1, 1)
