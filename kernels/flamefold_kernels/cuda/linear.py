"""Sums, products and projections of a block's rows. See `cpu.linear` for what each returns."""

import math

import numpy as np
from numba import cuda

from flamefold_kernels.compiling import Array
from flamefold_kernels.cpu.elementwise import rescaled
from flamefold_kernels.cuda import launching
from flamefold_kernels.cuda.launching import (
    THREADS,
    copies_of,
    download,
    kernel,
    launch,
    launch_over,
    or_ones,
    rows_and_part,
    upload,
    weight_of,
)

Layout = tuple[int, int, int]


@kernel
def _crossed_sums(
    layout: Layout,
    block: Array,
    weights: Array,
    origin: Array,
    unit: Array,
    tiles: Array,
    sums: Array,
    products: Array,
) -> None:
    """Each thread keeps, in registers, the products of four columns with four others."""
    start, step, tile = rows_and_part(cuda.grid(1), layout, len(block))
    if start >= len(block):
        return
    i, j, last = tiles[tile, 0], tiles[tile, 1], block.shape[1] - 1
    own, crossed = cuda.local.array((3, 4), np.float64), cuda.local.array((4, 4), np.float64)
    right = cuda.local.array(4, np.float64)
    for a in range(4):
        own[0, a], own[1, a], own[2, a] = 0.0, math.inf, -math.inf
        for b in range(4):
            crossed[a, b] = 0.0
    for row in range(start, len(block), step):
        weight = weight_of(weights, row)
        if weight > 0:
            for b in range(4):
                column = min(j + b, last)
                right[b] = (np.float64(block[row, column]) - origin[column]) * unit[column]
            for a in range(4):
                column = min(i + a, last)
                x = np.float64(block[row, column])
                left = (x - origin[column]) * unit[column] * weight
                own[0, a], own[1, a], own[2, a] = (
                    own[0, a] + left,
                    min(own[1, a], x),
                    max(own[2, a], x),
                )
                for b in range(4):
                    crossed[a, b] += left * right[b]
    copy = start % len(sums)
    for a in range(4):
        if i == j and i + a <= last:
            cuda.atomic.add(sums, (copy, 0, i + a), own[0, a])
            cuda.atomic.add(sums, (copy, 1, i + a), crossed[a, a])
            cuda.atomic.min(sums, (copy, 2, i + a), own[1, a])
            cuda.atomic.max(sums, (copy, 3, i + a), own[2, a])
        for b in range(4):
            if max(i + a, j + b) <= last:
                cuda.atomic.add(products, (copy, i + a, j + b), crossed[a, b])


def empty_sums(*shape: int) -> Array:
    """Sums, sums of squares, minima and maxima of nothing, along the last axis but one."""
    start = np.array([0, 0, np.inf, -np.inf])[:, None]
    return upload(np.broadcast_to(start, (*shape[:-1], 4, shape[-1])))


def merged(copies: Array) -> np.ndarray:
    linear, squares, low, high = np.moveaxis(download(copies), -2, 0)
    return np.stack([linear.sum(0), squares.sum(0), low.min(0), high.max(0)], axis=-2)


def crossed_sums(block: Array, weights: Array, origin: Array, unit: Array) -> tuple[Array, Array]:
    width = block.shape[1]
    tiles = 4 * np.transpose(np.triu_indices(-(-width // 4)))
    copies = copies_of(64 * (width + width * width))
    sums, products = empty_sums(copies, width), upload(np.zeros((copies, width, width)))
    launch_over(
        _crossed_sums, block, len(tiles), or_ones(weights), origin, unit, tiles, sums, products
    )
    upper = download(products).sum(0)
    return merged(sums), np.triu(upper) + np.triu(upper, 1).T


@kernel
def _rescale(
    layout: Layout,
    block: Array,
    out: Array,
    center: Array,
    scale: Array,
    invert: bool,
    fault: Array,
) -> None:
    start, step, column = rows_and_part(cuda.grid(1), layout, len(block))
    own = center[column], scale[column]
    for row in range(start, len(block), step):
        out[row, column] = rescaled(np.float64(block[row, column]), own, invert)
        if not math.isfinite(out[row, column]):
            fault[0] = 1.0


def rescale(block: Array, out: Array, center: Array, scale: Array, invert: bool) -> bool:
    fault = upload(np.zeros(1))
    launch_over(_rescale, block, block.shape[1], out, center, scale, bool(invert), fault)
    return not download(fault)[0]


@kernel
def _project(
    block: Array,
    out: Array,
    center: Array,
    matrix: Array,
    offset: Array,
    norm: bool,
    team: int,
    fault: Array,
) -> None:
    """A team of neighbouring threads shares a row, each taking four outputs at a time."""
    squares = cuda.shared.array(THREADS, np.float64)
    thread, teams = cuda.threadIdx.x, cuda.blockDim.x // team
    four = cuda.local.array(4, np.float64)
    for start in range(cuda.blockIdx.x * teams, len(block), cuda.gridDim.x * teams):
        row, length = start + thread // team, 0.0
        active = thread < teams * team and row < len(block)
        for first in range(4 * (thread % team), matrix.shape[1] if active else 0, 4 * team):
            for a in range(4):
                four[a] = 0.0
            for column in range(len(center)):
                deviation = np.float64(block[row, column]) - center[column]
                for a in range(4):
                    four[a] += deviation * matrix[column, first + a]
            for a in range(4):
                length += four[a] * four[a]
                if not norm and first + a < len(offset):
                    out[row, first + a] = four[a] + offset[first + a]
                    if not math.isfinite(out[row, first + a]):
                        fault[0] = 1.0
        if norm:
            squares[thread] = length
            cuda.syncthreads()
            if active and thread % team == 0:
                for mate in range(1, team):
                    length += squares[thread + mate]
                out[row, 0] = math.sqrt(length)
                if not math.isfinite(out[row, 0]):
                    fault[0] = 1.0
            cuda.syncthreads()


def project(
    block: Array, out: Array, center: Array, matrix: Array, offset: Array, norm: bool
) -> bool:
    padded = np.pad(matrix.T, ((0, 0), (0, -len(matrix) % 4)))
    team, fault = min(padded.shape[1] // 4, launching.THREADS), upload(np.zeros(1))
    threads = min(block.shape[0] * team, launching.BUSY)
    launch(_project, threads, block, out, center, padded, offset, bool(norm), team, fault)
    return not download(fault)[0]
