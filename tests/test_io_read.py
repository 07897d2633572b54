"""Reading: each format gives the samples, axes and spacing that a viewer would show."""

import imagecodecs
import nibabel
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from gpuls.io import read, write_mask


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(1, np.iinfo(dtype).max, shape, dtype)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(("shape", "channel_axis"), [((6, 3), None), ((6, 7, 3), 2)])
def test_png_keeps_every_bit(tmp_path, dtype, shape, channel_axis):
    data = noise(*shape, dtype=dtype)
    path = tmp_path / "café au lait.PNG"
    path.write_bytes(imagecodecs.png_encode(data))
    image = read(path)
    assert_array_equal(image.data, data, strict=True)
    assert (image.channel_axis, image.mask, image.spacing) == (channel_axis, None, None)


@pytest.mark.parametrize("extension", ["png", "tif"])
@pytest.mark.parametrize("channels", [2, 4])
def test_only_full_transparency_is_masked_out(tmp_path, extension, channels):
    data = noise(6, 7, channels)
    data[:2, :, -1] = 0
    PIL.Image.fromarray(data).save(tmp_path / f"a.{extension}")
    image = read(tmp_path / f"a.{extension}")
    assert_array_equal(image.data, data[..., :-1].squeeze())
    assert_array_equal(image.mask, data[..., -1] > 0)


@pytest.mark.parametrize(
    ("mode", "name"), [("P", "a.png"), ("P", "a.tif"), ("CMYK", "a.jpg"), ("CMYK", "a.tif")]
)
def test_palette_and_cmyk_become_rgb(tmp_path, mode, name):
    colours = PIL.Image.frombytes("CMYK", (8, 8), noise(8, 8, 4).tobytes())
    (colours if mode == "CMYK" else colours.convert("RGB").quantize(9)).save(tmp_path / name)
    with PIL.Image.open(tmp_path / name) as stored:
        assert_allclose(read(tmp_path / name).data, np.array(stored.convert("RGB"), int), atol=1)


@pytest.mark.parametrize("extension", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_photographs_are_upright(tmp_path, extension, orientation):
    path = tmp_path / f"a.{extension}"
    exif = PIL.Image.Exif()
    exif[274] = orientation
    PIL.Image.fromarray(noise(8, 16, 3)).save(path, exif=exif)
    with PIL.Image.open(path) as stored:
        assert_array_equal(read(path).data, PIL.ImageOps.exif_transpose(stored))


def test_planar_tiff_keeps_its_axis_order(tmp_path):
    data = noise(3, 6, 7)
    tifffile.imwrite(tmp_path / "a.tif", data, photometric="rgb", planarconfig="separate")
    image = read(tmp_path / "a.tif")
    assert_array_equal(image.data, data)
    assert image.channel_axis == 0
    assert read(tmp_path / "a.tif", channel_axis=None).channel_axis is None


def test_second_channel_axis_is_not_taken_for_depth(tmp_path):
    tifffile.imwrite(tmp_path / "a.ome.tif", noise(2, 6, 7, 3), metadata={"axes": "CYXS"})
    with pytest.raises(ValueError, match="axes CYXC"):
        read(tmp_path / "a.ome.tif")


def test_white_is_zero_tiff_is_inverted(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(6, 7), photometric="miniswhite")
    assert_array_equal(read(tmp_path / "a.tif").data, 255 - noise(6, 7))


def test_plain_tiff_pages_are_depth_and_print_resolution_is_not_spacing(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", noise(3, 6, 7), photometric="minisblack", resolution=(72, 72)
    )
    image = read(tmp_path / "a.tif")
    assert (image.data.shape, image.channel_axis, image.spacing) == ((3, 6, 7), None, None)


def test_imagej_stack_has_channels_and_spacing(tmp_path):
    metadata = {"axes": "ZCYX", "spacing": 3000, "unit": "um", "zunit": "nm"}
    data = noise(5, 2, 6, 7)
    tifffile.imwrite(tmp_path / "a.tif", data, imagej=True, resolution=(4, 2), metadata=metadata)
    image = read(tmp_path / "a.tif")
    assert image.channel_axis == 1
    assert image.spacing == pytest.approx((3, 0.5, 0.25))


@pytest.mark.parametrize(
    ("depth", "spacing"), [({"PhysicalSizeZ": 2}, pytest.approx((2, 0.5, 0.25))), ({}, None)]
)
def test_ome_spacing_is_in_microns_and_whole_or_absent(tmp_path, depth, spacing):
    sizes = {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5, **depth}
    tifffile.imwrite(tmp_path / "a.ome.tif", noise(2, 5, 6, 7), metadata={"axes": "CZYX", **sizes})
    image = read(tmp_path / "a.ome.tif")
    assert (image.channel_axis, image.spacing) == (0, spacing)


def test_time_is_never_depth_but_may_be_named_as_channels(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(5, 6, 7), imagej=True, metadata={"axes": "TYX"})
    nibabel.save(nibabel.Nifti1Image(noise(6, 7, 8, 5), np.eye(4)), tmp_path / "a.nii")
    for name, axis in (("a.tif", 0), ("a.nii", 3)):
        with pytest.raises(ValueError, match=f"5 time points.*axis {axis}"):
            read(tmp_path / name)
        assert read(tmp_path / name, channel_axis=axis).channel_axis == axis


def test_tiff_with_several_images_is_refused_but_a_thumbnail_is_ignored(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(5, 6))
    tifffile.imwrite(tmp_path / "a.tif", noise(20, 30), append=True)
    assert read(tmp_path / "a.tif").data.shape == (20, 30)
    tifffile.imwrite(tmp_path / "a.tif", noise(20, 30), append=True)
    with pytest.raises(ValueError, match="2 separate images"):
        read(tmp_path / "a.tif")


def test_animated_png_is_refused(tmp_path):
    frames = [PIL.Image.fromarray(frame) for frame in noise(2, 6, 7)]
    frames[0].save(tmp_path / "a.png", save_all=True, append_images=frames[1:])
    with pytest.raises(ValueError, match="2 frames"):
        read(tmp_path / "a.png")


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "A.NII.GZ", "a.Nii"])
def test_nifti_is_scaled_and_has_spacing_and_affine(tmp_path, name):
    stored = noise(6, 7, 3, 1, dtype=np.int16)
    affine = np.array([[0, -2, 0, 9], [1, 0, 0, 8], [0, 0, 5, 7], [0, 0, 0, 1.0]])
    volume = nibabel.Nifti1Image(stored, affine)
    volume.header.set_slope_inter(0.5, -10)
    nibabel.save(volume, tmp_path / name.lower())
    image = read((tmp_path / name.lower()).rename(tmp_path / name))
    assert_allclose(image.data, 0.5 * stored[..., 0] - 10)
    assert_array_equal(image.affine, affine)
    assert (image.spacing, image.channel_axis) == ((1, 2, 5), None)


def test_rgb_nifti_has_channels(tmp_path):
    colours = noise(5, 6, 7, 3)
    records = colours.view([(name, "u1") for name in "RGB"])[..., 0]
    nibabel.save(nibabel.Nifti1Image(records, np.eye(4)), tmp_path / "a.nii")
    image = read(tmp_path / "a.nii")
    assert_array_equal(image.data, colours)
    assert image.channel_axis == 3


@pytest.mark.parametrize(
    ("shape", "overrides", "channel_axis"),
    [
        ((6, 7, 3), {}, 2),
        ((6, 7, 5), {}, None),
        ((6, 7, 8, 9), {}, 3),
        ((6, 7, 3), {"spacing": (1, 1, 4)}, None),
        ((6, 7, 3), {"channel_axis": None}, None),
        ((6, 7, 8), {"channel_axis": -3}, 0),
    ],
)
def test_npy_channel_axis_is_guessed_unless_overridden(tmp_path, shape, overrides, channel_axis):
    np.save(tmp_path / "a.npy", noise(*shape))
    assert read(tmp_path / "a.npy", **overrides).channel_axis == channel_axis


@pytest.mark.parametrize(
    ("array", "cause"), [(np.full((2, 2), None), "allow_pickle"), (np.zeros(9), "2D or 3D")]
)
def test_npy_must_hold_a_plain_image(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=cause):
        read(tmp_path / "a.npy")


@pytest.mark.parametrize("extension", ["png", "jpg", "tif", "nii", "nii.gz", "npy"])
@pytest.mark.parametrize("damage", ["empty", "truncated", "text"])
def test_damaged_file_gives_one_line_that_names_it(tmp_path, extension, damage):
    path = tmp_path / f"a.{extension}"
    if extension == "jpg":
        PIL.Image.fromarray(noise(64, 64)).save(path)
    else:
        write_mask(path, noise(64, 64) > 128)
    whole = path.read_bytes()
    contents = {"empty": b"", "truncated": whole[: len(whole) * 2 // 3], "text": b"hello\n" * 99}
    path.write_bytes(contents[damage])
    with pytest.raises(ValueError, match=rf"\Acannot read .*a\.{extension}: [^\n]+\Z"):
        read(path)


@pytest.mark.parametrize(
    "layout",
    [
        {"metadata": None},
        {"metadata": None, "compression": "zlib"},
        {"imagej": True, "metadata": {"axes": "ZYX"}},
        {"ome": True, "metadata": {"axes": "ZYX"}},
    ],
)
@pytest.mark.parametrize("kept", [0.3, 0.5, 0.7])
def test_truncated_stack_is_not_read_as_a_shorter_one(tmp_path, layout, kept):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, noise(8, 32, 32), **layout)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match="not readable as TIFF"):
        read(path)


def test_missing_file_folder_and_unknown_format_are_told_apart(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"a\.png: No such file"):
        read(tmp_path / "a.png")
    with pytest.raises(ValueError, match="not a file"):
        read(tmp_path)
    (tmp_path / "a.txt").write_text("hello")
    with pytest.raises(ValueError, match=r"must end in \.png"):
        read(tmp_path / "a.txt")
