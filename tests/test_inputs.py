"""Arrays as people really have them, and mistakes as people really make them."""

import numpy as np
import pytest

import gpuls
from benchmarks.phantoms import dice
from tests.cases import GREY, PLANE, coloured

COUNTS = np.rint(GREY.astype(float) * 100).clip(0, 127)
EXPECTED = gpuls.segment(COUNTS, backend="numpy").labels


def assert_same(labels):
    assert (labels != EXPECTED).sum() <= 2


@pytest.mark.parametrize("dtype", [*"bBhHiIqQefdg", ">u2", ">i4", ">f4", ">f8"])
def test_any_real_type(backend, dtype):
    result = gpuls.segment(COUNTS.astype(dtype), backend=backend, max_iterations=12)
    reference = gpuls.segment(COUNTS, backend="numpy", max_iterations=12)
    assert (result.labels != reference.labels).sum() <= 2
    np.testing.assert_allclose(result.regions[0].mean, reference.regions[0].mean, rtol=1e-3)


@pytest.mark.parametrize(
    "image",
    [
        COUNTS * 1e-290,
        COUNTS * 1e305,
        -COUNTS,
        COUNTS + 1e14,
        (COUNTS * 1e-36).astype("f4"),
        ((COUNTS - 64) * 4e36).astype("f4"),
        (COUNTS + 1e7).astype("f4"),
        (COUNTS * 500 - 32000).astype("i2"),
        COUNTS.astype("i8") + 2**62,
        COUNTS.astype("u8") * 2**57,
    ],
)
def test_any_scale_and_offset(fast, image):
    result = gpuls.segment(image, backend=fast)
    assert_same(result.labels)
    assert result.regions[0].mean == pytest.approx(
        (image[result.foreground] / 2000.0).mean() * 2000, rel=1e-3, abs=0
    )


def test_colour_at_any_scale():
    image = np.rint(coloured(PLANE) * 255).clip(0, 255)
    results = [
        gpuls.segment(version).labels
        for version in (image.astype("u1"), image / 255, image * 16 - 500)
    ]
    assert (results[0] != results[1:]).sum() <= 2


def test_any_memory_layout():
    frozen = COUNTS.copy()
    frozen.flags.writeable = False
    unaligned = np.frombuffer(b"\0" + COUNTS.tobytes(), float, offset=1).reshape(COUNTS.shape)
    backwards, strided = COUNTS[::-1, ::-1].copy()[::-1, ::-1], COUNTS.repeat(2, 1)[:, ::2]
    for image in (
        frozen,
        unaligned,
        backwards,
        strided,
        np.asfortranarray(COUNTS),
        COUNTS.tolist(),
    ):
        assert_same(gpuls.segment(image).labels)
    np.testing.assert_array_equal(gpuls.segment(PLANE).foreground, PLANE)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_volume_of_one_slice_is_its_plane(axis):
    volume, spacing = np.expand_dims(COUNTS, axis), np.insert([2.0, 2.0], axis, 0.1)
    result = gpuls.segment(volume, spacing=spacing, mask=np.ones(volume.shape, bool))
    assert result.labels.shape == result.phi.shape == volume.shape
    assert_same(result.labels.squeeze())


@pytest.mark.parametrize(
    "shape", [(1, 300), (300, 1), (1, 1, 300), (300, 1, 1), (5000, 1)], ids=str
)
def test_a_single_line(shape):
    length = max(shape)
    truth = (np.abs(np.arange(length) - length / 2) < length / 5).reshape(shape)
    image = np.random.default_rng(0).normal(truth, 0.2)
    assert dice(gpuls.segment(image, channel_axis=None).foreground, truth) > 0.98


@pytest.mark.parametrize("shape", [(6, 6), (8, 11), (5, 6, 7)], ids=str)
def test_a_tiny_image(shape):
    truth = np.zeros(shape, bool)
    truth[(slice(1, 4),) * len(shape)] = True
    np.testing.assert_array_equal(gpuls.segment(truth).foreground, truth)


def test_masks_and_labels_of_any_type():
    mask = np.indices(PLANE.shape)[1] < 80
    expected = gpuls.segment(GREY, mask=mask, init=~PLANE).labels
    for other, init in ((mask * np.uint8(255), np.where(PLANE, 2, 1)), (mask * 1.0, ~PLANE * 1.0)):
        np.testing.assert_array_equal(gpuls.segment(GREY, mask=other, init=init).labels, expected)


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros((0, 5)), {}, "image is empty"),
        (GREY + 1j, {}, "image is complex"),
        ("picture.png", {}, "gpuls.read"),
        (None, {}, "image must be"),
        ([[1, 2], [3]], {}, "rectangular"),
        (np.zeros(9), {}, "spatial axes"),
        (np.zeros((2,) * 5), {}, "spatial axes"),
        (GREY * np.nan, {}, "no finite sample"),
        (GREY, {"channel_axis": 0}, "spatial axes"),
        (GREY, {"channel_axis": 2}, "channel_axis must"),
        (GREY, {"spacing": (1, 1, 1)}, "spacing has 3"),
        (GREY, {"spacing": (1, 0)}, "spacing must"),
        (GREY, {"spacing": 2}, "spacing must"),
        (GREY, {"spacing": (1, 1e-9)}, "spacing"),
        (GREY, {"mask": PLANE.T}, "mask has shape"),
        (GREY, {"mask": PLANE & False}, "mask leaves no sample"),
        (GREY, {"mask": GREY}, "mask must hold"),
        (GREY, {"seeds": PLANE * 3}, "seeds runs from 0 to 3"),
        (GREY, {"seeds": PLANE[1:]}, "seeds has shape"),
        (GREY, {"init": PLANE * -1}, "init runs from -1"),
        (GREY, {"init": "triangles"}, "init"),
        (GREY, {"model": "cauchy"}, "model must"),
        (GREY, {"features": "lab"}, "needs RGB"),
        (GREY, {"features": "hsv"}, "features must"),
        (GREY, {"regions": 0}, "regions must"),
        (GREY, {"smoothness": -1}, "smoothness must"),
        (GREY, {"nu": np.nan}, "nu must"),
        (GREY, {"region_cost": "high"}, "region_cost must"),
        (GREY, {"max_iterations": 0}, "max_iterations must"),
        (GREY, {"backend": "opencl"}, "backend must"),
        (GREY, {"callback": 3}, "callback must"),
        (GREY, {"smooth": 1}, "no option 'smooth'"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(image, options, message):
    with pytest.raises((ValueError, TypeError), match=message) as error:
        gpuls.segment(image, **options)
    assert "\n" not in str(error.value)
