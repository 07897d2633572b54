"""Seeded images with exact truth, shared by the benchmarks and the tests."""

import numpy as np
from scipy import fft

CONTRAST = 0.3
BACKGROUND = 0.35


def dice(found, truth):
    return 2 * float((found & truth).sum()) / max(float(found.sum() + truth.sum()), 1)


def dice_either_way(found, truth):
    """Dice of whichever side matches: half-and-half blobs have no natural background."""
    return dice(found if 2 * int((found == truth).sum()) >= truth.size else ~found, truth)


def blobs(shape, width=None, share=0.5, seed=0):
    """Smooth random blobs about `width` samples across; by default a tenth of the image."""
    width = width or max(shape) / 10
    spectrum = fft.rfftn(np.random.default_rng(seed).standard_normal(shape, np.float32), workers=-1)
    frequencies = [*map(fft.fftfreq, shape[:-1]), fft.rfftfreq(shape[-1])]
    for frequency in np.ix_(*frequencies):
        spectrum *= np.exp(-2 * (np.pi * width / 4 * frequency) ** 2).astype(np.float32)
    field = fft.irfftn(spectrum, shape, workers=-1)
    return field > np.quantile(field.ravel()[:: field.size // 2**20 | 1], 1 - share)


def ball(shape, centre, radius, spacing=None):
    axes = np.ogrid[tuple(map(slice, shape))]
    spacing = spacing or (1,) * len(shape)
    return (
        sum(((x - c) * h) ** 2 for x, c, h in zip(axes, centre, spacing, strict=True)) <= radius**2
    )


def dots(shape, count=60, radius=4, seed=0):
    centres = np.random.default_rng(seed).uniform(
        3 * radius, np.array(shape) - 3 * radius, (count, len(shape))
    )
    return np.any([ball(shape, centre, radius) for centre in centres], axis=0)


def lines(shape, count=8, width=3, seed=0):
    """Straight strokes at any angle, which stop short of the border."""
    random = np.random.default_rng(seed)
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    found = np.zeros(shape, bool)
    for _ in range(count):
        angle, centre = random.uniform(0, np.pi), random.uniform(0.3, 0.7, 2) * shape
        down, across = rows - centre[0], columns - centre[1]
        sideways = down * np.cos(angle) + across * np.sin(angle)
        lengthways = across * np.cos(angle) - down * np.sin(angle)
        found |= (np.abs(sideways) < width / 2) & (np.abs(lengthways) < min(shape) / 4)
    return found


def render(truth, noise, contrast=CONTRAST, seed=0):
    """A float32 image. `noise` is one deviation, or those of the background and the object."""
    outside, inside = np.broadcast_to(np.float32(noise), 2)
    image = np.random.default_rng(seed + 1000).standard_normal(truth.shape, np.float32)
    image *= np.where(truth, inside, outside)
    image += np.where(truth, np.float32(BACKGROUND + contrast), np.float32(BACKGROUND))
    return image
