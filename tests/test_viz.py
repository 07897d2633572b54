"""Contours, meshes, overlays and animations, on shapes whose answer is known."""

import io
from collections import Counter

import numpy as np
import PIL.Image
import PIL.ImageSequence
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpuls import viz
from gpuls.viz.animation import MAX_FRAMES, Recording


def ball(shape, centre, radius, spacing=1):
    offsets = np.moveaxis(np.indices(shape), 0, -1) * np.asarray(spacing) - centre
    return radius - np.linalg.norm(offsets, axis=-1)


def signed_volume(vertices, faces):
    return np.linalg.det(vertices[faces]).sum() / 6


def is_closed(faces):
    edges = Counter((face[i - 1], face[i]) for face in faces.tolist() for i in range(3))
    return all(edges[end, start] == count == 1 for (start, end), count in edges.items())


def is_tinted(picture):
    return picture[..., 0] != picture[..., 2]


def gif_frames(encoded):
    with PIL.Image.open(io.BytesIO(encoded)) as film:
        return [np.array(frame.convert("RGB")) for frame in PIL.ImageSequence.Iterator(film)]


DISK = ball((40, 50), (15, 30), 9.3) > 0


def test_contour_of_a_circle_is_closed_and_sub_pixel():
    (line,) = viz.contours(ball((40, 50), (15, 30), 9.3))
    assert_array_equal(line[0], line[-1])
    assert_allclose(np.linalg.norm(line - (15, 30), axis=1), 9.3, atol=0.05)


@pytest.mark.parametrize("level_set", [np.full((5, 5), -np.inf), np.array([[-1.0, 1.0]])])
def test_no_contours_without_a_boundary_to_trace(level_set):
    assert viz.contours(level_set) == []


def test_wrong_dimension_names_the_other_function():
    with pytest.raises(ValueError, match="mesh"):
        viz.contours(np.ones((3, 3, 3)))
    with pytest.raises(ValueError, match="contours"):
        viz.mesh(np.ones((3, 3)), None)


@pytest.mark.parametrize("unit", [1, 1e-9])
def test_mesh_of_a_ball_is_in_spacing_units_and_faces_outward(unit):
    spacing, centre = np.array([2, 1, 0.5]), (16, 14, 12)
    vertices, faces = viz.mesh(unit * ball((16, 30, 50), centre, 10, spacing), unit * spacing)
    assert is_closed(faces)
    assert_allclose(np.linalg.norm(vertices / unit - centre, axis=1), 10, atol=0.1)
    assert signed_volume(vertices / unit, faces) == pytest.approx(4000 / 3 * np.pi, rel=0.03)


@pytest.mark.parametrize("level_set", [ball((8, 8, 8), 0, 20), np.full((1, 5, 6), np.inf)])
def test_mesh_is_capped_at_the_border(level_set):
    vertices, faces = viz.mesh(level_set, None)
    assert is_closed(faces)
    assert_allclose(vertices.min(axis=0), -0.5)
    assert_allclose(vertices.max(axis=0), np.array(level_set.shape) - 0.5)


def test_mesh_of_nothing_is_empty():
    vertices, faces = viz.mesh(-np.ones((4, 4, 4)), (1, 1, 1))
    assert vertices.shape == faces.shape == (0, 3)


@pytest.mark.parametrize("dtype", [bool, np.int8, ">u2", np.int64, np.float16, np.float64])
@pytest.mark.parametrize("channels", [1, 2, 3, 5])
def test_overlay_marks_exactly_the_foreground(dtype, channels):
    picture = viz.overlay(np.stack([DISK] * channels).astype(dtype), 0, DISK)
    assert (picture.shape, picture.dtype) == ((40, 50, 3), np.uint8)
    assert_array_equal(is_tinted(picture), DISK)
    outline, interior = picture[15, 21], picture[15, 30]
    assert outline[0] < 50 < interior[0]


def test_overlay_contrast_survives_outliers_and_an_offset():
    ramp = 1e9 + np.tile(np.arange(50.0), (40, 1))
    ramp[0, :4] = 1e30, np.nan, np.inf, -np.inf
    picture = viz.overlay(ramp, None, np.zeros_like(DISK))
    assert_allclose(picture[20, :, 0], np.linspace(0, 255, 50), atol=1)


@pytest.mark.parametrize("value", [7.0, np.nan])
def test_overlay_of_a_blank_image_still_shows_the_foreground(value):
    assert_array_equal(is_tinted(viz.overlay(np.full(DISK.shape, value), None, DISK)), DISK)


def test_overlay_refuses_a_foreground_of_another_shape():
    with pytest.raises(ValueError, match="match the image"):
        viz.overlay(DISK.T, None, DISK)


def test_volume_overlay_shows_an_off_centre_ball_round_in_three_planes():
    from scipy import ndimage

    inside = ball((16, 64, 48), (12, 50, 10), 9, (4, 1, 1)) > 0
    picture = viz.overlay(inside, None, inside, (4, 1, 1))
    boxes = ndimage.find_objects(ndimage.label(is_tinted(picture))[0])
    aspects = [np.divide(*picture[box].shape[:2]) for box in boxes]
    assert aspects == pytest.approx([1, 1, 1], rel=0.2)


def test_png_is_lossless():
    picture = viz.overlay(DISK, None, DISK)[:, ::-1]
    assert_array_equal(PIL.Image.open(io.BytesIO(viz.png_bytes(picture))), picture)


def test_long_recording_is_thinned_and_ends_on_the_result():
    recording = Recording()
    for columns in range(200):
        recording.offer(lambda columns=columns: np.indices((8, 200))[1] < columns)
    everything = np.ones((8, 200), bool)
    frames = gif_frames(recording.gif(np.zeros((8, 200)), None, everything, everything))
    widths = [is_tinted(frame)[0].sum() for frame in frames]
    assert MAX_FRAMES / 2 <= len(frames) <= MAX_FRAMES
    assert (widths[0], widths[-1]) == (0, 200)
    assert len(set(np.diff(widths[:-1]))) == 1


def test_recording_follows_a_final_swap_of_sides_within_the_mask():
    counted = np.indices(DISK.shape)[0] < 35
    early = np.roll(DISK, 3, axis=1)
    recording = Recording()
    recording.offer(lambda: ~early & counted)
    first, last = gif_frames(recording.gif(DISK, None, DISK, counted))
    assert_array_equal(is_tinted(first), early)
    assert_array_equal(is_tinted(last), DISK)
