"""Finding each value's bin, and summing the rows of each bin."""

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel, inline
from flamefold_kernels.cpu.memory import aligned_zeros, load, load_across, prefetch, store
from flamefold_kernels.cpu.simd import LANES, fma, maximum, minimum

STRETCH = 256  # values that are labelled at a time


@inline
def _label(x: Array, out: Array, borders: Array, per_unit: float, doubt: float) -> bool:
    """Find each value's bin by halving, among those within `doubt` of its bin if all were equal.

    The values take each step together, so that none waits for a load.
    """
    bins, low, high = len(borders) - 1, borders[0], borders[-1]
    left = int(2 * doubt) + 2 if 2 * doubt + 2 < bins else bins
    for row in range(len(x)):
        lowest = (np.float64(x[row]) - low) * per_unit - doubt
        out[row] = np.int32(min(lowest if lowest > 0 else 0.0, bins - left))
    while left > 1:
        half = left >> 1
        for row in range(len(x)):
            out[row] += half * (borders[np.uint64(out[row] + half)] <= x[row])
        left -= half
    finite = True
    for row in range(len(x)):
        out[row] = out[row] if (x[row] >= low) & (x[row] <= high) else -1
        finite &= np.isfinite(x[row])
    return finite


@cpu_kernel
def assign_bins(x: Array, out: Array, borders: Array) -> bool:
    """Write each value's bin, or −1 outside the borders. Returns whether all values are finite."""
    bins, finite, values = len(borders) - 1, True, np.ascontiguousarray(x)
    per_unit = bins / (borders[-1] - borders[0])
    # How far, in bins, the borders are from equal steps.
    doubt = np.abs((borders - borders[0]) * per_unit - np.arange(bins + 1)).max() + 1e-8
    for start in range(0, len(x), STRETCH):
        stretch = slice(start, start + STRETCH)
        finite &= _label(values[stretch], out[stretch], borders, per_unit, doubt)
    return finite


@inline
def _sum_column(
    block: Array,
    labels: Array,
    weights: Array | None,
    origin: Array,
    unit: float,
    totals: Array,
    sums: Array,
) -> None:
    """`binned_sums` of a single column, for which a vector would waste all its lanes but one."""
    for row in range(np.uint64(len(block))):
        weight = 1.0 if weights is None else weights[row]
        if labels[row] < 0 or weight == 0:
            continue
        label, value = np.uint64(labels[row]), np.float64(block[row, 0])
        own = sums[label]
        if totals[label] == 0:
            own[0, 0] = value if np.isnan(origin[label, 0]) else origin[label, 0]
            own[3, 0] = own[4, 0] = value
        deviation = (value - own[0, 0]) * unit
        totals[label] += weight
        own[1, 0] += weight * deviation
        own[2, 0] += weight * deviation * deviation
        own[3, 0], own[4, 0] = min(own[3, 0], value), max(own[4, 0], value)


@cpu_kernel
def binned_sums(
    block: Array, labels: Array, weights: Array | None, origin: Array, unit: Array
) -> tuple[Array, Array]:
    """For each bin, its weight and the sums of the deviations d = (block − origin) × unit.

    The sums are, by bin, the origin, Σ w d, Σ w d², the minimum and the maximum. Where the given
    origin is NaN, one of the bin's rows serves. Rows of weight zero or label −1 enter nothing.
    """
    bins, width = origin.shape
    padded = -(-width // LANES) * LANES
    sums = aligned_zeros(bins * 5, padded).reshape(bins, 5, padded)
    totals, units = np.zeros(bins), np.zeros(padded)
    for column in range(width):
        units[column] = unit[column]
    if width == 1:
        _sum_column(block, labels, weights, origin, units[0], totals, sums)
        return totals, sums[:, :, :width]
    for row in range(len(block)):
        weight = 1.0 if weights is None else weights[row]
        if labels[row] < 0 or weight == 0:
            continue
        label = np.uint64(labels[row])
        if totals[label] == 0:
            for column in range(width):
                given, value = origin[label, column], block[row, column]
                sums[label, 0, column] = value if np.isnan(given) else given
                sums[label, 3, column] = sums[label, 4, column] = value
        totals[label] += weight
        for first in range(0, width, LANES):
            prefetch(block, (row + 32, first))
            prefetch(block, (row + 32, first + 8))
            x = load_across(block, (row, first))
            d = (x - load(sums, (label, 0, first))) * load(units, (first,))
            store(sums, (label, 1, first), fma(d, weight, load(sums, (label, 1, first))))
            store(sums, (label, 2, first), fma(d * weight, d, load(sums, (label, 2, first))))
            store(sums, (label, 3, first), minimum(x, load(sums, (label, 3, first))))
            store(sums, (label, 4, first), maximum(x, load(sums, (label, 4, first))))
    return totals, sums[:, :, :width]
