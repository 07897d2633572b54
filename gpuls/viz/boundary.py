"""The zero level of a level set function, as polylines or as a surface."""

from collections.abc import Sequence

import numpy as np

# Far beyond any distance in an image, yet safe to interpolate in float32.
_FAR = 1e18


def contours(level_set: np.ndarray) -> list[np.ndarray]:
    """Trace the zero level of a 2D function that is positive inside.

    Returns
    -------
    list of (n, 2) ndarray
        Polylines in (row, column) array coordinates. One that does not reach the image's
        border ends where it began.
    """
    if level_set.ndim != 2:
        raise ValueError(f"contours need a 2D image, not {level_set.ndim}D; use mesh() for 3D")
    if min(level_set.shape) < 2:
        return []
    from skimage.measure import find_contours

    return find_contours(_finite(level_set), 0.0)


def mesh(
    level_set: np.ndarray, spacing: Sequence[float] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Triangulate the zero level of a 3D function that is positive inside.

    The surface is closed: where the foreground meets the volume's border, it is capped half a
    sample beyond the last one.

    Returns
    -------
    vertices : (n, 3) ndarray of float
        Array coordinates times `spacing`.
    faces : (m, 3) ndarray of int
        Indices of vertices, ordered so that right-handed normals point outward.
    """
    if level_set.ndim != 3:
        raise ValueError(f"a mesh needs a 3D image, not {level_set.ndim}D; use contours() for 2D")
    inside = level_set > 0
    if not inside.any():
        return np.empty((0, 3)), np.empty((0, 3), np.int32)
    from skimage.measure import marching_cubes

    box = _box_with_margin(inside)
    padded = np.pad(_finite(level_set[box]), 1, mode="edge")
    for axis in range(3):
        planes = np.moveaxis(padded, axis, 0)
        planes[[0, -1]] = -np.abs(planes[[0, -1]])
    # Marching cubes has an absolute tolerance, so the units of the function must not show.
    padded /= padded.max()
    # A sample exactly on the level would give triangles of no area and open the surface.
    padded[padded == 0] = -1e-6
    vertices, faces, _, _ = marching_cubes(padded, 0.0, gradient_direction="ascent")
    corner = np.array([side.start - 1 for side in box])
    return (vertices + corner) * np.asarray(1.0 if spacing is None else spacing), faces


def _finite(level_set: np.ndarray) -> np.ndarray:
    return np.nan_to_num(level_set.astype(np.float32), nan=-_FAR, neginf=-_FAR, posinf=_FAR)


def _box_with_margin(inside: np.ndarray) -> tuple[slice, ...]:
    """The bounding box, widened by a sample where the volume allows."""
    occupied = (np.flatnonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1)))
    return tuple(slice(max(indices[0] - 1, 0), indices[-1] + 2) for indices in occupied)
