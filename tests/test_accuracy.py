"""The accuracy targets, with default settings; the benchmarks run them on more seeds."""

import tracemalloc

import numpy as np
import pytest

import gpuls
from benchmarks.accuracy import CASES, nuclei, score
from benchmarks.phantoms import blobs, dice, render


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case[3]])
def test_phantoms(fast, name):
    make, noise, contrast, target = CASES[name]
    truths = [make(seed) for seed in (1, 2, 3)]
    images = [render(truth, noise, contrast, seed) for seed, truth in enumerate(truths, 1)]
    found = [gpuls.segment(image, backend=fast).foreground for image in images]
    assert np.mean([score(name, *pair) for pair in zip(found, truths, strict=True)]) >= target


def test_real_nuclei(fast, shared_data):
    scores = [dice(gpuls.segment(i, backend=fast).foreground, t) for i, t in nuclei(shared_data)]
    assert np.mean(scores) >= 0.925


def test_a_bright_cell_is_found_without_its_dark_halo():
    from skimage import data

    image = data.cell()
    assert dice(gpuls.segment(image).foreground, image > 125) > 0.9


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("width", [8, 200])
def test_a_large_image_takes_twelve_bytes_a_pixel_at_most(dtype, width):
    image = (render(blobs((2048, 2048), width), 0.15).clip(0, 1) * 255).astype(dtype)
    gpuls.segment(image, backend="numba")
    tracemalloc.start()
    gpuls.segment(image, backend="numba")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= 12 * image.size
