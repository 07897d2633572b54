"""Turn a file of any format into an `Image`."""

import math
import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from gpuls.image import Image, guess_channel_axis
from gpuls.io.formats import list_extensions, split_name
from gpuls.io.records import CHANNELS, TIME, Decoded

ChannelAxis = int | Literal["auto"] | None


def read(
    path: str | os.PathLike[str],
    *,
    channel_axis: ChannelAxis = "auto",
    spacing: Sequence[float] | None = None,
) -> Image:
    """Read a PNG, JPEG, TIFF, NIfTI or .npy file.

    Parameters
    ----------
    path : path
        Its extension, in any case, decides the format.
    channel_axis : "auto", int or None
        Overrides the file. Naming a time axis here takes the time points as channels.
    spacing : sequence of float, optional
        Overrides the file's size of a sample along each spatial axis.

    Returns
    -------
    Image
        Axes are in the order that the format's usual Python reader gives. Photographs are
        upright, palette and CMYK colours are RGB, and alpha is split off into `mask`.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is damaged, or does not hold one 2D or 3D image.
    """
    try:
        return _sort_axes(_decode(Path(path)), channel_axis, spacing)
    except OSError as error:
        raise type(error)(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from error


def _decode(path: Path) -> Decoded:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("it is not a file; name the image files themselves")
    _, file_format = split_name(path)
    if file_format is None:
        raise ValueError(f"its name must end in {list_extensions(lambda each: each.read)}")
    if status.st_size == 0:
        raise ValueError("the file is empty")
    try:
        return file_format.read(path)
    except (PermissionError, ImportError):
        raise
    except Exception as error:  # Decoders report damage with every kind of exception.
        cause = " ".join(str(error).split()) or type(error).__name__
        raise ValueError(f"not readable as {file_format.name} ({cause})") from error


def _sort_axes(
    decoded: Decoded, channel_axis: ChannelAxis, spacing: Sequence[float] | None
) -> Image:
    shape = decoded.data.shape
    given_spacing = None if spacing is None else tuple(spacing)
    axis = _find_channel_axis(decoded, channel_axis, given_spacing)
    letters = decoded.axes or "X" * len(shape)
    spatial = [letter for index, letter in enumerate(letters) if index != axis]
    if TIME in spatial:
        time_axis = letters.index(TIME)
        raise ValueError(
            f"it is a series of {shape[time_axis]} time points (axes {letters}); save one as a "
            f"file of its own, or name axis {time_axis} as the channel axis"
        )
    # Stacks of three slices are often mislabelled as colour, so the caller may overrule that.
    allowed = {*"XYZ", CHANNELS} if channel_axis is None else {*"XYZ"}
    if len(spatial) not in (2, 3) or not set(spatial) <= allowed:
        labels = f" (axes {decoded.axes})" if decoded.axes else ""
        raise ValueError(f"shape {shape}{labels} is not that of one 2D or 3D image")
    return Image(
        decoded.data,
        spacing=_stated_spacing(decoded, spatial) if given_spacing is None else given_spacing,
        channel_axis=axis,
        affine=decoded.affine,
        mask=decoded.mask,
        header=decoded.header,
    )


def _find_channel_axis(
    decoded: Decoded, channel_axis: ChannelAxis, spacing: tuple[float, ...] | None
) -> int | None:
    """The channel axis, counted from the front."""
    shape = decoded.data.shape
    if channel_axis == "auto":
        if decoded.axes is not None:
            return decoded.axes.index(CHANNELS) if CHANNELS in decoded.axes else None
        channel_axis = guess_channel_axis(shape, spacing)
    if channel_axis is None:
        return None
    if channel_axis not in range(-len(shape), len(shape)):
        raise ValueError(f"channel_axis {channel_axis!r} is not an axis of shape {shape}")
    return int(channel_axis) % len(shape)


def _stated_spacing(decoded: Decoded, spatial: list[str]) -> tuple[float, ...] | None:
    """The file's spacing, if it has a usable size for every axis: part of one would distort."""
    sizes = tuple(float(decoded.sample_size.get(letter, 0)) for letter in spatial)
    return sizes if all(0 < size < math.inf for size in sizes) else None
