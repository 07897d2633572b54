"""What the user says about the answer: seeds, which hold, and a start, which may be overruled."""

from typing import NamedTuple

import numpy as np

from gpuls.backends.interface import FIXED_ONE, Array, Backend
from gpuls.formulas import regions

FEW_SEEDS = 20


class Guidance(NamedTuple):
    """Fields of 1 (object), -1 (background) and 0 (not said), in fixed point."""

    pins: Array | None = None
    start: Array | None = None
    guide: Array | None = None
    """All that is known, which sets the first fit and which side is the object."""
    grow: bool = False
    """Only what is connected to a seed is wanted."""


def _signs(positive: Array, negative: Array) -> Array:
    return (positive.astype(np.int16) - negative.astype(np.int16)) * np.int16(FIXED_ONE)


def guidance(
    backend: Backend, seeds: Array | None, init: Array | None, mask: Array | None
) -> Guidance:
    """From label images of 0, 1 and 2. An `init` with no 2 is a mask of the object."""
    xp, start = backend.xp, None
    if init is not None:
        background = init == 2
        start = _signs(init == 1, background if bool(background.any()) else init == 0)
    if seeds is not None and mask is not None:
        seeds = seeds * mask
    if seeds is None or not bool(seeds.any()):
        return Guidance(start=start, guide=start)
    marks = seeds == 1, seeds == 2
    objects, backgrounds = (int(xp.count_nonzero(kind)) for kind in marks)
    guide = pins = _signs(*marks)
    # A click says more about noise than about its region, so its neighbours speak with it.
    for _ in range(2 if any(0 < count < FEW_SEEDS for count in (objects, backgrounds)) else 0):
        guide, narrower = xp.empty_like(pins), guide
        backend.apply(regions.around_pins, pins.shape, {"pins": narrower}, out=[guide])
    if start is not None:
        guide = xp.where(pins != 0, pins, start)
    elif not backgrounds:
        guide = _signs(guide > 0, guide <= 0)
    return Guidance(pins, start, guide, grow=not backgrounds)


def keep_seeded(backend: Backend, phi: Array, pins: Array, mask: Array | None) -> Array:
    """Give the background every part of the object that holds no seed."""
    parts, count = backend.ndimage.label(phi > 0 if mask is None else (phi > 0) & mask)
    seeded = backend.xp.zeros(int(count) + 1, np.bool_)
    seeded[parts[pins > 0]] = True
    return backend.xp.where((phi <= 0) | seeded[parts], phi, np.int16(-FIXED_ONE))
