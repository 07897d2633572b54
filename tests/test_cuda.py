"""What is particular to CUDA: compiling, device arrays, and traffic with the host."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

import gpuls
from benchmarks import phantoms
from gpuls.backends.cuda.backend import CudaBackend
from gpuls.backends.cuda.source import OPTIONS
from tests.cases import CASES, GREY, LEFT_OUT, PLANE, seeds_at
from tests.conftest import missing, need_module


@pytest.fixture(scope="module")
def kernels(emulator_folder):
    """The text of every kernel that the cases launch."""
    from tests.emulation.device import EmulatedDevice

    texts = {}

    class Recording(EmulatedDevice):
        def compile(self, text, name):
            texts[text] = name
            return super().compile(text, name)

    backend = CudaBackend(Recording(emulator_folder))
    for name in (
        "grey",
        "colour",
        "many channels",
        "histogram",
        "masked",
        "volume",
        "seeded volume",
    ):
        image, options, _ = CASES[name]
        gpuls.segment(image, **options, max_iterations=1, backend=backend)
    for dtype in (np.float32, np.float64):
        gpuls.chan_vese(GREY.astype(dtype), max_num_iter=1, extended_output=True, backend=backend)
    return texts


def compile_for(architecture, text):
    nvrtc = need_module("cuda.bindings.nvrtc")
    try:
        _, program = nvrtc.nvrtcCreateProgram(text.encode(), b"kernel.cu", 0, [], [])
    except RuntimeError:
        missing("NVRTC")
    options = [*OPTIONS, "-ftz=true", f"-arch=sm_{architecture}", "--ptxas-options=-v"]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [o.encode() for o in options])
    log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
    ptx = b" " * nvrtc.nvrtcGetPTXSize(program)[1]
    nvrtc.nvrtcGetPTX(program, ptx)
    nvrtc.nvrtcDestroyProgram(program)
    return log.decode().strip("\0"), ptx.decode()


@pytest.mark.emulated
@pytest.mark.parametrize("architecture", [75, 80, 90])
def test_kernels_compile_with_no_spill_and_no_stray_float64(kernels, architecture):
    assert {"sweep_2d", "sweep_3d", "commit_2d", "compact", "fold"} <= set(kernels.values())
    for text, name in kernels.items():
        log, ptx = compile_for(architecture, text)
        assert re.search(r"\b0 bytes spill stores", log), f"{name}: {log}"
        if text.startswith("typedef float real"):
            # The one addition is that of a tile's sums to its slot.
            assert not re.search(r"(mul|fma|div|sqrt|sub)[.\w]*\.f64", ptx), name


@pytest.mark.emulated
def test_kernels_pass_the_address_and_undefined_behaviour_sanitizers(emulator_folder):
    library = subprocess.check_output(["g++", "-print-file-name=libasan.so"], text=True).strip()
    script = f"""
import gpuls
from gpuls.backends.cuda.backend import CudaBackend
from tests.cases import CASES, GREY
from tests.emulation.device import SANITIZE, EmulatedDevice
backend = CudaBackend(EmulatedDevice({str(emulator_folder)!r}, SANITIZE))
for name in ("laplace", "seeded volume"):
    image, options, _ = CASES[name]
    gpuls.segment(image, **options, max_iterations=9, backend=backend)
gpuls.chan_vese(GREY, max_num_iter=2, backend=backend)
"""
    settings = {"LD_PRELOAD": f"{library} libstdc++.so.6", "ASAN_OPTIONS": "detect_leaks=0"}
    run = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | settings, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr[-3000:]


def test_device_arrays_in_give_device_arrays_out(cuda):
    seeds = seeds_at(PLANE.shape, (30, 52), (2, 2))
    arrays = {"mask": LEFT_OUT, "seeds": seeds}
    expected = gpuls.segment(GREY, **arrays, backend=cuda)
    on_card = {name: cuda.to_device(array) for name, array in arrays.items()}
    result = gpuls.segment(cuda.to_device(GREY.T.copy()).T, **on_card, backend=cuda)
    for name in ("labels", "foreground", "phi"):
        assert isinstance(getattr(result, name), cuda.xp.ndarray)
        assert isinstance(getattr(expected, name), np.ndarray)
    np.testing.assert_array_equal(result.labels.get(), expected.labels)
    np.testing.assert_allclose(result.phi.get(), expected.phi, atol=0.5)
    np.testing.assert_array_equal(result.overlay(), expected.overlay())
    assert len(result.contours()) == 2
    assert isinstance(
        gpuls.chan_vese(cuda.to_device(GREY), max_num_iter=2, backend=cuda), cuda.xp.ndarray
    )


@pytest.mark.parametrize("shape", [(19, 30, 35), (3, 20, 400)], ids=str)
def test_distances_in_a_volume_agree_with_the_hosts(cuda, shape):
    image = phantoms.ball(shape, (1, 12, 20), 9)
    options = {"spacing": (2.5, 1, 1.2), "backend": cuda}
    on_card, on_host = (gpuls.segment(i, **options).phi for i in (cuda.to_device(image), image))
    np.testing.assert_allclose(on_card.get(), on_host, atol=1.2)
    assert np.abs(on_card.get() - on_host).mean() < 0.1


@pytest.mark.emulated
def test_a_run_on_device_data_seldom_waits_and_copies_no_image(emulated):
    from tests.emulation.arrays import traffic

    image = emulated.to_device(phantoms.render(phantoms.blobs((384, 384), 120), 0.15))
    rounds = []
    traffic.clear()
    gpuls.segment(image, backend=emulated, callback=lambda _: rounds.append(traffic["syncs"]))
    # The host looks at the totals and the tiles between fits, and at nothing within a round.
    assert np.diff(rounds[:-1]).max() == 1
    assert np.diff(rounds[:-1]).min() == 0
    assert traffic["syncs"] < 30
    assert traffic["bytes_to_host"] < image.size / 2

    traffic.clear()
    gpuls.chan_vese(image[:40, :40], max_num_iter=64, tol=0, backend=emulated)
    assert traffic["syncs"] <= 6
    assert traffic["launches"] == 2 * 65 + 1


@pytest.mark.gpu
@pytest.mark.parametrize("cuda", ["cuda"], indirect=True)
def test_pytorch_tensors_stay_on_the_card(cuda):
    tensor = pytest.importorskip("torch").as_tensor(GREY, device="cuda")
    for backend in ("auto", "numpy"):
        result = gpuls.segment(tensor, backend=backend)
        assert phantoms.dice(result.foreground.get(), PLANE) > 0.97
    assert result.overlay().shape[2] == 3


@pytest.mark.gpu
@pytest.mark.parametrize("cuda", ["cuda"], indirect=True)
def test_indices_pass_two_to_the_31(cuda):
    xp, shape = cuda.xp, (47000, 47000)
    if xp.cuda.Device().mem_info[0] < 16 * np.prod(shape):
        pytest.skip("needs 36 GB on the card")
    image = xp.full(shape, 10, np.uint8)
    image[46500:46900, 46000:46800] = 200
    result = gpuls.segment(image, backend=cuda)
    assert [region.size for region in result.regions] == [320_000, 47000**2 - 320_000]
    assert bool((result.labels[46500:46900, 46000:46800] == 1).all())
    del image, result
    xp.get_default_memory_pool().free_all_blocks()


@pytest.mark.emulated
def test_awkward_ranges_are_found_as_on_the_host(emulated):
    hot = GREY.copy()
    hot[4:6, 4:6] = 1e4
    far = np.rint(GREY * 100).astype(np.int64) + 2**62
    for image, mask in ((hot, None), (far, LEFT_OUT)):
        result = gpuls.segment(image, mask=mask, backend=emulated)
        expected = gpuls.segment(image, mask=mask, backend="numpy")
        assert phantoms.dice(result.foreground, PLANE) > 0.95
        assert (result.labels == expected.labels).mean() >= 0.999
