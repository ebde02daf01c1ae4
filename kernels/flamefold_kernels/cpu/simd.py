"""A vector of float64 lanes for Numba loops, with the operators `+`, `-` and `*`.

LLVM's own vectoriser gives up on loops that keep many sums in registers, so the hot loops say what
they mean. LLVM maps the vectors onto whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector = Any

# Two registers' worth, which hides the latency of a multiply-add.
LANES = 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8

_LANE, _VECTOR = ir.IntType(32), ir.VectorType(ir.DoubleType(), LANES)


class VectorType(types.Type):  # type: ignore[misc]
    """Numba's name for the vector."""


vector = VectorType("vector")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _repeat(builder: Any, value: Any) -> Any:
    """A scalar in every lane; a vector stays as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _LANE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_LANE, LANES)(None))


def _call(builder: Any, name: str, result: Any, *values: Any, **flags: Any) -> Any:
    """Call one of LLVM's intrinsics; `{}` in its name stands for the vector's type."""
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, name.format(f"v{LANES}f64"))
    return builder.call(function, values, **flags)


def _define(name: Any, arity: int, emit: Callable[..., Any], result: Any = vector) -> Any:
    """Teach Numba a function of vectors, in which a float64 stands for a vector of that value."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_repeat(builder, value) for value in values))

    def typer(a: Any, b: Any = None, c: Any = None) -> Any:
        return result if name not in _OPERATORS or vector in (a, b) else None

    type_callable(name)(lambda context: typer)
    for mix in range(name in _OPERATORS, 2**arity):
        kinds = [VectorType if mix >> place & 1 else types.float64 for place in range(arity)]
        lower_builtin(name, *kinds)(lower)
    return name


def _function(arity: int, emit: Callable[..., Any], result: Any = vector) -> Any:
    return _define(lambda *values: None, arity, emit, result)


def _choose(comparison: str) -> Any:
    return _function(2, lambda ir, a, b: ir.select(ir.fcmp_ordered(comparison, a, b), a, b))


def _across(name: str, *start: Any) -> Any:
    def emit(builder: Any, a: Any) -> Any:
        flags = ("reassoc", "nnan") if not start else ("reassoc",)
        return _call(
            builder, f"llvm.vector.reduce.{name}.{{}}", ir.DoubleType(), *start, a, fastmath=flags
        )

    return _function(1, emit, types.float64)


def _any_less(builder: Any, a: Any, b: Any) -> Any:
    mask = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", mask, mask.type(0))


def _series(builder: Any, coefficients: Any, x: Any) -> Any:
    """Estrin's scheme: fold the upper half onto the lower until one lane is left."""

    def lanes(value: Any, first: int, count: int) -> Any:
        places = ir.VectorType(_LANE, count)(list(range(first, first + count)))
        return builder.shuffle_vector(value, value, places)

    powers = {1: builder.extract_element(x, _LANE(0))}
    for half in (2, 4, 8):
        powers[half] = builder.fmul(powers[half // 2], powers[half // 2])
    while half := coefficients.type.count // 2:
        upper = builder.fmul(
            lanes(coefficients, half, half), lanes(_repeat(builder, powers[half]), 0, half)
        )
        coefficients = builder.fadd(lanes(coefficients, 0, half), upper)
    return builder.extract_element(coefficients, _LANE(0))


_OPERATORS = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul"}
for _operator, _instruction in _OPERATORS.items():
    _define(_operator, 2, getattr(ir.IRBuilder, _instruction))

splat = _function(1, lambda builder, a: a)
sqrt = _function(1, lambda builder, a: _call(builder, "llvm.sqrt.{}", _VECTOR, a))
#: a * b + c
fma = _function(3, lambda builder, *abc: _call(builder, "llvm.fmuladd.{}", _VECTOR, *abc))
#: Lane by lane; the second argument where either is NaN.
minimum, maximum = _choose("<"), _choose(">")
#: a where the first argument is positive, else b
where = _function(3, lambda ir, w, a, b: ir.select(ir.fcmp_ordered(">", w, _VECTOR(None)), a, b))
total, smallest, largest = _across("fadd", ir.DoubleType()(0)), _across("fmin"), _across("fmax")
#: The sum over the lanes of coefficient × x to the power of the lane's number.
series = _function(2, _series, types.float64)
any_less = _function(2, _any_less, types.boolean)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """Where `array[index]` is, and the array's stride from row to row."""
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    index = [
        context.cast(builder, value, value_kind, types.intp)
        for value, value_kind in zip(
            cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True
        )
    ]
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return pointer, builder.extract_value(array.strides, 0)


@intrinsic  # type: ignore[untyped-decorator]
def load(typing: Any, array: Any, index: Any) -> Any:
    """The float64 values that follow each other in memory from `array[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, _ = _address(context, builder, signature, values)
        return builder.load(builder.bitcast(pointer, _VECTOR.as_pointer()), align=1)

    return vector(array, index), emit


@intrinsic  # type: ignore[untyped-decorator]
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer, _ = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(pointer, _VECTOR.as_pointer()), align=1)

    return types.void(array, index, value), emit


def _moved(builder: Any, pointer: Any, size: Any) -> Any:
    """A pointer, `size` bytes further on."""
    return builder.bitcast(
        builder.gep(builder.bitcast(pointer, cgutils.voidptr_t), [size]), pointer.type
    )


def _down(context: Any, builder: Any, signature: Any, values: Any, move: Any) -> None:
    """Call `move(pointer)` for a vector that is contiguous, else `move(pointer, lane)` by lane."""
    pointer, stride = _address(context, builder, signature, values)
    element = context.get_value_type(signature.args[0].dtype)
    contiguous = builder.icmp_signed("==", stride, stride.type(context.get_abi_sizeof(element)))
    with builder.if_else(contiguous) as (at_once, by_lane):
        with at_once:
            move(builder.bitcast(pointer, ir.VectorType(element, LANES).as_pointer()))
        with by_lane:
            for lane in range(LANES):
                move(pointer, _LANE(lane))
                pointer = _moved(builder, pointer, stride)


@intrinsic  # type: ignore[untyped-decorator]
def load_down(typing: Any, array: Any, index: Any) -> Any:
    """The values from `array[index]` on down the rows, whatever the strides and the float type."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.VectorType(context.get_value_type(array.dtype), LANES)
        result = cgutils.alloca_once_value(builder, kind(None))

        def move(pointer: Any, lane: Any = None) -> None:
            value = builder.load(pointer, align=1)
            if lane is not None:
                value = builder.insert_element(builder.load(result), value, lane)
            builder.store(value, result)

        _down(context, builder, signature, values, move)
        return builder.fpext(builder.load(result), _VECTOR)

    return vector(array, index), emit


@intrinsic  # type: ignore[untyped-decorator]
def load_across(typing: Any, array: Any, index: Any) -> Any:
    """The values from `array[index]` on along its row. Lanes past the row's end are arbitrary."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        matrix = context.make_array(array)(context, builder, values[0])
        first = builder.extract_value(values[1], 1)
        left = builder.sub(builder.extract_value(matrix.shape, 1), first)
        places = ir.VectorType(left.type, LANES)(list(range(LANES)))
        mask = builder.icmp_signed("<", places, _repeat(builder, left))
        pointer, _ = _address(context, builder, signature, values)
        stride, element = (
            builder.extract_value(matrix.strides, 1),
            context.get_value_type(array.dtype),
        )
        kind = ir.VectorType(element, LANES)
        result = cgutils.alloca_once_value(builder, kind(None))
        size = stride.type(context.get_abi_sizeof(element))
        with builder.if_else(builder.icmp_signed("==", stride, size)) as (at_once, by_lane):
            with at_once:
                name = f"llvm.masked.load.v{LANES}f{array.dtype.bitwidth}.p0"
                given = [pointer, _LANE(1), mask, kind(None)]
                builder.store(_call(builder, name, kind, *given), result)
            with by_lane:
                for lane in range(LANES):
                    inside = builder.icmp_signed("<", left.type(lane), left)
                    step = builder.select(
                        inside, builder.mul(stride, stride.type(lane)), stride.type(0)
                    )
                    value = builder.load(_moved(builder, pointer, step), align=1)
                    builder.store(
                        builder.insert_element(builder.load(result), value, _LANE(lane)), result
                    )
        return builder.fpext(builder.load(result), _VECTOR)

    return vector(array, index), emit


@intrinsic  # type: ignore[untyped-decorator]
def store_down(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """The reverse of `load_down`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        whole = builder.fptrunc(
            values[2], ir.VectorType(context.get_value_type(array.dtype), LANES)
        )

        def move(pointer: Any, lane: Any = None) -> None:
            value = whole if lane is None else builder.extract_element(whole, lane)
            builder.store(value, pointer, align=1)

        _down(context, builder, signature, values, move)

    return types.void(array, index, value), emit


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to fetch `array[index]` from memory. The index may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer, _ = _address(context, builder, signature, values)
        address = builder.bitcast(pointer, cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _LANE(0), _LANE(2), _LANE(1))

    return types.void(array, index), emit
