"""An array together with what its file says about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Image:
    """What `gpuls.read` gives; `gpuls.segment` takes it in place of an array.

    Attributes
    ----------
    data : ndarray
        The samples, with two or three spatial axes and at most one channel axis.
    spacing : tuple of float or None
        Size of a sample along each spatial axis, in array order.
    channel_axis : int or None
        The axis of `data` that holds channels.
    affine : (4, 4) ndarray or None
        Maps array indices to world coordinates.
    mask : ndarray of bool or None
        False where the file marks a sample as fully transparent.
    header : object or None
        The format's own metadata, which a writer of the same format copies its geometry from.
    """

    data: np.ndarray
    spacing: tuple[float, ...] | None = None
    channel_axis: int | None = None
    affine: np.ndarray | None = None
    mask: np.ndarray | None = None
    header: Any = None


def guess_channel_axis(shape: Sequence[int], spacing: Sequence[float] | None = None) -> int | None:
    """The axis that `channel_axis="auto"` takes for channels, if any."""
    short_last_axis = len(shape) == 3 and shape[-1] <= 4
    if len(shape) == 4 or (short_last_axis and (spacing is None or len(spacing) != 3)):
        return len(shape) - 1
    return None
