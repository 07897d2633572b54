"""Faults that users report in other level set libraries."""

import numpy as np
import pytest

import gpuls
from benchmarks.phantoms import ball, blobs, dice, dice_either_way, lines, render
from gpuls.backends import get_backend
from gpuls.backends.interface import Field
from gpuls.formulas.vocabulary import Effects
from gpuls.models import MODELS
from tests.cases import GREY, PLANE, coloured, seeds_at

models = pytest.mark.parametrize("model", MODELS)


@pytest.mark.parametrize("contrast", [0.3, -0.3])
def test_object_and_background_never_swap(contrast):
    for seed in range(6):
        truth = ball((90, 90), (45, 45), 12 + 6 * seed)
        assert dice(gpuls.segment(render(truth, 0.1, contrast, seed)).foreground, truth) > 0.97


@pytest.mark.parametrize("flip", [1, -1])
def test_where_the_border_is_shared_evenly_the_brighter_is_the_object(flip):
    truth = (np.indices((40, 40))[1] < 20)[:, ::flip]
    np.testing.assert_array_equal(gpuls.segment(truth).foreground, truth)


def test_two_calls_give_the_same_bits(backend):
    first, second = (gpuls.segment(GREY, backend=backend) for _ in range(2))
    np.testing.assert_array_equal(first.phi, second.phi)
    assert first.energy == second.energy


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("image", [GREY, coloured(PLANE)], ids=["grey", "colour"])
def test_one_sample_that_is_not_finite_is_left_out(image, value):
    spoiled = image.copy()
    spoiled[(30, 50, 1)[: image.ndim]] = value
    result = gpuls.segment(spoiled)
    assert np.argwhere(result.labels == 0).tolist() == [[30, 50]]
    assert dice(result.foreground, PLANE) > 0.97
    assert np.isfinite([result.energy, *result.regions[0].mean]).all()


@models
@pytest.mark.parametrize("place", [(0, 0), (69, 89), (30, 50), (5, 40)])
@pytest.mark.parametrize("value", [1e4, -3e38])
def test_one_hot_pixel_changes_next_to_nothing(model, place, value):
    spoiled = GREY.copy()
    spoiled[place] = value
    clean, hot = (gpuls.segment(image, model=model).labels for image in (GREY, spoiled))
    assert (clean != hot).mean() < 0.002


@pytest.mark.parametrize("side", [128, 512])
@pytest.mark.parametrize(("width", "value"), [(2, 20000), (4, 65535), (4, -1e5)])
def test_a_cluster_of_hot_pixels_does_not_take_the_object(side, width, value):
    truth = ball((side, side), (side / 2, side / 2), side / 4)
    image = render(truth, 0.06) * 300 + 1000
    image[4 : 4 + width, 4 : 4 + width] = value
    assert dice(gpuls.segment(image).foreground, truth) > 0.98


@models
@pytest.mark.parametrize(
    "image",
    [
        np.zeros((50, 60)),
        np.full((9, 20, 20), 7, "u1"),
        np.ones((40, 40, 3)) * [1, 2, 3],
        np.ones((1, 1)),
    ],
    ids=["zero", "volume", "colour", "one sample"],
)
def test_a_constant_image_is_one_region(model, image):
    result = gpuls.segment(image, model=model, backend="numpy")
    assert (result.labels == 1).all() and not result.foreground.any()
    assert len(result.regions) == 1 and result.converged and np.isfinite(result.energy)
    assert (result.phi < 0).all()


@pytest.mark.parametrize(
    "shape", [(20, 20), (64, 64), (500, 400), (40, 50, 60), (200, 200, 3)], ids=str
)
@pytest.mark.parametrize("kind", ["standard_normal", "random", "standard_exponential", "poisson"])
def test_pure_noise_is_one_region(shape, kind):
    for seed in range(3):
        noise = getattr(np.random.default_rng(seed), kind)(size=shape).astype(np.float32)
        assert len(gpuls.segment(noise).regions) == 1


def test_a_small_ball_in_a_large_volume_is_found():
    truth = ball((64, 64, 64), (30, 30, 20), 3.5)
    assert dice(gpuls.segment(render(truth, 0.1)).foreground, truth) > 0.93


def test_noise_that_is_not_gaussian_is_not_taken_for_the_object():
    truth, random = ball((200, 200), (90, 110), 55), np.random.default_rng(0)
    draw = random.random(truth.shape)
    salted = np.where(draw < 0.2, draw < 0.1, render(truth, 0.05))
    for image in (salted, random.poisson(1 + 2 * truth)):
        assert dice(gpuls.segment(image).foreground, truth) > 0.97


def test_rgb_is_not_taken_for_a_volume_unless_spacing_says_so():
    image = coloured(PLANE)
    assert gpuls.segment(image).labels.shape == PLANE.shape
    assert gpuls.segment(image, spacing=(1, 1, 2), backend="numpy").labels.shape == image.shape
    assert gpuls.segment(image, channel_axis=None, backend="numpy").labels.shape == image.shape


def test_thick_slices_do_not_distort_a_ball():
    spacing = (4, 1, 1)
    truth = ball((16, 64, 64), (7.5, 32, 32), 22, spacing)
    image = render(truth, 0.2)
    result = gpuls.segment(image, spacing=spacing)
    assert dice(result.foreground, truth) > 0.98
    spread = (np.argwhere(result.foreground) * spacing).std(0)
    np.testing.assert_allclose(spread, spread.mean(), rtol=0.03)
    np.testing.assert_array_equal(
        gpuls.segment(image, spacing=(1.2, 0.3, 0.3)).labels, result.labels
    )


@models
def test_singular_covariances_are_harmless(model):
    flat = np.where(PLANE[..., None], [0.9, 0.1, 0.1], [0.2, 0.2, 0.7])
    grey = render(PLANE, 0.06)
    copies = np.stack([grey, 2 * grey + 1, -grey], -1)
    options = {"model": model, "backend": "numpy"}
    np.testing.assert_array_equal(gpuls.segment(flat, **options).foreground, PLANE)
    assert dice(gpuls.segment(copies, features="raw", **options).foreground, PLANE) > 0.95


@pytest.mark.parametrize("shape", [(128, 128), (24, 40, 40)], ids=str)
def test_thin_structures_in_a_clean_image_survive(shape):
    truth = (
        lines(shape, 3, 1.5)
        if len(shape) == 2
        else np.broadcast_to(ball(shape[1:], (20, 17), 1.5), shape)
    )
    assert dice(gpuls.segment(render(truth, 0.02)).foreground, truth) > 0.97


@pytest.mark.parametrize("block", [(4, 4), (2, 128)])
def test_a_pattern_finer_than_the_pyramid_is_found(block):
    rows, columns = np.indices((128, 128))
    truth = (rows // block[0] + columns // block[1]) % 2 == 0
    assert dice_either_way(gpuls.segment(truth).foreground, truth) == 1


@pytest.mark.parametrize("height", [1, 2])
def test_a_thin_mask_is_enough(height):
    truth, mask = ball((128, 128), (64, 64), 30), np.zeros((128, 128), bool)
    mask[63 : 63 + height] = True
    found = gpuls.segment(render(truth, 0.06), mask=mask).foreground
    assert dice_either_way(found[mask], truth[mask]) > 0.97


# One mean cannot stand for a background of two levels.
@pytest.mark.parametrize("model", sorted(MODELS.keys() - {"mean"}))
def test_scribbles_keep_the_fit_from_drifting_to_another_split(model):
    core, ring = (ball((128, 128), (64, 64), radius) for radius in (18, 45))
    image = np.random.default_rng(0).normal(np.where(core, 1, 0.7 * ring), 0.03)
    seeds = np.zeros(image.shape, int)
    seeds[60:68, 60:68], seeds[60:68, 92:100] = 1, 2
    assert dice(gpuls.segment(image, seeds=seeds, model=model).foreground, core) > 0.97


@models
def test_tiny_seeds_hold_even_against_the_data(model):
    seeds = seeds_at(PLANE.shape, (30, 52), (2, 2))
    seeds[65, 85], seeds[26, 48] = 1, 2
    seeds[28:33, 55], seeds[10, 5:10] = 1, 2
    result = gpuls.segment(GREY, seeds=seeds, model=model)
    np.testing.assert_array_equal(result.labels[seeds > 0], seeds[seeds > 0])
    assert dice(result.foreground, PLANE) > 0.96


@pytest.mark.parametrize("points", [[(90, 110)], [(90, 110), (10, 10)]])
def test_a_click_on_a_noisy_sample_still_finds_the_object(points):
    truth = ball((200, 200), (90, 110), 40)
    for seed in range(20):
        result = gpuls.segment(render(truth, 0.3, seed=seed), seeds=seeds_at(truth.shape, *points))
        assert dice(result.foreground, truth) > 0.95


@pytest.mark.parametrize("points", [[(10, 10)], [(10, 10), (30, 30)]])
def test_seeds_hold_on_a_constant_image(points):
    seeds = seeds_at((40, 40), *points)
    labels = gpuls.segment(np.zeros((40, 40)), seeds=seeds).labels
    np.testing.assert_array_equal(labels[seeds > 0], seeds[seeds > 0])


def test_the_length_term_is_never_negative():
    image = render(blobs((100, 100), 20), 0.2)
    energies = [gpuls.segment(image, model="gaussian", nu=nu).energy for nu in (0.5, 1, 2, 4, 1e9)]
    assert energies == sorted(energies)


@pytest.mark.parametrize("name", ["camera", "moon", "grass", "astronaut", "checkerboard"])
def test_the_stopping_rule_fires(name):
    from skimage import data

    result = gpuls.segment(getattr(data, name)())
    assert result.converged and result.iterations < 500


def last_rows(far):
    return Effects(sums=[far.at((8, 0))])


@pytest.mark.parametrize("name", ["numba", pytest.param("emulated", marks=pytest.mark.emulated)])
def test_offsets_pass_two_to_the_31(name, request):
    backend = request.getfixturevalue(name) if name == "emulated" else get_backend(name)
    # Pages that are never touched cost no memory.
    far = backend.xp.zeros((9, 2**28 + 64), np.uint8)[:, :40]
    far[8] = 5
    assert backend.read(backend.apply(last_rows, (1, 40), {"far": Field(far, (0, 0))})) == 200


@pytest.mark.parametrize("seed", range(4))
def test_flips_and_transposes_carry_over(seed):
    image = render(blobs((150, 190), 40, seed=seed), 0.15, seed=seed)
    turned = gpuls.segment(image[::-1].T).foreground.T[::-1]
    assert dice_either_way(turned, gpuls.segment(image).foreground) > 0.995
