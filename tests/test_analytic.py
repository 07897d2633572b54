"""Cases with known answers. Backends that share a wrong formula would still agree."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats
from skimage.color import rgb2lab

from benchmarks.optimality import shortfall
from benchmarks.phantoms import blobs
from gpuls.backends import get_backend
from gpuls.backends.interface import FIXED_ONE
from gpuls.backends.numpy_backend import _TileView
from gpuls.backends.tiling import tiling
from gpuls.formulas import curvature
from gpuls.formulas.curvature import FORCE_LIMIT, Step, pair_weights
from gpuls.formulas.intensity import srgb_to_lab
from gpuls.formulas.vocabulary import along, square, total
from gpuls.models import MODELS
from gpuls.solver.band import Band
from gpuls.solver.descent import STEP, set_force
from gpuls.solver.levels import extend
from tests.cases import level_of
from tests.conftest import need_module


@dataclass(frozen=True)
class CurvatureFlow(Step):
    """Moves every level line at the speed of its curvature, by the product's own curvature."""

    def update(self, phi, cells, force, weights):
        pull, stiffness = self.coupling(phi, cells, weights)
        steps = [
            phi.at(along(a, phi.ndim)) - phi.at(along(a, phi.ndim, -1)) for a in range(phi.ndim)
        ]
        slope = np.sqrt(total(map(square, steps))) * 0.5
        return phi.at() + self.dt * slope * (pull - stiffness * phi.at())


@pytest.mark.parametrize(("shape", "radius", "time"), [((41, 45), 14, 40), ((27, 28, 29), 10, 8)])
def test_a_ball_shrinks_as_curvature_flow_says(backend, shape, radius, time):
    ndim, step = len(shape), CurvatureFlow(dt=0.1)
    distance = np.linalg.norm(np.indices(shape).T - np.array(shape) / 2 + 0.3, axis=-1).T
    phi, staged, force = (
        backend.to_device((radius - distance).astype("f4", "C")) for _ in range(3)
    )
    tiles = backend.list_tiles(np.arange(tiling(shape).size))
    awake = backend.xp.zeros(tiling(shape).size)
    for _ in range(round(time / step.dt)):
        weights = [1e-6, *pair_weights([1] * ndim)]
        backend.sweep(
            step, phi, staged, force, None, weights, tiles=tiles, sweeps=1, tolerance=1, awake=awake
        )
        phi, staged = staged, phi
    phi = backend.to_host(phi)
    near = np.abs(phi) < 0.5
    expected = np.sqrt(radius**2 - 2 * (ndim - 1) * time)
    np.testing.assert_allclose((distance + phi)[near].mean(), expected, rtol=0.01)
    assert distance[near].std() < 0.5


@pytest.mark.parametrize("reach", [(1, 1), (1, 0.7), (0.1, 1), (1, 1, 1), (0.3, 1, 0.8)], ids=str)
def test_curvature_is_the_derivative_of_the_boundary_term(reach):
    ndim, weights, random = len(reach), [0.1, *pair_weights(reach)], np.random.default_rng(0)
    phi, strengths = random.uniform(-1, 1, (1, *[3] * ndim)), random.uniform(0, 1, (1, *[2] * ndim))

    def diffusivity(values):
        return STEP.diffusivity(_TileView(values, 0, [2] * ndim), weights)

    nudge = np.zeros_like(phi)
    nudge[(0, *[1] * ndim)] = 1e-6
    slope = (
        strengths / diffusivity(phi + nudge) - strengths / diffusivity(phi - nudge)
    ).sum() / 2e-6
    centre, cells = (_TileView(a, 1, [1] * ndim) for a in (phi, strengths * diffusivity(phi)))
    pull, stiffness = STEP.coupling(centre, cells, weights)
    assert (pull - stiffness * centre.at()).item() == pytest.approx(-slope, rel=1e-6)

    gradient = random.normal(size=ndim)
    ramp = np.tensordot(gradient, np.indices([3] * ndim), 1)[None]
    np.testing.assert_allclose(diffusivity(ramp) ** -2, 0.1 + ((gradient * reach) ** 2).sum())
    assert min(weights) >= 0


def test_delta_is_the_derivative_of_heaviside():
    phi = np.linspace(-3, 3, 13)
    slope = (curvature.heaviside(phi + 1e-6) - curvature.heaviside(phi - 1e-6)) / 2e-6
    np.testing.assert_allclose(curvature.delta(phi), np.pi * slope, rtol=1e-6)


def two_populations(channels, shape=(40, 50)):
    inside = blobs(shape, 15)
    values = np.random.default_rng(1).normal(0, np.where(inside, 0.1, 0.06), (channels, *shape))
    values[-1] += 0.5 * values[0]
    return values + 0.1 * inside, inside


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("channels", [1, 2])
def test_the_force_is_what_moving_a_sample_saves(backend, name, channels):
    values, inside = two_populations(channels)
    level = level_of(backend, values, MODELS[name])

    def totals(side):
        return level.totals(backend.to_device(np.where(side, FIXED_ONE, -FIXED_ONE).astype("i2")))

    weights = level.model.fit(totals(inside), channels)
    band = Band(level, backend.xp.zeros(inside.shape, np.int16), STEP)
    set_force(band, weights[1] - weights[0], 2.0)
    force = backend.to_host(band.force) * (FORCE_LIMIT / FIXED_ONE) * 2.0
    for place in [(3, 4), (20, 31), (39, 49)]:
        moved_in, moved_out = inside.copy(), inside.copy()
        moved_in[place], moved_out[place] = True, False
        saved = (weights * (totals(moved_out) - totals(moved_in))).sum()
        assert force[place] == pytest.approx(saved, abs=0.01)


@pytest.mark.parametrize("name", ["gaussian", "laplace", "histogram"])
def test_a_models_energy_is_the_negative_log_likelihood(name):
    values, inside = two_populations(2, (120, 150))
    level = level_of(get_backend("numpy"), values, MODELS[name])
    energy = level.model.energy(level.totals(inside.astype(np.int16)), 2)
    expected = 0
    for samples in (values[:, inside], values[:, ~inside]):
        if name == "gaussian":
            expected -= (
                stats.multivariate_normal(samples.mean(1), np.cov(samples)).logpdf(samples.T).sum()
            )
        for channel, whole in zip(samples, values, strict=True):
            if name == "laplace":
                expected -= stats.laplace(*stats.laplace.fit(channel)).logpdf(channel).sum()
            elif name == "histogram":
                density = stats.gaussian_kde(channel, 0.2 * whole.std() / channel.std())
                grid = np.linspace(-1, 1, 401)
                expected -= np.interp(channel, grid, density.logpdf(grid)).sum()
    assert energy / inside.size == pytest.approx(expected / inside.size, abs=0.003)


@pytest.mark.parametrize("name", ["gaussian", "histogram"])
@pytest.mark.parametrize("shape", [(70, 75), (12, 20, 37)], ids=str)
def test_incremental_totals_equal_recomputed_ones(backend, name, shape):
    values, inside = two_populations(2, shape)
    mask = np.random.default_rng(0).random(shape) > 0.1
    level = level_of(backend, values, MODELS[name], mask)
    band = Band(level, backend.to_device(np.roll(inside, 3, -1).astype(np.int16)), STEP)
    first = band.look()[0]
    weights = level.model.fit(first, 2)
    set_force(band, weights[1] - weights[0], 0.3)
    for _ in range(3):
        band.advance(4, 0.1)
    assert abs(band.look()[0] - first)[0, 0] > 20
    np.testing.assert_allclose(band.look()[0], level.totals(band.phi), atol=2e-3)


@pytest.mark.parametrize("shape", [(131, 203), (9, 70, 45)], ids=str)
def test_every_level_holds_the_same_totals(backend, shape):
    levels = extend([level_of(backend, two_populations(2, shape)[0], MODELS["gaussian"])])
    totals = [level.totals(backend.xp.ones(level.shape, np.int16))[0] for level in levels]
    assert len(levels) >= 3
    np.testing.assert_allclose(totals, [totals[0]] * len(levels), rtol=1e-4, atol=1e-2)


@pytest.mark.parametrize("case", [(50, 0.15, 2), (50, 0.3, 2), (16, 0.15, 1.5), (80, 0.15, 12)])
def test_for_fixed_statistics_the_energy_is_within_a_percent_of_a_graph_cuts(case):
    need_module("maxflow")
    assert 0 <= shortfall(*case) <= 0.01


def test_lab_matches_scikit_image():
    rgb = np.random.default_rng(0).random((50, 50, 3)) ** 2
    lab = np.stack(srgb_to_lab(list(np.moveaxis(rgb, -1, 0))), -1)
    np.testing.assert_allclose(lab, rgb2lab(rgb), atol=0.02)
