"""Sums, products and projections of a block's rows.

Rows are turned on their side, a cache-sized tile at a time, so that a vector holds one column of
many rows. That serves any number of columns, any strides and both float types alike.
"""

import numpy as np

from flamefold_kernels.compiling import Array, loop, part
from flamefold_kernels.cpu.memory import (
    aligned_zeros,
    load,
    load_down,
    prefetch,
    store,
    store_down,
    turn,
)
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

TILE = 256  # rows


@part
def _fill(tile: Array, block: Array, start: int, most: int, padding: Array) -> int:
    """Copy rows from `start` on into the tile's columns, pad to whole vectors, and count them.

    The tile needs room for seven more columns.
    """
    rows, columns = min(most, len(block) - start), block.shape[1]
    whole = rows - rows % LANES
    if block.strides[1] == block.itemsize and columns > 3:
        for row in range(0, whole, 8):
            for column in range(0, columns, 8):
                turn(block, (start + row, column), tile, (column, row))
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


@part
def _fetch_ahead(block: Array, row: int, column: int) -> None:
    """Ask memory for a vector's worth of the next tile, while this one is being worked on."""
    for line in range(0, LANES, 8):
        if block.strides[0] > block.strides[1]:
            prefetch(block, (row + TILE, column * LANES + line))
        else:
            prefetch(block, (row + TILE + line, column))


@part
def _add_products(tile: Array, rows: int, block: Array, start: int, products: Array) -> None:
    """Add tile @ tile.T to the upper triangle of `products`, two by three entries at a time."""
    columns = block.shape[1]
    for i in range(0, columns, 2):
        for j in range(i, columns, 3):
            a0 = a1 = a2 = b0 = b1 = b2 = splat(0.0)
            for row in range(0, rows, LANES):
                if j == i:  # The other half is fetched while the deviations are taken.
                    _fetch_ahead(block, start + row, i)
                a, b = load(tile, (i, row)), load(tile, (i + 1, row))
                x, y, z = load(tile, (j, row)), load(tile, (j + 1, row)), load(tile, (j + 2, row))
                a0, a1, a2 = fma(a, x, a0), fma(a, y, a1), fma(a, z, a2)
                b0, b1, b2 = fma(b, x, b0), fma(b, y, b1), fma(b, z, b2)
            for step, (upper, lower) in enumerate(((a0, b0), (a1, b1), (a2, b2))):
                products[i, j + step] += total(upper)
                products[i + 1, j + step] += total(lower)


@loop
def crossed_sums(
    block: Array, weights: Array | None, origin: Array, unit: Array
) -> tuple[Array, Array]:
    """Weighted sums of the deviations d = (block − origin) × unit, and of their products.

    Returns a matrix with the rows Σ w d, Σ w d², minimum and maximum (of the values themselves),
    and Σ w dᵀd. Rows of weight zero enter nothing. The origin must lie
    within the range of the other rows.
    """
    width = block.shape[1]
    step = TILE if width < 20 else TILE // 2
    tile, roots = aligned_zeros(width + 7, step + 8), aligned_zeros(1, step)
    sums, products = np.zeros((4, width)), np.zeros((width + 2, width + 2))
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
                if column % 2:
                    _fetch_ahead(block, start + row, column)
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
            products[column, other] = products[other, column]
    return sums, products[:width, :width]


@part
def _four_products(
    tile: Array, matrix: Array, first: int, skip: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """Four rows of the matrix from `first` on, times the tile's rows."""
    a = b = c = d = splat(0.0)
    for column in range(np.uint64(skip), np.uint64(matrix.shape[1])):
        x = load(tile, (column, 0))
        a, b = fma(x, matrix[first, column], a), fma(x, matrix[first + 1, column], b)
        c, d = fma(x, matrix[first + 2, column], c), fma(x, matrix[first + 3, column], d)
    return a, b, c, d


@part
def _write(out: Array, row: int, column: int, values: Vector, spill: Array) -> None:
    if row + LANES <= len(out):
        store_down(out, (row, column), values)
    else:
        store(spill, (0, 0), values)
        for lane in range(len(out) - row):
            out[row + lane, column] = spill[0, lane]


@loop
def project(
    block: Array, out: Array, center: Array, matrix: Array, offset: Array, norm: bool
) -> bool:
    """Write (block − center) @ matrix.T + offset, or the length of each of its rows if `norm`.

    Zeros that lead the matrix's rows cost nothing. Returns whether all that it wrote is finite.
    """
    outputs, width = matrix.shape
    groups = -(-outputs // 4)
    padded, shift, skip = np.zeros((4 * groups, width)), np.zeros(4 * groups), np.zeros(groups)
    for output in range(outputs):
        shift[output] = offset[output]
        for column in range(width):
            padded[output, column] = matrix[output, column]
    for group in range(1, groups):  # The first group meets every column, and so every NaN.
        column = 0
        while column < width and not padded[4 * group : 4 * group + 4, column].any():
            column += 1
        skip[group] = column
    tile, spill = aligned_zeros(width + 7, LANES), aligned_zeros(1, LANES)
    headroom, fault = np.finfo(np.float64).max / np.finfo(out.dtype).max, splat(0.0)
    for row in range(0, len(block), LANES):
        in_place = block.strides[0] == block.itemsize and row + LANES <= len(block)
        if not in_place:
            _fill(tile, block, row, LANES, center)
        for column in range(width):
            _fetch_ahead(block, row, column)
            x = load(block, (row, column)) if in_place else load(tile, (column, 0))
            store(tile, (column, 0), x - center[column])
        squares = splat(0.0)
        for group in range(groups):
            a, b, c, d = _four_products(tile, padded, 4 * group, int(skip[group]))
            if norm:
                squares = squares + (a * a + b * b) + (c * c + d * d)
                continue
            for step, product in enumerate((a, b, c, d)):
                if 4 * group + step < outputs:
                    value = product + shift[4 * group + step]
                    fault = fma(value * headroom, 0.0, fault)
                    _write(out, row, 4 * group + step, value, spill)
        if norm:
            fault = fma(sqrt(squares) * headroom, 0.0, fault)
            _write(out, row, 0, sqrt(squares), spill)
    return bool(total(fault) == 0)
