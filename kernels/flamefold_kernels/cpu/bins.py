"""Finding each value's bin, and summing the rows of each bin."""

import numpy as np

from flamefold_kernels.compiling import Array, loop
from flamefold_kernels.cpu.memory import aligned_zeros, load, load_across, prefetch, store
from flamefold_kernels.cpu.simd import LANES, fma, maximum, minimum


@loop
def assign_bins(x: Array, out: Array, borders: Array) -> bool:
    """Write each value's bin, or −1 outside the borders. Returns whether all values are finite."""
    bins, finite = len(borders) - 1, True
    low, high = borders[0], borders[bins]
    per_unit = bins / (high - low)
    equal = np.abs((borders - low) * per_unit - np.arange(bins + 1)).max() < 0.1
    for row in range(len(x)):
        value = np.float64(x[row])
        if not low <= value <= high:
            out[row] = -1
            finite &= np.isfinite(value)
            continue
        label = np.uint64(min((value - low) * per_unit, bins - 1) if equal else 0)
        if not (equal and borders[label] <= value < borders[label + np.uint64(1)]):
            label, left = np.uint64(0), np.uint64(bins)
            while left > 1:
                half = left >> np.uint64(1)
                label += half * np.uint64(borders[label + half] <= value)
                left -= half
        out[row] = label
    return finite


@loop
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
