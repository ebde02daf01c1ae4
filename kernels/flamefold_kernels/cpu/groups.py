"""Counting and sorting rows by a small label. Rows with a negative label belong to no group."""

from typing import Any

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel, inline
from flamefold_kernels.cpu.memory import load_across, prefetch, store_across
from flamefold_kernels.cpu.simd import LANES, at_most, count_bits

FEW_GROUPS = 4  # For so few groups, a vectorised pass for each is quicker.


@cpu_kernel
def count_labels(labels: Array, groups: int) -> Array:
    """How many rows each group has."""
    counts = np.zeros(groups, np.int64)
    if groups <= FEW_GROUPS:
        for group in range(groups):
            count = 0
            for row in range(len(labels)):
                count += labels[row] == group
            counts[group] = count
        return counts
    copies = np.zeros((4, groups + 1), np.int64)  # A run of one label then adds to four counters.
    for row in range(len(labels)):
        copies[row & 3, max(labels[row], -1) + 1] += 1
    for group in range(groups):
        counts[group] = sum(copies[:, group + 1])
    return counts


@inline
def _copy_row(values: Array, row: int, later: int, out: Array, place: Any) -> bool:
    finite = 0
    for first in range(0, values.shape[1], LANES):
        prefetch(values, (later, first))
        prefetch(values, (later, first + 8))
        prefetch(out, (place + 4, first))
        prefetch(out, (place + 4, first + 8))
        x = load_across(values, (row, first))
        store_across(out, (place, first), x)
        finite += count_bits(at_most(x * 0.0, 0.0))
    return bool(finite == values.shape[1])


@cpu_kernel
def place_rows(
    labels: Array, places: Array, starts: Array, first_row: int, values: Array, out: Array
) -> bool:
    """Write each row's number to `places` and its values to `out`, a group's from its start on.

    Returns whether all the values are finite.
    """
    free, finite = starts.copy(), True
    for row in range(len(labels)):
        label = np.int64(labels[row])
        if label >= 0:
            place = np.uint64(free[label])
            free[label] += 1
            places[place] = first_row + row
            if values is not None:
                finite &= _copy_row(values, row, row + 16, out, np.int64(place))
    return finite
