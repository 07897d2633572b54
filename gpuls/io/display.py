"""Turn stored samples into what a viewer shows. Channels come last throughout."""

from dataclasses import replace

import numpy as np

from gpuls.io.records import CHANNELS, Decoded

ORIENTATION_TAG = 274

# For each EXIF orientation: whether to swap rows with columns, then which axes to reverse.
_UPRIGHT_STEPS = {
    2: (False, "X"),
    3: (False, "YX"),
    4: (False, "Y"),
    5: (True, ""),
    6: (True, "X"),
    7: (True, "YX"),
    8: (True, "Y"),
}


def swaps_axes(orientation: int) -> bool:
    """Whether the stored rows are shown as columns."""
    return orientation in _UPRIGHT_STEPS and _UPRIGHT_STEPS[orientation][0]


def upright(data: np.ndarray, axes: str, orientation: int) -> np.ndarray:
    """Apply an EXIF or TIFF orientation. Viewers ignore an invalid one, and so does this."""
    if orientation not in _UPRIGHT_STEPS:
        return data
    swap, reversed_axes = _UPRIGHT_STEPS[orientation]
    if swap:
        data = data.swapaxes(axes.index("Y"), axes.index("X"))
    return np.ascontiguousarray(np.flip(data, tuple(map(axes.index, reversed_axes))))


def split_alpha(decoded: Decoded, alpha_channel: int = -1) -> Decoded:
    """Drop the alpha channel, and mask out the samples that it makes fully transparent."""
    assert decoded.axes is not None and decoded.axes.endswith(CHANNELS)
    visible = decoded.data[..., alpha_channel] != 0
    data, axes = np.delete(decoded.data, alpha_channel, axis=-1), decoded.axes
    if data.shape[-1] == 1:
        data, axes = data[..., 0], axes[:-1]
    return replace(decoded, data=data, axes=axes, mask=None if visible.all() else visible)


def cmyk_to_rgb(inks: np.ndarray, full_scale: float) -> np.ndarray:
    """The plain conversion, with no colour profile. Channels after the four inks are kept."""
    unprinted = full_scale - inks[..., :4].astype(np.float32)
    rgb = unprinted[..., :3] * (unprinted[..., 3:] / full_scale)
    if inks.dtype.kind != "f":
        rgb = np.rint(rgb)
    return np.concatenate([rgb.astype(inks.dtype), inks[..., 4:]], axis=-1)
