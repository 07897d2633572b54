"""From an image's own numbers to features: range, scaling, and CIE Lab."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from gpuls.formulas.vocabulary import (
    Effects,
    Offset,
    Scalar,
    View,
    clamp,
    dot,
    every,
    greatest,
    indicator,
    least,
    vector,
)

BULK = 0.25
"""Features run from -BULK to BULK, save for isolated samples, which are clipped at 1."""
LAB_UNIT = 2 * BULK / 100

_WHITE = (0.95047, 1.0, 1.08883)
_RGB_TO_XYZ = (
    (0.412453, 0.357580, 0.180423),
    (0.212671, 0.715160, 0.072169),
    (0.019334, 0.119193, 0.950227),
)


def _counts(image: View, mask: View | None, offset: Offset = ()) -> Scalar:
    finite = every(np.abs(value) < np.inf for value in vector(image, offset))
    return finite if mask is None else finite & (mask.at(offset) > 0)


def survey(image: View, mask: View | None, patches: Sequence[Sequence[Offset]]) -> Effects:
    """The number of samples that count, and how the channels range.

    For each patch, the maxima hold each channel's top and then its negated bottom, as values that
    the whole patch reaches. The last maximum is the largest difference between colours.
    """
    ends = []
    for patch in patches:
        whole = every(_counts(image, mask, offset) for offset in patch) & image.inside(patch[-1])
        channels = [[image.at(o, channel) for o in patch] for channel in range(image.channels)]
        reached = [*map(least, channels), *(-greatest(values) for values in channels)]
        ends += [np.where(whole, end, -np.inf) for end in reached]
    counts, colour = _counts(image, mask), vector(image)[:3]
    discord = np.where(counts, greatest(colour) - least(colour), 0)
    return Effects(sums=[indicator(counts)], maxima=[*ends, discord])


def validity(image: View, mask: View | None) -> Effects:
    return Effects(fields=[[indicator(_counts(image, mask))]])


def scaled(
    image: View, mask: View | None, channels: Sequence[int], scaling: Sequence[Scalar]
) -> list[Scalar]:
    """`scaling` holds the centres and then the gains of `channels`."""
    centres, gains = scaling[: len(channels)], scaling[len(channels) :]
    values = [
        clamp((image.at((), channel) - centre) * gain, -1, 1)
        for channel, centre, gain in zip(channels, centres, gains, strict=True)
    ]
    return values if mask is None else [np.where(mask.at() > 0, value, 0) for value in values]


def scale(
    image: View, mask: View | None, channels: Sequence[int], scaling: Sequence[Scalar]
) -> Effects:
    return Effects(fields=[scaled(image, mask, channels, scaling)])


@cache
def _power_series(exponent: float, low: float, high: float) -> list[float]:
    nodes = (low + high) / 2 + (high - low) / 2 * np.cos(np.linspace(0, np.pi, 64))
    return np.polyfit(nodes, nodes**exponent, 6).tolist()


def _power(base: Scalar, exponent: float, low: float, high: float) -> Scalar:
    """A power as a polynomial in the fourth root, which unlike `pow` vectorises."""
    root = np.sqrt(np.sqrt(np.maximum(base, low)))
    value, *coefficients = _power_series(4 * exponent, low**0.25, high**0.25)
    for coefficient in coefficients:
        value = value * root + coefficient
    return value


def srgb_to_lab(rgb: Sequence[Scalar]) -> list[Scalar]:
    """For D65. Values a little outside [0, 1], as noise makes them, continue smoothly."""
    linear = []
    for value in rgb:
        shifted = (value + 0.055) * (1 / 1.055)
        curved = shifted * shifted * _power(shifted, 0.4, 0.09, 1.5)
        linear.append(np.where(value > 0.04045, curved, value * (1 / 12.92)))
    relative = [
        dot([weight / white for weight in row], linear)
        for row, white in zip(_RGB_TO_XYZ, _WHITE, strict=True)
    ]
    x, y, z = (
        np.where(t > 0.008856, _power(t, 1 / 3, 0.008856, 2.6), 7.787 * t + 16 / 116)
        for t in relative
    )
    return [116 * y - 16, 500 * (x - y), 200 * (y - z)]


def scale_to_lab(
    image: View, mask: View | None, channels: Sequence[int], scaling: Sequence[Scalar]
) -> Effects:
    """The bulk of the image's range is taken as black to white."""
    values = scaled(image, mask, channels, scaling)
    lightness, a, b = srgb_to_lab([clamp(0.5 + v * (0.5 / BULK), -0.5, 1.5) for v in values])
    return Effects(fields=[[(lightness - 50) * LAB_UNIT, a * LAB_UNIT, b * LAB_UNIT]])
