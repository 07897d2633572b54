import importlib
import os
import shutil
import sys
from pathlib import Path

import pytest

from gpuls import BackendError
from gpuls.backends import get_backend

EMULATED = pytest.param("emulated", marks=pytest.mark.emulated)
GPU = pytest.param("cuda", marks=pytest.mark.gpu)


def missing(what):
    """Skip for want of a tool; in CI, which must have them all, fail."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need_module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        missing(name)


@pytest.fixture(scope="session")
def emulator_folder(pytestconfig):
    if not (sys.platform == "linux" and shutil.which("g++")):
        missing("g++ on Linux")
    need_module("cupy")
    return pytestconfig.cache.mkdir("emulated-kernels")


@pytest.fixture(scope="session")
def emulated(emulator_folder):
    from gpuls.backends.cuda.backend import CudaBackend
    from tests.emulation.device import EmulatedDevice

    return CudaBackend(EmulatedDevice(emulator_folder))


def _backend(request):
    if request.param == "emulated":
        return request.getfixturevalue("emulated")
    try:
        return get_backend(request.param)
    except BackendError as error:
        if request.param != "cuda":
            raise
        pytest.skip(f"needs a GPU: {error}")


backend = pytest.fixture(_backend, name="backend", params=["numpy", "numba", EMULATED, GPU])
compiled = pytest.fixture(_backend, name="compiled", params=["numba", EMULATED, GPU])
cuda = pytest.fixture(_backend, name="cuda", params=[EMULATED, GPU])
fast = pytest.fixture(_backend, name="fast", params=["numba", GPU])


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real data sets")
    return folder
