"""Image files in, masks out. A format's library is imported when the format is first used."""

from gpuls.io.atomic import atomic_output
from gpuls.io.reading import read
from gpuls.io.writing import write_mask

__all__ = ["atomic_output", "read", "write_mask"]
