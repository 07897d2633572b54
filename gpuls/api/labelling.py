"""Names the two sides of a finished level set, and describes them in the image's own units."""

import numpy as np

from gpuls.api.result import Region
from gpuls.backends.interface import Array
from gpuls.features.intensity import Features
from gpuls.formulas import labels
from gpuls.models.gaussian import Gaussian, moments
from gpuls.solver.descent import is_split
from gpuls.solver.levels import Level
from gpuls.solver.partition import Partition


@np.errstate(over="ignore", invalid="ignore")
def _region(label: int, totals: np.ndarray, features: Features) -> Region:
    scaling, basis = features.scaling, features.basis
    count, mean, covariance = moments(totals, len(scaling.channels))
    np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), 0))
    mean = scaling.centres + mean / scaling.gains
    covariance = covariance / scaling.gains / scaling.gains[:, None]
    if basis:
        mean, covariance = basis.origin + mean @ basis.axes, basis.axes.T @ covariance @ basis.axes
    return Region(label, round(float(count)), mean, covariance)


def label_regions(
    level: Level, partition: Partition, features: Features, *, guided: bool
) -> tuple[Array, list[Region]]:
    """Unless `guided`, the background has more of the border; or if they tie, is the darker."""
    backend, phi, scaling = level.backend, partition.phi, features.scaling
    painted = backend.xp.empty(level.shape, np.uint8)

    def paint(names: list[int]) -> list[Region]:
        arguments = {
            "phi": phi,
            "names": names,
            "model": Gaussian(),
            **scaling.arguments(features.image, level.mask),
        }
        tally = backend.apply(
            labels.label_and_describe, level.shape, arguments, out=[painted], real=scaling.real
        )
        sides = zip(names, backend.read(tally).reshape(2, -1), strict=True)
        return [_region(name, totals, features) for name, totals in sides if totals[0] > 0]

    if not is_split(partition.totals):
        return painted, paint([1, 1] if level.pins is None else [1, 2])
    _, inside, outside = partition.outline
    lead = 1 if guided else round((outside - inside) / max(outside + inside, 1e-30), 5)
    regions = paint([1, 2] if lead >= 0 else [2, 1])
    if lead == 0 and regions[0].mean.sum() < regions[1].mean.sum():
        regions = paint([2, 1])
    return painted, sorted(regions, key=lambda region: region.label)
