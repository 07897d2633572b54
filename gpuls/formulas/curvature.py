"""The boundary term and the level set step of the review's eq. 18.

Gradients live on cells. A cell is the square or cube between 2^d neighbouring samples, and is
indexed by its first corner. The boundary term is the sum over cells of `sqrt(eta + |grad phi|^2)`,
and the curvature below is exactly its derivative. `reach[axis]` is one over the spacing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpuls.formulas.vocabulary import (
    Offset,
    Scalar,
    View,
    along,
    clamp,
    corners,
    indicator,
    mean,
    square,
    total,
)


def heaviside(phi: Scalar) -> Scalar:
    """The smoothed step of Chan and Vese."""
    return 0.5 + np.arctan(phi) * (1 / np.pi)


def delta(phi: Scalar) -> Scalar:
    """The derivative of `heaviside`, times pi."""
    return 1 / (1 + phi * phi)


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


def semi_implicit(phi: Scalar, rate: Scalar, pull: Scalar, stiffness: Scalar) -> Scalar:
    """One step of `phi' = rate * (pull - stiffness * phi)`, stable at any rate."""
    return (phi + rate * pull) / (1 + rate * stiffness)


@dataclass(frozen=True)
class Step:
    """How `Backend.sweep` moves a level set; subclass it for another evolution.

    This one keeps phi within [-1, 1], where the energy for fixed statistics is convex. So it
    needs no reinitialisation, and objects may appear anywhere.
    """

    dt: float = 2.0
    eta: float = 0.1

    def diffusivity(self, phi: View, reach: Sequence[Scalar]) -> Scalar:
        """One over the gradient's length, in the cell that starts at the sample."""
        values = {corner: phi.at(corner) for corner in cell_corners(phi.ndim)}
        edges = 2 ** (phi.ndim - 1)
        squared_gradient = total(
            total(map(square, _edge_differences(values, axis))) * (square(scale) * (1 / edges))
            for axis, scale in enumerate(reach)
        )
        return 1 / np.sqrt(self.eta + squared_gradient)

    def coupling(self, phi: View, cells: View, reach: Sequence[Scalar]) -> tuple[Scalar, Scalar]:
        """`pull` and `stiffness`, such that the curvature is `pull - stiffness * phi`."""
        touching = [tuple(c - 1 for c in corner) for corner in cell_corners(phi.ndim)]
        pulls, stiffnesses = [], []
        for axis, scale in enumerate(reach):
            before = total(cells.at(cell) for cell in touching if cell[axis] == -1)
            after = total(cells.at(cell) for cell in touching if cell[axis] == 0)
            weight = square(scale) * (2 / len(touching))
            previous, following = (phi.at(along(axis, phi.ndim, side)) for side in (-1, 1))
            pulls.append((before * previous + after * following) * weight)
            stiffnesses.append((before + after) * weight)
        return total(pulls), total(stiffnesses)

    def update(self, phi: View, cells: View, force: View, reach: Sequence[Scalar]) -> Scalar:
        """The next phi. `force` is the log-likelihood ratio over nu, in units of `FORCE_LIMIT`."""
        pull, stiffness = self.coupling(phi, cells, reach)
        rate = self.dt * delta(phi.at())
        moved = semi_implicit(phi.at(), rate, pull + FORCE_LIMIT * force.at(), stiffness)
        return clamp(moved, -1, 1)


FORCE_LIMIT = 16.0
"""Forces are stored up to this size. Curvature never passes 5, so a force this large pins."""
