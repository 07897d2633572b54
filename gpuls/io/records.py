"""What passes between a format's own module and the code that all formats share."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

CHANNELS = "C"
TIME = "T"


@dataclass(frozen=True, eq=False)
class Decoded:
    """A file's samples, before its axes are sorted into space and channels.

    Attributes
    ----------
    axes : str or None
        A letter for each axis of `data`: X, Y or Z for space, C for channels, T for time, and
        tifffile's letters for the rest. None where the format does not label its axes.
    sample_size : dict
        The size of a sample along each lettered axis for which the file gives one.
    data, affine, mask, header
        As in `Image`.
    """

    data: np.ndarray
    axes: str | None
    sample_size: dict[str, float] = field(default_factory=dict)
    affine: np.ndarray | None = None
    mask: np.ndarray | None = None
    header: Any = None


@dataclass(frozen=True, eq=False)
class Geometry:
    """Where an output lies in space. A writer prefers `header` if it is of its own format."""

    spacing: tuple[float, ...] | None
    affine: np.ndarray | None
    header: Any
