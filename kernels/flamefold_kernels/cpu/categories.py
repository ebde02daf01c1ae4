"""Maps that put a stored value in the place of a level."""

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel

TILE = 2048  # rows


@cpu_kernel
def look_up(codes: Array, out: Array, table: Array) -> None:
    """Write the row of the table that each code numbers."""
    for start in range(0, len(codes), TILE):
        these = codes[start : start + TILE]
        for column in range(table.shape[1]):
            values, results = table[:, column], out[start : start + TILE, column]
            for row in range(len(these)):
                results[row] = values[np.uint64(these[row])]


@cpu_kernel
def swap_labels(labels: Array, out: Array, old: Array, new: Array) -> None:
    """Copy the labels, with `new[i]` for `old[i]`."""
    for start in range(0, len(labels), TILE):
        these, results = labels[start : start + TILE], out[start : start + TILE]
        for row in range(len(these)):
            results[row] = these[row]
        for label, replacement in zip(old, new):  # noqa: B905
            for row in range(len(these)):
                results[row] = replacement if these[row] == label else results[row]
