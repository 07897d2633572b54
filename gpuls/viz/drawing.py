"""Draw a foreground over its image, as a tint and an outline."""

from collections.abc import Sequence

import numpy as np

from gpuls.viz.contrast import to_rgb

# Rare in photographs and in stained tissue.
_COLOUR = np.array([0, 230, 160], np.uint8)
_PANEL_GAP = 4
# Small volumes are enlarged, and large ones reduced, to a longest side in this range.
_PANEL_SIDE_RANGE = (256, 1024)
# An outline gains a pixel of width for each so many of the picture's, to survive zooming out.
_PIXELS_PER_OUTLINE_WIDTH = 1024


def overlay(
    data: np.ndarray,
    channel_axis: int | None,
    foreground: np.ndarray,
    spacing: Sequence[float] | None = None,
) -> np.ndarray:
    """Draw `foreground` over `data`, as an `(H, W, 3)` uint8 picture.

    A 2D image is drawn pixel for pixel. A volume is drawn as three orthogonal planes side by
    side, each where the foreground is largest, in the proportions that `spacing` gives.
    """
    return Backdrop(data, channel_axis, foreground, spacing).draw(foreground)


def channels_last(data: np.ndarray, channel_axis: int | None) -> np.ndarray:
    """A view with a channel axis at the end, of length one for a grey image."""
    return data[..., None] if channel_axis is None else np.moveaxis(data, channel_axis, -1)


class Backdrop:
    """An image made ready for display, on which any number of masks can be drawn.

    `focus` is the mask that chooses the planes of a volume.
    """

    def __init__(
        self,
        data: np.ndarray,
        channel_axis: int | None,
        focus: np.ndarray,
        spacing: Sequence[float] | None = None,
    ) -> None:
        samples = channels_last(data, channel_axis)
        if focus.ndim not in (2, 3) or focus.shape != samples.shape[:-1]:
            raise ValueError(
                f"foreground has shape {focus.shape}, but must be 2D or 3D and match the "
                f"image's {samples.shape[:-1]}"
            )
        self._views = [()] if focus.ndim == 2 else _orthogonal_views(focus, spacing)
        planes = [samples[view] for view in self._views]
        # One stretch for all planes, so that equal values look equal.
        rgb = to_rgb(np.concatenate([plane.reshape(-1, plane.shape[-1]) for plane in planes]))
        ends = np.cumsum([plane[..., 0].size for plane in planes])
        self._panels = [
            part.reshape(*plane.shape[:2], 3)
            for plane, part in zip(planes, np.split(rgb, ends[:-1]), strict=True)
        ]

    def draw(self, foreground: np.ndarray) -> np.ndarray:
        inside = np.asarray(foreground, dtype=bool)
        panels = zip(self._panels, self._views, strict=True)
        return _side_by_side([_mark(panel, inside[view]) for panel, view in panels])


def _orthogonal_views(focus: np.ndarray, spacing: Sequence[float] | None) -> list[tuple]:
    """For each axis, the index that cuts a plane across it and resamples it to square pixels."""
    sizes = np.ones(3) if spacing is None else np.asarray(spacing, dtype=float)
    extents = np.array(focus.shape) * sizes / sizes.min()
    zoom = np.clip(extents.max(), *_PANEL_SIDE_RANGE) / extents.max()
    counts = np.maximum(np.rint(extents * zoom).astype(int), 1)
    nearest = [
        (2 * np.arange(count) + 1) * length // (2 * count)
        for count, length in zip(counts, focus.shape, strict=True)
    ]
    views = []
    for axis in range(3):
        others = tuple(other for other in range(3) if other != axis)
        areas = np.count_nonzero(focus, axis=others)
        largest = np.flatnonzero(areas == areas.max())
        view: list = list(np.ix_(*(nearest[other] for other in others)))
        view.insert(axis, largest[len(largest) // 2])
        views.append(tuple(view))
    return views


def _mark(panel: np.ndarray, inside: np.ndarray) -> np.ndarray:
    tinted = panel - panel // 4 + _COLOUR // 4
    picture = np.where(inside[..., None], tinted, panel)
    core = inside
    for _ in range(1 + max(inside.shape) // _PIXELS_PER_OUTLINE_WIDTH):
        core = _erode(core)
    picture[inside & ~core] = _COLOUR
    return picture


def _erode(inside: np.ndarray) -> np.ndarray:
    """Erode by one pixel, but not from the picture's border. Quicker than importing SciPy."""
    padded = np.pad(inside, 1, mode="edge")
    return inside & padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]


def _side_by_side(panels: list[np.ndarray]) -> np.ndarray:
    height = max(len(panel) for panel in panels)
    framed = []
    for index, panel in enumerate(panels):
        spare = height - len(panel)
        margins = ((spare // 2, spare - spare // 2), (_PANEL_GAP if index else 0, 0), (0, 0))
        framed.append(np.pad(panel, margins, constant_values=255))
    return np.concatenate(framed, axis=1)
