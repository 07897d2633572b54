"""`segment` end to end, on every backend."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import ndimage, stats

import gpuls
from benchmarks.phantoms import ball, blobs, dice, dice_either_way, render
from tests.cases import CASES, GREY, LEFT_OUT, PLANE, VOLUME, coloured, seeds_at


@pytest.mark.parametrize("name", CASES)
def test_finds_the_object_as_numpy_does(backend, name):
    image, options, truth = CASES[name]
    before = image.copy()
    result = gpuls.segment(image, **options, backend=backend)
    reference = gpuls.segment(image, **options, backend="numpy")
    assert dice(result.foreground, truth) > 0.97
    assert result.converged
    assert result.backend == backend.name
    assert (result.labels == reference.labels).mean() >= 0.999
    assert result.energy == pytest.approx(reference.energy, rel=1e-3, abs=1)
    np.testing.assert_array_equal(image, before)


@pytest.mark.parametrize("name", ["grey", "colour", "histogram", "volume"])
def test_settings_repeat_the_run_to_the_bit(compiled, name):
    image, options, _ = CASES[name]
    first = gpuls.segment(image, **options, smoothness=1.3, backend=compiled)
    assert "auto" not in first.settings.values()
    again = gpuls.segment(image, **first.settings, backend=compiled)
    np.testing.assert_array_equal(again.labels, first.labels)
    assert (again.energy, again.iterations) == (first.energy, first.iterations)


def test_regions_hold_the_moments_in_the_images_units():
    image = coloured(PLANE) * 1000 - 70
    result = gpuls.segment(image)
    assert [region.label for region in result.regions] == [1, 2]
    for region in result.regions:
        samples = image[result.labels == region.label].astype(float)
        assert region.size == len(samples)
        np.testing.assert_allclose(region.mean, samples.mean(0), rtol=1e-5)
        np.testing.assert_allclose(region.covariance, np.cov(samples.T, ddof=0), atol=1)


def test_energy_is_the_log_likelihood_plus_the_contours_length():
    result = gpuls.segment(GREY * 50, model="gaussian", nu=2)
    samples = [GREY[result.labels == label] * 50.0 for label in (1, 2)]
    cost = -sum(stats.norm(s.mean(), s.std()).logpdf(s).sum() for s in samples)
    from skimage.measure import find_contours

    length = sum(
        np.hypot(*np.diff(c, axis=0).T).sum() for c in find_contours(result.foreground, 0.5)
    )
    assert result.energy == pytest.approx(cost + 2 * length, abs=2)


@pytest.mark.parametrize("spacing", [(1, 1), (0.5, 0.8), (3.0, 2.0, 2.0)], ids=str)
def test_phi_is_the_distance_to_a_ball(spacing):
    shape, unit = (61,) * len(spacing), min(spacing)
    squares = [((x - 30.3) * h) ** 2 for x, h in zip(np.indices(shape), spacing, strict=True)]
    distance = 20 * unit - np.sqrt(sum(squares))
    result = gpuls.segment(distance > 0, spacing=spacing)
    assert result.phi.dtype == np.float32
    np.testing.assert_array_equal(result.phi > 0, result.foreground)
    assert np.abs(result.phi - distance).mean() < 0.3 * unit
    assert np.abs(result.phi - distance).max() < max(spacing)


def test_contours_and_mesh_lie_on_the_boundary():
    (contour,) = gpuls.segment(ball((80, 90), (40, 50), 25)).contours()
    assert np.abs(np.hypot(*(contour - (40, 50)).T) - 25).max() < 0.7
    vertices, faces = gpuls.segment(VOLUME, spacing=(2, 2, 2)).mesh()
    assert np.abs(np.linalg.norm(vertices - (18, 28, 40), axis=1) - 14).max() < 1.5
    assert faces.max() == len(vertices) - 1


def test_a_result_saves_shows_and_pickles(tmp_path):
    result = gpuls.segment(GREY)
    result.save(tmp_path / "mask.png")
    np.testing.assert_array_equal(gpuls.read(tmp_path / "mask.png").data, result.foreground * 255)
    assert result._repr_png_().startswith(b"\x89PNG")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).phi, result.phi)


def test_masked_out_values_affect_nothing():
    spoiled = np.where(LEFT_OUT, GREY, np.float32(1e30))
    clean, dirty = (gpuls.segment(image, mask=LEFT_OUT) for image in (GREY, spoiled))
    hidden = gpuls.segment(np.ma.masked_array(spoiled, ~LEFT_OUT))
    np.testing.assert_array_equal(clean.labels == 0, ~LEFT_OUT)
    for other in (dirty, hidden):
        np.testing.assert_array_equal(other.labels, clean.labels)
        assert other.energy == clean.energy


def test_the_background_follows_the_border_of_the_mask():
    inner, outer = ball((90, 90), (45, 45), 24), ball((90, 90), (45, 45), 30)
    image = render(inner | ~outer, 0.05)
    assert dice(gpuls.segment(image, mask=outer).foreground, inner) > 0.99


def three_shades():
    grey, white = ball((120, 160), (60, 40), 20), ball((120, 160), (60, 115), 35)
    return render(grey, 0.04) + np.float32(0.9) * white, grey, white


def test_an_init_picks_one_of_several_splits():
    image, grey, white = three_shades()
    assert dice(gpuls.segment(image).foreground, white) > 0.99
    assert (
        dice(gpuls.segment(image, init=np.roll(grey, 4, 1), model="gaussian").foreground, grey)
        > 0.97
    )


def test_one_seed_grows_its_own_object():
    image, grey, white = three_shades()
    for point, truth in (((60, 40), grey), ((60, 115), white)):
        assert (
            dice(gpuls.segment(image, seeds=seeds_at(image.shape, point)).foreground, truth) > 0.97
        )


@pytest.mark.parametrize("model", ["auto", "mean", "gaussian"])
def test_a_loose_box_names_the_object(model):
    truth, box = ball((300, 300), (200, 90), 12), np.zeros((300, 300), bool)
    box[120:290, 10:200] = True
    result = gpuls.segment(render(truth, 0.1, -0.3), init=box, model=model)
    assert dice(result.foreground, truth) > 0.97


@pytest.mark.parametrize("pattern", ["circles", "rectangles"])
def test_a_pattern_evolves_and_may_be_overruled(pattern):
    truth, seen = ball((200, 200), (70, 120), 9), []
    result = gpuls.segment(render(truth, 0.1), init=pattern, callback=seen.append)
    assert seen[0].foreground.mean() > 0.2
    assert dice(result.foreground, truth) > 0.97


def test_the_callback_sees_progress_and_can_stop_the_run():
    image, seen = render(blobs((300, 300)), 0.3), []
    result = gpuls.segment(image, callback=seen.append)
    fractions = [progress.fraction for progress in seen]
    assert fractions == sorted(fractions) and 0 < fractions[0] < fractions[-1] == 1
    assert {progress.foreground.shape for progress in seen} == {image.shape}
    np.testing.assert_array_equal(seen[-1].foreground, result.foreground)

    stopped = gpuls.segment(image, callback=lambda progress: True)
    assert (stopped.converged, stopped.iterations) == (False, seen[0].iterations)
    assert dice_either_way(stopped.foreground, result.foreground) > 0.9


@pytest.mark.parametrize("cap", [1, 11])
def test_max_iterations_caps_the_run(cap):
    result = gpuls.segment(GREY, max_iterations=cap)
    assert (result.iterations, result.converged) == (cap, False)


def test_smoothness_and_region_cost_act():
    image = render(blobs((200, 200), 14), 0.15)
    parts = [ndimage.label(gpuls.segment(image, smoothness=s).foreground)[1] for s in (0, 1)]
    assert parts[0] > 5 * parts[1]
    assert len(gpuls.segment(image, nu=500).regions) == 1
    assert len(gpuls.segment(image, region_cost=1e6).regions) == 1


def test_the_histogram_parts_regions_of_equal_mean_and_variance():
    truth, random = ball((200, 200), (90, 110), 55), np.random.default_rng(0)
    two_humps = random.choice([-0.95, 0.95], truth.shape) + random.normal(0, 0.312, truth.shape)
    image = np.where(truth, two_humps, random.normal(0, 1, truth.shape))
    assert dice(gpuls.segment(image, model="histogram").foreground, truth) > 0.97


def test_laplace_withstands_heavy_tails():
    truth = ball((200, 200), (90, 110), 55)
    image = truth + 0.5 * np.random.default_rng(0).standard_cauchy(truth.shape)
    assert dice(gpuls.segment(image, model="laplace").foreground, truth) > 0.98


def test_the_gaussian_parts_regions_that_differ_in_correlation_alone():
    truth = ball((150, 150), (70, 80), 40)
    first, second = np.random.default_rng(0).normal(size=(2, 150, 150))
    image = np.stack([first, np.where(truth, 0.8, -0.8) * first + 0.6 * second], -1)
    assert dice(gpuls.segment(image, model="gaussian").foreground, truth) > 0.98


def test_grey_stored_as_colour_gives_the_grey_result():
    opaque = np.ones_like(GREY)
    for channels in ([GREY], [GREY] * 3, [GREY] * 3 + [opaque], [GREY, opaque]):
        result = gpuls.segment(np.stack(channels, -1))
        np.testing.assert_array_equal(result.labels, gpuls.segment(GREY).labels)
        assert len(result.regions[0].mean) == len(channels)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_channels_may_lie_on_any_axis(axis):
    image = coloured(PLANE)
    result = gpuls.segment(np.moveaxis(image, -1, axis), channel_axis=axis)
    assert result.settings["features"] == "lab"
    np.testing.assert_array_equal(result.labels, gpuls.segment(image).labels)


@dataclass(frozen=True)
class FixedSpread(gpuls.RegionModel):
    def statistics(self, features):
        return [features[0], features[0] * features[0]]

    def fit(self, totals, channels):
        mean = totals[..., 1] / np.maximum(totals[..., 0], 1e-9)
        return np.stack([mean**2, -2 * mean, np.ones_like(mean)], -1) / (2 * 0.08**2)


def test_a_users_model_runs_on_every_backend(backend):
    assert dice(gpuls.segment(GREY, model=FixedSpread(), backend=backend).foreground, PLANE) > 0.97
