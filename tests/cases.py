"""Small runs that between them reach every kernel."""

import numpy as np

from benchmarks import phantoms
from gpuls.backends.interface import FIXED_ONE
from gpuls.solver.levels import Level

PLANE = phantoms.ball((70, 90), (30, 52), 17) | phantoms.ball((70, 90), (55, 15), 8)
VOLUME = phantoms.ball((19, 30, 35), (9, 14, 20), 7)
THICK = phantoms.ball((9, 40, 37), (4, 20, 18), 10, (3, 1, 1))


def coloured(truth, channels=3, noise=0.1):
    random = np.random.default_rng(channels)
    colours = 0.5 + 0.12 * np.resize([1, -1, -1], channels) * np.array([[-1], [1]])
    return random.normal(colours[truth.astype(int)], noise).astype(np.float32)


def seeds_at(shape, *points):
    seeds = np.zeros(shape, np.uint8)
    for label, point in enumerate(points, 1):
        seeds[point] = label
    return seeds


GREY = phantoms.render(PLANE, 0.1)
HOLED = GREY.astype(float)
HOLED[::9, ::7] = np.nan
LEFT_OUT = np.ones(PLANE.shape, bool)
LEFT_OUT[:, 80:] = False

# name: (image, options, the foreground to expect)
CASES = {
    "grey": (GREY, {}, PLANE),
    "uint8": ((GREY * 200).clip(0, 255).astype(np.uint8), {"model": "mean"}, PLANE),
    "colour": (coloured(PLANE), {}, PLANE),
    "many channels": (coloured(PLANE, 11, 0.2), {"channel_axis": -1}, PLANE),
    "laplace": (GREY, {"model": "laplace"}, PLANE),
    "histogram": (GREY, {"model": "histogram"}, PLANE),
    "masked": (HOLED, {"mask": LEFT_OUT, "model": "gaussian"}, PLANE & np.isfinite(HOLED)),
    "circles": (GREY, {"init": "circles"}, PLANE),
    "init": (GREY, {"init": ~np.roll(PLANE, 5, 0)}, ~PLANE),
    "grown": (GREY, {"seeds": seeds_at(PLANE.shape, (30, 52))}, PLANE & (np.arange(90) > 30)),
    "volume": (phantoms.render(VOLUME, 0.1), {}, VOLUME),
    "seeded volume": (
        phantoms.render(THICK, 0.08),
        {"spacing": (3, 1, 1), "seeds": seeds_at(THICK.shape, (0, 0, 0), (4, 20, 18))},
        ~THICK,
    ),
}


def level_of(backend, values, model, mask=None, pins=None):
    """The solver's finest level, for features (channels, *shape) that lie in [-1, 1]."""
    data = np.rint(values * FIXED_ONE).astype(np.int16, "C")
    data, mask, pins = (None if a is None else backend.to_device(a) for a in (data, mask, pins))
    spacing = (1.0,) * (values.ndim - 1)
    return Level(backend, model, len(values), data, mask, pins, spacing)
