"""Applying a formula to each value of a block, in the order in which its result lies in memory."""

from typing import Any

import numpy as np
from numba import njit

from flamefold_kernels.compiling import Array, part
from flamefold_kernels.cpu.memory import prefetch
from flamefold_kernels.cpu.streaming import STRETCH, deliver, end_streaming, streams

Settings = tuple[float, float, float, float]

FOLD = 512  # Short rows are laid end to end until they are about this long.


@part
def _down(
    formula: Any,
    values: Array,
    out: Array,
    own: Settings,
    flag: bool,
    spare: Array,
    streaming: bool,
) -> bool:
    finite, step = True, STRETCH if streaming else max(len(out), 1)
    for start in range(0, len(out), step):
        x, y = values[start : start + step], spare if streaming else out
        for row in range(0, step if streaming else 0, 8):
            prefetch(x, (row + 512,))
        for row in range(len(x)):
            y[row] = formula(x[row], own, flag)
            finite &= np.isfinite(y[row])
        if streaming:
            deliver(spare, out, start, True)
    return finite


@njit(inline="always")  # type: ignore[untyped-decorator]
def by_column(formula: Any, block: Array, out: Array, settings: Any, flag: bool) -> bool:
    """Write `formula(x, its column's four settings, flag)`, and say if all of that is finite.

    `out` is some rows of an array in C or in Fortran order.
    """
    width, (a, b, c, d) = block.shape[1], settings
    finite = True
    if out.strides[0] == out.itemsize and (width == 1 or not out.flags.c_contiguous):
        spare = np.empty(STRETCH, out.dtype)
        for column in range(width):  # On a slice that is contiguous, the call copies nothing.
            x, y = np.ascontiguousarray(block[:, column]), np.ascontiguousarray(out[:, column])
            own = a[column], b[column], c[column], d[column]
            finite &= _down(formula, x, y, own, flag, spare, streams(y, width))
        end_streaming()
        return finite
    assert out.flags.c_contiguous
    step = width * -(-FOLD // width)
    long = np.empty((4, step))
    for first in range(0, step, width):
        for column in range(width):
            place = first + column
            long[0, place], long[1, place] = a[column], b[column]
            long[2, place], long[3, place] = c[column], d[column]
    values, results = np.ascontiguousarray(block).ravel(), np.ascontiguousarray(out).ravel()
    for start in range(0, len(values), step):
        x, y = values[start : start + step], results[start : start + step]
        for i in range(len(x)):
            y[i] = formula(x[i], (long[0, i], long[1, i], long[2, i], long[3, i]), flag)
            finite &= np.isfinite(y[i])
    return finite
