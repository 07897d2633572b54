"""Measures of a finished partition: its boundary, and each region's share of the border."""

from collections.abc import Sequence

from gpuls.formulas.curvature import cell_corners, cell_variation
from gpuls.formulas.vocabulary import (
    Effects,
    Scalar,
    View,
    along,
    every,
    indicator,
    mean,
    total,
)


def cell_weights(presence: View) -> Effects:
    """A boundary costs nothing where it runs outside the mask."""
    return Effects(fields=[[mean([presence.at(corner) for corner in cell_corners(presence.ndim)])]])


def _boundary(phi: View, weights: View | None, reach: Sequence[Scalar]) -> Scalar:
    sides = {corner: indicator(phi.at(corner) > 0) for corner in cell_corners(phi.ndim)}
    # A cell must end within the image, unless that is one sample thick.
    whole = every(
        phi.inside(along(axis, phi.ndim)) | ~phi.inside(along(axis, phi.ndim, -1))
        for axis in range(phi.ndim)
    )
    size = cell_variation(sides, reach) * indicator(whole)
    return size if weights is None else size * weights.at()


def outline(
    phi: View,
    mask: View | None,
    weights: View | None,
    reach: Sequence[Scalar],
    faces: Sequence[Scalar],
) -> Effects:
    """The boundary's size, then each side's exposed area. `faces` are a sample's, per axis."""
    exposed = []
    for axis, area in enumerate(faces):
        for side in (-1, 1):
            offset = along(axis, phi.ndim, side)
            covered = indicator(phi.inside(offset))
            exposed.append(area * (1 - (covered if mask is None else covered * mask.at(offset))))
    area = total(exposed) if mask is None else total(exposed) * mask.at()
    inside = indicator(phi.at() > 0)
    return Effects(sums=[_boundary(phi, weights, reach), area * inside, area * (1 - inside)])
