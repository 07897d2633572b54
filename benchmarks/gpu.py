"""Speed on a card, with the data already on it, beside cuCIM where that is installed."""

from functools import partial
from importlib.util import find_spec

import cupy
import numpy as np

import gpuls
from benchmarks.measure import Card, measure
from benchmarks.speed import Entry, noisy_blobs, race

ITERATIONS = 200
H100_SECONDS = {(8192, 8192): 0.015, (512, 512, 512): 0.040}


def _cucim_entries(ndim, speedup):
    if not find_spec("cucim"):
        return []
    from cucim.skimage import segmentation

    def morphological(image):
        return segmentation.morphological_chan_vese(image, 35) > 0

    entries = [Entry("cuCIM morphological", morphological, speedup)]
    return (
        [Entry("cuCIM chan_vese", segmentation.chan_vese, speedup), *entries]
        if ndim == 2
        else entries
    )


def _segment_races(report, card, on_h100):
    report.heading("segment on the GPU")
    ours = Entry("gpuls.segment", lambda image: gpuls.segment(image, backend="cuda").foreground)
    for shape in [(512, 512), (2048, 2048), (8192, 8192), (128,) * 3, (512,) * 3]:
        image, truth = map(cupy.asarray, noisy_blobs(shape))
        entries = [ours, *_cucim_entries(len(shape), 20)]
        race(
            report,
            card,
            image,
            truth,
            entries,
            seconds=H100_SECONDS.get(shape) if on_h100 else None,
        )


def _chan_vese_races(report, card):
    report.heading(f"chan_vese on the GPU, {ITERATIONS} iterations")
    same = {"tol": 0, "max_num_iter": ITERATIONS}
    entries = [Entry("gpuls.chan_vese", partial(gpuls.chan_vese, **same, backend="cuda"))]
    entries += [e._replace(call=partial(e.call, **same)) for e in _cucim_entries(2, 8)[:1]]
    for side in (512, 2048, 8192):
        image, truth = map(cupy.asarray, noisy_blobs((side, side)))
        seconds = race(report, card, image, truth, entries)

    report.heading("chan_vese against a copy, at 8192x8192")
    source, target = cupy.ones((2, 2**28), np.float32)
    copy = 2 * source.nbytes / measure(lambda: cupy.copyto(target, source), card).seconds
    # An iteration must read the image and phi, and write phi.
    ours = 3 * image.nbytes * ITERATIONS / seconds
    report.row(
        copy_GB_per_s=f"{copy / 1e9:.0f}",
        gpuls_GB_per_s=f"{ours / 1e9:.0f}",
        share=f"{ours / copy:.0%}",
        target=report.target("chan_vese bandwidth", "70%", ours >= 0.7 * copy),
    )


def run(report, hardware):
    card = Card(cupy)
    _segment_races(report, card, "H100" in hardware)
    _chan_vese_races(report, card)
