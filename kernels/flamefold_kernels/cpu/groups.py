"""Counting and sorting rows by a small label. Rows with a negative label belong to no group."""

import numpy as np

from flamefold_kernels.compiling import Array, loop


@loop
def count_labels(labels: Array, groups: int) -> Array:
    """How many rows each group has."""
    copies = np.zeros((4, groups + 1), np.int64)  # A run of one label then adds to four counters.
    for row in range(len(labels)):
        copies[row & 3, max(labels[row], -1) + 1] += 1
    counts = np.empty(groups, np.int64)
    for group in range(groups):
        counts[group] = sum(copies[:, group + 1])
    return counts


@loop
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
                for column in range(values.shape[1]):
                    out[place, column] = values[row, column]
                    finite &= np.isfinite(values[row, column])
    return finite
