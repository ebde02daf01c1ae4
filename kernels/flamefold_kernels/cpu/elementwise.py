"""Maps in which each value depends on itself, its column and its row alone."""

from typing import Any

import numpy as np
from numba import njit

from flamefold_kernels.compiling import Array, loop, part

FOLD = 512  # Short rows are laid end to end until they are about this long.

_ROOT_HALF = np.float64(0.5**0.5).view(np.int64)
# The logarithm of 2, in a part whose multiples are exact and the rest, and the logarithm of e.
_NATURAL = 0.6931471803691238, 1.9082149292705877e-10, 1.0
_DECIMAL = 0.30102999566361177, 3.694239077158931e-13, 0.4342944819032518


@part
def rescaled(x: float, center: float, scale: float, invert: bool) -> float:
    return x * scale + center if invert else (x - center) / scale


@part
def _pivoted(x: float, positive: float, negative: float, invert: bool) -> float:
    scale = positive if x > 0 else negative
    return x * scale if invert else x / scale


@part
def _log(x: float, decimal: bool, correction: float) -> float:
    """A logarithm without branches or calls, so that it vectorises. NaN unless x is positive.

    With x = m × 2ᵉ and s = (m − 1) / (m + 1), ln m = 2 artanh s. `correction` is added to ln x.
    """
    subnormal = x < 2.0**-1000
    bits = np.float64(x * 2.0**100 if subnormal else x).view(np.int64)
    exponent = (bits - _ROOT_HALF) >> 52
    f = np.int64(bits - (exponent << 52)).view(np.float64) - 1
    e, s = np.float64(np.int32(exponent)) - (100.0 if subnormal else 0.0), f / (2 + f)
    z = s * s
    w = z * z
    odd = (((w * (2 / 19) + 2 / 15) * w + 2 / 11) * w + 2 / 7) * w + 2 / 3
    even = (((w * (2 / 21) + 2 / 17) * w + 2 / 13) * w + 2 / 9) * w + 2 / 5
    series = odd * z + even * w
    small = f - (s * (f - series) - correction)
    high, low, factor = _DECIMAL if decimal else _NATURAL
    return e * high + (e * low + small * factor) if 0 < x < np.inf else np.nan


@part
def _plain_log(x: float, _: float, __: float, decimal: bool) -> float:
    return _log(np.float64(x), decimal, 0.0)


@part
def _symlog(x: float, threshold: float, _: float, continuous: bool) -> float:
    size = abs(np.float64(x))
    if continuous:
        ratio = size / threshold
        lost = (ratio - ((1 + ratio) - 1)) / (1 + ratio)  # in rounding 1 + ratio
        return np.copysign(_log(1 + ratio, True, lost), x)
    return _log(size, True, 0.0) * np.copysign(1.0, x) if size > threshold else x


@part
def _filled(x: float, fill: float, _: float, __: bool) -> float:
    return fill if np.isnan(x) else x


@njit(inline="always")  # type: ignore[untyped-decorator]
def _by_column(formula: Any, block: Array, out: Array, a: Array, b: Array, flag: bool) -> bool:
    """Write `formula(x, a, b, flag)` with each column's a and b; say if all of it is finite.

    `out` is some rows of an array in C or in Fortran order.
    """
    rows, width = block.shape
    finite = True
    if out.strides[0] == out.itemsize and (width == 1 or not out.flags.c_contiguous):
        for column in range(width):  # On a slice that is contiguous, the call copies nothing.
            x, y = np.ascontiguousarray(block[:, column]), np.ascontiguousarray(out[:, column])
            own_a, own_b = a[column], b[column]
            for row in range(rows):
                y[row] = formula(x[row], own_a, own_b, flag)
                finite &= np.isfinite(y[row])
        return finite
    assert out.flags.c_contiguous
    length = width * -(-FOLD // width)
    long_a, long_b = np.empty(length), np.empty(length)
    for place in range(length):
        long_a[place], long_b[place] = a[place % width], b[place % width]
    values, results = np.ascontiguousarray(block).ravel(), np.ascontiguousarray(out).ravel()
    for start in range(0, len(values), length):
        x, y = values[start : start + length], results[start : start + length]
        for place in range(len(x)):
            y[place] = formula(x[place], long_a[place], long_b[place], flag)
            finite &= np.isfinite(y[place])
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
def logarithm(block: Array, out: Array, decimal: bool) -> bool:
    unused = np.zeros(block.shape[1])
    return _by_column(_plain_log, block, out, unused, unused, decimal)


@loop
def symlog(block: Array, out: Array, threshold: float, continuous: bool) -> bool:
    thresholds = np.full(block.shape[1], threshold)
    return _by_column(_symlog, block, out, thresholds, thresholds, continuous)


@loop
def fill_missing(block: Array, out: Array, fills: Array) -> None:
    _by_column(_filled, block, out, fills, fills, False)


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
    if out.strides[0] == out.itemsize:
        for place, column in enumerate(columns):
            x, y = np.ascontiguousarray(block[:, column]), np.ascontiguousarray(out[:, place])
            for row in range(len(x)):
                y[row] = x[row]
    else:
        for row in range(len(block)):
            for place in range(len(columns)):
                out[row, place] = block[row, np.uint64(columns[place])]
