"""Moving the vectors of `simd.py` between arrays and registers. No index is checked."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from flamefold_kernels.compiling import Array, cpu_kernel
from flamefold_kernels.cpu.simd import IR_LANE, IR_VECTOR, LANES, call_llvm, repeat, vector


@cpu_kernel
def aligned_zeros(rows: int, columns: int) -> Array:
    """A matrix that starts on a cache line, so that no vector straddles two."""
    memory = np.zeros(rows * columns + 8)
    start = -np.int64(memory.ctypes.data // 8) % 8
    return memory[start : start + rows * columns].reshape(rows, columns)


def address(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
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
    """The floats that follow each other in memory from `array[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, _ = address(context, builder, signature, values)
        kind = ir.VectorType(context.get_value_type(array.dtype), LANES)
        values = builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1)
        return builder.fpext(values, IR_VECTOR)

    return vector(array, index), emit


@intrinsic  # type: ignore[untyped-decorator]
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """The reverse of `load`, for float64."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer, _ = address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(pointer, IR_VECTOR.as_pointer()), align=1)

    return types.void(array, index, value), emit


def _moved(builder: Any, pointer: Any, size: Any) -> Any:
    """A pointer, `size` bytes further on."""
    return builder.bitcast(
        builder.gep(builder.bitcast(pointer, cgutils.voidptr_t), [size]), pointer.type
    )


def _down(context: Any, builder: Any, signature: Any, values: Any, move: Any) -> None:
    """Call `move(pointer)` for a vector that is contiguous, else `move(pointer, lane)` by lane."""
    pointer, stride = address(context, builder, signature, values)
    element = context.get_value_type(signature.args[0].dtype)
    contiguous = builder.icmp_signed("==", stride, stride.type(context.get_abi_sizeof(element)))
    with builder.if_else(contiguous) as (at_once, by_lane):
        with at_once:
            move(builder.bitcast(pointer, ir.VectorType(element, LANES).as_pointer()))
        with by_lane:
            for lane in range(LANES):
                move(pointer, IR_LANE(lane))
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
        return builder.fpext(builder.load(result), IR_VECTOR)

    return vector(array, index), emit


def _rest_of_row(builder: Any, array: Any, index: Any, lanes: int = LANES) -> tuple[Any, Any]:
    """How many values a row has from the index on, and the mask of their lanes."""
    last = index.type.count - 1
    left = builder.sub(builder.extract_value(array.shape, last), builder.extract_value(index, last))
    places = ir.VectorType(left.type, lanes)(list(range(lanes)))
    return left, builder.icmp_signed("<", places, repeat(builder, left, lanes))


@intrinsic  # type: ignore[untyped-decorator]
def load_across(typing: Any, array: Any, index: Any) -> Any:
    """The values from `array[index]` on along its row. Lanes past the row's end are NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        matrix = context.make_array(array)(context, builder, values[0])
        left, mask = _rest_of_row(builder, matrix, values[1])
        pointer, _ = address(context, builder, signature, values)
        stride = builder.extract_value(matrix.strides, array.ndim - 1)
        element = context.get_value_type(array.dtype)
        kind = ir.VectorType(element, LANES)
        result = cgutils.alloca_once_value(builder, kind(None))
        size = stride.type(context.get_abi_sizeof(element))
        with builder.if_else(builder.icmp_signed("==", stride, size)) as (at_once, by_lane):
            with at_once:
                name = f"llvm.masked.load.v{LANES}f{array.dtype.bitwidth}.p0"
                given = [pointer, IR_LANE(1), mask, kind(None)]
                builder.store(call_llvm(builder, name, kind, *given), result)
            with by_lane:
                for lane in range(LANES):
                    inside = builder.icmp_signed("<", left.type(lane), left)
                    step = builder.select(
                        inside, builder.mul(stride, stride.type(lane)), stride.type(0)
                    )
                    value = builder.load(_moved(builder, pointer, step), align=1)
                    builder.store(
                        builder.insert_element(builder.load(result), value, IR_LANE(lane)), result
                    )
        loaded = builder.fpext(builder.load(result), IR_VECTOR)
        return builder.select(mask, loaded, IR_VECTOR([np.nan] * LANES))

    return vector(array, index), emit


@intrinsic  # type: ignore[untyped-decorator]
def store_across(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """The reverse of `load_across`, for a row that is contiguous."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        _, mask = _rest_of_row(
            builder, context.make_array(array)(context, builder, values[0]), values[1]
        )
        pointer, _ = address(context, builder, signature, values)
        whole = builder.fptrunc(
            values[2], ir.VectorType(context.get_value_type(array.dtype), LANES)
        )
        name = f"llvm.masked.store.v{LANES}f{array.dtype.bitwidth}.p0"
        call_llvm(builder, name, ir.VoidType(), whole, pointer, IR_LANE(1), mask)

    return types.void(array, index, value), emit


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
        pointer, _ = address(context, builder, signature, values)
        place = builder.bitcast(pointer, cgutils.voidptr_t)
        call_llvm(
            builder, "llvm.prefetch.p0", ir.VoidType(), place, IR_LANE(0), IR_LANE(2), IR_LANE(1)
        )

    return types.void(array, index), emit


@intrinsic  # type: ignore[untyped-decorator]
def transpose8x8(typing: Any, block: Any, index: Any, tile: Any, place: Any) -> Any:
    """Transpose 8 × 8 values of contiguous rows, from `block[index]` on, to `tile[place]` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        (source, down), (target, onward) = (
            address(context, builder, types.void(*signature.args[i : i + 2]), values[i : i + 2])
            for i in (0, 2)
        )
        _, mask = _rest_of_row(
            builder, context.make_array(block)(context, builder, values[0]), values[1], 8
        )
        kind, wide = (
            ir.VectorType(t, 8) for t in (context.get_value_type(block.dtype), ir.DoubleType())
        )
        name, rows = f"llvm.masked.load.v8f{block.dtype.bitwidth}.p0", []
        for _ in range(8):
            row = call_llvm(builder, name, kind, source, IR_LANE(1), mask, kind(None))
            rows.append(builder.fpext(row, wide))
            source = _moved(builder, source, down)
        for bit in (1, 2, 4):  # Swap this bit of the row's number with that of the lane's.
            rows = [
                builder.shuffle_vector(
                    rows[i & ~bit],
                    rows[i | bit],
                    ir.VectorType(IR_LANE, 8)(
                        [(j & ~bit | i & bit) + 8 * bool(j & bit) for j in range(8)]
                    ),
                )
                for i in range(8)
            ]
        for row in rows:
            builder.store(row, builder.bitcast(target, wide.as_pointer()), align=1)
            target = _moved(builder, target, onward)

    return types.void(block, index, tile, place), emit
