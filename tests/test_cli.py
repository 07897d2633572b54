"""The command, run as a user runs it, in an empty folder."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import nibabel
import numpy as np
import PIL.Image
import pytest
import tifffile
from numpy.testing import assert_array_equal

import gpuls
from gpuls.cli import main
from gpuls.io import read, write_mask

ROWS, COLUMNS = np.indices((48, 64))
DISK = np.hypot(ROWS - 22, COLUMNS - 36) < 13
PICTURE = np.random.default_rng(0).normal(60 + 120 * DISK, 8).astype(np.uint8)


@pytest.fixture(autouse=True)
def folder_with_a_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("a.png", PICTURE)


@pytest.fixture
def calls(monkeypatch):
    """The keyword arguments of each call that the command makes to the library."""
    seen = []
    real_segment = gpuls.segment

    def spy(image, **options):
        seen.append(options)
        return real_segment(image, **options)

    monkeypatch.setattr(gpuls, "segment", spy)
    return seen


def save(name, array):
    Path(name).parent.mkdir(exist_ok=True)
    PIL.Image.fromarray(array).save(name)


def segment(arguments):
    return main(["segment", "--backend", "numpy", *arguments.split()])


def holds(path, expected):
    return np.mean((read(path).data > 0) == expected) > 0.99


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_mask_gets_a_default_name_and_one_summary_line(capsys):
    assert segment("a.png") == 0
    assert holds("a_mask.png", DISK)
    out, err = capsys.readouterr()
    assert out.startswith("a.png -> a_mask.png") and out.count("\n") == 1
    assert err == ""


def test_overlay_and_animation_are_written_quietly(capsys):
    assert segment("a.png -o m.tif --overlay o.png --animate f.gif --init circles -q") == 0
    assert read("o.png").data.shape == (48, 64, 3)
    with PIL.Image.open("f.gif") as film:
        assert film.size == (64, 48) and film.n_frames > 1
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("picture", [PICTURE, 255 - PICTURE], ids=["bright", "dark"])
def test_animation_tints_the_object_throughout(picture):
    save("b.png", picture)
    assert segment("b.png --animate f.gif") == 0
    with PIL.Image.open("f.gif") as film:
        for index in range(film.n_frames):
            film.seek(index)
            red, green, _ = film.convert("RGB").getpixel((36, 22))
            assert green > red + 20


def test_volume_mask_lines_up_with_its_input():
    ball = np.linalg.norm(np.indices((24, 24, 24)) - 12, axis=0) < 7
    affine = np.array([[0, -2, 0, 9], [2, 0, 0, 8], [0, 0, 3, 7], [0, 0, 0, 1.0]])
    volume = np.random.default_rng(0).normal(ball, 0.05)
    nibabel.save(nibabel.Nifti1Image(volume, affine), "v.nii.gz")
    assert segment("v.nii.gz --overlay o.png --animate f.gif") == 0
    assert holds("v_mask.nii.gz", ball)
    assert_array_equal(nibabel.load("v_mask.nii.gz").affine, affine)


def test_flags_become_python_options(calls):
    flags = "--model laplace --features raw --smoothness 2 --region-cost 3 --max-iterations 40"
    assert segment(f"a.png --regions 2 {flags}") == 0
    assert segment("a.png --nu 1.5") == 0
    names = ("regions", "model", "features", "smoothness", "region_cost", "max_iterations")
    assert [calls[0][name] for name in names] == [2, "laplace", "raw", 2, 3, 40]
    assert calls[1]["nu"] == 1.5


@pytest.mark.parametrize(
    ("flags", "shape"),
    [
        ("", (48, 64)),
        ("--spacing 1,1,2", (48, 64, 3)),
        ("--channel-axis none --mask all.npy", (48, 64, 3)),
        ("--channel-axis 0", (64, 3)),
    ],
)
def test_flags_override_the_guessed_channel_axis(flags, shape):
    np.save("c.npy", np.random.default_rng(0).normal(np.dstack([DISK] * 3), 0.1))
    np.save("all.npy", np.ones((48, 64, 3)))
    assert segment(f"c.npy {flags}") == 0
    assert np.load("c_mask.npy").shape == shape


@pytest.mark.parametrize("name", ["g.png", "g.tif", "g.nii", "g.npy"])
def test_own_masks_read_back_as_init_and_mask(calls, name):
    write_mask(name, COLUMNS < 40)
    assert segment(f"a.png --mask {name}") == segment(f"a.png --init {name}") == 0
    assert_array_equal(calls[0]["mask"], COLUMNS < 40, strict=True)
    assert_array_equal(calls[1]["init"], COLUMNS < 40, strict=True)


def test_seeds_stored_as_floats_choose_the_object():
    seeds = np.zeros(DISK.shape)
    seeds[2:6, 2:6], seeds[20:24, 34:38] = 1, 2
    np.save("s.npy", seeds)
    assert segment("a.png --seeds s.npy") == 0
    assert holds("a_mask.png", ~DISK)


def test_transparency_and_mask_both_apply():
    save("t.png", np.dstack([PICTURE, np.uint8(255) * (ROWS < 28)]))
    write_mask("g.png", COLUMNS < 42)
    assert segment("t.png --mask g.png") == 0
    assert holds("t_mask.png", DISK & (ROWS < 28) & (COLUMNS < 42))


def test_stats_describe_each_region_of_each_input():
    save("rgb.png", np.dstack([PICTURE] * 3))
    assert segment("a.png rgb.png --stats s.csv") == segment("a.png --stats s.json") == 0
    rows = list(csv.DictReader(Path("s.csv").read_text().splitlines()))
    assert [row["input"] + row["label"] for row in rows] == [
        name + label for name in ("a.png", "rgb.png") for label in "12"
    ]
    assert float(rows[0]["std_0"]) == pytest.approx(8, abs=1)
    assert float(rows[2]["mean_2"]) == pytest.approx(180, abs=2)
    (run,) = json.loads(Path("s.json").read_text())
    assert run["converged"] is True
    assert run["regions"][0]["size"] == np.count_nonzero(read("a_mask.png").data)


def test_inputs_with_one_stem_get_different_outputs():
    for name in ("a.jpg", "b.png", "day2/a.png"):
        save(name, PICTURE)
    assert segment("a.png a.jpg b.png day2/a.png -o out --overlay out") == 0
    stems = ("a_png", "a_jpg", "b", "day2_a")
    expected = {f"{stem}_{kind}.png" for stem in stems for kind in ("mask", "overlay")}
    assert {path.name for path in Path("out").iterdir()} == expected


def test_bad_file_is_reported_and_the_rest_go_on(capsys):
    Path("bad.tif").write_bytes(b"II*\0 cut short")
    assert segment("bad.tif a.png -o out") == 2
    assert holds("out/a_mask.png", DISK)
    (line,) = capsys.readouterr().err.splitlines()
    assert "bad.tif" in line


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.png -o a.png", "overwrite the input"),
        ("a.png -o sub/../a.png", "overwrite the input"),
        ("a.png -o soft.png", "overwrite the input"),
        ("soft.png -o a.png", "overwrite the input"),
        ("a.png --overlay hard.png", "overwrite the input"),
        ("a.png --init a_mask.png", "overwrite the input"),
        ("a.png a_mask.png", "overwrite the input"),
        ("a.png -o m.png --overlay ./M.png", "overwrite the output"),
        ("a.png a.png", "overwrite the output"),
        ("a.png v.npy -o m.png", "must be a folder"),
        ("a.png -o m.jpg", "lossy"),
        ("v.npy -o m.png", "3D"),
        ("a.png -o absent/m.png", "no folder"),
        ("a.png --overlay o.gif", "--overlay"),
        ("a.png --animate f.png", "--animate"),
        ("a.png --stats s.txt", "--stats"),
        ("absent.png", "No such file"),
        ("a.png --mask v.npy", "has shape"),
        ("a.png --seeds colour.png", "must be grey"),
        ("a.png --seeds halves.npy", "whole-number"),
        ("a.png --init squares", "circles or rectangles"),
        ("a.png --spacing wide", "--spacing"),
        ("a.png --channel-axis last", "--channel-axis"),
        ("a.png --channel-axis 5", "not an axis"),
        ("a.png --smoothness lots", "--smoothness"),
        ("a.png --colour", "--colour"),
        ("", "Missing argument"),
    ],
)
def test_mistake_is_one_line_before_any_work(capsys, calls, arguments, cause):
    Path("sub").mkdir()
    Path("soft.png").symlink_to("a.png")
    Path("hard.png").hardlink_to("a.png")
    write_mask("a_mask.png", DISK)
    np.save("v.npy", np.zeros((6, 6, 6)))
    np.save("halves.npy", DISK / 2)
    save("colour.png", np.dstack([PICTURE, PICTURE, 0 * PICTURE]))
    before = files()
    assert segment(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert calls == []
    assert files() == before


@pytest.mark.parametrize("option", ["model", "backend", "regions", "features"])
def test_bad_option_is_one_line_however_many_inputs(capsys, option):
    save("b.png", PICTURE)
    assert segment(f"a.png b.png --{option} nonsense") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert option in line


def test_backend_that_cannot_run_ends_the_batch(capsys, monkeypatch):
    def refuse(image, **options):
        raise gpuls.BackendError("no card")

    monkeypatch.setattr(gpuls, "segment", refuse)
    save("b.png", PICTURE)
    assert segment("a.png b.png") == 2
    assert capsys.readouterr().err == "gpuls: no card\n"


def test_progress_bar_is_drawn_on_a_terminal_and_leaves_piped_output_alone(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(os, "environ", {"TERM": "xterm"})
    assert segment("a.png") == 0
    out, err = capsys.readouterr()
    assert "%" in err and "->" not in err
    assert out.startswith("a.png ->")


@pytest.mark.parametrize(("healthy", "status", "verdict"), [(True, 0, "ok"), (False, 1, "FAILED")])
def test_doctor_fails_only_for_an_unhealthy_backend(capsys, monkeypatch, healthy, status, verdict):
    reports = [
        SimpleNamespace(name="cuda", available=False, detail="none", agreement=None, healthy=True),
        SimpleNamespace(name="numba", available=True, detail="x86", agreement=1, healthy=healthy),
    ]
    monkeypatch.setattr("gpuls.api.selfcheck.check_backends", lambda: reports)
    assert main(["doctor"]) == status
    cuda, numba = (line.split() for line in capsys.readouterr().out.splitlines())
    assert cuda == ["cuda", "unavailable", "none"]
    assert numba[:4] == ["numba", verdict, "x86", "(100.00%"]


def test_demo_saves_a_figure(capsys, monkeypatch):
    real_segment = gpuls.segment
    monkeypatch.setattr(
        gpuls, "segment", lambda picture, **options: real_segment(picture[::8, ::8], **options)
    )
    assert main(["demo", "--backend", "numpy"]) == 0
    assert read("gpuls-demo.png").data.std() > 20
    assert capsys.readouterr().out.count("ms on numpy") == 3


def test_help_lists_the_subcommands(capsys):
    assert main([]) == 0
    listing = capsys.readouterr().out
    assert all(name in listing for name in ("segment", "demo", "doctor"))


def test_version_is_printed_without_importing_heavy_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "gpuls.cli", "--version"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert run.stdout == f"gpuls {gpuls.__version__}\n"
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    heavy = {"cupy", "matplotlib", "nibabel", "numba", "rich", "scipy", "skimage", "tifffile"}
    assert "typer" in imported and not imported & heavy


def test_a_truncated_stack_is_refused_in_one_line(capsys):
    tifffile.imwrite("stack.tif", np.stack([PICTURE] * 8), imagej=True, metadata={"axes": "ZYX"})
    Path("stack.tif").write_bytes(Path("stack.tif").read_bytes()[:12000])
    assert main(["segment", "stack.tif", "--backend", "numpy"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "truncated" in line
