"""Joins a kernel from `gpuls.kernels` with the device functions of a traced formula."""

from collections.abc import Iterable, Sequence
from importlib.resources import files
from math import prod
from typing import NamedTuple

import numpy as np

from gpuls.backends.compiled import HEADER
from gpuls.backends.interface import BIN_ONE, FIXED_ONE
from gpuls.backends.program import (
    CELLS,
    FORCE,
    Layout,
    Program,
    Signature,
    StepSignature,
    trace_step,
)
from gpuls.backends.tiling import TILE, as_3d
from gpuls.backends.tracer import Node

OPTIONS = ("--std=c++17", "--prec-div=false", "--prec-sqrt=false")
RUN = 8
EXTENTS = ("depth", "height", "width")
SHARED_BINS = 4096
BYTES_PER_GROUP = 224
"""Of values that a thread holds at once; more would only spill registers."""
C_TYPES = {
    "bool": "unsigned char",
    "uint8": "unsigned char",
    "int8": "signed char",
    "uint16": "unsigned short",
    "int16": "short",
    "uint32": "unsigned int",
    "int32": "int",
    "uint64": "unsigned long long",
    "int64": "long long",
    "float32": "float",
    "float64": "double",
}


class Source(NamedTuple):
    name: str
    text: str
    threads: int
    packing: str
    """The `struct` format of the kernel's one argument."""


def kernel_text(filename: str) -> str:
    return files("gpuls.kernels").joinpath(filename).read_text(encoding="utf-8")


def _assemble(
    kernel: str,
    name: str,
    signature: Signature | StepSignature,
    *,
    real: type,
    values: int,
    threads: int,
    constants: dict[str, int],
    functions: Sequence[str],
) -> Source:
    arrays, code = len(signature.layouts), np.dtype(real).char
    # A struct of 64-bit words is padded to a multiple of 8 bytes, and C++ has no empty arrays.
    slots = values + 2 - values % 2
    tile = dict(zip(("TILE_Z", "TILE_Y", "TILE_X"), as_3d(TILE[signature.ndim], 1), strict=True))
    defined = {"NDIM": signature.ndim, "ARRAYS": arrays, "VALUES": slots, **tile, **constants}
    prelude = [
        f"typedef {C_TYPES[real.__name__]} real;",
        f"#define KERNEL_NAME {name}",
        f"constexpr int FIXED_ONE = {FIXED_ONE};",
        *(f"constexpr int {constant} = {value};" for constant, value in defined.items()),
    ]
    text = "\n".join([*prelude, kernel_text("common.cuh"), kernel_text(kernel), *functions])
    padding = (slots - values) * np.dtype(real).itemsize
    return Source(name, text, threads, f"={HEADER + 8 * arrays}q{values}{code}{padding}x")


def _function(declaration: str, body: Iterable[str]) -> str:
    return "\n    ".join([f"__device__ __forceinline__ {declaration} {{", *body]) + "\n}\n"


def _load(n: int, layout: Layout, channel: int, place: str) -> str:
    bounds = "a" if layout.on_grid else f"a.arrays[{n}]"
    flags = ", ".join(str(f).lower() for f in (layout.packed, layout.fixed_point, layout.written))
    place = f"nearest({bounds}, {place})"
    return f"load<{C_TYPES[layout.dtype.name]}, {flags}>(a.arrays[{n}], {channel}, {place})"


def _store(n: int, layout: Layout, channel: int, value: str) -> str:
    if not layout.packed:
        raise ValueError("an output must be contiguous along its last axis")
    types = f"{C_TYPES[layout.dtype.name]}, {str(layout.fixed_point).lower()}"
    return f"store<{types}>(a.arrays[{n}], {channel}, at, {value});"


def _coordinate(layout: Layout, axis: int, distance: int) -> str:
    shift = layout.zoom[axis]
    return f"(at.{'zyx'[axis]} {'<<' if shift >= 0 else '>>'} {abs(shift)}) + {distance}"


def apply_source(signature: Signature, program: Program) -> Source:
    def leaf(node: Node) -> str:
        kind, n, *rest = node
        if kind == "value":
            return f"a.values[{n}]"
        layout = signature.layouts[n]
        if kind == "load":
            channel, offset = rest
            place = ", ".join(_coordinate(layout, *pair) for pair in enumerate(offset))
            return _load(n, layout, channel, place)
        if kind == "inside":
            return f"within({_coordinate(layout, *rest)}, a.arrays[{n}].{EXTENTS[rest[0]]})"
        return _load(n, layout, 0, f"0, 0, {rest[0] if kind == 'entry' else f'int(v{rest[0]})'}")

    statements = program.trace.cpp(program.results, leaf)
    effects = [f"results[{i}] = v{node};" for i, (*_, node) in enumerate(program.stores)]
    for row, node in enumerate(program.sums + program.maxima):
        effects.append(f"tally[{row}] = combine({row}, tally[{row}], v{node});")
    effects += [f"bins.add(v{index}, v{amount});" for index, amount in program.bins]
    stores = [
        _store(n, signature.layouts[n], channel, f"results[{i}]")
        for i, (n, channel, _) in enumerate(program.stores)
    ]
    functions = [
        _function(
            "void formula(const Arguments& a, Place at, real* results, real* tally,"
            " const Bins& bins)",
            [*statements, *effects],
        ),
        _function("void store_results(const Arguments& a, Place at, const real* results)", stores),
    ]
    loads = sum(program.trace.nodes[n][0] == "load" for n in program.trace.needed(program.results))
    held = (loads + len(stores) + len(program.bins)) * np.dtype(signature.real).itemsize
    group = next(n for n in (8, 4, 2, 1) if n == 1 or n * held <= BYTES_PER_GROUP)
    threads = prod(TILE[signature.ndim]) // RUN
    # 512 threads to a multiprocessor leave each 128 registers; a larger formula gets them all.
    roomy = loads + len(program.sums) > 64
    values = sum(len(detail) for _, kind, detail in signature.arguments if kind == "values")
    return _assemble(
        "apply.cu",
        f"{signature.formula.__name__.strip('<>')}_{signature.ndim}d",
        signature,
        real=signature.real,
        values=values,
        threads=threads,
        constants={
            "SUMS": len(program.sums),
            "MAXIMA": len(program.maxima),
            "BINNED": int(bool(program.bins)),
            "SHARED_BINS": SHARED_BINS,
            "BIN_ONE": BIN_ONE,
            "STORES": len(stores),
            "LEAST_BLOCKS": 1 if roomy else 512 // threads,
            "GROUP": group,
        },
        functions=functions,
    )


def sweep_source(signature: StepSignature) -> Source:
    ndim, layouts = signature.ndim, signature.layouts
    trace, share, diffusivity, update = trace_step(signature)

    def leaf(node: Node) -> str:
        if node[0] == "value":
            return f"a.values[{node[1] + 1}]"
        if node[0] == "before":
            return f"at.{'zyx'[node[1]]}"
        if node[0] == "after":
            return f"max(int(a.{EXTENTS[node[1]]}) - 2, 0) - at.{'zyx'[node[1]]}"
        _, array, _, (dz, dy, dx) = node
        if array == FORCE:
            return "force"
        return f"{'cells' if array == CELLS else 'phi'}[{dz} * PLANE + {dy} * PITCH + {dx}]"

    def loader(name: str, n: int) -> str:
        value = _load(n, layouts[n], 0, "z, y, x") if n < len(layouts) else "1"
        return _function(
            f"real {name}(const Arguments& a, int z, int y, int x)", [f"return {value};"]
        )

    functions = [
        loader("load_phi", 0),
        loader("load_force", 2),
        loader("load_cell_weight", 3),
        _function(
            "void store_staged(const Arguments& a, Place at, real value)",
            [_store(1, layouts[1], 0, "value")],
        ),
        _function(
            "real cell_share(const Arguments& a, Place at)",
            [*trace.cpp([share], leaf), f"return v{share};"],
        ),
        _function(
            "real diffusivity(const Arguments& a, const real* phi)",
            [*trace.cpp([diffusivity], leaf), f"return v{diffusivity};"],
        ),
        _function(
            "real update(const Arguments& a, const real* phi, const real* cells, real force)",
            [*trace.cpp([update], leaf), f"return v{update};"],
        ),
    ]
    depth, height, width = as_3d(TILE[ndim], 1)
    columns = (width + 2) * (height + ndim - 2) * depth // RUN
    return _assemble(
        "sweep.cu",
        f"sweep_{ndim}d",
        signature,
        real=np.float32,
        values=signature.values + 1,
        threads=-(-columns // 32) * 32,
        constants={},
        functions=functions,
    )
