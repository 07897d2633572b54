"""PNG and JPEG."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from gpuls.io.display import ORIENTATION_TAG, cmyk_to_rgb, split_alpha, upright
from gpuls.io.records import Decoded, Geometry


def read_png(path: Path) -> Decoded:
    import imagecodecs
    from PIL.PngImagePlugin import PngImageFile

    # Pillow reads only the header, because it would cut 16-bit colour to 8 bits.
    with PngImageFile(path) as header:
        if header.n_frames > 1:
            raise ValueError(f"it is an animation of {header.n_frames} frames")
        exif = header.info.get("exif")
    decoded = _upright_picture(imagecodecs.png_decode(path.read_bytes()), exif)
    has_alpha = decoded.data.shape[2:] in ((2,), (4,))
    return split_alpha(decoded) if has_alpha else decoded


def read_jpeg(path: Path) -> Decoded:
    from PIL.JpegImagePlugin import JpegImageFile

    with JpegImageFile(path) as picture:
        data = np.array(picture)
        if picture.mode == "CMYK":
            data = cmyk_to_rgb(data, 255)
        return _upright_picture(data, picture.info.get("exif"))


def write_png(stream: BinaryIO, samples: np.ndarray, geometry: Geometry) -> None:
    import imagecodecs

    # A mask is long runs, so searching for filters and matches costs time and gains little.
    stream.write(
        imagecodecs.png_encode(
            np.ascontiguousarray(samples),
            level=1,
            strategy=imagecodecs.PNG.STRATEGY.RLE,
            filter=imagecodecs.PNG.FILTER.NONE,
        )
    )


def _upright_picture(data: np.ndarray, exif: bytes | None) -> Decoded:
    from PIL.Image import Exif

    tags = Exif()
    if exif:
        tags.load(exif)
    axes = "YXC"[: data.ndim]
    return Decoded(upright(data, axes, tags.get(ORIENTATION_TAG, 1)), axes)
