"""Dice with default settings, beside blur and Otsu at whichever blur suits each case best."""

import numpy as np
from skimage.data import binary_blobs

import gpuls
from benchmarks import peers
from benchmarks.phantoms import ball, blobs, dice, dice_either_way, dots, lines, render

PLANE, VOLUME = (1024, 1024), (128, 128, 128)
SEEDS = range(100, 108)
"""The defaults were chosen on seeds below 100."""


def _beside_disk(seed):
    return dots(PLANE, seed=seed) | lines(PLANE, seed=seed) | ball(PLANE, (300, 300), 200)


def _blobs(seed):
    return binary_blobs(1024, rng=seed)


# name: (truth from a seed, noise, contrast, target)
CASES = {
    "blobs, noise 0.15": (_blobs, 0.15, 0.3, 0.998),
    "blobs, noise 0.6": (_blobs, 0.6, 0.3, 0.985),
    "equal means, deviations 0.1 and 0.2": (_blobs, (0.1, 0.2), 0, 0.99),
    "blobs 8 pixels across": (lambda s: binary_blobs(1024, 8 / 1024, rng=s), 0.15, 0.3, 0.965),
    "volume, a ball of radius 40": (lambda s: ball(VOLUME, (60, 64, 68), 40), 0.15, 0.3, 0.995),
    "volume, blobs 48 voxels across": (lambda s: blobs(VOLUME, 48, seed=s), 0.15, 0.3, 0.995),
    "volume, blobs 13 voxels across": (
        lambda s: binary_blobs(128, n_dim=3, rng=s),
        0.15,
        0.3,
        None,
    ),
    "dots of radius 4": (lambda s: dots(PLANE, seed=s), 0.1, 0.3, 0.98),
    "lines 3 pixels wide": (lambda s: lines(PLANE, seed=s), 0.1, 0.3, 0.98),
    "a lone disk of radius 14": (
        lambda s: ball(PLANE, (50 + 131 * s % 900, 611), 14),
        0.1,
        0.3,
        0.98,
    ),
    "dots and lines beside a disk": (_beside_disk, 0.1, 0.3, 0.98),
}


def score(name, found, truth):
    if name.endswith("beside a disk"):
        away = ~ball(PLANE, (300, 300), 206)
        found, truth = found[away], truth[away]
    return dice_either_way(found, truth)


def nuclei(folder):
    """Each image with its truth."""
    for labels in sorted((folder / "nuclei-dsb2018").glob("*_labels.png")):
        image = gpuls.read(labels.with_name(labels.name.replace("_labels", "")))
        yield image, gpuls.read(labels).data > 0


def _row(report, name, ours, peer, target):
    mean = np.mean(ours)
    verdict = report.target(name, target, mean >= target) if target else ""
    report.row(
        case=name,
        gpuls=f"{mean:.4f}",
        lowest=f"{min(ours):.4f}",
        blur_and_Otsu=f"{peer:.4f}",
        target=verdict,
    )


def run(report, data):
    report.heading("Accuracy (mean Dice)")
    for name, (make, noise, contrast, target) in CASES.items():
        ours, theirs = [], []
        for seed in SEEDS:
            truth = make(seed)
            image = render(truth, noise, contrast, seed)
            ours.append(score(name, gpuls.segment(image).foreground, truth))
            theirs.append([score(name, peers.blur_otsu(image, s), truth) for s in (1, 2, 4, 8)])
        _row(report, name, ours, np.mean(theirs, 0).max(), target)
    if data and (pairs := list(nuclei(data))):
        ours = [dice(gpuls.segment(image).foreground, truth) for image, truth in pairs]
        greys = [(np.atleast_3d(image.data).mean(-1), truth) for image, truth in pairs]
        theirs = [dice_either_way(peers.blur_otsu(grey, 1), truth) for grey, truth in greys]
        _row(report, f"nuclei, {len(pairs)} real images", ours, np.mean(theirs), 0.925)
