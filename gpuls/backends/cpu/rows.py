"""Moves rows between arrays and a scratch buffer; the generated kernels call these.

A formula then reads and writes one buffer at constant distances, with no edges to mind, which is
the form that LLVM always vectorises. Raw pointers spare it Numba's negative-index checks.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from gpuls.backends.cpu.intrinsics import (
    LANES,
    ahead,
    fetch_add,
    like,
    narrow,
    retyped,
    select,
    widen,
)
from gpuls.backends.interface import BIN_ONE

OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
helper = register_jitable(no_cpython_wrapper=True, **OPTIONS)
inlined = register_jitable(no_cpython_wrapper=True, forceinline=True, **OPTIONS)
"""For what runs once a row. Inlining the rest would only slow the first run's compiling."""


@helper
def bounded(index: Any, length: int) -> int:
    return min(max(index, 0), length - 1)


@inlined
def row_of(data: Any, array: Any, channel: int, z: int, y: int) -> Any:
    rows = bounded(z, array[5]) * array[2] + bounded(y, array[6]) * array[3]
    return ahead(data, channel * array[1] + rows)


@inlined
def load_packed(target: Any, row: Any, array: Any, x: int, count: int, scale: Any) -> None:
    """Copy `count` samples from `x` on, repeating the row's ends."""
    width = array[7]
    begin = min(max(-x, 0), count)
    end = max(min(width - x, count), begin)
    if end - begin < LANES:
        load_strided(target, row, array, x, count, scale)
        return
    # The last vector overlaps the one before it rather than pass the end.
    for i in range(begin, end - LANES, LANES):
        widen(ahead(target, i), ahead(row, x + i), scale)
    widen(ahead(target, end - LANES), ahead(row, x + end - LANES), scale)
    if begin > 0 or end < count:
        fill(target, target[begin], begin)
        fill(ahead(target, end), target[end - 1], count - end)


@helper
def load_strided(target: Any, row: Any, array: Any, x: int, count: int, scale: Any) -> None:
    width, stride = array[7], array[4]
    for i in range(count):
        target[i] = like(target, row[bounded(x + i, width) * stride]) * scale


@helper
def double(target: Any, source: Any, count: int) -> None:
    for i in range(count):
        target[2 * i] = target[2 * i + 1] = source[i]


@helper
def magnify(target: Any, source: Any, x: int, shift: int, count: int) -> None:
    for i in range(count):
        target[i] = source[((x + i) >> shift) - (x >> shift)]


@helper
def store_plain(row: Any, source: Any, count: int) -> None:
    for i in range(count):
        row[i] = like(row, source[i])


@inlined
def store_fixed(row: Any, source: Any, count: int) -> None:
    """`source` must have room for a whole vector, and is overwritten."""
    if count < LANES:
        spare = retyped(source, row)
        narrow(spare, source)
        for i in range(count):
            row[i] = spare[i]
        return
    for i in range(0, count - LANES, LANES):
        narrow(ahead(row, i), ahead(source, i))
    narrow(ahead(row, count - LANES), ahead(source, count - LANES))


@helper
def fill(target: Any, value: Any, count: int) -> None:
    for i in range(count):
        target[i] = value


@helper
def ramp(target: Any, count: int) -> None:
    for i in range(count):
        target[i] = like(target, i)


@helper
def add_to_bins(bins: Any, length: int, index: Any, amount: Any, count: int) -> None:
    for i in range(count):
        if amount[i] != 0:
            bins[bounded(np.int64(index[i]), length)] += np.int64(amount[i] * like(index, BIN_ONE))


@helper
def fold_sums(target: Any, source: Any, side: int, tiles: int, accumulate: int) -> None:
    for tile in range(tiles):
        even = odd = 0.0
        for i in range(tile * side, (tile + 1) * side, 2):
            even += source[i]
            odd += source[i + 1]
        target[tile] = even + odd + (target[tile] if accumulate else 0.0)


@helper
def fold_maxima(target: Any, source: Any, side: int, tiles: int) -> None:
    for tile in range(tiles):
        peak = source[tile * side]
        for i in range(tile * side, (tile + 1) * side):
            peak = select(source[i] > peak, source[i], peak)
        target[tile] = peak


@helper
def wake(awake: Any, tile: int, faces: int, place: int, count: int, stride: int) -> None:
    """Wake the tiles before and after along one axis, as the two lowest bits of `faces` say."""
    if faces & 1 and place > 0:
        awake[tile - stride] = 1
    if faces & 2 and place < count - 1:
        awake[tile + stride] = 1


@helper
def all_done(queues: Any) -> bool:
    """Watch the others for about 0.1 ms: they end soon, and sleeping on a lock costs more."""
    looks = 20_000
    while looks > 0 and fetch_add(queues, 0) < queues[1]:
        looks -= 1
    return looks > 0
