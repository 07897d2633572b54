"""A true signed distance from a level set. The solver needs none, so it is made on request."""

from collections.abc import Sequence

import numpy as np

from gpuls.backends.interface import FIXED_ONE, Array, Backend

LEAST_HEIGHT = 0.15
"""Keeps the zero level off the samples themselves, so that a thin line has a width."""


def subpixel_level_set(backend: Backend, phi: Array, inside: Array, counted: Array) -> Array:
    """Smooths the staircase of a clamped level set, while every sample keeps its side."""
    xp = backend.xp
    sign = xp.where(inside, np.float32(1), np.float32(-1))
    height = xp.where(counted, xp.abs(phi) * np.float32(1 / FIXED_ONE), np.float32(1))
    smooth = backend.ndimage.gaussian_filter(sign * height, 0.8, mode="nearest", truncate=2.5)
    return sign * xp.maximum(sign * smooth, np.float32(LEAST_HEIGHT))


def _slopes(backend: Backend, phi: Array, axis: int, length: float) -> Array:
    """One over the distance along an axis to a crossing beside each sample, signed; else 0."""
    xp = backend.xp
    before, after = (slice(None),) * axis + (slice(-1),), (slice(None),) * axis + (slice(1, None),)
    jump = xp.where((phi[before] > 0) != (phi[after] > 0), xp.abs(phi[after] - phi[before]), 0)
    forward, backward = xp.zeros_like(phi), xp.zeros_like(phi)
    forward[before], backward[after] = jump, jump
    return xp.where(forward >= backward, forward, -backward) / (xp.abs(phi) * length)


def signed_distance(backend: Backend, phi: Array, spacing: Sequence[float]) -> Array:
    """Distance to where `phi`, which is nowhere zero, changes sign; infinite if it never does."""
    xp = backend.xp
    inside = phi > 0
    finest = min(spacing)
    sides = [float(length / finest) for length in spacing]
    slopes = [_slopes(backend, phi, axis, side) for axis, side in enumerate(sides)]
    steepness = sum(slope * slope for slope in slopes)
    if not bool((steepness > 0).any()):  # type: ignore[union-attr]
        return xp.where(inside, np.float32(np.inf), np.float32(-np.inf))

    # Each sample beside the boundary knows its foot on it. The others use the nearest such foot.
    nearest = backend.nearest_zeros(steepness == 0, sides)
    index, squared = tuple(nearest), xp.zeros_like(phi)
    for axis, (slope, side) in enumerate(zip(slopes, sides, strict=True)):
        own = xp.arange(phi.shape[axis], dtype=np.int32).reshape(-1, *(1,) * (phi.ndim - axis - 1))
        foot = (slope / xp.maximum(steepness, np.float32(1e-30)))[index]
        squared += ((nearest[axis] - own).astype(np.float32) * side + foot) ** 2
    distance = xp.sqrt(squared) * np.float32(finest)
    return xp.where(inside, distance, -distance)
