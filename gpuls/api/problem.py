"""An image and the arrays that go with it, checked and laid out as the solver wants them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gpuls.api.arrays import Route, adopt_labels, adopt_mask
from gpuls.api.geometry import Geometry, find_geometry
from gpuls.api.options import Options, check_spacing
from gpuls.backends.interface import Array
from gpuls.image import Image


class Problem(NamedTuple):
    route: Route
    geometry: Geometry
    source: Image
    """The user's own array, with the spacing and channel axis that were settled on."""
    channels: Array
    """(channels, *solved shape), on the backend, as are the rest."""
    mask: Array | None
    seeds: Array | None
    init: Array | None

    def deliver(self, array: Array) -> Array:
        return self.route.deliver(array).reshape(self.geometry.shape)


def _unmasked(data: Any, channel_axis: int | None) -> np.ndarray | None:
    """Where a NumPy masked array has a value in every channel."""
    hidden = getattr(data, "mask", None) if isinstance(data, np.ndarray) else None
    if hidden is None or hidden.ndim == 0:
        return None
    return ~(hidden if channel_axis is None else hidden.any(channel_axis))


def pose_problem(image: Any, channel_axis: Any, options: Options) -> Problem:
    source = image if isinstance(image, Image) else Image(image)
    if isinstance(image, Image) and isinstance(channel_axis, str) and channel_axis == "auto":
        channel_axis = image.channel_axis
    spacing = check_spacing(source.spacing if options.spacing is None else options.spacing)
    route = Route.choose(options.backend, source.data)
    data = route.adopt("image", source.data)
    geometry = find_geometry(data.shape, channel_axis, spacing)
    axis, shape = geometry.channel_axis, geometry.shape

    channels = data[None] if axis is None else route.backend.xp.moveaxis(data, axis, 0)
    companions = (
        adopt_mask(route, (options.mask, source.mask, _unmasked(source.data, axis)), shape),
        adopt_labels(route, "seeds", options.seeds, shape),
        adopt_labels(route, "init", None if options.pattern else options.init, shape),
    )
    return Problem(
        route,
        geometry,
        replace(source, spacing=spacing, channel_axis=axis),
        channels.reshape(-1, *geometry.solved_shape),
        *(None if array is None else array.reshape(geometry.solved_shape) for array in companions),
    )
