"""Sums and scaling of each column on its own. See `cpu.columns` for what the sums are."""

import math

import numpy as np
from numba import cuda

from flamefold_kernels.compiling import Array
from flamefold_kernels.cpu.elementwise import rescaled
from flamefold_kernels.cuda.launching import download, kernel, upload
from flamefold_kernels.cuda.sharing import (
    BATCH,
    Layout,
    copies_of,
    launch_over,
    load_batch,
    or_empty,
    rows_and_column,
    weight_of,
)


def empty_sums(copies: int, width: int) -> Array:
    """Sums, sums of squares, minima, maxima and weights of nothing."""
    start = np.array([0, 0, np.inf, -np.inf, 0])[:, None]
    return upload(np.tile(start, (copies, 1, width)))


def merged(copies: Array) -> np.ndarray:
    """Bring the copies of such a table to the host, as one."""
    linear, squares, low, high, weight = np.moveaxis(download(copies), 1, 0)
    return np.stack([linear.sum(0), squares.sum(0), low.min(0), high.max(0), weight.sum(0)])


def chosen_origins(origin: Array) -> np.ndarray:
    """Bring the origins to the host, with 0 where there was no value to choose."""
    chosen = download(origin)
    return np.where(np.isnan(chosen), 0.0, chosen)


@kernel
def _choose_origins(layout: Layout, block: Array, weights: Array, origin: Array) -> None:
    """Any of a column's values will do, so it does not matter which thread writes last."""
    start, step, column = rows_and_column(cuda.grid(1), layout, len(block))
    for row in range(start, len(block), step):
        if not math.isnan(origin[column]):
            return
        if weight_of(weights, row) > 0 and not math.isnan(block[row, column]):
            origin[column] = block[row, column]


@kernel
def _column_sums(
    layout: Layout, block: Array, weights: Array, origin: Array, unit: Array, sums: Array
) -> None:
    """Without weights, NaN is a gap. With them, it spoils the sums."""
    start, step, column = rows_and_column(cuda.grid(1), layout, len(block))
    values, center, factor = cuda.local.array(BATCH, np.float64), origin[column], unit[column]
    total, linear, squares, low, high = 0.0, 0.0, 0.0, math.inf, -math.inf
    for first in range(start, len(block), step * BATCH):
        load_batch(values, block, first, step, column)
        for k in range(BATCH):
            row, x = first + k * step, values[k]
            weight = weight_of(weights, row) if row < len(block) else 0.0
            if weight > 0 and (len(weights) > 0 or not math.isnan(x)):
                d = (x - center) * factor
                total += weight
                linear += weight * d
                squares += weight * d * d
                low, high = min(low, x), max(high, x)
    if total > 0:
        copy = start % len(sums)
        cuda.atomic.add(sums, (copy, 0, column), linear)
        cuda.atomic.add(sums, (copy, 1, column), squares)
        cuda.atomic.min(sums, (copy, 2, column), low)
        cuda.atomic.max(sums, (copy, 3, column), high)
        cuda.atomic.add(sums, (copy, 4, column), total)


def column_sums(block: Array, weights: Array, origin: Array, unit: Array) -> Array:
    width, weights = len(origin), or_empty(weights)
    origin, sums = upload(origin), empty_sums(copies_of(1024 * width, 256), width)
    launch_over(_choose_origins, block, width, weights, origin)
    launch_over(_column_sums, block, width, weights, origin, unit, sums)
    *others, weight = merged(sums)
    return np.vstack([chosen_origins(origin), weight, *others])


@kernel
def _rescale(
    layout: Layout,
    block: Array,
    out: Array,
    center: Array,
    scale: Array,
    invert: bool,
    fault: Array,
) -> None:
    start, step, column = rows_and_column(cuda.grid(1), layout, len(block))
    values, own = cuda.local.array(BATCH, np.float64), (center[column], scale[column])
    for first in range(start, len(block), step * BATCH):
        load_batch(values, block, first, step, column)
        for k in range(BATCH):
            if first + k * step < len(block):
                place = np.uint64(first + k * step), np.uint64(column)
                out[place] = rescaled(values[k], own, invert)
                if not math.isfinite(out[place]):
                    fault[0] = 1.0


def rescale(block: Array, out: Array, center: Array, scale: Array, invert: bool) -> bool:
    fault = upload(np.zeros(1))
    launch_over(_rescale, block, block.shape[1], out, center, scale, bool(invert), fault)
    return not download(fault)[0]
