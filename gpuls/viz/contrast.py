"""Map samples of any type, range and channel count to 8-bit RGB."""

import math

import numpy as np

_PERCENTILES = (0.5, 99.5)
# Bounds both the sample that sets the range and the float64 temporaries.
_BLOCK_PIXELS = 1 << 18


def to_rgb(pixels: np.ndarray) -> np.ndarray:
    """Stretch `(n, channels)` samples to `(n, 3)` uint8, ignoring outliers.

    Three channels are taken as RGB and share one range, which keeps hues. Any other number are
    stretched one by one and averaged to grey. NaN is black.
    """
    is_colour = pixels.shape[1] == 3
    # An odd step does not keep to a few columns of the usual image widths.
    sample = pixels[:: math.ceil(len(pixels) / _BLOCK_PIXELS) | 1]
    groups = [sample] if is_colour else sample.T
    low, high = np.transpose([_display_range(group) for group in groups])
    width = np.where(high > low, high - low, 1)
    rgb = np.empty((len(pixels), 3), np.uint8)
    for start in range(0, len(pixels), _BLOCK_PIXELS):
        block = slice(start, start + _BLOCK_PIXELS)
        shades = np.nan_to_num((np.clip(pixels[block], low, high) - low) / width, copy=False)
        rgb[block] = np.rint(255 * (shades if is_colour else shades.mean(axis=1, keepdims=True)))
    return rgb


def _display_range(values: np.ndarray) -> tuple[float, float]:
    finite = values[np.isfinite(values)].astype(np.float64)
    if finite.size == 0:
        return 0.0, 1.0
    low, high = np.percentile(finite, _PERCENTILES)
    # On a flat background a small object lies wholly beyond the percentiles.
    return (low, high) if high > low else (finite.min(), finite.max())
