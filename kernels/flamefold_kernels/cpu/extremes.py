"""The smallest and the largest value of a vector, in one pass."""

from typing import Any

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel
from flamefold_kernels.cpu.memory import load_down, prefetch
from flamefold_kernels.cpu.simd import LANES, fma, largest, maximum, minimum, smallest, splat, total


@cpu_kernel
def _of_integers(x: Array) -> tuple[int, int]:
    low = high = x[0]
    for row in range(len(x)):
        low, high = min(low, x[row]), max(high, x[row])
    return low, high


@cpu_kernel
def _of_floats(x: Array) -> tuple[float, float]:
    whole, fault = len(x) - len(x) % LANES, splat(0.0)
    lows = highs = splat(np.float64(x[0]))
    for row in range(0, whole, LANES):
        prefetch(x, (row + 512,))
        values = load_down(x, (row,))
        lows, highs, fault = minimum(values, lows), maximum(values, highs), fma(values, 0.0, fault)
    for row in range(whole, len(x)):
        value = np.float64(x[row])
        lows, highs, fault = minimum(value, lows), maximum(value, highs), fma(value, 0.0, fault)
    return (smallest(lows), largest(highs)) if total(fault) == 0 else (np.nan, np.nan)


def span_of(x: Array) -> Any:
    """They are NaN if any value is not finite."""
    return _of_floats(x) if x.dtype.kind == "f" else _of_integers(x)
