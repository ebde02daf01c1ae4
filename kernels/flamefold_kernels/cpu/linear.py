"""Sums, products and projections of a block's rows.

Rows are turned on their side, a cache-sized tile at a time, so that a vector holds one column of
many rows. That serves any number of columns, any strides and both float types alike.
"""

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel, inline
from flamefold_kernels.cpu.memory import (
    aligned_zeros,
    load,
    load_down,
    prefetch,
    store,
    store_down,
    transpose8x8,
)
from flamefold_kernels.cpu.panels import BAND, GROUP, add_multiples, add_totals, dot_products, zeros
from flamefold_kernels.cpu.simd import (
    LANES,
    Vector,
    fma,
    largest,
    maximum,
    minimum,
    smallest,
    splat,
    sqrt,
    total,
    where,
)

TILE = 128  # rows, or half as many of few columns in C order
AHEAD = 256  # rows of one column that are fetched in a run, in Fortran order
NARROW_COLUMNS = 20  # Their products take too little time to hide the fetching of the next tile.


@inline
def _fill(tile: Array, block: Array, start: int, most: int, padding: Array) -> int:
    """Copy rows from `start` on into the tile's columns, pad to whole vectors, and count them.

    The tile needs room for seven more columns.
    """
    rows, columns = min(most, len(block) - start), block.shape[1]
    whole = rows - rows % LANES
    if block.strides[1] == block.itemsize and columns > 3:
        for row in range(0, whole, 8):
            for column in range(0, columns, 8):
                transpose8x8(block, (start + row, column), tile, (column, row))
    else:
        for row in range(0, whole, LANES):
            for column in range(columns):
                store(tile, (column, row), load_down(block, (start + row, column)))
    if whole < rows:
        for column in range(columns):
            store(tile, (column, whole), splat(np.float64(padding[column])))
            for row in range(whole, rows):
                tile[column, row] = block[start + row, column]
    return rows


@inline
def _fetch(block: Array, start: int, piece: int) -> None:
    """Ask memory for one vector's worth of later rows, in the order in which they lie there.

    Work on the rows from `start` on counts its pieces from 0, one for each vector that it reads.
    """
    for line in range(0, LANES, 8):
        value = piece * LANES + line
        if block.strides[0] > block.strides[1]:
            prefetch(block, (start + TILE, value))
        else:
            value += start % AHEAD * block.shape[1]
            prefetch(block, (start - start % AHEAD + AHEAD + value % AHEAD, value // AHEAD))


@inline
def _add_products(tile: Array, rows: int, block: Array, start: int, products: Array) -> None:
    """Add tile @ tile.T to the lower triangle of `products`, and fetch the next tile meanwhile."""
    columns, fetched = block.shape[1], 0
    pieces = columns * TILE // LANES if columns >= NARROW_COLUMNS else 0
    share = 2 * BAND * 3 * pieces // columns**2 + 1
    for i in range(0, columns, BAND):
        for j in range(i, columns, 3):
            for piece in range(fetched, min(fetched + share, pieces)):
                _fetch(block, start, piece)
            fetched += share
            a, b, c = dot_products(tile, i, j, rows)
            add_totals(products, (j, i), a)
            add_totals(products, (j + 1, i), b)
            add_totals(products, (j + 2, i), c)


@cpu_kernel
def crossed_sums(
    block: Array, weights: Array | None, origin: Array, unit: Array
) -> tuple[Array, Array]:
    """Weighted sums of the deviations d = (block − origin) × unit, and of their products.

    Returns a matrix with the rows Σ w d, Σ w d², minimum and maximum (of the values themselves),
    and Σ w dᵀd. Rows of weight zero enter nothing. The origin must lie
    within the range of the other rows.
    """
    width = block.shape[1]
    step = TILE // 2 if width < NARROW_COLUMNS and block.strides[0] > block.strides[1] else TILE
    tile, roots = aligned_zeros(width + 7, step + 8), aligned_zeros(1, step)
    sums, products = np.zeros((4, width)), np.zeros((width + 2, width + BAND))
    for column in range(width):
        sums[2, column] = sums[3, column] = origin[column]
    for start in range(0, len(block), step):
        if weights is not None:
            for row in range(min(step, len(block) - start)):
                roots[0, row] = np.sqrt(np.float64(weights[start + row]))
        in_place = block.strides[0] == block.itemsize and start + step <= len(block)
        rows = step if in_place else _fill(tile, block, start, step, origin)
        for column in range(width):
            linear, factor = splat(0.0), unit[column]
            low = high = shift = splat(origin[column])
            for row in range(0, rows, LANES):
                if width < NARROW_COLUMNS:
                    _fetch(block, start, (column * step + row) // LANES)
                x = load(block, (start + row, column)) if in_place else load(tile, (column, row))
                root = splat(1.0) if weights is None else load(roots, (0, row))
                x = where(root, x, shift)
                low, high = minimum(x, low), maximum(x, high)
                d = (x - shift) * factor * root
                linear = fma(d, root, linear)
                store(tile, (column, row), d)
            sums[0, column] += total(linear)
            sums[2, column] = min(sums[2, column], smallest(low))
            sums[3, column] = max(sums[3, column], largest(high))
        _add_products(tile, rows, block, start, products)
    for column in range(width):
        sums[1, column] = products[column, column]
        for other in range(column):
            products[other, column] = products[column, other]
    return sums, products[:width, :width]


@inline
def _kept(sums: tuple[Vector, ...], results: Array, first: int, norm: bool) -> Vector:
    """Store the sums, or else return the sum of their squares."""
    squares = splat(0.0)
    for place in range(len(sums)):
        if norm:
            squares = fma(sums[place], sums[place], squares)
        else:
            store(results, (first + place, 0), sums[place])
    return squares


@inline
def _write(out: Array, row: int, column: int, values: Vector, spill: Array) -> None:
    if row + LANES <= len(out):
        store_down(out, (row, column), values)
    else:
        store(spill, (0, 0), values)
        for lane in range(len(out) - row):
            out[row + lane, column] = spill[0, lane]


@cpu_kernel
def project(
    block: Array, out: Array, center: Array, matrix: Array, offset: Array, norm: bool
) -> bool:
    """Write (block − center) @ matrix.T + offset, or the length of each of its rows if `norm`.

    Zeros that lead the matrix's rows cost nothing. Returns whether all that it wrote is finite.
    """
    outputs, width = matrix.shape
    groups = -(-outputs // GROUP)
    packed, skip = np.zeros((groups, width, GROUP)), np.full(groups, width)
    skip[0] = 0  # The first group meets every column, and so every NaN.
    for output in range(outputs):
        group = output // GROUP
        for column in range(width):
            packed[group, column, output % GROUP] = matrix[output, column]
            if column < skip[group] and matrix[output, column] != 0:
                skip[group] = column
    tile, spill = aligned_zeros(width + 7, LANES), aligned_zeros(1, LANES)
    results = aligned_zeros(groups * GROUP, LANES)
    headroom, fault = np.finfo(np.float64).max / np.finfo(out.dtype).max, splat(0.0)
    for row in range(0, len(block), LANES):
        in_place = block.strides[0] == block.itemsize and row + LANES <= len(block)
        if not in_place:
            _fill(tile, block, row, LANES, center)
        for column in range(width):
            _fetch(block, row, column)
            x = load(block, (row, column)) if in_place else load(tile, (column, 0))
            store(tile, (column, 0), x - center[column])
        squares = splat(0.0)
        for group in range(groups):
            first, steps = group * GROUP, range(skip[group], width)
            if outputs - first > 4:
                many = add_multiples(zeros(GROUP), packed[group], 0, tile, steps)
                squares = squares + _kept(many, results, first, norm)
            else:
                few = add_multiples(zeros(4), packed[group], 0, tile, steps)
                squares = squares + _kept(few, results, first, norm)
        if norm:
            fault = fma(sqrt(squares) * headroom, 0.0, fault)
            _write(out, row, 0, sqrt(squares), spill)
            continue
        for output in range(outputs):
            value = load(results, (output, 0)) + offset[output]
            fault = fma(value * headroom, 0.0, fault)
            for line in range(0, LANES, 8):
                prefetch(out, (row + AHEAD + line, output))
            _write(out, row, output, value, spill)
    return bool(total(fault) == 0)
