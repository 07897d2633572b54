"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_output(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of `path` only if the block ends without error."""
    target = Path(os.path.realpath(path))
    # Not `tempfile`, whose files only their owner may read.
    partial = target.with_name(f".gpuls-{os.urandom(8).hex()}.partial")
    try:
        stream = partial.open("xb")
        try:
            with stream:
                yield stream
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror or error}") from error
