"""The backends' operations against plain NumPy, on sizes that are no multiple of a tile."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpuls
from benchmarks import phantoms
from gpuls.backends.cpu.backend import NumbaBackend
from gpuls.backends.interface import FIXED_ONE, Field, Table
from gpuls.backends.numpy_backend import NumpyBackend
from gpuls.backends.tiling import tiling
from gpuls.formulas.curvature import Step, pair_weights
from gpuls.formulas.vocabulary import Effects, along, indicator

SHAPES = [(37, 70), (1, 45), (11, 19, 35), (2, 33, 1)]
shapes = pytest.mark.parametrize("shape", SHAPES, ids=str)


def uniform(shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def fixed(values):
    return np.rint(values * FIXED_ONE).astype(np.int16)


def tile_numbers(shape):
    grid = tiling(shape)
    places = [index // side for index, side in zip(np.indices(shape), grid.tile, strict=True)]
    return np.ravel_multi_index(places, grid.counts)


def stencil(image, gain):
    right, up = along(image.ndim - 1, image.ndim), along(0, image.ndim, -1)
    value = gain[0] * (image.at(right, 1) - image.at(up, 0))
    edge = indicator(image.inside(right) & image.inside(up))
    return Effects(fields=[[value, edge], [image.at()]], sums=[value, 1], maxima=[image.at()])


@shapes
def test_apply_reads_neighbours_and_tallies_each_tile(backend, shape):
    interleaved = uniform((*shape, 2))
    image = np.moveaxis(interleaved, -1, 0)
    out = [backend.xp.empty((2, *shape), np.float32), backend.xp.empty(shape, np.int16)]
    strided = backend.xp.moveaxis(backend.to_device(interleaved), -1, 0)
    tally = backend.apply(stencil, shape, {"image": strided, "gain": [3]}, out=out)

    right = image[1].take(np.arange(shape[-1]) + 1, -1, mode="clip")
    expected = 3 * (right - image[0].take(np.arange(shape[0]) - 1, 0, mode="clip"))
    value, edge = backend.to_host(out[0])
    np.testing.assert_allclose(value, expected, atol=1e-6)
    assert edge.sum() == edge[1:, ..., :-1].sum() == edge[1:, ..., :-1].size
    np.testing.assert_array_equal(backend.to_host(out[1]), fixed(image[0]))
    per_tile = np.bincount(tile_numbers(shape).ravel(), expected.ravel())
    np.testing.assert_allclose(backend.to_host(tally.per_tile)[0], per_tile, atol=1e-3)
    totals = [per_tile.sum(), expected.size, image[0].max()]
    np.testing.assert_allclose(backend.read(tally), totals, atol=1e-3)


def zoomed(fine, coarse, coarsest):
    return Effects(fields=[[fine.at((1,) * fine.ndim), coarse.at(), coarsest.at()]])


@shapes
def test_apply_reads_finer_and_coarser_arrays(backend, shape):
    zooms = {"fine": 1, "coarse": -1, "coarsest": -4}
    arrays = {n: uniform([int(np.ceil(s * 2.0**z)) for s in shape]) for n, z in zooms.items()}
    fields = {n: Field(backend.to_device(arrays[n]), (z,) * len(shape)) for n, z in zooms.items()}
    out = backend.xp.empty((3, *shape), np.float32)
    backend.apply(zoomed, shape, fields, out=[out])
    index = np.indices(shape)
    expected = [
        arrays["fine"][tuple(2 * index + 1)],
        arrays["coarse"][tuple(index // 2)],
        arrays["coarsest"][tuple(index // 16)],
    ]
    np.testing.assert_array_equal(backend.to_host(out), expected)


def binned(index, table):
    return Effects(sums=[table[index.at()] + table[2]], bins=[(index.at(), -0.25)])


@shapes
@pytest.mark.parametrize("length", [7, 5000])
def test_bins_and_sums_accumulate_over_listed_tiles(backend, shape, length):
    index = np.random.default_rng(0).integers(length, size=shape).astype(np.uint16)
    table = uniform(length)
    arguments = {"index": backend.to_device(index), "table": Table(backend.to_device(table))}
    chosen, tally = np.arange(0, tiling(shape).size, 2), None
    for _ in range(2):
        tiles = backend.list_tiles(chosen)
        tally = backend.apply(binned, shape, arguments, bins=length, tiles=tiles, onto=tally)
    counted = index[np.isin(tile_numbers(shape), chosen)]
    np.testing.assert_array_equal(backend.read_bins(tally), -np.bincount(counted, None, length) / 2)
    assert backend.read(tally)[0] == pytest.approx(2 * (table[counted] + table[2]).sum(), abs=1e-2)


def test_take_awake_lists_and_clears(backend):
    flags = uniform(3001).astype(float)
    awake = backend.to_device(flags.copy())
    tiles = backend.take_awake(awake)
    listed = backend.to_host(tiles.indices)[: backend.to_host(tiles.count)[0]]
    np.testing.assert_array_equal(np.sort(listed), np.flatnonzero(flags > 0))
    assert not backend.to_host(awake).any()


def swept(backend, phi, force, weights, chosen):
    staged, awake = backend.to_device(np.zeros_like(phi)), backend.xp.zeros(tiling(phi.shape).size)
    backend.sweep(
        Step(),
        backend.to_device(phi),
        staged,
        backend.to_device(force),
        None if weights is None else backend.to_device(weights),
        [0.1, *pair_weights([0.5, 1, 0.8][: phi.ndim])],
        tiles=backend.list_tiles(chosen),
        sweeps=3,
        tolerance=1.2,
        awake=awake,
    )
    return backend.to_host(staged), backend.to_host(awake)


@pytest.mark.parametrize("shape", [*SHAPES, (100, 130), (20, 40, 50)], ids=str)
@pytest.mark.parametrize("weighted", [False, True])
def test_sweep_agrees_with_numpy(compiled, shape, weighted):
    weights = fixed(np.abs(uniform(shape, 3))) if weighted else None
    chosen = np.arange(0, tiling(shape).size, 3)
    inputs = fixed(uniform(shape, 1)), fixed(uniform(shape, 2) / 16), weights, chosen
    staged, awake = swept(compiled, *inputs)
    expected, expected_awake = swept(NumpyBackend(), *inputs)
    np.testing.assert_allclose(staged, expected, atol=2)
    np.testing.assert_array_equal(awake, expected_awake)
    assert not staged[~np.isin(tile_numbers(shape), chosen)].any()


def branching(image):
    return Effects(sums=[1 if image.at() > 0 else 0])


def test_a_formula_that_branches_is_refused():
    with pytest.raises(TypeError, match=r"np\.where"):
        NumbaBackend().apply(branching, (4, 4), {"image": uniform((4, 4))})


def test_an_array_of_the_wrong_shape_never_reaches_a_kernel(backend):
    with pytest.raises(ValueError, match="grid"):
        backend.apply(
            stencil, (5, 5), {"image": backend.to_device(uniform((2, 4, 5))), "gain": [1]}
        )


def test_a_host_array_never_reaches_a_cuda_kernel(cuda):
    with pytest.raises(TypeError, match="host"):
        cuda.take_awake(np.zeros(3))


@pytest.mark.parametrize("model", ["auto", "histogram"])
def test_the_thread_count_changes_no_bit(model):
    image = phantoms.render(phantoms.blobs((700, 900)), 0.3)
    one, many = (gpuls.segment(image, model=model, backend=NumbaBackend(n)) for n in (1, 5))
    np.testing.assert_array_equal(one.labels, many.labels)
    assert one.energy == many.energy


def test_several_threads_may_call_at_once(fast):
    images = [phantoms.render(phantoms.blobs((600, 600), seed=seed), 0.2) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda image: gpuls.segment(image, backend=fast), images))
    for image, result in zip(images, together, strict=True):
        np.testing.assert_array_equal(result.labels, gpuls.segment(image, backend=fast).labels)
