"""Three backends behind one interface. Only this package imports CuPy or Numba, and lazily."""

from functools import cache

from gpuls.backends.interface import Backend, BackendError

NAMES = ("cuda", "numba", "numpy")
"""Fastest first."""
_DLPACK_CUDA_MEMORY = (2, 13)


def _cuda() -> Backend:
    try:
        from gpuls.backends.cuda.card import Card
    except ImportError as error:
        raise BackendError(
            "CuPy does not import; install gpuls with the extra cuda12 or cuda13"
        ) from error
    from gpuls.backends.cuda.backend import CudaBackend

    try:
        backend = CudaBackend(Card())
        # A card is no use without the compiler, which CuPy looks for only now.
        backend.take_awake(backend.xp.zeros(1))
    except Exception as error:
        reason = str(error).strip().splitlines()[0]
        raise BackendError(f"CuPy cannot use a GPU: {reason}") from error
    return backend


def _numba() -> Backend:
    try:
        from gpuls.backends.cpu.backend import NumbaBackend
    except ImportError as error:
        raise BackendError(f"Numba does not import ({error}); install numba") from error
    return NumbaBackend()


def _numpy() -> Backend:
    from gpuls.backends.numpy_backend import NumpyBackend

    return NumpyBackend()


@cache
def _load(name: str) -> Backend | str:
    """The backend, or why it cannot run."""
    try:
        return {"cuda": _cuda, "numba": _numba, "numpy": _numpy}[name]()
    except BackendError as error:
        return str(error)


def on_device(array: object) -> bool:
    """Whether an array of any library lies in a CUDA card's memory."""
    place = getattr(array, "__dlpack_device__", None)
    return place is not None and place()[0] in _DLPACK_CUDA_MEMORY


def get_backend(name: str | Backend = "auto") -> Backend:
    """The named backend, or for "auto" the fastest that works."""
    if isinstance(name, Backend):
        return name
    if name == "auto":
        return next(found for found in map(_load, NAMES) if isinstance(found, Backend))
    if name not in NAMES:
        raise ValueError(f"backend must be 'auto', 'cuda', 'numba' or 'numpy', not {name!r}")
    found = _load(name)
    if isinstance(found, str):
        raise BackendError(f"the {name} backend cannot run: {found}")
    return found
