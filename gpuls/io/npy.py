"""NumPy's .npy files, which hold an array and nothing about its axes."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from gpuls.io.records import Decoded, Geometry


def read(path: Path) -> Decoded:
    with path.open("rb") as stream:
        return Decoded(np.lib.format.read_array(stream, allow_pickle=False), axes=None)


def write(stream: BinaryIO, samples: np.ndarray, geometry: Geometry) -> None:
    np.save(stream, samples)
