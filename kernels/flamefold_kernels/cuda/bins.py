"""Summing the rows of each bin. See `cpu.bins` for what is returned."""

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
def _binned_sums(
    layout: Layout,
    block: Array,
    labels: Array,
    weights: Array,
    origin: Array,
    unit: Array,
    totals: Array,
    sums: Array,
) -> None:
    start, step, column = rows_and_part(cuda.grid(1), layout, len(block))
    copy = start % len(sums)
    for row in range(start, len(block), step):
        label, weight = labels[row], weight_of(weights, row)
        if label >= 0 and weight > 0:
            x = np.float64(block[row, column])
            d = (x - origin[label, column]) * unit[column]
            cuda.atomic.add(sums, (copy, label, 0, column), weight * d)
            cuda.atomic.add(sums, (copy, label, 1, column), weight * d * d)
            if x < sums[copy, label, 2, column]:
                cuda.atomic.min(sums, (copy, label, 2, column), x)
            if x > sums[copy, label, 3, column]:
                cuda.atomic.max(sums, (copy, label, 3, column), x)
            if column == 0:
                cuda.atomic.add(totals, (copy, label), weight)


def binned_sums(
    block: Array, labels: Array, weights: Array, origin: Array, unit: Array
) -> tuple[Array, Array]:
    (bins, width), copies = origin.shape, copies_of(16 * origin.size)
    origin, totals, sums = (
        upload(origin),
        upload(np.zeros((copies, bins))),
        empty_sums(copies, bins, width),
    )
    weights = upload(or_ones(weights))
    chosen = choose_origins(block, labels, weights, origin)
    launch_over(_binned_sums, block, width, labels, weights, origin, unit, totals, sums)
    return download(totals).sum(0), np.concatenate([chosen[:, None], merged(sums)], axis=1)
