"""Writing long results past the cache, which saves reading the memory that they overwrite."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from flamefold_kernels.compiling import Array, part
from flamefold_kernels.cpu.simd import IR_LANE

STRETCH = 128  # values at a time, few enough for reading and writing to overlap
LONG_BYTES = 2**22


@intrinsic  # type: ignore[untyped-decorator]
def _stream_line(typing: Any, target: Any, source: Any, index: Any) -> Any:
    """Copy a cache line of a vector straight to memory. `target[index]` must start a line."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        line = ir.VectorType(ir.IntType(64), 8).as_pointer()
        to, start = (
            builder.bitcast(
                builder.gep(context.make_array(kind)(context, builder, array).data, values[2:]),
                line,
            )
            for kind, array in zip((target, source), values, strict=False)
        )
        written = builder.store(builder.load(start, align=1), to, align=64)
        written.set_metadata("nontemporal", builder.module.add_metadata([IR_LANE(1)]))

    return types.void(target, source, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def end_streaming(typing: Any) -> Any:
    """Wait until other threads can see what was streamed."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.fence("seq_cst")

    return types.void(), emit


@part
def streams(out: Array, columns: int) -> bool:
    """Whether this is one of enough columns to be worth it, and starts on a cache line."""
    return bool(columns * len(out) * out.itemsize >= LONG_BYTES and out.ctypes.data % 64 == 0)


@part
def deliver(values: Array, out: Array, start: int, streaming: bool) -> None:
    """Copy a stretch into a column from `start` on, as far as the column goes."""
    stretch, per_line = out[start : start + STRETCH], 64 // out.itemsize
    streamed = len(stretch) - len(stretch) % per_line if streaming else 0
    for place in range(0, streamed, per_line):
        _stream_line(stretch, values, place)
    for place in range(np.uint64(streamed), np.uint64(len(stretch))):
        stretch[place] = values[place]
