"""The last pass of a run: labels, and each region's moments in the image's own channels."""

from collections.abc import Sequence

from gpuls.formulas.intensity import scaled
from gpuls.formulas.regions import SampleModel
from gpuls.formulas.vocabulary import Effects, Scalar, View, indicator


def label_and_describe(
    phi: View,
    names: Sequence[Scalar],
    model: SampleModel,
    image: View,
    mask: View | None,
    channels: Sequence[int],
    scaling: Sequence[Scalar],
) -> Effects:
    """`names` are the labels of the inside and the outside."""
    weight = 1 if mask is None else mask.at()
    inside = indicator(phi.at() > 0) * weight
    outside = weight - inside
    values = [1, *model.statistics(scaled(image, mask, channels, scaling))]
    return Effects(
        fields=[[inside * names[0] + outside * names[1]]],
        sums=[side * value for side in (inside, outside) for value in values],
    )
