"""The parts of Python source that all generated Numba kernels share.

Every kernel takes its words and values, a work list, the `work_queues` into that list, its own bins
and scratch buffer, and its thread's number.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpuls.backends.compiled import HEADER
from gpuls.backends.interface import FIXED_ONE
from gpuls.backends.program import (
    Layout,
)

LINE = 8
STEPS_PER_QUEUE = 16
PROLOGUE = """\
import numpy as np
from gpuls.backends.cpu.intrinsics import *
from gpuls.backends.cpu.rows import *

real = np.{real}

def run(all_words, all_values, all_work, all_queues, all_bins, scratch, thread):
    words, values = pointer(all_words.ctypes.data, np.int64), pointer(all_values.ctypes.data, real)
    work, bins = pointer(all_work.ctypes.data, np.int64), pointer(all_bins.ctypes.data, np.int64)
    queues = pointer(all_queues.ctypes.data, np.int64)
    s = pointer((np.int64(scratch.ctypes.data) + 63) & -64, real)
    depth, height, width = words[0], words[1], words[2]
    tiles_z, tiles_y, tiles_x = words[3], words[4], words[5]
"""
TILE_ORIGIN = [
    "tile_x, tile_y = tile % tiles_x, tile // tiles_x % tiles_y",
    "tile_z = tile // tiles_x // tiles_y",
    "z0, y0, x0 = tile_z * {0}, tile_y * {1}, tile_x * {2}",
]


class Source(NamedTuple):
    text: str
    scratch: int
    """Numbers in the scratch buffer."""


def work_queues(items: int, threads: int) -> np.ndarray:
    """A cache line of (items done, items, threads), then one of (next, end, step) per thread.

    A thread empties its own queue before it helps with the others. So it meets the same tiles in
    every pass, and finds them in its own cache.
    """
    step = items // (threads * STEPS_PER_QUEUE) or 1
    queues = np.zeros((1 + threads, LINE), np.int64)
    ends = [items * thread // threads for thread in range(threads + 1)]
    queues[:, :3] = [(0, items, threads), *((*span, step) for span in pairwise(ends))]
    return queues.ravel()


class Scratch:
    def __init__(self) -> None:
        self.size = 0

    def reserve(self, count: int, rows: int = 1) -> range:
        """Where each of `rows` rows of `count` numbers starts."""
        # Whole cache lines, and an odd number of them so that rows fall in different sets.
        start, pitch = self.size, 16 * (-(-count // 16) | 1)
        self.size += rows * pitch
        return range(start, self.size, pitch)


def block(header: str, body: Iterable[str]) -> list[str]:
    return [header, *(f"    {line}" for line in body)]


def each_item(body: Iterable[str]) -> list[str]:
    """The rest of a kernel. It returns whether all threads' items are done."""
    take = "first = fetch_add(queue, queue[2])"
    share = [
        "last = min(first + queue[2], queue[1])",
        *block("for item in range(first, last):", body),
        "done += last - first",
        take,
    ]
    one_queue = [
        f"queue = ahead(queues, {LINE} * (1 + (thread + turn) % queues[2]))",
        take,
        *block("while first < queue[1]:", share),
    ]
    return [
        "done = 0",
        *block("for turn in range(queues[2]):", one_queue),
        "fetch_add(queues, done)",
        "return thread == 0 and all_done(queues)",
    ]


def module(real: type, layouts: Iterable[Layout], body: list[str], scratch: Scratch) -> Source:
    arrays = []
    for n, layout in enumerate(layouts):
        dtype = "uint8" if layout.dtype == np.bool_ else layout.dtype.name
        arrays.append(f"a{n} = ahead(words, {HEADER + 8 * n})")
        arrays.append(f"d{n} = pointer(a{n}[0], np.{dtype})")
    lines = block(PROLOGUE.format(real=real.__name__), [*arrays, *body])
    return Source("\n".join(lines) + "\n", scratch.size)


def _scale(layout: Layout) -> str:
    return f"real({1 / FIXED_ONE if layout.fixed_point else 1})"


def load_row(n: int, layout: Layout, target: str, place: str, x: str, count: str) -> str:
    load = "load_packed" if layout.packed else "load_strided"
    row = f"row_of(d{n}, a{n}, {place})"
    return f"{load}(ahead(s, {target}), {row}, a{n}, {x}, {count}, {_scale(layout)})"


def store_row(n: int, layout: Layout, source: str, place: str, count: str) -> str:
    if not layout.packed:
        raise ValueError("an output must be contiguous along its last axis")
    store = "store_fixed" if layout.fixed_point else "store_plain"
    return f"{store}(ahead(row_of(d{n}, a{n}, {place}), x0), ahead(s, {source}), {count})"
