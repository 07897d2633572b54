"""Write a mask in any lossless format."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gpuls.image import Image
from gpuls.io.atomic import atomic_output
from gpuls.io.formats import Format, list_extensions, split_name
from gpuls.io.records import Geometry


def write_mask(
    path: str | os.PathLike[str],
    foreground: np.ndarray,
    like: Image | None = None,
    spacing: Sequence[float] | None = None,
) -> None:
    """Write a 2D or 3D mask atomically: 0 and 255 in PNG and TIFF, 0 and 1 in NIfTI and .npy.

    Parameters
    ----------
    path : path
        Its extension decides the format.
    foreground : ndarray of bool
    like : Image, optional
        The image that the mask must line up with.
    spacing : sequence of float, optional
        Stored in place of `like.spacing`, unless `like` has an affine or a header that the
        format can copy: the mask would then no longer line up.
    """
    inside = np.asarray(foreground, dtype=bool)
    if inside.ndim not in (2, 3) or inside.size == 0:
        raise ValueError(f"foreground must be a 2D or 3D mask, not of shape {inside.shape}")
    file_format = mask_format(Path(path), inside.ndim)
    like = like or Image(inside)
    geometry = Geometry(
        like.spacing if spacing is None else tuple(spacing), like.affine, like.header
    )
    if geometry.spacing is not None and len(geometry.spacing) != inside.ndim:
        raise ValueError(f"spacing must have {inside.ndim} entries, not {len(geometry.spacing)}")
    assert file_format.write is not None
    with atomic_output(path) as stream:
        file_format.write(stream, inside * np.uint8(file_format.foreground_value), geometry)


def mask_format(path: Path, ndim: int = 2) -> Format:
    """The format of `path`, or a ValueError if it cannot hold a mask with `ndim` axes."""

    def fits(candidate: Format) -> bool:
        return candidate.write is not None and (ndim == 2 or candidate.holds_volumes)

    _, file_format = split_name(path)
    if file_format is None:
        problem = "unknown format"
    elif fits(file_format):
        return file_format
    elif file_format.write is None:
        problem = f"{file_format.name} is lossy and would spoil a mask"
    else:
        problem = f"{file_format.name} cannot hold a 3D mask"
    raise ValueError(f"cannot write {path}: {problem}; use {list_extensions(fits)}")
