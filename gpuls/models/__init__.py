"""Region models: how likely a sample is under a region, and how a region is fitted."""

from gpuls.models.base import RegionModel
from gpuls.models.gaussian import Gaussian
from gpuls.models.laplace import Laplace
from gpuls.models.mean import Mean
from gpuls.models.parzen import Parzen
from gpuls.models.tempered import TemperedGaussian

MODELS: dict[str, RegionModel] = {
    "tempered": TemperedGaussian(),
    "mean": Mean(),
    "gaussian": Gaussian(),
    "laplace": Laplace(),
    "histogram": Parzen(),
}

__all__ = ["MODELS", "RegionModel"]
