"""Grey, colour and multi-channel features, free of the image's scale and offset."""

from typing import Any, NamedTuple

import numpy as np

from gpuls.backends.interface import Array, Backend, Field
from gpuls.features.components import Basis, tractable
from gpuls.features.ranges import real_type, require_samples, survey
from gpuls.formulas import intensity
from gpuls.formulas.intensity import BULK, LAB_UNIT


class Scaling(NamedTuple):
    """Maps channels of an image to [-1, 1], as `(value - centre) * gain`."""

    channels: tuple[int, ...]
    centres: np.ndarray
    gains: np.ndarray
    real: type

    def arguments(self, image: Array, mask: Array | None) -> dict[str, Any]:
        """For a formula that calls `intensity.scaled`."""
        return {
            "image": Field(image, fixed_point=False),
            "mask": mask,
            "channels": self.channels,
            "scaling": [*self.centres, *self.gains],
        }


class Features(NamedTuple):
    data: Array
    """(channels, *shape) in fixed point."""
    mask: Array | None
    kind: str
    log_unit: float
    """Added to a sample's cost, it gives that in the units of the image, or of Lab."""
    image: Array
    """The channels that regions are described in, once mapped back through `basis`."""
    scaling: Scaling
    basis: Basis | None


def _scaling(channels: tuple[int, ...], low: np.ndarray, high: np.ndarray, dtype: Any) -> Scaling:
    # Halved first, so that no sum of finite numbers overflows.
    centres, radii = low / 2 + high / 2, high / 2 - low / 2
    radii = np.where(radii > 1e-300, radii, max(radii.max(), 1e-300))
    extreme = radii.min() < 1e-30 or np.abs([low, high]).max() > 1e30
    real = np.float64 if extreme else real_type(dtype)
    return Scaling(channels, centres.astype(real).astype(float), BULK / radii, real)


def intensity_features(backend: Backend, image: Array, mask: Array | None, kind: str) -> Features:
    """Features of an image (channels, *shape). Samples that are not finite join the masked out."""
    if kind == "lab" and len(image) not in (3, 4):
        raise ValueError(f"features='lab' needs RGB, not {len(image)} channel(s); use 'raw'")
    image, basis = tractable(backend, image, mask)
    shape, count = image.shape[1:], len(image)
    counted, low, high, discord = survey(backend, image, mask)
    require_samples(counted, mask)
    if counted == image[0].size:
        mask = None
    elif image.dtype.kind == "f":
        arguments = {"image": image, "mask": mask}
        mask = backend.xp.empty(shape, np.bool_)
        backend.apply(intensity.validity, shape, arguments, out=[mask], real=real_type(image.dtype))

    varying = tuple(np.flatnonzero(high > low).tolist()) or (0,)
    rgb = count == 3 or (count == 4 and 3 not in varying)
    if kind == "auto":
        kind = "lab" if rgb and discord > 0 else "raw"
    if kind == "lab":
        common = np.full(3, low[:3].min()), np.full(3, high[:3].max())
        used, log_unit = _scaling((0, 1, 2), *common, image.dtype), -3 * np.log(LAB_UNIT)
    else:
        # Grey stored as RGB is grey.
        channels = [0] if rgb and discord == 0 else list(varying)
        used = _scaling(tuple(channels), low[channels], high[channels], image.dtype)
        log_unit = -np.log(used.gains).sum()
    data = backend.xp.empty((len(used.channels), *shape), np.int16)
    formula = intensity.scale_to_lab if kind == "lab" else intensity.scale
    backend.apply(formula, shape, used.arguments(image, mask), out=[data], real=used.real)
    whole = _scaling(tuple(range(count)), low, high, image.dtype)
    return Features(data, mask, kind, float(log_unit), image, whole, basis)
