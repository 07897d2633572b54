"""Moves rows between arrays and a scratch buffer; the generated kernels call these.

A formula then reads and writes one buffer at constant distances, with no edges to mind, which is
the form that LLVM always vectorises. Raw pointers spare it Numba's negative-index checks.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, register_jitable

from gpuls.backends.interface import BIN_ONE, FIXED_ONE

OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
helper = register_jitable(no_cpython_wrapper=True, **OPTIONS)


@intrinsic
def pointer(typing: Any, address: Any, dtype: Any) -> Any:
    result = types.CPointer(dtype.instance_type)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(result))

    return result(types.int64, dtype), generate


@intrinsic
def ahead(typing: Any, start: Any, distance: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return start(start, types.int64), generate


@intrinsic
def select(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A choice with no branch: quick to compile, and sure to vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(*arguments)

    return if_true(types.boolean, if_true, if_true), generate


@intrinsic
def like(typing: Any, target: Any, value: Any) -> Any:
    """`value` as the type that `target` points to."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.cast(builder, arguments[1], value, target.dtype)

    return target.dtype(target, value), generate


@helper
def bounded(index: Any, length: int) -> int:
    return min(max(index, 0), length - 1)


@helper
def row_of(data: Any, array: Any, channel: int, z: int, y: int) -> Any:
    rows = bounded(z, array[5]) * array[2] + bounded(y, array[6]) * array[3]
    return ahead(data, channel * array[1] + rows)


@helper
def load_packed(target: Any, row: Any, array: Any, x: int, count: int, scale: Any) -> None:
    """Copy `count` samples from `x` on, repeating the row's ends."""
    width = array[7]
    begin = min(max(-x, 0), count)
    end = max(min(width - x, count), begin)
    for i in range(begin):
        target[i] = like(target, row[0]) * scale
    source, inner = ahead(row, x + begin), ahead(target, begin)
    for i in range(end - begin):
        inner[i] = like(target, source[i]) * scale
    for i in range(end, count):
        target[i] = like(target, row[width - 1]) * scale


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


@helper
def store_fixed(row: Any, source: Any, count: int) -> None:
    one = like(source, 1)
    for i in range(count):
        value = select(source[i] > -one, source[i], -one)
        value = select(value < one, value, one)
        row[i] = np.int16(np.int32(np.rint(value * like(source, FIXED_ONE))))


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
