"""The files that steer a run: --mask, --init and --seeds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gpuls.image import Image
from gpuls.io import read

NAMED_STARTS = ("circles", "rectangles")


@dataclass(frozen=True)
class Guide:
    """One such file, read once and then fitted to each input."""

    flag: str
    path: Path
    image: Image

    def values(self, shape: tuple[int, ...]) -> np.ndarray:
        """One value for each sample of an image of this spatial shape; 0 where transparent."""
        data, channel_axis = self.image.data, self.image.channel_axis
        # The channel axis of a .npy file is a guess, and a thin volume defeats it.
        if channel_axis is not None and _long_axes(data.shape) != _long_axes(shape):
            channels = np.moveaxis(data, channel_axis, 0)
            data = channels.max(axis=0)
            if self.flag != "--mask" and (channels != data).any():
                raise ValueError(f"{self.flag} {self.path} must be grey, not in colour")
        if _long_axes(data.shape) != _long_axes(shape):
            raise ValueError(
                f"{self.flag} {self.path} has shape {data.shape}, but the image has {shape}"
            )
        if self.image.mask is not None:
            data = data * self.image.mask
        return np.nan_to_num(data).reshape(shape)

    def labels(self, shape: tuple[int, ...]) -> np.ndarray:
        """The values as integers, though label volumes are often stored as floats."""
        values = self.values(shape)
        if values.dtype.kind in "iu":
            return values
        if np.any((values != np.rint(values)) | (np.abs(values) > np.iinfo(np.int32).max)):
            raise ValueError(f"{self.flag} {self.path} must hold whole-number labels")
        return values.astype(np.int32)


class Guides:
    """All the guides of a run."""

    def __init__(self, mask: Path | None, init: str | None, seeds: Path | None) -> None:
        self._named_start = init if init in NAMED_STARTS else None
        init_file = None if init is None or self._named_start else Path(init)
        if init_file is not None and not init_file.suffix:
            raise ValueError(f"--init must be a file, {' or '.join(NAMED_STARTS)}, not {init}")
        self._mask = _load("--mask", mask)
        self._init = _load("--init", init_file)
        self._seeds = _load("--seeds", seeds)
        self.paths = [path for path in (mask, init_file, seeds) if path is not None]

    def options_for(self, image: Image) -> dict[str, Any]:
        """The `mask`, `init` and `seeds` arguments with which to segment `image`."""
        shape = tuple(n for axis, n in enumerate(image.data.shape) if axis != image.channel_axis)
        return {
            "mask": self._mask.values(shape) != 0 if self._mask else None,
            "init": _as_start(self._init.labels(shape)) if self._init else self._named_start,
            "seeds": self._seeds.labels(shape) if self._seeds else None,
        }


def _load(flag: str, path: Path | None) -> Guide | None:
    return None if path is None else Guide(flag, path, read(path))


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    """Formats differ on whether they keep an axis of length one."""
    return [length for length in shape if length != 1]


def _as_start(labels: np.ndarray) -> np.ndarray:
    """A file of 0 and 1, or of black and white, marks the object. Any other holds labels."""
    marked = labels != 0
    top = labels.max()
    is_binary = top in (1, 255, 65535) and np.all(labels[marked] == top)
    return marked if is_binary else labels
