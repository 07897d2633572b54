"""Seeded random combinations of shapes and options: what must hold for all of them."""

import numpy as np
import pytest

import gpuls
from benchmarks.phantoms import blobs
from gpuls.models import MODELS


def random_problem(seed):
    random = np.random.default_rng(seed)
    ndim = random.choice([2, 3])
    shape = tuple(random.choice([1, 2, 3, 7, 33, 90] if ndim == 2 else [1, 2, 5, 17, 35], ndim))
    channels = random.choice([1, 1, 2, 3, 10])
    colours = random.normal(size=(2, channels)) * random.choice([0, 1, 1])
    image = colours[blobs(shape, 12, seed=seed).astype(int)]
    image = image + random.choice([0, 0.1, 1]) * random.normal(size=image.shape)
    counted = random.random(shape) < random.choice([0.05, 0.8, 1, 1])
    counted.flat[random.integers(counted.size)] = True
    choices = {
        "model": list(MODELS),
        "spacing": [None, random.choice([0.3, 1, 1, 40], ndim)],
        "seeds": [
            None,
            None,
            random.choice(3, shape, p=[0.96, 0.02, 0.02]),
            random.random(shape) < 0.01,
        ],
        "init": [None, None, "circles", random.random(shape) < 0.5, np.ones(shape, bool)],
        "smoothness": [1, 1, 0, 100],
        "max_iterations": [None, None, 2],
    }
    options = {name: values[random.integers(len(values))] for name, values in choices.items()}
    return np.where(counted[..., None], image, np.nan), counted, options


@pytest.mark.parametrize("seed", range(150))
def test_any_result_is_well_formed(seed):
    image, counted, options = random_problem(seed)
    result = gpuls.segment(image, **options, channel_axis=-1, backend="numpy")
    np.testing.assert_array_equal(result.labels > 0, counted)
    labels, sizes = np.unique(result.labels[counted], return_counts=True)
    assert [(r.label, r.size) for r in result.regions] == list(zip(labels, sizes, strict=True))
    assert np.isfinite([result.energy, *result.regions[0].mean]).all()
    assert result.converged or options["max_iterations"]
    np.testing.assert_array_equal(result.phi > 0, result.foreground)
    if (seeds := options["seeds"]) is not None:
        pinned = (seeds > 0) & counted
        np.testing.assert_array_equal(result.labels[pinned], seeds[pinned])
