"""One iteration of Getreuer's scheme for the Chan-Vese model, as scikit-image takes it."""

from collections.abc import Sequence

import numpy as np

from gpuls.formulas.curvature import delta, heaviside, semi_implicit
from gpuls.formulas.vocabulary import Effects, Scalar, View, dot, indicator, square, total

ETA = 1e-16
MOVEMENT = 4
"""Index of the summed squared change of phi among the sums of `iterate`."""


def _region_sums(phi: Scalar, value: Scalar) -> list[Scalar]:
    inside = indicator(phi > 0)
    outside = 1 - inside
    return [inside, inside * value, outside, outside * value]


def _central_differences(phi: View) -> tuple[Scalar, Scalar]:
    return (phi.at((1, 0)) - phi.at((-1, 0))) * 0.5, (phi.at((0, 1)) - phi.at((0, -1))) * 0.5


def begin(phi: View, image: View) -> Effects:
    """The sums that the first `iterate` reads, with a movement that does not stop it."""
    return Effects(sums=[*_region_sums(phi.at(), image.at()), np.inf])


def iterate(phi: View, image: View, sums: Sequence[Scalar], settings: Sequence[Scalar]) -> Effects:
    """Move phi, unless the last iteration moved it too little: so no host need watch for that."""
    mu, lambda1, lambda2, dt, least_movement = settings
    centre, value = phi.at(), image.at()
    down, across = _central_differences(phi)
    neighbours = [phi.at(offset) for offset in ((0, 1), (0, -1), (1, 0), (-1, 0))]
    couplings = [
        1 / np.sqrt(ETA + square(neighbour - centre) + square(sideways))
        for neighbour, sideways in zip(neighbours, (down, down, across, across), strict=True)
    ]
    mean_inside = sums[1] / np.maximum(sums[0], 1)
    mean_outside = sums[3] / np.maximum(sums[2], 1)
    force = lambda2 * square(value - mean_outside) - lambda1 * square(value - mean_inside)
    pull = mu * dot(couplings, neighbours) + force
    moved = semi_implicit(centre, dt, pull, mu * total(couplings))
    moved = np.where(sums[MOVEMENT] > least_movement, moved, centre)
    return Effects(fields=[[moved]], sums=[*_region_sums(moved, value), square(moved - centre)])


def energy_terms(phi: View, image: View) -> Effects:
    """Each region's smoothed count, sum and sum of squares; then the smoothed length."""
    inside, value = heaviside(phi.at()), image.at()
    moments = [
        share * power for share in (inside, 1 - inside) for power in (1, value, square(value))
    ]
    length = delta(phi.at()) * np.sqrt(total(map(square, _central_differences(phi))))
    return Effects(sums=[*moments, length])
