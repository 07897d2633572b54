"""`gpuls.chan_vese`: scikit-image's function on our backends."""

from math import ceil, isfinite
from numbers import Real
from typing import Any

import numpy as np

from gpuls.api.arrays import Route
from gpuls.api.options import check_choice
from gpuls.backends import Backend
from gpuls.backends.interface import Array
from gpuls.backends.tiling import Shape
from gpuls.features.ranges import plain_range
from gpuls.solver.dense import iterate_chan_vese


def _named_level_set(backend: Backend, name: str, shape: Shape, real: type) -> Array:
    check_choice("init_level_set", name, ("checkerboard", "disk", "small disk"))
    if name == "checkerboard":
        # Rounded as scikit-image rounds it: every fifth line has only the sign of its error.
        rows, columns = (np.sin(np.arange(n, dtype=real) * real(np.pi / 5)) for n in shape)
        return backend.to_device(rows[:, None]) * backend.to_device(columns)
    centre = [(length - 1) // 2 for length in shape]
    if min(centre) == 0:
        raise ValueError(f"init_level_set={name!r} needs an image of at least 3x3, not {shape}")
    rows, columns = (
        backend.to_device((np.arange(n, dtype=float) - c) ** 2)
        for n, c in zip(shape, centre, strict=True)
    )
    radius, slope = (min(centre), 1) if name == "disk" else (min(centre) / 2, 3)
    return ((radius - backend.xp.sqrt(rows[:, None] + columns)) / (radius * slope)).astype(real)


def chan_vese(
    image: Any,
    mu: float = 0.25,
    lambda1: float = 1.0,
    lambda2: float = 1.0,
    tol: float = 1e-3,
    max_num_iter: int = 500,
    dt: float = 0.5,
    init_level_set: Any = "checkerboard",
    extended_output: bool = False,
    *,
    backend: str | Backend = "auto",
) -> Any:
    """Chan and Vese's segmentation, with the arguments and iterates of scikit-image 0.26.

    It exists for moving code over unchanged. `gpuls.segment` is faster and more accurate.

    Parameters
    ----------
    image : (rows, columns) array
        Grey. float32 and float16 are worked in float32, and all else in float64.
    mu : float
        Weight of the boundary's length. Raising it rounds the boundary.
    lambda1, lambda2 : float
        Weights of the squared distance from the mean, inside and outside.
    tol : float
        Stop once the root mean square change of phi in a step is no more than this.
    max_num_iter : int
        Stop after this many steps.
    dt : float
        The time step.
    init_level_set : {"checkerboard", "disk", "small disk"} or (rows, columns) array
        The first phi.
    extended_output : bool
        Whether to return `phi` and `energies` too.
    backend : {"auto", "cuda", "numba", "numpy"}

    Returns
    -------
    segmentation : (rows, columns) array of bool
    phi : (rows, columns) array
    energies : list of float
        The energy before each step.
    """
    numbers = dict(
        mu=mu, lambda1=lambda1, lambda2=lambda2, tol=tol, max_num_iter=max_num_iter, dt=dt
    )
    for name, number in numbers.items():
        if not isinstance(number, Real) or np.isnan(number):
            raise TypeError(f"{name} must be a number, not {number!r}")
    route = Route.choose(backend, image)
    worker, grey = route.backend, route.adopt("image", image)
    if grey.ndim != 2:
        raise ValueError(
            f"image must be 2D and grey, not {grey.shape}; gpuls.segment takes the rest"
        )
    real = np.float32 if grey.dtype == np.float32 else np.float64

    if isinstance(init_level_set, str):
        phi = _named_level_set(worker, init_level_set, grey.shape, real)
    else:
        phi = route.adopt("init_level_set", init_level_set).astype(real)
        if phi.shape != grey.shape:
            raise ValueError(f"init_level_set has shape {phi.shape}, but image has {grey.shape}")
        if not bool(worker.xp.isfinite(phi).all()):
            raise ValueError("init_level_set must be finite")
    counted, low, high = plain_range(worker, grey)
    if counted < grey.size or not isfinite(high - low):
        raise ValueError("image holds NaN or infinity; gpuls.segment leaves such samples out")
    grey = grey.astype(real, copy=False) - real(low)
    grey /= (real(high) - real(low)) or 1

    phi, energies = iterate_chan_vese(
        worker,
        grey,
        phi,
        mu=mu,
        lambdas=(lambda1, lambda2),
        dt=dt,
        tolerance=tol,
        iterations=ceil(min(max_num_iter, 2**62)),
        with_energies=extended_output,
    )
    segmentation = route.deliver(phi > 0)
    return (segmentation, route.deliver(phi), energies) if extended_output else segmentation
