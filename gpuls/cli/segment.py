"""`gpuls segment`: its flags, and their translation into Python options."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from gpuls.cli.batch import Batch
from gpuls.cli.guides import Guides
from gpuls.cli.messages import MISTAKE_STATUS
from gpuls.cli.outputs import plan_jobs
from gpuls.cli.stats import write_stats
from gpuls.io.reading import ChannelAxis


def _flag(panel: str, metavar: str, description: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=description, rich_help_panel=panel)


def segment(
    inputs: Annotated[
        list[str], Argument(metavar="IN...", help="PNG, JPEG, TIFF, NIfTI or .npy files.")
    ],
    output: Annotated[
        str | None,
        _flag("Output", "OUT", "The mask, or a folder. Default: ./NAME_mask.EXT", "--output", "-o"),
    ] = None,
    overlay: Annotated[
        str | None, _flag("Output", "PNG", "Draw the result over the image.")
    ] = None,
    animate: Annotated[str | None, _flag("Output", "GIF", "Film the contour's evolution.")] = None,
    stats: Annotated[
        Path | None, _flag("Output", "CSV|JSON", "Tabulate each region's size, mean and spread.")
    ] = None,
    quiet: Annotated[bool, _flag("Output", "", "Print errors only.", "--quiet", "-q")] = False,
    regions: Annotated[str, _flag("Model", "N", "How many regions to find.")] = "2",
    model: Annotated[
        str, _flag("Model", "NAME", "auto, tempered, mean, gaussian, laplace or histogram.")
    ] = "auto",
    features: Annotated[str, _flag("Model", "NAME", "auto, raw or lab.")] = "auto",
    smoothness: Annotated[
        float, _flag("Model", "FACTOR", "Raise for a smoother boundary and fewer specks.")
    ] = 1.0,
    nu: Annotated[
        float | None, _flag("Model", "NATS", "Set the price of a unit of boundary outright.")
    ] = None,
    region_cost: Annotated[
        float, _flag("Model", "FACTOR", "Multiplies the price of a region.")
    ] = 1.0,
    mask: Annotated[
        Path | None, _flag("Guidance", "FILE", "Only samples that are not 0 here count.")
    ] = None,
    init: Annotated[
        str | None, _flag("Guidance", "FILE", "Start from a mask, labels, circles or rectangles.")
    ] = None,
    seeds: Annotated[
        Path | None, _flag("Guidance", "FILE", "Labels: 0 free, 1 object, 2 background.")
    ] = None,
    spacing: Annotated[
        str | None, _flag("Input", "A,B,C", "Sample sizes in array order. Overrides the file.")
    ] = None,
    channel_axis: Annotated[
        str, _flag("Input", "AXIS", "auto, none or an axis number. Overrides the file.")
    ] = "auto",
    backend: Annotated[str, _flag("Solver", "NAME", "auto, cuda, numba or numpy.")] = "auto",
    max_iterations: Annotated[
        int | None, _flag("Solver", "N", "Stop after so many, converged or not.")
    ] = None,
) -> None:
    """Split images into foreground and background, and write a mask for each."""
    options = {
        "regions": int(regions) if regions.isdecimal() else regions,
        "model": model,
        "features": features,
        "smoothness": smoothness,
        "nu": nu,
        "region_cost": region_cost,
        "backend": backend,
        "max_iterations": max_iterations,
    }
    guides = Guides(mask, init, seeds)
    batch = Batch(options, guides, _parse_axis(channel_axis), _parse_spacing(spacing), quiet)
    jobs = plan_jobs(
        [Path(name) for name in inputs],
        output=output,
        overlay=overlay,
        animate=animate,
        stats=stats,
        other_inputs=guides.paths,
    )
    runs = batch.run(jobs)
    if stats and runs:
        write_stats(stats, runs)
    if len(runs) < len(jobs):
        raise Exit(MISTAKE_STATUS)


def _parse_axis(text: str) -> ChannelAxis:
    if text == "auto":
        return "auto"
    try:
        return None if text.lower() == "none" else int(text)
    except ValueError:
        raise ValueError(f"--channel-axis must be auto, none or a number, not {text}") from None


def _parse_spacing(text: str | None) -> tuple[float, ...] | None:
    try:
        return None if text is None else tuple(map(float, text.split(",")))
    except ValueError:
        raise ValueError(f"--spacing must be numbers such as 2.5,1,1, not {text}") from None
