"""`chan_vese` against scikit-image's."""

import inspect

import numpy as np
import pytest
from skimage import segmentation

import gpuls
from benchmarks.phantoms import blobs, render

IMAGE = render(blobs((45, 70), 20), 0.1)
RAMP = np.linspace(-1, 1, IMAGE.size).reshape(IMAGE.shape) + IMAGE


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (IMAGE, {}),
        (IMAGE.astype(float), {"init_level_set": "disk", "max_num_iter": 20, "tol": 0}),
        (IMAGE, {"init_level_set": "small disk", "mu": 0.1, "lambda1": 2, "dt": 1, "tol": 0.01}),
        ((IMAGE * 200).clip(0).astype(np.uint8), {"init_level_set": RAMP, "max_num_iter": 7}),
        (IMAGE.astype(np.float16), {"lambda2": 3, "max_num_iter": 5}),
        (np.full((9, 9), 3.0), {"max_num_iter": 4}),
        (IMAGE, {"max_num_iter": 0}),
    ],
)
def test_iterates_match(backend, image, options):
    mask, phi, energies = segmentation.chan_vese(image, **options, extended_output=True)
    ours = gpuls.chan_vese(image, **options, extended_output=True, backend=backend)
    assert (ours[0].dtype, ours[1].dtype) == (bool, phi.dtype)
    assert (ours[0] == mask).mean() >= 0.999
    np.testing.assert_allclose(ours[1], phi, atol=1e-3 if phi.dtype == np.float32 else 1e-9)
    np.testing.assert_allclose(ours[2], energies, rtol=1e-4, atol=1e-9)


def test_the_plain_call_gives_the_mask_and_leaves_its_inputs():
    image, start = IMAGE.copy(), RAMP.astype(np.float32)
    mask = gpuls.chan_vese(image, init_level_set=start)
    np.testing.assert_array_equal(mask, segmentation.chan_vese(IMAGE, init_level_set=RAMP))
    np.testing.assert_array_equal([image, start], [IMAGE, RAMP.astype(np.float32)])


def test_the_signature_matches():
    theirs, ours = (
        inspect.signature(f).parameters for f in (segmentation.chan_vese, gpuls.chan_vese)
    )
    assert [(p.name, p.default) for p in ours.values()][:-1] == [
        (p.name, p.default) for p in theirs.values()
    ]


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros((4, 4, 3)), {}, "2D"),
        (np.where(IMAGE > 0.9, np.nan, IMAGE), {}, "NaN"),
        (IMAGE, {"init_level_set": "square"}, "init_level_set"),
        (IMAGE, {"init_level_set": RAMP.T}, "shape"),
        (IMAGE[:2], {"init_level_set": "disk"}, "3x3"),
        (IMAGE, {"mu": None}, "mu"),
    ],
)
def test_bad_input_is_named(image, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gpuls.chan_vese(image, **options)
