"""The range of an image's channels, unmoved by hot pixels but not blind to small objects.

Quantiles would not do: a lone object may hold fewer samples than any quantile leaves out.
"""

from typing import NamedTuple

import numpy as np

from gpuls.backends.interface import Array, Backend, Field, Tally
from gpuls.formulas import intensity
from gpuls.formulas.vocabulary import Offset, corners

WIDE = 4
"""An object that is wider than this sets the range on its own."""
RARE = 2
"""Something narrower must occur in more tiles than this."""
LEEWAY = 3
"""Failing both, it still extends the range by up to this many times."""


class Survey(NamedTuple):
    counted: int
    low: np.ndarray
    high: np.ndarray
    discord: float
    """The largest difference between the first three channels."""


def require_samples(counted: int, mask: Array | None) -> None:
    if counted == 0:
        raise ValueError("image has no finite sample" + ("" if mask is None else " inside mask"))


def real_type(dtype: np.dtype) -> type:
    return np.float32 if np.can_cast(dtype, np.float32) else np.float64


def _within_reach(ends: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """`ends`, held near `trusted` unless that is flat. Both are (top, negated bottom)."""
    span = trusted.sum(0)
    return np.where(span > 0, np.minimum(ends, trusted + LEEWAY * span), ends)


def _reached(
    backend: Backend, image: Array, mask: Array | None, *patches: tuple[Offset, ...]
) -> tuple[Tally, np.ndarray, np.ndarray]:
    """The tally, its totals, and among those each patch's tops and negated bottoms."""
    arguments = {"image": Field(image, fixed_point=False), "mask": mask, "patches": patches}
    tally = backend.apply(intensity.survey, image.shape[1:], arguments, real=real_type(image.dtype))
    found = backend.read(tally)
    return tally, found, found[1:-1].reshape(-1, 2, len(image))


def plain_range(backend: Backend, grey: Array) -> tuple[int, float, float]:
    """The number of finite samples, and the least and the greatest of them."""
    _, found, _ = _reached(backend, grey[None], None, ((0,) * grey.ndim,))
    return round(found[0]), float(-found[2]), float(found[1])


@np.errstate(over="ignore", invalid="ignore")
def survey(backend: Backend, image: Array, mask: Array | None) -> Survey:
    shape, count = image.shape[1:], len(image)
    square = tuple(corners((1, 2, 2)[-len(shape) :]))
    spread = (square[0], tuple(WIDE * step for step in square[-1]))
    tally, found, (ends, wide) = _reached(backend, image, mask, square, spread)
    if not (ends.sum(0) > 0).any():
        # Only isolated samples differ, or no patch is whole; so they are all there is to see.
        (ends,) = _reached(backend, image, mask, square[:1])[2]
    elif (_within_reach(ends, wide) != ends).any():
        per_tile = backend.to_host(tally.per_tile[1 : 1 + 2 * count])
        common = np.sort(per_tile, 1)[:, :-RARE].max(1, initial=-np.inf)
        ends = _within_reach(ends, np.maximum(wide, common.reshape(2, count)))
    top, bottom = ends[0], -ends[1]
    return Survey(round(found[0]), np.minimum(top, bottom), np.maximum(top, bottom), found[-1])
