"""The table of file formats. A file's extension, in any case, decides its format."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from gpuls.io import nifti, npy, pictures, tiff
from gpuls.io.records import Decoded, Geometry

Writer = Callable[[BinaryIO, np.ndarray, Geometry], None]


@dataclass(frozen=True)
class Format:
    """How to read one format and, unless it is lossy, how to write a mask in it."""

    name: str
    extensions: tuple[str, ...]
    read: Callable[[Path], Decoded]
    write: Writer | None = None
    foreground_value: int = 1
    holds_volumes: bool = True


PNG = Format(
    "PNG",
    (".png",),
    pictures.read_png,
    pictures.write_png,
    foreground_value=255,
    holds_volumes=False,
)
FORMATS = (
    PNG,
    Format("JPEG", (".jpg", ".jpeg"), pictures.read_jpeg),
    Format("TIFF", (".tif", ".tiff"), tiff.read, tiff.write, foreground_value=255),
    Format("NIfTI", (".nii",), nifti.read, nifti.write),
    Format("compressed NIfTI", (".nii.gz",), nifti.read_compressed, nifti.write_compressed),
    Format("NumPy", (".npy",), npy.read, npy.write),
)


def split_name(path: Path) -> tuple[str, Format | None]:
    """The file's name without its extension, and its format if that is one of ours."""
    for candidate in FORMATS:
        for extension in candidate.extensions:
            if path.name.lower().endswith(extension):
                return path.name[: -len(extension)], candidate
    return path.stem, None


def list_extensions(accept: Callable[[Format], object]) -> str:
    """The extensions of the accepted formats, worded for a message."""
    *others, last = (name for each in FORMATS if accept(each) for name in each.extensions)
    return f"{', '.join(others)} or {last}"
