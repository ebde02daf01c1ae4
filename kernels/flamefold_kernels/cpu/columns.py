"""Sums of each column on its own, read in the order in which the block lies in memory."""

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel, inline
from flamefold_kernels.cpu.memory import aligned_zeros, load, load_across, prefetch, store
from flamefold_kernels.cpu.simd import (
    LANES,
    Vector,
    fma,
    is_number,
    largest,
    maximum,
    minimum,
    smallest,
    splat,
    total,
    where,
)

TILE_VALUES = 2**12  # Each tile is summed apart, which bounds the round-off.

#: Σ w, Σ w d, Σ w d², the minimum and the maximum.
Sums = tuple[Vector, Vector, Vector, Vector, Vector]


@inline
def _of_nothing() -> Sums:
    return splat(0.0), splat(0.0), splat(0.0), splat(np.inf), splat(-np.inf)


@inline
def _added(sums: Sums, x: Vector, weight: Vector, origin: Vector, unit: Vector) -> Sums:
    weights, linear, squares, low, high = sums
    x, weight = where(weight, x, origin), maximum(weight, 0.0)
    d = (x - origin) * unit
    share = d * weight
    return (
        weights + weight,
        linear + share,
        fma(share, d, squares),
        minimum(x, low),
        maximum(x, high),
    )


@inline
def _down(columns: Array, weights: Array | None, unit: Array, result: Array) -> None:
    """A vector holds one column of many rows."""
    rows = columns.shape[1]
    for start in range(0, rows, TILE_VALUES):
        for column in range(len(columns)):
            sums, origin, factor = _of_nothing(), splat(result[0, column]), splat(unit[column])
            for row in range(start, min(start + TILE_VALUES, rows), LANES):
                prefetch(columns, (column, row + 512))
                prefetch(columns, (column, row + 520))
                x = load_across(columns, (column, row))
                weight = is_number(x) if weights is None else load_across(weights, (row,))
                sums = _added(sums, x, weight, origin, factor)
            for place in range(3):
                result[place + 1, column] += total(sums[place])
            result[4, column] = min(result[4, column], smallest(sums[3]))
            result[5, column] = max(result[5, column], largest(sums[4]))


@inline
def _across(block: Array, weights: Array | None, unit: Array, result: Array) -> None:
    """A vector holds many columns of one row."""
    rows, width = block.shape
    step = max(TILE_VALUES // width, 8)
    for start in range(0, rows, step):
        for first in range(0, width, LANES):
            sums = _of_nothing()
            origin, factor = load(result, (0, first)), load_across(unit, (first,))
            for row in range(start, min(start + step, rows)):
                prefetch(block, (row + step, first))
                prefetch(block, (row + step, first + 8))
                x = load_across(block, (row, first))
                weight = is_number(x) if weights is None else splat(weights[row])
                sums = _added(sums, x, weight, origin, factor)
            for place in range(3):
                store(result, (place + 1, first), load(result, (place + 1, first)) + sums[place])
            store(result, (4, first), minimum(sums[3], load(result, (4, first))))
            store(result, (5, first), maximum(sums[4], load(result, (5, first))))


@inline
def _some_value(x: Array, weights: Array | None) -> float:
    """A value that counts, from the middle if it can be, or else 0."""
    for rows in (range(len(x) // 2, len(x)), range(len(x) // 2)):
        for row in rows:
            counts = not np.isnan(x[row]) if weights is None else weights[row] > 0
            if counts:
                return np.float64(x[row])
    return 0.0


@cpu_kernel
def column_sums(block: Array, weights: Array | None, origin: Array, unit: Array) -> Array:
    """Weighted sums of the deviations d = (block − origin) × unit.

    The result's rows are the origin, Σ w, Σ w d, Σ w d², the minimum and the maximum. Where the
    given origin is NaN, one of the column's values serves; otherwise it must lie in their range.
    Rows of weight zero enter nothing. Without weights, w is 0 for NaN and 1 for the rest.
    """
    width = block.shape[1]
    result = aligned_zeros(6, -(-width // LANES) * LANES)
    result[4], result[5] = np.inf, -np.inf
    for column in range(width):
        given = origin[column]
        result[0, column] = _some_value(block[:, column], weights) if np.isnan(given) else given
    if width < 7 or abs(block.strides[0]) <= abs(block.strides[1]):
        _down(block.T, weights, unit, result)
    else:
        _across(block, weights, unit, result)
    return result[:, :width]
