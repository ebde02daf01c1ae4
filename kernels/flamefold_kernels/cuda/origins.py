"""Choosing the values about which sums are taken."""

import math

import numpy as np
from numba import cuda

from flamefold_kernels.compiling import Array
from flamefold_kernels.cuda.launching import download, kernel, launch_over, rows_and_part, weight_of
from flamefold_kernels.cuda.linear import Layout


@kernel
def _choose_origins(
    layout: Layout, block: Array, labels: Array, weights: Array, origin: Array
) -> None:
    """Any of a bin's values will do, so it does not matter which thread writes last."""
    start, step, column = rows_and_part(cuda.grid(1), layout, len(block))
    for row in range(start, len(block), step):
        label = labels[min(row, len(labels) - 1)]
        wanted = label >= 0 and weight_of(weights, row) > 0 and math.isnan(origin[label, column])
        if wanted and not math.isnan(block[row, column]):
            origin[label, column] = block[row, column]


def choose_origins(block: Array, labels: Array, weights: Array, origin: Array) -> np.ndarray:
    """Put one of each bin's values where its origin is NaN. A single label stands for all rows.

    Returns a copy on the host, with 0 for a bin without a value.
    """
    launch_over(_choose_origins, block, block.shape[1], labels, weights, origin)
    chosen = download(origin)
    return np.where(np.isnan(chosen), 0.0, chosen)
