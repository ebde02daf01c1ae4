"""Maps in which each value depends on itself, its column and its row alone."""

from typing import Any

import numpy as np
from numba import njit

from flamefold_kernels.compiling import Array, loop, part

FOLD = 512  # Short rows are laid end to end until they are about this long.


@part
def rescaled(x: float, center: float, scale: float, invert: bool) -> float:
    return x * scale + center if invert else (x - center) / scale


@part
def _pivoted(x: float, positive: float, negative: float, invert: bool) -> float:
    scale = positive if x > 0 else negative
    return x * scale if invert else x / scale


@njit(inline="always")  # type: ignore[untyped-decorator]
def _by_column(formula: Any, block: Array, out: Array, a: Array, b: Array, invert: bool) -> bool:
    """Write `formula(x, a, b, invert)` with each column's a and b; say if all of it is finite."""
    rows, width = block.shape
    finite = True
    if block.flags.c_contiguous and out.flags.c_contiguous:
        length = width * -(-FOLD // width)
        long_a, long_b = np.empty(length), np.empty(length)
        for place in range(length):
            long_a[place], long_b[place] = a[place % width], b[place % width]
        values, results = block.ravel(), out.ravel()
        for start in range(0, len(values), length):
            x, y = values[start : start + length], results[start : start + length]
            for place in range(len(x)):
                y[place] = formula(x[place], long_a[place], long_b[place], invert)
                finite &= np.isfinite(y[place])
        return finite
    for start in range(0, rows, FOLD):
        for column in range(width):
            x, y = block[start : start + FOLD, column], out[start : start + FOLD, column]
            own_a, own_b = a[column], b[column]
            for row in range(len(x)):
                y[row] = formula(x[row], own_a, own_b, invert)
                finite &= np.isfinite(y[row])
    return finite


@loop
def rescale(block: Array, out: Array, center: Array, scale: Array, invert: bool) -> bool:
    """Write (block − center) / scale, or undo it. Returns whether all that it wrote is finite."""
    return _by_column(rescaled, block, out, center, scale, invert)


@loop
def pivot(block: Array, out: Array, positive: Array, negative: Array, invert: bool) -> bool:
    """Like `rescale`, with one scale for positive values and another for the rest."""
    return _by_column(_pivoted, block, out, positive, negative, invert)


@loop
def multiply_rows(block: Array, out: Array, factors: Array) -> bool:
    """Write each row times its factor. Returns whether all that it wrote is finite."""
    finite = True
    if block.shape[1] < 4 or block.strides[0] <= block.strides[1]:
        for column in range(block.shape[1]):
            for row in range(len(block)):
                out[row, column] = block[row, column] * factors[row]
                finite &= np.isfinite(out[row, column])
    else:
        for row in range(len(block)):
            for column in range(block.shape[1]):
                out[row, column] = block[row, column] * factors[row]
                finite &= np.isfinite(out[row, column])
    return finite


@loop
def copy_columns(block: Array, out: Array, columns: Array) -> None:
    if block.strides[0] <= block.strides[1]:
        for place, column in enumerate(columns):
            for row in range(len(block)):
                out[row, place] = block[row, column]
    else:
        for row in range(len(block)):
            for place in range(len(columns)):
                out[row, place] = block[row, np.uint64(columns[place])]
