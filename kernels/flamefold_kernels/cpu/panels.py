"""The innermost loops of matrix products and distances, with as many sums as the registers hold."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from flamefold_kernels.compiling import Array, inline
from flamefold_kernels.cpu.memory import address, load
from flamefold_kernels.cpu.simd import IR_LANE, IR_VECTOR, LANES, Vector, call_llvm, repeat, vector

GROUP = LANES // 2  # the most sums for `add_multiples`
BAND = LANES // 4  # sums in each of the three tuples of `dot_products`

Sums = tuple[Vector, ...]


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def zeros(typing: Any, count: Any) -> Any:
    sums = types.UniTuple(vector, count.literal_value)
    return sums(count), lambda context, *_: context.get_constant_null(sums)


def _adder(factors: Any) -> Any:
    """`add(array, index, x, sums)` adds to each sum the product of its own two factors."""

    def add(typing: Any, array: Any, index: Any, x: Any, sums: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            start, added = address(context, builder, signature, values), []
            for place, so_far in enumerate(cgutils.unpack_tuple(builder, values[3])):
                terms = *factors(builder, values[2], *start, place), so_far
                added.append(call_llvm(builder, "llvm.fmuladd.{}", IR_VECTOR, *terms))
            return context.make_tuple(builder, sums, added)

        return sums(array, index, x, sums), emit

    return intrinsic(add)


def _in_row(builder: Any, first: Any, place: int) -> Any:
    return repeat(builder, builder.load(builder.gep(first, [IR_LANE(place)])))


@_adder
def _add_multiples(builder: Any, x: Any, first: Any, stride: Any, place: int) -> Any:
    """x times each of the values that follow each other in a row."""
    return x, _in_row(builder, first, place)


@_adder
def add_squared_gaps(builder: Any, x: Any, first: Any, stride: Any, place: int) -> Any:
    """The square of x less each of those values."""
    return (builder.fsub(x, _in_row(builder, first, place)),) * 2


@_adder
def _add_products(builder: Any, x: Any, first: Any, stride: Any, place: int) -> Any:
    """x times the vectors of rows that follow each other."""
    offset = builder.mul(stride, stride.type(place))
    row = cgutils.pointer_add(builder, first, offset, IR_VECTOR.as_pointer())
    return x, builder.load(row, align=1)


@intrinsic  # type: ignore[untyped-decorator]
def add_totals(typing: Any, array: Any, index: Any, sums: Any) -> Any:
    """Add each sum's total over its lanes to one of the values from `array[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def folded(a: Any, b: Any, firsts: range, gap: int) -> Any:
            kind = ir.VectorType(IR_LANE, len(firsts))
            halves = (builder.shuffle_vector(a, b, kind([i + n for i in firsts])) for n in (0, gap))
            return builder.fadd(*halves)

        half = LANES // 2
        parts = [folded(a, a, range(half), half) for a in cgutils.unpack_tuple(builder, values[2])]
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [folded(a, b, range(0, LANES, 2), 1) for a, b in pairs]
        totals = folded(parts[0], parts[0], range(0, half, 2), 1)
        first, _ = address(context, builder, signature, values)
        place = builder.bitcast(first, totals.type.as_pointer())
        builder.store(builder.fadd(builder.load(place, align=1), totals), place, align=1)

    return types.void(array, index, sums), emit


@inline
def add_multiples(sums: Sums, left: Array, first: int, right: Array, steps: range) -> Sums:
    """To the i-th sum, add `left[steps, first + i] @ right[steps]`."""
    for step in range(np.uint64(steps.start), np.uint64(steps.stop)):
        sums = _add_multiples(left, (step, first), load(right, (step, 0)), sums)
    return sums


@inline
def dot_products(tile: Array, i: int, j: int, length: int) -> tuple[Sums, Sums, Sums]:
    """For three rows from j on, their products with the `BAND` rows from i on, lane by lane."""
    a = b = c = zeros(BAND)
    for step in range(0, length, LANES):
        a = _add_products(tile, (i, step), load(tile, (j, step)), a)
        b = _add_products(tile, (i, step), load(tile, (j + 1, step)), b)
        c = _add_products(tile, (i, step), load(tile, (j + 2, step)), c)
    return a, b, c
