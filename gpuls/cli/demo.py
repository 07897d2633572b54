"""`gpuls demo`: segment real pictures with the default settings, and save a figure."""

import time
from pathlib import Path
from typing import Annotated

import typer

import gpuls
from gpuls.cli.outputs import require_extension, require_writable
from gpuls.cli.progress import progress_bar
from gpuls.io import atomic_output
from gpuls.viz.gallery import Panel, gallery_png

# These come inside scikit-image's wheel, so nothing is downloaded.
_PICTURES = {
    "camera": "Cameraman",
    "immunohistochemistry": "Stained tissue",
    "hubble_deep_field": "Hubble deep field",
}


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="PNG", help="Where to save the figure.")
    ] = Path("gpuls-demo.png"),
    backend: Annotated[
        str, typer.Option(metavar="NAME", help="auto, cuda, numba or numpy.")
    ] = "auto",
) -> None:
    """Segment a few of scikit-image's pictures, and save a figure with the times."""
    require_extension("--output", output, ".png")
    require_writable(output)
    panels = []
    with progress_bar(len(_PICTURES)) as show:
        for done, (name, title) in enumerate(_PICTURES.items()):
            show(title, done)
            panels.append(_segment_picture(name, title, backend))
    with atomic_output(output) as stream:
        stream.write(gallery_png(panels))
    print(f"Saved {output}")


def _segment_picture(name: str, title: str, backend: str) -> Panel:
    from skimage import data

    picture = getattr(data, name)()
    # The first run may compile kernels, so the second is timed.
    gpuls.segment(picture, backend=backend)
    start = time.perf_counter()
    result = gpuls.segment(picture, backend=backend)
    milliseconds = 1000 * (time.perf_counter() - start)
    rows, columns = picture.shape[:2]
    caption = f"{columns} x {rows}, {milliseconds:.0f} ms on {result.backend}"
    print(f"{title}: {caption}")
    return Panel(title, picture, result.overlay(), caption)
