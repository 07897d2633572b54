"""Changes the basis of an image's channels where the kernels could not take them as they are."""

from typing import NamedTuple

import numpy as np

from gpuls.backends.interface import Array, Backend
from gpuls.features.ranges import require_samples

MOST_CHANNELS = 8
"""A full covariance grows with the square of this, in time, memory and compiled code alike."""
SAMPLES = 2**15
SAMPLES_PER_SLAB = 2**16


class Basis(NamedTuple):
    """A sample's channels are about `origin + components @ axes`."""

    origin: np.ndarray
    axes: np.ndarray


@np.errstate(invalid="ignore", over="ignore")
def _principal_components(
    backend: Backend, image: Array, mask: Array | None
) -> tuple[Array, Basis]:
    """From (channels, *shape) to (MOST_CHANNELS, *shape). What was not finite stays so."""
    xp, flat = backend.xp, image.reshape(len(image), -1)
    slabs = [slice(at, at + SAMPLES_PER_SLAB) for at in range(0, flat.shape[1], SAMPLES_PER_SLAB)]
    counts = xp.concatenate([xp.isfinite(flat[:, slab]).all(axis=0) for slab in slabs])
    places = xp.flatnonzero(counts if mask is None else counts & mask.ravel())
    require_samples(places.size, mask)
    sample = backend.to_host(flat[:, places[:: places.size // SAMPLES | 1]]).astype(float)

    # Quantiles and clipping keep a hot pixel from taking a component.
    low, origin, high = np.quantile(sample, [0.001, 0.5, 0.999], axis=1)
    spread = np.where(high > low, high - low, (high - low).max() or 1)
    standard = np.clip((sample.T - origin) / spread, -2, 2)
    directions = np.linalg.eigh(standard.T @ standard)[1].T[::-1][:MOST_CHANNELS]

    weights, centre = backend.to_device(directions / spread), backend.to_device(origin[:, None])
    components = xp.empty((MOST_CHANNELS, flat.shape[1]), np.float32)
    for slab in slabs:
        components[:, slab] = weights @ (flat[:, slab] - centre)
    return components.reshape(-1, *image.shape[1:]), Basis(origin, directions * spread)


def tractable(backend: Backend, image: Array, mask: Array | None) -> tuple[Array, Basis | None]:
    """The image (channels, *shape) itself, or else its components in the basis returned."""
    if len(image) > MOST_CHANNELS:
        return _principal_components(backend, image, mask)
    if image.dtype.kind in "iu" and image.itemsize == 8:
        lowest = (image if mask is None else image[:, mask]).min()
        if abs(float(lowest)) > 2**52:
            # float64 would round the contrast away. A difference that wraps is right as unsigned.
            shifted = (image - lowest).astype(np.uint64)
            return shifted, Basis(np.full(len(image), float(lowest)), np.eye(len(image)))
    return image, None
