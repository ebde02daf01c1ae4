"""Sums of each column on its own. See `cpu.columns` for what is returned."""

import math

import numpy as np
from numba import cuda

from flamefold_kernels.compiling import Array
from flamefold_kernels.cuda.launching import (
    copies_of,
    download,
    kernel,
    launch_over,
    or_ones,
    rows_and_part,
    upload,
    weight_of,
)
from flamefold_kernels.cuda.linear import Layout, empty_sums, merged
from flamefold_kernels.cuda.origins import choose_origins


@kernel
def _column_sums(
    layout: Layout,
    block: Array,
    weights: Array,
    gaps: bool,
    origin: Array,
    unit: Array,
    totals: Array,
    sums: Array,
) -> None:
    start, step, column = rows_and_part(cuda.grid(1), layout, len(block))
    total, linear, squares, low, high = 0.0, 0.0, 0.0, math.inf, -math.inf
    for row in range(start, len(block), step):
        x, weight = np.float64(block[row, column]), weight_of(weights, row)
        if weight > 0 and not (gaps and math.isnan(x)):
            d = (x - origin[0, column]) * unit[column]
            total, linear, squares = total + weight, linear + weight * d, squares + weight * d * d
            low, high = min(low, x), max(high, x)
    if total > 0:
        copy = start % len(sums)
        cuda.atomic.add(totals, (copy, column), total)
        cuda.atomic.add(sums, (copy, 0, column), linear)
        cuda.atomic.add(sums, (copy, 1, column), squares)
        cuda.atomic.min(sums, (copy, 2, column), low)
        cuda.atomic.max(sums, (copy, 3, column), high)


def column_sums(block: Array, weights: Array, origin: Array, unit: Array, valid: None) -> Array:
    """Arrow's bitmaps stay on the host, so `valid` is None."""
    width, copies, gaps = len(origin), copies_of(64 * len(origin)), weights is None
    origin, weights = upload(origin[None]), upload(or_ones(weights))
    totals, sums = upload(np.zeros((copies, width))), empty_sums(copies, width)
    chosen = choose_origins(block, np.zeros(1, np.int64), weights, origin)
    launch_over(_column_sums, block, width, weights, gaps, origin, unit, totals, sums)
    return np.vstack([chosen, download(totals).sum(0), merged(sums)])
