"""A figure of several pictures, each above its segmentation."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_ROW_INCHES = 3.2


@dataclass(frozen=True, eq=False)
class Panel:
    """One column of the figure."""

    title: str
    picture: np.ndarray
    overlay: np.ndarray
    caption: str


def gallery_png(panels: Sequence[Panel]) -> bytes:
    # Not pyplot, which keeps global state and looks for a display.
    from matplotlib.figure import Figure

    widths = [panel.picture.shape[1] / panel.picture.shape[0] for panel in panels]
    figure = Figure(figsize=(_ROW_INCHES * sum(widths), 2.15 * _ROW_INCHES), layout="constrained")
    grid = figure.subplots(2, len(panels), squeeze=False, width_ratios=widths)
    for panel, (above, below) in zip(panels, grid.T, strict=True):
        above.imshow(panel.picture, cmap="gray")
        above.set(title=panel.title, xticks=[], yticks=[])
        below.imshow(panel.overlay)
        below.set(xlabel=panel.caption, xticks=[], yticks=[])
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=120)
    return stream.getvalue()
