"""NIfTI-1 and NIfTI-2, in nibabel's axis order."""

import gzip
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from gpuls.io.records import CHANNELS, Decoded, Geometry

# The standard fixes the meaning of the first five axes.
_AXES = "XYZTCQQ"
_NIFTI1_LONGEST_AXIS = np.iinfo(np.int16).max


def read(path: Path) -> Decoded:
    with path.open("rb") as stream:
        return _decode(stream)


def read_compressed(path: Path) -> Decoded:
    with gzip.open(path) as stream:
        decoded = _decode(stream)
        stream.read()  # The checksum is compared only at the end of the stream.
    return decoded


def write(stream: BinaryIO, samples: np.ndarray, geometry: Geometry) -> None:
    stream.write(_encode(samples, geometry))


def write_compressed(stream: BinaryIO, samples: np.ndarray, geometry: Geometry) -> None:
    stream.write(gzip.compress(_encode(samples, geometry), compresslevel=1, mtime=0))


def _decode(stream: Any) -> Decoded:
    from nibabel.nifti1 import Nifti1Header, Nifti1Image
    from nibabel.nifti2 import Nifti2Header, Nifti2Image
    from numpy.lib.recfunctions import structured_to_unstructured

    # Not `nibabel.load`, which looks for another file if the extension is in mixed case.
    start = stream.read(Nifti2Header.sizeof_hdr)
    stream.seek(0)
    is_version_2 = Nifti2Header.may_contain_header(start)
    if not (is_version_2 or Nifti1Header.may_contain_header(start)):
        raise ValueError("it has no NIfTI header")
    image_class: Any = Nifti2Image if is_version_2 else Nifti1Image
    volume = image_class.from_file_map(image_class.make_file_map({"image": stream}), mmap=False)
    data = np.asarray(volume.dataobj)
    unused = tuple(axis for axis in range(3, data.ndim) if data.shape[axis] == 1)
    axes = "".join(_AXES[axis] for axis in range(data.ndim) if axis not in unused)
    data = data.squeeze(unused)
    if data.dtype.names:
        data, axes = structured_to_unstructured(data[["R", "G", "B"]]), axes + CHANNELS
    sample_size = dict(zip("XYZ", volume.header.get_zooms(), strict=False))
    return Decoded(data, axes, sample_size, affine=volume.affine, header=volume.header)


def _encode(samples: np.ndarray, geometry: Geometry) -> bytes:
    from nibabel.nifti1 import Nifti1Header, Nifti1Image
    from nibabel.nifti2 import Nifti2Header, Nifti2Image

    source = geometry.header
    needs_version_2 = isinstance(source, Nifti2Header) or max(samples.shape) > _NIFTI1_LONGEST_AXIS
    image_class = Nifti2Image if needs_version_2 else Nifti1Image
    if not isinstance(source, Nifti1Header):
        return image_class(samples, _affine(geometry)).to_bytes()
    # Viewers differ on whether qform or sform wins, so both are kept as they are.
    volume = image_class(samples, None, source, dtype=np.uint8)
    header = volume.header
    header["pixdim"] = source["pixdim"]
    header["cal_min"], header["cal_max"] = 0, 0
    header.set_intent("none")
    header.extensions.clear()
    return volume.to_bytes()


def _affine(geometry: Geometry) -> np.ndarray:
    if geometry.affine is not None:
        return geometry.affine
    scales = np.ones(4)
    if geometry.spacing is not None:
        scales[: len(geometry.spacing)] = geometry.spacing
    return np.diag(scales)
