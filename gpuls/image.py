"""An array together with what its file says about it."""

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
