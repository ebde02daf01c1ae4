"""Products and projections of a block's rows. See `cpu.linear` for what each returns.

Both kernels centre a tile of rows into shared memory, so that each value is read and centred once.
"""

import math

import numpy as np
from numba import cuda

from flamefold_kernels.compiling import Array
from flamefold_kernels.cuda import launching
from flamefold_kernels.cuda.columns import empty_sums, merged
from flamefold_kernels.cuda.launching import THREADS, download, kernel, launch, upload
from flamefold_kernels.cuda.sharing import (
    BATCH,
    blocks_for,
    copies_of,
    is_by_row,
    lane_and_column,
    load_batch,
    or_empty,
    weight_of,
)

TILE = 3200  # Values in shared memory, which hold a row of up to 3,072 columns to project.
LINES = 81  # Enough for the groups of 96 columns, and odd, which spreads them over the banks.
WARP = 32


@kernel
def _crossed_sums(
    block: Array,
    by_row: bool,
    weights: Array,
    origin: Array,
    unit: Array,
    pairs: Array,
    sums: Array,
    products: Array,
) -> None:
    """Each thread first loads one column of the tile, and then multiplies four with four others.

    A line of the tile has a group of four columns of one row, and that row's weight.
    """
    tile = cuda.shared.array((BATCH, LINES, 5), np.float64)
    values, crossed = cuda.local.array(BATCH, np.float64), cuda.local.array((4, 4), np.float64)
    thread, threads, width = cuda.threadIdx.x, cuda.blockDim.x, block.shape[1]
    groups = (width + 3) // 4
    lanes = threads // (4 * groups)
    height = lanes * BATCH
    if cuda.blockIdx.x * height >= len(block):
        return
    lane, column = lane_and_column(thread, lanes, 4 * groups, by_row)
    source, own_line = min(column, width - 1), np.uint32(lane * groups + column // 4)
    center, factor = origin[source], unit[source]
    teams, team = threads // len(pairs), thread // len(pairs)
    i, j = pairs[thread % len(pairs), 0], pairs[thread % len(pairs), 1]
    linear, low, high = 0.0, math.inf, -math.inf
    for a in range(4):
        for b in range(4):
            crossed[a, b] = 0.0
    for start in range(cuda.blockIdx.x * height, len(block), cuda.gridDim.x * height):
        if lane < lanes:
            load_batch(values, block, start + lane, lanes, source)
            for k in range(BATCH):
                row, deviation = start + lane + k * lanes, 0.0
                weight = weight_of(weights, row) if row < len(block) else 0.0
                if weight > 0:
                    deviation = (values[k] - center) * factor
                    linear += weight * deviation
                    low, high = min(low, values[k]), max(high, values[k])
                tile[k, own_line, column % 4] = deviation
                if column % 4 == 0:
                    tile[k, own_line, 4] = weight
        cuda.syncthreads()
        row = team
        while team < teams and row < height:  # A `range` would divide for each tile.
            k, line = row % BATCH, row // BATCH * groups
            for a in range(4):
                left = tile[k, np.uint32(line + i), a] * tile[k, np.uint32(line + i), 4]
                for b in range(4):
                    crossed[a, b] += left * tile[k, np.uint32(line + j), b]
            row += teams
        cuda.syncthreads()
    copy = cuda.blockIdx.x % len(sums)
    if lane < lanes and column < width:
        cuda.atomic.add(sums, (copy, 0, column), linear)
        cuda.atomic.min(sums, (copy, 2, column), low)
        cuda.atomic.max(sums, (copy, 3, column), high)
    for a in range(4):
        for b in range(4):
            cuda.atomic.add(products, (copy, 4 * i + a, 4 * j + b), crossed[a, b])


def crossed_sums(block: Array, weights: Array, origin: Array, unit: Array) -> tuple[Array, Array]:
    count, width = block.shape
    groups = -(-width // 4)
    pairs = np.transpose(np.triu_indices(groups))
    threads = max(launching.THREADS, len(pairs), 4 * groups)
    copies = copies_of(1024 * groups**2)
    sums, products = empty_sums(copies, width), upload(np.zeros((copies, 4 * groups, 4 * groups)))
    blocks = blocks_for(count * width, 16 * BATCH * threads)
    arguments = block, is_by_row(block), or_empty(weights), origin, unit, pairs, sums, products
    launch(_crossed_sums, blocks, threads, *arguments)
    upper, totals = np.triu(download(products).sum(0)[:width, :width]), merged(sums)[:4]
    totals[1] = upper.diagonal()
    return totals, upper + np.triu(upper, 1).T


@kernel
def _project(
    block: Array,
    by_row: bool,
    out: Array,
    center: Array,
    matrix: Array,
    offset: Array,
    norm: bool,
    height: int,
    fault: Array,
) -> None:
    """A team of threads shares each of the tile's rows, each taking four outputs at a time."""
    tile = cuda.shared.array(TILE, np.float64)
    squares = cuda.shared.array(THREADS, np.float64)
    values, four = cuda.local.array(BATCH, np.float64), cuda.local.array(4, np.float64)
    thread, threads, width = cuda.threadIdx.x, cuda.blockDim.x, len(center)
    span, pitch = min(width, threads), width | 1  # An odd pitch spreads rows over the banks.
    lanes, team = threads // span, threads // height
    lane, first_column = lane_and_column(thread, lanes, span, by_row)
    own, member = thread % height, thread // height
    for start in range(cuda.blockIdx.x * height, len(block), cuda.gridDim.x * height):
        for column in range(first_column, width, span):
            if lane == lanes:  # This is a spare thread.
                break
            for first in range(lane, height, lanes * BATCH):
                load_batch(values, block, start + first, lanes, column)
                shift = center[column]
                for k in range(BATCH):
                    if first + k * lanes < height:
                        tile[np.uint32((first + k * lanes) * pitch + column)] = values[k] - shift
        cuda.syncthreads()
        row, length = start + own, 0.0
        active = member < team and row < len(block)
        for first in range(4 * member, matrix.shape[1], 4 * team):
            if not active:
                break
            for a in range(4):
                four[a] = 0.0
            for column in range(first if norm else 0, width):  # For a norm, it is a triangle.
                deviation = tile[np.uint32(own * pitch + column)]
                for a in range(4):
                    four[a] += deviation * matrix[np.uint64(column), np.uint64(first + a)]
            for a in range(4):
                if norm:
                    length += four[a] * four[a]
                elif first + a < len(offset):
                    out[row, first + a] = four[a] + offset[first + a]
                    if not math.isfinite(out[row, first + a]):
                        fault[0] = 1.0
        squares[thread] = length
        cuda.syncthreads()
        if norm and active and member == 0:
            for mate in range(1, team):
                length += squares[own + mate * height]
            out[row, 0] = math.sqrt(length)
            if not math.isfinite(out[row, 0]):
                fault[0] = 1.0


def project(
    block: Array, out: Array, center: Array, matrix: Array, offset: Array, norm: bool
) -> bool:
    padded = np.ascontiguousarray(np.pad(matrix.T, ((0, 0), (0, -len(matrix) % 4))))
    threads, fault = launching.THREADS, upload(np.zeros(1))
    height = min(TILE // (len(center) | 1), threads)
    if height > WARP:
        height -= height % WARP
    blocks = blocks_for(block.shape[0], height)
    arguments = block, is_by_row(block), out, center, padded, offset, bool(norm), height, fault
    launch(_project, blocks, threads, *arguments)
    return not download(fault)[0]
