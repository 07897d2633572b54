"""How near the solver comes to the exact minimum that a graph cut finds for fixed statistics."""

from dataclasses import dataclass

import numpy as np

from benchmarks.peers import graph_cut
from benchmarks.phantoms import BACKGROUND, CONTRAST, blobs, render
from gpuls.backends import get_backend
from gpuls.backends.interface import FIXED_ONE
from gpuls.models.gaussian import Gaussian
from gpuls.solver.levels import Level
from gpuls.solver.two_regions import split

GAIN = 0.25
"""Brings the image within the range of features."""
MEAN = GAIN * CONTRAST / 2
# Width of the blobs, noise, nu.
CASES = [
    (100, 0.15, 2),
    (8, 0.15, 1.2),
    (80, 0.15, 12),
    (50, 0.3, 2),
    (100, 0.6, 0.7),
    (50, 0.6, 0.7),
]


@dataclass(frozen=True)
class KnownGaussians(Gaussian):
    deviation: float

    def fit(self, totals, channels):
        means = np.array([MEAN, -MEAN])[-totals.shape[-2] :]
        weights = np.stack([means**2, -2 * means, np.ones_like(means)], -1)
        return np.broadcast_to(weights / (2 * self.deviation**2), totals.shape)


def shortfall(width, noise, nu):
    """The share of the graph cut's saving against one region that the solver does not reach."""
    values = GAIN * (render(blobs((400, 400), width), noise) - BACKGROUND) - MEAN
    data = np.rint(values.clip(-1, 1) * FIXED_ONE).astype(np.int16)
    model = KnownGaussians(GAIN * noise)
    level = Level(get_backend("numba"), model, 1, data[None], None, None, (1.0, 1.0))
    force = data / FIXED_ONE * 2 * MEAN / model.deviation**2

    def saving(inside):
        boundary = level.outline(inside.astype(np.int16)).boundary
        return force[inside].sum() - nu * boundary - max(force.sum(), 0)

    return 1 - saving(split(level, nu=nu).partition.phi > 0) / saving(graph_cut(force, nu))


def run(report):
    report.heading("Energy for fixed statistics, against a graph cut")
    for width, noise, nu in CASES:
        gap = shortfall(width, noise, nu)
        target = report.target(f"energy at width {width}, noise {noise}", "1%", gap <= 0.01)
        report.row(blob_width=width, noise=noise, nu=nu, shortfall=f"{gap:.2%}", target=target)
