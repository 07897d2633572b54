"""Turns a call of `apply` or `sweep` into what is compiled once and what changes per launch."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpuls.backends.interface import Array, Field, Formula, Table
from gpuls.backends.tiling import Shape, as_3d
from gpuls.backends.tracer import Symbol, Trace
from gpuls.formulas.curvature import Step, cell_share
from gpuls.formulas.vocabulary import Offset, every

FIXED = np.dtype(np.int16)


class Layout(NamedTuple):
    """What a kernel must know about an array when it is compiled."""

    dtype: np.dtype
    channels: int
    zoom: Shape
    on_grid: bool
    """Whether its extent is that of the grid."""
    fixed_point: bool
    packed: bool
    """Whether neighbours along the last axis are adjacent in memory."""
    written: bool


class Signature(NamedTuple):
    formula: Formula
    ndim: int
    real: type
    arguments: tuple[tuple[str, str, Any], ...]
    """Name, kind, and then the array's number, the span of values, or the constant itself."""
    layouts: tuple[Layout, ...]
    outputs: int
    """The last so many arrays are outputs."""


Description = tuple[int, ...]
"""Strides in elements (channel, z, y, x) and extent (z, y, x), as kernels read them."""


class Call(NamedTuple):
    signature: Signature
    arrays: list[Array]
    descriptions: Sequence[Description]
    values: list[float]


@lru_cache(maxsize=4096)
def _inspect(
    dtype: np.dtype,
    shape: Shape,
    strides: Shape,
    grid: Shape,
    zoom: Shape | None,
    fixed_point: bool,
    written: bool,
) -> tuple[Layout, Description]:
    ndim = len(grid)
    if len(shape) - ndim not in (0, 1) or (zoom is None and shape[-ndim:] != grid):
        raise ValueError(f"an array of shape {shape} does not lie on a grid of {grid}")
    steps = tuple(stride // dtype.itemsize for stride in strides)
    channels, channel_step = (shape[0], steps[0]) if len(shape) > ndim else (1, 0)
    layout = Layout(
        dtype,
        channels,
        as_3d(zoom, 0) if zoom else (0, 0, 0),
        zoom is None,
        fixed_point and dtype == FIXED,
        steps[-1] == 1,
        written,
    )
    if ndim == 1:
        return layout, (0, 0, 0, *steps, 1, 1, *shape)
    return layout, (channel_step, *as_3d(steps[-ndim:], 0), *as_3d(shape[-ndim:], 1))


def inspect(
    array: Array,
    grid: Shape,
    zoom: Shape | None = None,
    fixed_point: bool = True,
    written: bool = False,
) -> tuple[Layout, Description]:
    return _inspect(array.dtype, array.shape, array.strides, grid, zoom, fixed_point, written)


def bind(
    formula: Formula, shape: Shape, arguments: dict[str, Any], out: Sequence[Array], real: type
) -> Call:
    described: list[tuple[str, str, Any]] = []
    arrays: list[Array] = []
    values: list[float] = []
    seen, outputs = [], list(map(id, out))
    for name, argument in arguments.items():
        kind = type(argument)
        if kind is list:
            described.append((name, "values", range(len(values), len(values) + len(argument))))
            values += argument
        elif kind is Table:
            described.append((name, "table", len(arrays)))
            arrays.append(argument.array)
            seen.append(inspect(argument.array, argument.array.shape, (0, 0, 0)))
        elif kind is Field or hasattr(argument, "strides"):
            array, zoom, fixed_point = argument if kind is Field else (argument, None, True)
            described.append((name, "field", len(arrays)))
            arrays.append(array)
            seen.append(inspect(array, shape, zoom, fixed_point, id(array) in outputs))
        else:
            described.append((name, "constant", argument))
    seen += [inspect(array, shape, written=True) for array in out]
    layouts, descriptions = zip(*seen, strict=True)
    signature = Signature(formula, len(shape), real, tuple(described), layouts, len(out))
    return Call(signature, [*arrays, *out], descriptions, values)


class TracedView:
    """Records reads as ("load", array, channel, offset) and ("inside", array, axis, offset)."""

    def __init__(self, trace: Trace, array: int, ndim: int, channels: int = 1) -> None:
        self.trace, self.array, self.ndim, self.channels = trace, array, ndim, channels

    def at(self, offset: Offset = (), channel: int = 0) -> Symbol:
        return self.trace.record("load", self.array, channel, as_3d(offset or (0, 0), 0))

    def inside(self, offset: Offset) -> Symbol:
        return every(
            self.trace.record("inside", self.array, axis, distance)
            for axis, distance in enumerate(as_3d(offset, 0))
        )


class TracedTable:
    """Records reads as ("entry", array, index) or ("lookup", array, the index's node)."""

    def __init__(self, trace: Trace, array: int) -> None:
        self.trace, self.array = trace, array

    def __getitem__(self, index: int | Symbol) -> Symbol:
        if isinstance(index, Symbol):
            return self.trace.record("lookup", self.array, index.number)
        return self.trace.record("entry", self.array, index)


class Program(NamedTuple):
    """A traced formula; its effects are numbers of nodes."""

    trace: Trace
    stores: list[tuple[int, int, int]]
    """Array, channel, node."""
    sums: list[int]
    maxima: list[int]
    bins: list[tuple[int, int]]

    @property
    def results(self) -> list[int]:
        binned = [node for pair in self.bins for node in pair]
        return [node for *_, node in self.stores] + self.sums + self.maxima + binned


def trace_formula(signature: Signature) -> Program:
    trace = Trace()
    arguments: dict[str, Any] = {}
    for name, kind, detail in signature.arguments:
        if kind == "field":
            channels = signature.layouts[detail].channels
            arguments[name] = TracedView(trace, detail, signature.ndim, channels)
        elif kind == "table":
            arguments[name] = TracedTable(trace, detail)
        elif kind == "values":
            arguments[name] = [trace.record("value", index) for index in detail]
        else:
            arguments[name] = detail
    effects = signature.formula(**arguments)
    outputs = range(len(signature.layouts) - signature.outputs, len(signature.layouts))
    stores = [
        (array, channel, trace.number(value))
        for array, values in zip(outputs, effects.fields, strict=True)
        for channel, value in zip(range(signature.layouts[array].channels), values, strict=True)
    ]
    return Program(
        trace,
        stores,
        [trace.number(value) for value in effects.sums],
        [trace.number(value) for value in effects.maxima],
        [(trace.number(index), trace.number(amount)) for index, amount in effects.bins],
    )


class StepSignature(NamedTuple):
    step: Step
    ndim: int
    values: int
    layouts: tuple[Layout, ...]
    """Of phi, staged, force and, if there are any, the cell weights."""


PHI, CELLS, FORCE = range(3)


class StepProgram(NamedTuple):
    """The nodes of a step. `share` reads ("before", axis) and ("after", axis), with 3D axes."""

    trace: Trace
    share: int
    diffusivity: int
    update: int


def trace_step(signature: StepSignature) -> StepProgram:
    trace, step, ndim = Trace(), signature.step, signature.ndim
    phi, cells, force = (TracedView(trace, n, ndim) for n in (PHI, CELLS, FORCE))
    values = [trace.record("value", index) for index in range(signature.values)]
    axes = (0, 1, 2) if ndim == 3 else (0, 2)
    before, after = ([trace.record(side, axis) for axis in axes] for side in ("before", "after"))
    results = (
        cell_share(before, after),
        step.diffusivity(phi, values),
        step.update(phi, cells, force.at(), values),
    )
    return StepProgram(trace, *map(trace.number, results))
