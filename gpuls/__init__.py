"""Statistical level set segmentation of 2D and 3D images, on the GPU or the CPU."""

from gpuls.api.chan_vese import chan_vese
from gpuls.api.progress import Progress
from gpuls.api.result import Region, Segmentation
from gpuls.api.segment import segment
from gpuls.backends import BackendError
from gpuls.image import Image
from gpuls.io import read
from gpuls.models import RegionModel

__version__ = "0.1.0"

__all__ = [
    "BackendError",
    "Image",
    "Progress",
    "Region",
    "RegionModel",
    "Segmentation",
    "chan_vese",
    "read",
    "segment",
]
