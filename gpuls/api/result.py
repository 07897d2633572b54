"""What a segmentation gives back."""

from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from gpuls.backends import Backend
from gpuls.backends.interface import Array
from gpuls.image import Image
from gpuls.solver.distance import signed_distance, subpixel_level_set


@dataclass(frozen=True, eq=False)
class Region:
    """One region's size in samples, and the mean and covariance of the image's channels in it.

    Isolated extreme samples count with clipped values, as they do in the fit.
    """

    label: int
    size: int
    mean: np.ndarray
    covariance: np.ndarray


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The regions of an image. Arrays are CuPy's if the image was on a card, and else NumPy's.

    Attributes
    ----------
    labels : array of uint8
        1 is the object and 2 the background; 0 is outside the mask. One region is all 1.
    regions : list of Region
        In the order of their labels.
    energy : float
        The review's eq. 13, in nats.
    converged : bool
        False if `max_iterations` or the callback ended the run.
    iterations : int
        Level set steps, on all levels of the pyramid.
    backend : str
        Where it ran.
    settings : dict
        The choices that were made, as options that repeat the run.
    """

    labels: Array = field(repr=False)
    regions: list[Region]
    energy: float
    converged: bool
    iterations: int
    backend: str
    settings: dict[str, Any]
    _level_set: Array = field(repr=False)
    """In fixed point. It places the boundary between samples, but may have either sign inside."""
    _image: Image = field(repr=False)
    _home: Backend = field(repr=False)

    @cached_property
    def foreground(self) -> Array:
        """True on the object; all False where there is one region."""
        return self.labels == (1 if len(self.regions) > 1 else 255)

    @cached_property
    def phi(self) -> Array:
        """Signed distance to the foreground's boundary, positive inside, in `spacing` units.

        Masked-out samples are not foreground, so they make holes here and in the contours.
        """
        return signed_distance(self._home, self._oriented(), self._spacing)

    def contours(self) -> list[np.ndarray]:
        """The boundary of a 2D foreground, as (points, 2) arrays of (row, column) indices."""
        from gpuls import viz

        return viz.contours(self._home.to_host(self._oriented()))

    def mesh(self) -> tuple[np.ndarray, np.ndarray]:
        """The closed surface of a 3D foreground: vertices in `spacing` units, and triangles."""
        from gpuls import viz

        return viz.mesh(self._home.to_host(self._oriented()), self._spacing)

    def overlay(self) -> np.ndarray:
        """An RGB picture of the foreground on the image; for a volume, on three planes of it.

        The image is not copied, so this shows it as it is now.
        """
        from gpuls import viz

        home, image = self._home, self._image
        data = np.asarray(home.to_host(home.to_device(image.data)))
        return viz.overlay(data, image.channel_axis, home.to_host(self.foreground), image.spacing)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the foreground mask, with the geometry of the file that the image came from."""
        from gpuls.io import write_mask

        write_mask(path, self._home.to_host(self.foreground), self._image, self._image.spacing)

    def _repr_png_(self) -> bytes:
        from gpuls import viz

        return viz.png_bytes(self.overlay())

    @property
    def _spacing(self) -> tuple[float, ...]:
        return self._image.spacing or (1.0,) * self.labels.ndim

    def _oriented(self) -> Array:
        """A float32 level set that is positive on the foreground."""
        return subpixel_level_set(self._home, self._level_set, self.foreground, self.labels > 0)
