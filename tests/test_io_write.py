"""Writing: masks read back exactly, line up with their input, and appear whole or not at all."""

import nibabel
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from gpuls.io import atomic_output, read, write_mask

VOLUME = np.random.default_rng(0).random((5, 6, 7)) > 0.5
OBLIQUE = np.array([[1.6, -0.6, 0, 9], [1.2, 0.8, 0, 8], [0, 0, -5, 7], [0, 0, 0, 1]])


@pytest.mark.parametrize(
    ("name", "value"),
    [("m.png", 255), ("m.TIF", 255), ("m.nii", 1), ("m.nii.gz", 1), ("m.NPY", 1)],
)
def test_mask_reads_back(tmp_path, name, value):
    mask = VOLUME[0].T
    write_mask(tmp_path / name, mask)
    assert_array_equal(read(tmp_path / name).data, mask * np.uint8(value), strict=True)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", ["m.tif", "m.nii"])
@pytest.mark.parametrize("spacing", [None, (3, 0.5, 0.25)])
def test_thin_volume_keeps_its_axes_and_spacing(tmp_path, name, spacing):
    write_mask(tmp_path / name, VOLUME[..., :3], spacing=spacing)
    image = read(tmp_path / name)
    assert_array_equal(image.data > 0, VOLUME[..., :3])
    assert image.channel_axis is None
    assert_allclose(image.spacing or 1, spacing or 1)


@pytest.mark.parametrize("image_class", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("codes", [(1, 4), (1, 0), (0, 0)])
def test_nifti_mask_keeps_both_transforms_but_not_the_scaling(tmp_path, image_class, codes):
    header = image_class.header_class(endianness=">")
    source = image_class(VOLUME * 1000.5, None, header, dtype=np.int16)
    source.set_qform(OBLIQUE, code=codes[0])
    source.set_sform(OBLIQUE + np.eye(4, k=3), code=codes[1])
    source.header["cal_max"] = 1000
    nibabel.save(source, tmp_path / "a.nii")
    write_mask(tmp_path / "m.nii", VOLUME, like=read(tmp_path / "a.nii", spacing=(9, 9, 9)))
    source, mask = nibabel.load(tmp_path / "a.nii"), nibabel.load(tmp_path / "m.nii")
    assert_array_equal(np.asarray(mask.dataobj), VOLUME.astype(np.uint8), strict=True)
    assert_array_equal(mask.affine, source.affine)
    assert_array_equal(mask.get_qform(), source.get_qform())
    assert (mask.header["qform_code"], mask.header["sform_code"]) == codes
    assert mask.header["cal_max"] == 0


def test_tiff_mask_keeps_spacing_and_unit(tmp_path):
    sizes = {"PhysicalSizeZ": 2, "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.25}
    tifffile.imwrite(tmp_path / "a.ome.tif", VOLUME * 1.0, metadata={"axes": "ZYX", **sizes})
    write_mask(tmp_path / "m.tif", VOLUME, like=read(tmp_path / "a.ome.tif"))
    assert read(tmp_path / "m.tif").spacing == (2, 0.5, 0.25)
    with tifffile.TiffFile(tmp_path / "m.tif") as file:
        assert file.imagej_metadata["unit"] == "um"


@pytest.mark.parametrize(
    ("name", "mask", "spacing", "cause"),
    [
        ("m.jpg", VOLUME[0], None, "lossy"),
        ("m.png", VOLUME, None, r"3D mask; use \.tif"),
        ("m.txt", VOLUME, None, "unknown format"),
        ("m.npy", VOLUME[0, 0], None, "2D or 3D"),
        ("m.tif", VOLUME, (1, 1), "3 entries"),
    ],
)
def test_mask_that_would_be_spoiled_is_refused(tmp_path, name, mask, spacing, cause):
    with pytest.raises(ValueError, match=cause):
        write_mask(tmp_path / name, mask, spacing=spacing)
    assert not list(tmp_path.iterdir())


def test_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_output(path) as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_output_has_ordinary_permissions(tmp_path):
    (tmp_path / "ordinary").touch()
    write_mask(tmp_path / "m.npy", VOLUME)
    assert (tmp_path / "m.npy").stat().st_mode == (tmp_path / "ordinary").stat().st_mode


def test_failure_names_the_output_and_not_the_temporary_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"cannot write .*m\.npy: No such file[a-z ]+$"):
        write_mask(tmp_path / "absent" / "m.npy", VOLUME)
