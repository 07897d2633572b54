"""TIFF, with the OME and ImageJ conventions for stacks."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from gpuls.io.display import ORIENTATION_TAG, cmyk_to_rgb, split_alpha, swaps_axes, upright
from gpuls.io.records import CHANNELS, Decoded, Geometry
from gpuls.io.tiff_calibration import Calibration, read_calibration

# tifffile's letters for the samples of a pixel, and for pages of no stated meaning.
_SAMPLES = "S"
_PAGES_AS_DEPTH = str.maketrans("IQ", "ZZ")


def read(path: Path) -> Decoded:
    import tifffile

    with _refusing_damage(), tifffile.TiffFile(path) as file:
        series = _main_series(file)
        page = series.keyframe
        orientation = page.tags.valueof(ORIENTATION_TAG, 1)
        data = upright(series.asarray(), series.axes, orientation)
        calibration = read_calibration(file, page)
        if swaps_axes(orientation):
            calibration = calibration.transposed()
        axes = series.axes.translate(_PAGES_AS_DEPTH)
        decoded = Decoded(data, axes, calibration.sample_size, header=calibration)
        return _restore_planar_order(_interpret_samples(decoded, page), axes)


def write(stream: BinaryIO, samples: np.ndarray, geometry: Geometry) -> None:
    import tifffile

    axes = "ZYX"[-samples.ndim :]
    calibration = geometry.header
    if not isinstance(calibration, Calibration):
        calibration = Calibration(dict(zip(axes, geometry.spacing or (), strict=False)))
    sizes = calibration.sample_size
    metadata = {"axes": axes, "spacing": sizes.get("Z"), "unit": calibration.unit}
    tifffile.imwrite(
        stream,
        samples,
        imagej=True,
        resolution=(1 / sizes.get("X", 1), 1 / sizes.get("Y", 1)),
        metadata={key: value for key, value in metadata.items() if value is not None},
        compression="zlib",
        compressionargs={"level": 1},
    )


@contextmanager
def _refusing_damage() -> Iterator[None]:
    """Raise what tifffile only logs, for it gives a truncated stack as a shorter one."""
    reader = threading.get_ident()
    faults: list[str] = []

    def note_fault(record: logging.LogRecord) -> bool:
        message = record.getMessage()
        # A bad tag, unlike a bad page, loses no samples.
        is_fault = record.levelno >= logging.ERROR and "TiffTag" not in message
        if is_fault and record.thread == reader:
            faults.append(message.rpartition("> ")[2])
        return True

    logger = logging.getLogger("tifffile")
    logger.addFilter(note_fault)
    try:
        yield
    finally:
        logger.removeFilter(note_fault)
    if faults:
        raise ValueError(f"it is truncated or damaged: {faults[0]}")


def _main_series(file: Any) -> Any:
    """The file's one image. Smaller ones beside it are taken for thumbnails."""
    if not file.series:
        raise ValueError("it holds no image")
    largest = max(file.series, key=lambda series: series.size)
    equals = sum(series.size == largest.size for series in file.series)
    if equals > 1:
        raise ValueError(f"it holds {equals} separate images; save one as a file of its own")
    if any(page is None for page in largest.pages):
        raise ValueError("some of its planes are missing")
    return largest


def _interpret_samples(decoded: Decoded, page: Any) -> Decoded:
    """Give grey or RGB as a viewer would, with the samples of a pixel last and no alpha."""
    from tifffile import EXTRASAMPLE, PHOTOMETRIC

    data, axes = decoded.data, str(decoded.axes)
    if _SAMPLES in axes:
        data = np.moveaxis(data, axes.index(_SAMPLES), -1)
        axes = axes.replace(_SAMPLES, "") + CHANNELS
    full_scale = 1 if data.dtype.kind == "f" else 2**page.bitspersample - 1
    # In ImageJ's files these two are only a way to display measured values.
    is_measured = page.parent.is_imagej
    if page.photometric == PHOTOMETRIC.PALETTE and not is_measured:
        data, axes = np.take(_palette(page), data, axis=0), axes + CHANNELS
    elif page.photometric == PHOTOMETRIC.MINISWHITE and not is_measured:
        data = (full_scale - data).astype(data.dtype)
    elif page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4:
        data = cmyk_to_rgb(data, full_scale)
    decoded = replace(decoded, data=data, axes=axes)
    for channel, meaning in enumerate(page.extrasamples, start=-len(page.extrasamples)):
        if meaning != EXTRASAMPLE.UNSPECIFIED:
            return split_alpha(decoded, channel)
    return decoded


def _restore_planar_order(decoded: Decoded, stored_axes: str) -> Decoded:
    """Put the samples of a pixel back where tifffile has them, unless only one is left."""
    if _SAMPLES not in stored_axes or decoded.data.ndim < len(stored_axes):
        return decoded
    data = np.moveaxis(decoded.data, -1, stored_axes.index(_SAMPLES))
    return replace(decoded, data=data, axes=stored_axes.replace(_SAMPLES, CHANNELS))


def _palette(page: Any) -> np.ndarray:
    """The colour of each index. TIFF stores 16 bits, which mostly hold 8-bit colours."""
    colours = page.colormap.T
    high, low = np.divmod(colours, 256)
    return high.astype(np.uint8) if np.all((low == high) | (low == 0)) else colours
