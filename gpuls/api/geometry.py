"""Which axes of an image are space, and how the solver sees them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gpuls.api.options import is_integer
from gpuls.backends.tiling import Shape
from gpuls.image import guess_channel_axis

MOST_ANISOTROPY = 1e6


class Geometry(NamedTuple):
    channel_axis: int | None
    shape: Shape
    """The user's spatial shape."""
    solved_shape: Shape
    """The same, save that a volume of one slice is a plane."""
    relative_spacing: tuple[float, ...]
    """Of the solved axes; the finest is 1."""


def find_geometry(shape: Shape, channel_axis: Any, spacing: Sequence[float] | None) -> Geometry:
    if isinstance(channel_axis, str) and channel_axis == "auto":
        channel_axis = guess_channel_axis(shape, spacing)
    elif channel_axis is not None:
        if not is_integer(channel_axis) or not -len(shape) <= channel_axis < len(shape):
            raise ValueError(
                f"channel_axis must be 'auto', None or an axis of {shape}, not {channel_axis!r}"
            )
        channel_axis = int(channel_axis) % len(shape)
    spatial = tuple(length for axis, length in enumerate(shape) if axis != channel_axis)
    if len(spatial) not in (2, 3):
        raise ValueError(
            f"image must have 2 or 3 spatial axes and at most one channel_axis, but has shape"
            f" {shape} and channel_axis={channel_axis}"
        )
    lengths = (1.0,) * len(spatial) if spacing is None else spacing
    if len(lengths) != len(spatial):
        raise ValueError(f"spacing has {len(lengths)} entries, but the samples form {spatial}")

    axes = list(zip(spatial, lengths, strict=True))
    if len(axes) == 3 and 1 in spatial:
        del axes[spatial.index(1)]
    finest = min((size for count, size in axes if count > 1), default=1)
    # Rounded, so that spacings of the same ratios give the same result to the last bit.
    relative = tuple(float(f"{size / finest:.6g}") if count > 1 else 1.0 for count, size in axes)
    if max(relative) > MOST_ANISOTROPY:
        raise ValueError(f"spacing {tuple(lengths)} differs over a millionfold; use one unit")
    return Geometry(channel_axis, spatial, tuple(count for count, _ in axes), relative)
