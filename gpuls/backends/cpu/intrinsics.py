"""The few machine operations that Numba has no name for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gpuls.backends.interface import FIXED_ONE

LANES = 16
"""LLVM splits a vector into as many registers as the processor needs."""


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


@intrinsic
def rsqrt(typing: Any, value: Any) -> Any:
    """The processor's estimate, refined by Newton's method: thrice as fast as root and divide."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (exact,), single = arguments, ir.FloatType()
        rounded = exact if value == types.float32 else builder.fptrunc(exact, single)
        sqrt = builder.module.declare_intrinsic("llvm.sqrt", [single])
        root = builder.call(sqrt, [rounded], fastmath=("fast",))
        result = builder.fdiv(single(1), root, flags=("fast",))
        if value == types.float64:
            result, half = builder.fpext(result, exact.type), builder.fmul(exact, exact.type(0.5))
            for _ in range(2):
                excess = builder.fmul(half, builder.fmul(result, result))
                result = builder.fmul(result, builder.fsub(exact.type(1.5), excess))
        return result

    return value(value), generate


@intrinsic
def fetch_add(typing: Any, counter: Any, amount: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("add", *arguments, "seq_cst")

    return types.int64(counter, types.int64), generate


@intrinsic
def prefetch(typing: Any, place: Any) -> Any:
    """Tiles lie too far apart in memory for the processor to guess. Any address is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        flags = [cgutils.int32_t(flag) for flag in (0, 2, 1)]  # To read, into level 2, as data.
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *(f.type for f in flags)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(arguments[0], cgutils.voidptr_t), *flags])

    return types.void(place), generate


@intrinsic
def retyped(typing: Any, place: Any, model: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], arguments[1].type)

    return model(place, model), generate


def _lanes(element: Any) -> Any:
    return ir.VectorType(element, LANES)


def _load(context: Any, builder: Any, place: Any, kind: Any) -> Any:
    vector = _lanes(context.get_value_type(kind.dtype))
    return builder.load(builder.bitcast(place, vector.as_pointer()), align=1)


def _store(builder: Any, place: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(place, vector.type.as_pointer()), align=1)


@intrinsic
def widen(typing: Any, target: Any, source: Any, scale: Any) -> Any:
    """Copy a vector of any real type, times `scale`. A loop would be slow on rows this short."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        reals = _lanes(context.get_value_type(target.dtype))
        vector = _load(context, builder, arguments[1], source)
        if isinstance(source.dtype, types.Integer):
            vector = (builder.sitofp if source.dtype.signed else builder.uitofp)(vector, reals)
        elif source.dtype != target.dtype:
            vector = (builder.fpext if source.dtype.bitwidth == 32 else builder.fptrunc)(
                vector, reals
            )
        factor = ir.Constant(reals, ir.Undefined)
        for lane in range(LANES):
            factor = builder.insert_element(factor, arguments[2], cgutils.int32_t(lane))
        _store(builder, arguments[0], builder.fmul(vector, factor))

    return types.void(target, source, target.dtype), generate


@intrinsic
def narrow(typing: Any, target: Any, source: Any) -> Any:
    """Store a vector in fixed point."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _load(context, builder, arguments[1], source)
        for comparison, limit in ((">", -1.0), ("<", 1.0)):
            bound = vector.type([limit] * LANES)
            vector = builder.select(builder.fcmp_ordered(comparison, vector, bound), vector, bound)
        kind = ir.FunctionType(vector.type, [vector.type])
        name = f"llvm.rint.v{LANES}f{source.dtype.bitwidth}"
        rint = cgutils.get_or_insert_function(builder.module, kind, name)
        vector = builder.call(rint, [builder.fmul(vector, vector.type([float(FIXED_ONE)] * LANES))])
        whole = builder.fptosi(vector, _lanes(cgutils.int32_t))
        _store(builder, arguments[0], builder.trunc(whole, _lanes(ir.IntType(16))))

    return types.void(target, source), generate
