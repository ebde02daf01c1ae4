"""Summing the rows of each bin. See `cpu.bins` for what is returned.

A table has the five rows of `empty_sums`, with a place for each column of each bin, in as many
copies as there is room for. It is flat, so that the same code adds to one in shared memory.
"""

import math

import numpy as np
from numba import cuda

from flamefold_kernels.compiling import Array
from flamefold_kernels.cuda.columns import chosen_origins, empty_sums, merged
from flamefold_kernels.cuda.launching import device_function, kernel, upload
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

SHARED = 4096  # Values of a block's own table. Larger tables are so seldom contended for.
LINEAR, SQUARES, LOW, HIGH, WEIGHT = range(5)


@kernel
def _choose_origins(
    layout: Layout, labels: Array, block: Array, weights: Array, origin: Array
) -> None:
    """Any of a bin's values will do, so it does not matter which thread writes last."""
    start, step, _ = rows_and_column(cuda.grid(1), layout, len(block))
    for row in range(start, len(block), step):
        label = labels[row]
        if label >= 0 and weight_of(weights, row) > 0 and math.isnan(origin[label, 0]):
            for column in range(block.shape[1]):
                origin[label, column] = block[row, column]


@device_function
def _add_rows(
    table: Array,
    copies: int,
    layout: Layout,
    block: Array,
    labels: Array,
    weights: Array,
    origin: Array,
    unit: Array,
) -> None:
    # A warp takes few rows whatever the order in memory, so that its threads seldom share a bin.
    start, step, column = rows_and_column(cuda.grid(1), (layout[0], layout[1], 1), len(block))
    values, bins = cuda.local.array(BATCH, np.float64), cuda.local.array(BATCH, np.int64)
    size, factor = origin.size, unit[column]
    own = start % copies * 5 * size + column
    for first in range(start, len(block), step * BATCH):
        load_batch(values, block, first, step, column)
        for k in range(BATCH):
            bins[k] = labels[np.uint64(first + k * step)] if first + k * step < len(block) else -1
        for k in range(BATCH):
            weight = weight_of(weights, first + k * step) if bins[k] >= 0 else 0.0
            if weight > 0:
                x, place = values[k], own + bins[k] * block.shape[1]
                d = (x - origin[np.uint64(bins[k]), np.uint64(column)]) * factor
                cuda.atomic.add(table, np.uint64(place + LINEAR * size), weight * d)
                cuda.atomic.add(table, np.uint64(place + SQUARES * size), weight * d * d)
                if x < table[np.uint64(place + LOW * size)]:
                    cuda.atomic.min(table, place + LOW * size, x)
                if x > table[np.uint64(place + HIGH * size)]:
                    cuda.atomic.max(table, place + HIGH * size, x)
                if column == 0:
                    cuda.atomic.add(table, np.uint64(place + WEIGHT * size), weight)


@kernel
def _binned_sums(
    layout: Layout,
    block: Array,
    labels: Array,
    weights: Array,
    origin: Array,
    unit: Array,
    sums: Array,
) -> None:
    table, size = cuda.shared.array(SHARED, np.float64), origin.size
    copies = min(SHARED // (5 * size), cuda.blockDim.x)
    if copies == 0:
        _add_rows(sums, len(sums) // (5 * size), layout, block, labels, weights, origin, unit)
        return
    for place in range(cuda.threadIdx.x, copies * 5 * size, cuda.blockDim.x):
        kind = place // size % 5
        table[place] = math.inf if kind == LOW else (-math.inf if kind == HIGH else 0.0)
    cuda.syncthreads()
    _add_rows(table, copies, layout, block, labels, weights, origin, unit)
    cuda.syncthreads()
    own = cuda.blockIdx.x * 5 * size % len(sums)
    for place in range(cuda.threadIdx.x, 5 * size, cuda.blockDim.x):
        kind = place // size
        for copy in range(copies):
            value = table[copy * 5 * size + place]
            if kind == LOW:
                cuda.atomic.min(sums, own + place, value)
            elif kind == HIGH:
                cuda.atomic.max(sums, own + place, value)
            elif value != 0:
                cuda.atomic.add(sums, own + place, value)


def binned_sums(
    block: Array, labels: Array, weights: Array, origin: Array, unit: Array
) -> tuple[Array, Array]:
    bins, width = origin.shape
    sums = empty_sums(copies_of(128 * origin.size), origin.size)
    origin, weights = upload(origin), or_empty(weights)
    launch_over(_choose_origins, labels, 1, block, weights, origin)
    launch_over(_binned_sums, block, width, labels, weights, origin, unit, sums.reshape(-1))
    *others, weight = merged(sums).reshape(5, bins, width)
    return weight[:, 0], np.stack([chosen_origins(origin), *others], axis=1)
