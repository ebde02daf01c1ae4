"""The nearest points of single rows, which are standardised on the way.

The points are in the tree of `tree.py`. Each row walks it alone, since most stop at the first leaf.
"""

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel, inline
from flamefold_kernels.cpu.memory import aligned_zeros, load, load_across, prefetch, store
from flamefold_kernels.cpu.simd import (
    LANES,
    Vector,
    at_most,
    fma,
    lowest_bit,
    maximum,
    splat,
    total,
)
from flamefold_kernels.cpu.tree import DEPTH, box_of

#: The tree's points, their numbers and its boxes, and each node's axis and cut from `find_cuts`.
Tree = tuple[Array, Array, Array, Array, Array]

TAIL = 3.0  # Standardised values grow only logarithmically beyond this.
TOGETHER = 16  # rows


@cpu_kernel
def find_cuts(boxes: Array, axes: Array, cuts: Array) -> None:
    """For each node, an axis and a value that tell on which side a row's neighbours likely are."""
    nodes = [(0, (len(boxes) + 1) // 2)]
    while nodes:
        low, high = nodes.pop()
        if high - low > 1:
            middle, widest = (low + high) // 2, -1.0
            box, left = boxes[box_of(low, high)], boxes[box_of(low, middle)]
            for axis in range(box.shape[1]):
                if box[1, axis] - box[0, axis] > widest:
                    widest = box[1, axis] - box[0, axis]
                    axes[middle], cuts[middle] = axis, left[1, axis]
            nodes.append((low, middle))
            nodes.append((middle, high))


@inline
def _standardise(block: Array, row: int, center: Array, factor: Array, z: Array) -> None:
    in_tail = False
    for axis in range(len(z)):
        z[axis] = (block[row, axis] - center[axis]) * factor[axis]
        in_tail |= abs(z[axis]) > TAIL
    if in_tail:
        for axis in range(len(z)):
            if abs(z[axis]) > TAIL:
                z[axis] = np.copysign(TAIL * (1 + np.log(abs(z[axis]) / TAIL)), z[axis])


@inline
def _is_beyond(boxes: Array, node: np.uint64, z: Array, squared_reach: float) -> bool:
    squares, box = splat(0.0), np.int64(node)
    for axis in range(0, len(z), LANES):
        own = load_across(z, (axis,))
        below, above = load_across(boxes, (box, 0, axis)), load_across(boxes, (box, 1, axis))
        gaps = maximum(maximum(below - own, own - above), 0.0)  # Lanes past the end get 0.
        squares = fma(gaps, gaps, squares)
    return bool(total(squares) > squared_reach * (1 + 1e-12))  # Its round-off must lose no tie.


@inline
def _insert(squares: Array, numbers: Array, square: float, number: int) -> None:
    """Put a point among the nearest, in order. Of two as near, the lower number comes first."""
    rank = len(squares)
    while rank and (square, number) < (squares[rank - 1], numbers[rank - 1]):
        rank -= 1
        if rank + 1 < len(squares):
            squares[rank + 1], numbers[rank + 1] = squares[rank], numbers[rank]
    if rank < len(squares):
        squares[rank], numbers[rank] = square, number


@inline
def _squared_gaps(points: Array, leaf: int, z: Array) -> Vector:
    sums = splat(0.0)
    for axis in range(np.uint64(len(z))):
        gaps = load(points, (leaf, axis, 0)) - z[axis]
        sums = fma(gaps, gaps, sums)
    return sums


@inline
def _descend_together(tree: Tree, Z: Array, count: int, nodes: Array) -> None:
    """Find the leaf of each of a few rows. Each level's steps, and their waits, then overlap."""
    points, _, _, axes, cuts = tree
    for i in range(count):
        nodes[i, 0], nodes[i, 1] = 0, len(points)
    span = len(points)
    while span > 1:
        span = (span + 1) // 2
        for i in range(np.uint64(count)):
            middle = (nodes[i, 0] + nodes[i, 1]) >> np.uint64(1)
            nodes[i, np.uint64(Z[i, axes[middle]] <= cuts[middle])] = middle
    for i in range(count):
        for axis in range(points.shape[1]):
            prefetch(points, (nodes[i, 0], axis, 0))


@inline
def _walk(
    tree: Tree,
    z: Array,
    reach: float,
    enough: float,
    own: int,
    best: tuple[Array, Array],
    room: tuple[Array, Array],
) -> None:
    """Fill `best` with the squared distances and the numbers of the nearest points but `own`.

    It looks no further than `reach`, and stops once all of them are within `enough`.
    """
    (points, rows, boxes, axes, cuts), (squares, numbers), (stack, found) = tree, best, room
    for rank in range(len(squares)):
        squares[rank], numbers[rank] = reach * reach, -1
    low, high, top = 0, len(points), 0
    while True:
        while high - low > 1:
            middle = (low + high) >> 1
            goes_left = z[axes[middle]] <= cuts[middle]
            stack[top, 0] = middle if goes_left else low
            stack[top, 1] = high if goes_left else middle
            low, high = (low, middle) if goes_left else (middle, high)
            top += 1
        sums = _squared_gaps(points, low, z)
        store(found, (0, 0), sums)
        lanes = at_most(sums, squares[-1])
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            if rows[low * LANES + lane] != own:
                _insert(squares, numbers, found[0, lane], rows[low * LANES + lane])
            if numbers[-1] >= 0 and squares[-1] <= enough * enough:
                return
        top -= 1
        while top >= 0 and _is_beyond(boxes, box_of(stack[top, 0], stack[top, 1]), z, squares[-1]):
            top -= 1
        if top < 0:
            return
        low, high = stack[top, 0], stack[top, 1]


@cpu_kernel
def standardise(block: Array, out: Array, center: Array, factor: Array) -> None:
    for row in range(len(block)):
        _standardise(block, row, center, factor, out[row])


@cpu_kernel
def mark_alone(
    block: Array, marks: Array, center: Array, factor: Array, tree: Tree, reach: float
) -> None:
    """Mark the rows that have no point within reach. Those already marked are passed over."""
    Z, best = np.empty((TOGETHER, block.shape[1])), (np.empty(1), np.empty(1, np.int64))
    room = np.empty((DEPTH, 2), np.int64), aligned_zeros(1, LANES)
    nodes = np.empty((TOGETHER, 2), np.uint64)
    for first in range(0, len(block), TOGETHER):
        count = min(TOGETHER, len(block) - first)
        for i in range(count):
            _standardise(block, first + i, center, factor, Z[i])
        _descend_together(tree, Z, count, nodes)
        for i in range(count):
            if marks[first + i] or at_most(
                _squared_gaps(tree[0], nodes[i, 0], Z[i]), reach * reach
            ):
                continue
            _walk(tree, Z[i], reach, reach, -1, best, room)
            marks[first + i] = best[1][0] < 0


@cpu_kernel
def nearest_points(
    Z: Array, own: Array, tree: Tree, enough: float, squares: Array, numbers: Array
) -> None:
    """Each row's nearest points other than its `own`, or any that are within `enough` of it."""
    room = np.empty((DEPTH, 2), np.int64), aligned_zeros(1, LANES)
    for row in range(len(Z)):
        _walk(tree, Z[row], np.inf, enough, own[row], (squares[row], numbers[row]), room)
