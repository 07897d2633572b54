"""What must hold in a fresh process: imports, caches, forks and the wheel."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DISK = """
import numpy as np, gpuls
rows, columns = np.ogrid[:600, :600]
disk = (rows - 300) ** 2 + (columns - 200) ** 2 < 90 ** 2
"""


def python(script, **environment):
    command, settings = [sys.executable, "-c", script], os.environ | environment
    run = subprocess.run(command, env=settings, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr
    return run.stdout.strip()


def test_importing_loads_no_heavy_library():
    heavy = {"numba", "cupy", "scipy", "skimage", "matplotlib", "nibabel"}
    assert not heavy & set(python("import gpuls, sys; print(*sys.modules)").split())


def test_numpy_serves_where_numba_and_cupy_are_missing():
    script = f"""
import sys
sys.modules["numba"] = sys.modules["cupy"] = None
{DISK}
result = gpuls.segment(disk)
print(result.backend, (result.foreground == disk).all())
for name in ("numba", "cuda"):
    try:
        gpuls.segment(disk, backend=name)
    except gpuls.BackendError as error:
        print("install" in str(error))
"""
    assert python(script).split() == ["numpy", "True", "True", "True"]


COUNT_COMPILES = f"""{DISK}
from numba.core import event
with event.install_recorder("numba:compile") as recorder:
    gpuls.chan_vese(disk, max_num_iter=0, backend="numba")
print(len(recorder.buffer))
"""


def test_compiled_kernels_are_kept_on_disk(tmp_path):
    first, second = (int(python(COUNT_COMPILES, GPULS_CACHE_DIR=str(tmp_path))) for _ in range(2))
    assert first > second == 0


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert int(python(COUNT_COMPILES, GPULS_CACHE_DIR=str(tmp_path / "file" / "cache"))) > 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_go_on_segmenting():
    script = f"""{DISK}
import multiprocessing
def size():
    return gpuls.segment(disk, backend="numba").regions[0].size
size()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(size) == disk.sum())
"""
    assert python(script) == "True"


def test_the_wheel_holds_every_module_and_kernel(tmp_path):
    for folder in ("gpuls", "kernels"):
        shutil.copytree(
            ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    sources = {p.relative_to(tmp_path).as_posix() for p in tmp_path.rglob("*") if p.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", tmp_path]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = {name.replace("gpuls/kernels", "kernels") for name in archive.namelist()}
    assert sources <= held
    assert "kernels/sweep.cu" in sources
