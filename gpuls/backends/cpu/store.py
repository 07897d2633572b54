"""Compiles generated source with Numba, and keeps the machine code on disk."""

import hashlib
import os
import sys
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType

import numba

from gpuls.backends import interface
from gpuls.backends.cpu import intrinsics, rows

_compiling = threading.Lock()


def cache_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    try:
        return Path(os.environ.get("GPULS_CACHE_DIR") or Path(base, "gpuls")).expanduser()
    except RuntimeError:
        # A user with no home gets a path that cannot be made, and so no cache.
        return Path(os.devnull, "gpuls")


@cache
def _shared_source() -> bytes:
    return b"".join(
        Path(str(module.__file__)).read_bytes() for module in (intrinsics, rows, interface)
    )


def _save(path: Path, text: str) -> bool:
    """Numba caches a function only beside a source file. False if none can be written."""
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
                file.write(text)
            Path(file.name).replace(path)
    except OSError:
        return False
    return os.access(path.parent, os.W_OK)


@cache
def compile_kernel(name: str, text: str, real: type) -> Callable[..., bool]:
    # Numba's own key misses changes in other modules, so the name covers all that is compiled.
    digest = hashlib.sha256(text.encode() + _shared_source()).hexdigest()[:20]
    module = ModuleType(f"gpuls_{name}_{digest}")
    path = cache_folder() / f"{module.__name__}.py"
    words, reals = numba.int64[::1], numba.from_dtype(real)[::1]
    signature = numba.boolean(words, reals, words, words, words, reals, numba.int64)
    with _compiling:
        sys.modules[module.__name__] = module
        exec(compile(text, str(path), "exec"), module.__dict__)
        jit = numba.njit(signature, nogil=True, cache=_save(path, text), **rows.OPTIONS)
        return jit(module.run)
