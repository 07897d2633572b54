"""Ways to look at a segmentation. Every function takes and gives host arrays."""

from gpuls.viz.boundary import contours, mesh
from gpuls.viz.drawing import overlay
from gpuls.viz.encoding import png_bytes

__all__ = ["contours", "mesh", "overlay", "png_bytes"]
