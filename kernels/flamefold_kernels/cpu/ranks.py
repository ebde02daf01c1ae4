"""The loop behind exact quantiles."""

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel, inline
from flamefold_kernels.cpu.memory import load_across, prefetch
from flamefold_kernels.cpu.simd import LANES, at_most, count_bits, less, lowest_bit


@inline
def _mark(x: Array, rows: range, low: float, high: float, counts: Array, marks: Array) -> None:
    """Add to the four counts, and set a bit for each of the rows that lies between the bounds."""
    a = b = c = d = 0
    ahead = 512 if x.strides[0] == x.itemsize else 0
    for start in rows:
        word = 0
        for row in range(start, min(start + 64, len(x)), LANES):
            prefetch(x, (row + ahead,))
            prefetch(x, (row + ahead + 8,))
            values = load_across(x, (row,))
            up_to_low, under_high = at_most(values, low), less(values, high)
            a, b = a + count_bits(less(values, low)), b + count_bits(up_to_low)
            c, d = c + count_bits(under_high), d + count_bits(at_most(values, high))
            word |= (under_high & ~up_to_low) << (row - start)
        marks[np.uint64(start >> 6)] = word
    for side, count in enumerate((a, b, c, d)):
        counts[side] += count


@cpu_kernel
def between(block: Array, columns: Array, bounds: Array, thinning: Array) -> tuple[Array, ...]:
    rows, windows = len(block), len(columns)
    counts, marks = np.zeros((windows, 4), np.int64), np.empty((windows, -(-rows // 64)), np.int64)
    by_row = abs(block.strides[0]) > abs(block.strides[1]) and block.shape[1] > 1
    tile = 64 * max(64 // block.shape[1], 1) if by_row else 2**14
    for start in range(0, rows, tile):
        words = range(start, min(start + tile, rows), 64)
        for i in range(windows):
            _mark(block[:, columns[i]], words, bounds[i, 0], bounds[i, 1], counts[i], marks[i])
    ends, size = np.empty(windows, np.int64), 0
    for i in range(windows):
        size += len(range(thinning[i, 0], counts[i, 2] - counts[i, 1], thinning[i, 1]))
        ends[i] = size
    places, values, size = np.empty(size, np.int64), np.empty(size), 0
    for i in range(windows):
        first, (wait, step) = size, thinning[i]
        for number in range(marks.shape[1]):
            word = marks[i, number]
            while word:
                if wait == 0:
                    places[size] = 64 * number + lowest_bit(word)
                    size, wait = size + 1, step
                word, wait = word & word - 1, wait - 1
        for place in range(first, size):
            values[place] = block[places[place], columns[i]]
    return counts, places, values, ends
