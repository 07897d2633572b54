"""Takes in the user's arrays, from the host or a card, and hands results back the same way."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuls.backends import Backend, get_backend, on_device
from gpuls.backends.interface import Array
from gpuls.backends.tiling import Shape


class Route(NamedTuple):
    """Where a run works, and where its results go."""

    backend: Backend
    home: Backend

    @classmethod
    def choose(cls, backend: str | Backend, image: object) -> "Route":
        chosen = get_backend(backend)
        if not on_device(image):
            return cls(chosen, get_backend("numpy"))
        return cls(chosen, chosen if chosen.name == "cuda" else get_backend("cuda"))

    def adopt(self, name: str, value: object) -> Array:
        """A real, C-contiguous array on the backend; a copy only where need be."""
        backend = self.backend
        if on_device(value):
            card = backend if backend.name == "cuda" else get_backend("cuda")
            array = card.to_device(value)
            array = array if card is backend else card.to_host(array)
        else:
            try:
                array = np.asarray(value)
            except ValueError:
                raise ValueError(f"{name} must be a rectangular array of numbers") from None
        if array.dtype.kind == "c":
            raise TypeError(f"{name} is complex; pass its magnitude, abs({name})")
        if array.dtype.kind not in "buif":
            hint = "; open a file with gpuls.read" if array.ndim == 0 else ""
            raise TypeError(f"{name} must be an array of real numbers, not {array.dtype}{hint}")
        if array.size == 0:
            raise ValueError(f"{name} is empty: its shape is {array.shape}")
        size = min(max(array.itemsize, 4), 8) if array.dtype.kind == "f" else array.itemsize
        dtype = np.dtype(f"{array.dtype.kind}{size}")
        if isinstance(array, np.ndarray):
            return backend.to_device(np.require(array, dtype, ["C", "A"]))
        return array.astype(dtype, order="C", copy=False)

    def deliver(self, array: Array) -> Array:
        if self.home is self.backend:
            return array
        return self.home.to_device(self.backend.to_host(array))


def _whole_numbers(route: Route, name: str, value: object, shape: Shape) -> Array:
    array = route.adopt(name, value)
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, but the image's samples form {shape}")
    if array.dtype.kind == "f" and not bool((route.backend.xp.floor(array) == array).all()):
        raise ValueError(f"{name} must hold booleans or whole numbers; threshold it first")
    return array


def adopt_mask(route: Route, masks: Sequence[Any], shape: Shape) -> Array | None:
    """True where every one of `masks` that is given is not zero."""
    combined = None
    for mask in masks:
        if mask is not None:
            counts = _whole_numbers(route, "mask", mask, shape) != 0
            combined = counts if combined is None else combined & counts
    if combined is not None and not bool(combined.any()):
        raise ValueError("mask leaves no sample; it must be True where the image counts")
    return combined


def adopt_labels(route: Route, name: str, value: object, shape: Shape) -> Array | None:
    if value is None:
        return None
    labels = _whole_numbers(route, name, value, shape)
    lowest, highest = float(labels.min()), float(labels.max())
    if lowest < 0 or highest > 2:
        raise ValueError(
            f"{name} runs from {lowest:g} to {highest:g}, but may hold only 0, 1 (object) and"
            f" 2 (background); a mask must be 0 and 1"
        )
    return labels.astype(np.uint8)
