"""Applying a formula to each value of a block, in the order in which its result lies in memory."""

from typing import Any

import numpy as np
from numba import njit

from flamefold_kernels.compiling import Array

Settings = tuple[float, float, float, float]

FOLD = 512  # Short rows are laid end to end until they are about this long.


@njit(inline="always")  # type: ignore[untyped-decorator]
def by_column(formula: Any, block: Array, out: Array, settings: Any, flag: bool) -> bool:
    """Write `formula(x, its column's four settings, flag)`, and say if all of that is finite.

    `out` is some rows of an array in C or in Fortran order.
    """
    width, (a, b, c, d) = block.shape[1], settings
    finite = True
    if out.strides[0] == out.itemsize and (width == 1 or not out.flags.c_contiguous):
        for column in range(width):  # On a slice that is contiguous, the call copies nothing.
            x, y = np.ascontiguousarray(block[:, column]), np.ascontiguousarray(out[:, column])
            own = a[column], b[column], c[column], d[column]
            for row in range(len(x)):
                y[row] = formula(x[row], own, flag)
                finite &= np.isfinite(y[row])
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
