"""Speed on the CPU, through Python and through the command."""

import subprocess
import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import segmentation

import gpuls
from benchmarks import peers
from benchmarks.measure import Host, measure
from benchmarks.phantoms import dice_either_way
from benchmarks.speed import Entry, noisy_blobs, race

SCRIPT = """
import sys
from skimage import io, segmentation
mask = segmentation.chan_vese(io.imread(sys.argv[1]))
io.imsave(sys.argv[2], mask.astype("uint8") * 255, check_contrast=False)
"""


def segment(image):
    return gpuls.segment(image, backend="numba").foreground


def _segment_races(report):
    ours, otsu = Entry("gpuls.segment", segment), Entry("blur and Otsu", peers.blur_otsu)
    chan_vese = partial(Entry, "scikit-image chan_vese", peers.skimage_chan_vese)
    morphological = partial(Entry, "scikit-image morphological", peers.skimage_morphological)
    cut = [Entry("PyMaxflow", peers.pymaxflow)] if find_spec("maxflow") else []
    itk = [Entry("SimpleITK", peers.simpleitk)] if find_spec("SimpleITK") else []
    fallback = Entry("gpuls.segment, NumPy", lambda i: gpuls.segment(i, backend="numpy").foreground)
    races = {
        (512, 512): [chan_vese(30), morphological(), *cut, *itk, otsu, fallback],
        (2048, 2048): [chan_vese(150), *cut, otsu],
        (4096, 4096): [otsu._replace(speedup=2)],
        (128, 128, 128): [morphological(150), otsu],
    }
    report.heading("segment on the CPU")
    for shape, entries in races.items():
        memory = 12 if shape == (4096, 4096) else None
        race(report, Host(), *noisy_blobs(shape), [ours, *entries], bytes_per_sample=memory)


def _chan_vese_races(report):
    report.heading("chan_vese on the CPU, 50 iterations")
    same = {"tol": 0, "max_num_iter": 50}
    entries = [
        Entry("gpuls.chan_vese", partial(gpuls.chan_vese, **same, backend="numba")),
        Entry("scikit-image chan_vese", partial(segmentation.chan_vese, **same), 25),
    ]
    for side in (512, 2048):
        image, truth = noisy_blobs((side, side))
        for dtype in (np.float32, np.float64):
            race(report, Host(), image.astype(dtype), truth, entries)


def _command_races(report):
    report.heading("A whole process, from PNG to PNG")
    with tempfile.TemporaryDirectory() as folder:
        source, mask = Path(folder, "image.png"), Path(folder, "mask.png")
        commands = {
            "gpuls segment": ["-m", "gpuls.cli", "segment", source, "-o", mask, "--backend=numba"],
            "a scikit-image script": ["-c", SCRIPT, source, mask],
        }
        for side in (512, 2048):
            image, truth = noisy_blobs((side, side))
            Image.fromarray((image.clip(0, 1) * 255).astype(np.uint8)).save(source)
            for name, command in commands.items():
                call = partial(
                    subprocess.run, [sys.executable, *command], check=True, capture_output=True
                )
                seconds = measure(call, Host(), None if side == 512 else int).seconds
                accuracy = dice_either_way(gpuls.read(mask).data > 0, truth)
                report.row(
                    image=f"{side}x{side}",
                    method=name,
                    seconds=f"{seconds:.2f}",
                    Dice=f"{accuracy:.4f}",
                )


def run(report):
    _segment_races(report)
    _chan_vese_races(report)
    _command_races(report)
