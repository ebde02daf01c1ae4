"""A vector of float64 lanes for Numba loops, with the operators `+`, `-` and `*`.

LLVM's own vectoriser gives up on loops that keep many sums in registers, so the hot loops say what
they mean. LLVM maps the vectors onto whatever registers the processor has.
"""

import itertools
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

IR_LANE, IR_VECTOR = ir.IntType(32), ir.VectorType(ir.DoubleType(), LANES)


class VectorType(types.Type):  # type: ignore[misc]
    """Numba's name for the vector."""


vector = VectorType("vector")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, IR_VECTOR))


def repeat(builder: Any, value: Any, lanes: int = LANES) -> Any:
    """A scalar in every lane; a vector stays as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, IR_LANE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(IR_LANE, lanes)(None))


def call_llvm(builder: Any, name: str, result: Any, *values: Any, **flags: Any) -> Any:
    """Call one of LLVM's intrinsics; `{}` in its name stands for the vector's type."""
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, name.format(f"v{LANES}f64"))
    return builder.call(function, values, **flags)


def _define(name: Any, arity: int, emit: Callable[..., Any], result: Any = vector) -> Any:
    """Teach Numba a function of vectors, in which a float64 stands for a vector of that value."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(repeat(builder, value) for value in values))

    def typer(a: Any, b: Any = None, c: Any = None) -> Any:
        return result if name not in _OPERATORS or vector in (a, b) else None

    type_callable(name)(lambda context: typer)
    for kinds in itertools.product([types.float64, VectorType], repeat=arity):
        if VectorType in kinds or name not in _OPERATORS:
            lower_builtin(name, *kinds)(lower)
    return name


def _function(arity: int, emit: Callable[..., Any], result: Any = vector) -> Any:
    return _define(lambda *values: None, arity, emit, result)


def _choose(comparison: str) -> Any:
    return _function(2, lambda ir, a, b: ir.select(ir.fcmp_ordered(comparison, a, b), a, b))


def _across(name: str, *start: Any) -> Any:
    def emit(builder: Any, a: Any) -> Any:
        flags = ("reassoc", "nnan") if not start else ("reassoc",)
        return call_llvm(
            builder, f"llvm.vector.reduce.{name}.{{}}", ir.DoubleType(), *start, a, fastmath=flags
        )

    return _function(1, emit, types.float64)


def _less(builder: Any, a: Any, b: Any, comparison: str = "<") -> Any:
    mask = builder.bitcast(builder.fcmp_ordered(comparison, a, b), ir.IntType(LANES))
    return builder.zext(mask, ir.IntType(64))


def _powers(builder: Any, x: Any) -> Any:
    """Each bit of a lane's number brings in a power of x. The two halves share the work."""
    kind, half = ir.VectorType(ir.DoubleType(), LANES // 2), list(range(LANES // 2))
    x, lower = repeat(builder, builder.extract_element(x, IR_LANE(0)), len(half)), kind(1.0)
    for bit in range(len(half).bit_length() - 1):
        has_bit = ir.VectorType(ir.IntType(1), len(half))([lane >> bit & 1 for lane in half])
        lower, x = builder.select(has_bit, builder.fmul(lower, x), lower), builder.fmul(x, x)
    lanes = ir.VectorType(IR_LANE, LANES)(list(range(LANES)))
    return builder.shuffle_vector(lower, builder.fmul(lower, x), lanes)


def _series(builder: Any, coefficients: Any, x: Any) -> Any:
    """Estrin's scheme: fold the upper half onto the lower until one lane is left."""

    def lanes(value: Any, first: int, count: int) -> Any:
        places = ir.VectorType(IR_LANE, count)(list(range(first, first + count)))
        return builder.shuffle_vector(value, value, places)

    powers = {1: builder.extract_element(x, IR_LANE(0))}
    for half in (2, 4, 8):
        powers[half] = builder.fmul(powers[half // 2], powers[half // 2])
    while half := coefficients.type.count // 2:
        upper = builder.fmul(
            lanes(coefficients, half, half), lanes(repeat(builder, powers[half]), 0, half)
        )
        coefficients = builder.fadd(lanes(coefficients, 0, half), upper)
    return builder.extract_element(coefficients, IR_LANE(0))


_OPERATORS = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul"}
for _operator, _instruction in _OPERATORS.items():
    _define(_operator, 2, getattr(ir.IRBuilder, _instruction))

splat = _function(1, lambda builder, a: a)
sqrt = _function(1, lambda builder, a: call_llvm(builder, "llvm.sqrt.{}", IR_VECTOR, a))
#: a * b + c
fma = _function(3, lambda builder, *abc: call_llvm(builder, "llvm.fmuladd.{}", IR_VECTOR, *abc))
#: Lane by lane; the second argument where either is NaN.
minimum, maximum = _choose("<"), _choose(">")
#: a where the first argument is positive, else b
where = _function(3, lambda ir, w, a, b: ir.select(ir.fcmp_ordered(">", w, IR_VECTOR(None)), a, b))
total, smallest, largest = _across("fadd", ir.DoubleType()(0)), _across("fmin"), _across("fmax")
#: A number to the power of each lane's number.
powers = _function(1, _powers)
#: The sum over the lanes of coefficient × x to the power of the lane's number.
series = _function(2, _series, types.float64)
#: 1 in the lanes that are not NaN, and 0 in the others.
is_number = _function(1, lambda ir, a: ir.uitofp(ir.fcmp_ordered("==", a, a), IR_VECTOR))
#: An integer with a bit for each lane, which is set where a < b, or a ≤ b.
less = _function(2, _less, types.int64)
at_most = _function(2, lambda ir, a, b: _less(ir, a, b, "<="), types.int64)


@intrinsic  # type: ignore[untyped-decorator]
def count_bits(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(*values)


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, of which there must be one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), emit
