"""`gpuls.segment`."""

from dataclasses import fields
from math import prod
from typing import Any, Unpack

from gpuls.api.labelling import label_regions
from gpuls.api.options import Options, SharedOptions, check_choice
from gpuls.api.problem import pose_problem
from gpuls.api.progress import Progress, Reporter
from gpuls.api.result import Segmentation
from gpuls.features.intensity import intensity_features
from gpuls.models import MODELS, RegionModel
from gpuls.solver.levels import Level
from gpuls.solver.seeds import guidance
from gpuls.solver.two_regions import split

DEFAULT_MODEL = "tempered"


def segment(
    image: Any,
    *,
    model: str | RegionModel = "auto",
    features: str = "auto",
    channel_axis: int | str | None = "auto",
    **options: Unpack[SharedOptions],
) -> Segmentation:
    """Split a 2D or 3D image into an object and its background.

    Minimises eq. 16 of Cremers, Rousson and Deriche (2007): each sample's negative log-likelihood
    under its region, plus `nu` times the size of the boundary.

    Parameters
    ----------
    image : array or Image
        ([plane,] row, column), with or without channels, of any real type, scale and offset.
        Samples that are not finite are masked out. An array on a card gives CuPy results.
    model : {"auto", "tempered", "mean", "gaussian", "laplace", "histogram"} or RegionModel
        The density of a region. "auto" is "tempered", a Gaussian that is not misled by blur.
    features : {"auto", "raw", "lab"}
        "auto" takes three channels, or four whose last is constant, as RGB and uses CIE Lab.
    channel_axis : "auto", int or None
        "auto" takes the last axis of a 4D array, and of a 3D array if its length is at most 4
        and `spacing` has no entry for it.
    regions : int, default 2
        Must be 2.
    smoothness : float, default 1
        Multiplies the boundary weight. Raising it rounds the boundary and drops small objects.
    nu : float, optional
        The boundary weight itself, in nats per unit of boundary, the finest spacing being 1.
    region_cost : float, default 1
        Multiplies what a second region must save in energy to be kept.
    max_iterations : int, optional
        A cap on the level set steps.
    spacing : sequence of float, optional
        Size of a sample along each spatial axis. Only the ratios affect the labels.
    mask : array of bool, optional
        True where the image counts. Other samples affect nothing and get label 0.
    init : array, "circles" or "rectangles", optional
        A start, which may be overruled: a mask of the object, or labels 1 and 2.
    seeds : array of int, optional
        1 is pinned to the object, 2 to the background, and 0 is free. With 1 alone, only what
        is connected to a seed is kept.
    backend : {"auto", "cuda", "numba", "numpy"}
        "auto" takes the first that works. A named one never falls back.
    callback : callable, optional
        Called with a `Progress` after each round and at the end. Returning True stops the run.

    Returns
    -------
    Segmentation
    """
    if unknown := options.keys() - {option.name for option in fields(Options)}:
        raise TypeError(f"segment has no option {min(unknown)!r}; see help(gpuls.segment)")
    shared = Options(**options)
    check_choice("features", features, ("auto", "raw", "lab"))
    if not isinstance(model, RegionModel):
        check_choice("model", model, ("auto", *MODELS))
        model = DEFAULT_MODEL if model == "auto" else model

    problem = pose_problem(image, channel_axis, shared)
    backend, geometry = problem.route.backend, problem.geometry
    found = intensity_features(backend, problem.channels, problem.mask, features)
    given = guidance(backend, problem.seeds, problem.init, found.mask)
    finest = Level(
        backend,
        model if isinstance(model, RegionModel) else MODELS[model],
        len(found.data),
        found.data,
        found.mask,
        given.pins,
        geometry.relative_spacing,
    )
    partition, descent = split(
        finest,
        nu=shared.nu,
        smoothness=shared.smoothness,
        region_cost=shared.region_cost,
        max_iterations=shared.max_iterations,
        observe=None if shared.callback is None else Reporter(shared.callback, finest, problem),
        given=given,
        pattern=shared.pattern,
    )
    labels, regions = label_regions(finest, partition, found, guided=given.guide is not None)

    settings = {
        "model": model,
        "features": found.kind,
        "channel_axis": geometry.channel_axis,
        "nu": float(descent.nu),
    }
    if shared.backend == "auto":
        settings["backend"] = backend.name
    energy = partition.energy + found.log_unit * partition.totals[:, 0].sum()
    result = Segmentation(
        labels=problem.deliver(labels),
        regions=regions,
        energy=float(energy * prod(geometry.relative_spacing)),
        converged=not descent.interrupted,
        iterations=descent.iterations,
        backend=backend.name,
        settings=settings,
        _level_set=problem.deliver(partition.phi),
        _image=problem.source,
        _home=problem.route.home,
    )
    if shared.callback is not None and not descent.stopped:
        shared.callback(Progress(descent.iterations, 1.0, lambda: result.foreground))
    return result
