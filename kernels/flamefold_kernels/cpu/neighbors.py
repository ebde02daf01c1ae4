"""Exact nearest-neighbour distances in the tree of `tree.py`.

The points of one leaf walk the tree together, one in each lane. Only distances are wanted, so
keeping the best is a chain of minima and maxima with no branch.
"""

import numpy as np

from flamefold_kernels.compiling import Array, loop, part
from flamefold_kernels.cpu.linear import aligned_zeros
from flamefold_kernels.cpu.simd import (
    LANES,
    Vector,
    any_less,
    fma,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    total,
    where,
)
from flamefold_kernels.cpu.tree import DEPTH


@part
def _box_gaps(queries: Array, leaf: int, boxes: Array, box: int) -> Vector:
    """Squared distances to a box, rounded as those to a point are, so that ties prune."""
    squared = splat(0.0)
    for axis in range(queries.shape[1]):
        x = load(queries, (leaf, axis, 0))
        gap = x - minimum(maximum(x, boxes[box, 0, axis]), boxes[box, 1, axis])
        squared = fma(gap, gap, squared)
    return squared


@part
def _scan(queries: Array, leaf: int, points: Array, other: int, worst: Vector, found: Array) -> int:
    """List the squared distances to those points of the other leaf that some query wants."""
    count = 0
    for first in range(0, LANES, 4):
        a = b = c = d = splat(0.0)
        for axis in range(queries.shape[1]):
            x = load(queries, (leaf, axis, 0))
            p, q = x - points[other, axis, first], x - points[other, axis, first + 1]
            r, s = x - points[other, axis, first + 2], x - points[other, axis, first + 3]
            a, b, c, d = fma(p, p, a), fma(q, q, b), fma(r, r, c), fma(s, s, d)
        for squared in (a, b, c, d):
            store(found, (count, 0), squared)
            count += any_less(squared, worst)
    return count


@part
def _keep(found: Array, count: int, best: Array) -> None:
    """Merge what was found into each lane's sorted best, two candidates at a time."""
    store(found, (count, 0), splat(np.inf))
    for first in range(0, count, 2):
        a, b = load(found, (first, 0)), load(found, (first + 1, 0))
        low, high = minimum(a, b), maximum(a, b)
        last = before = splat(0.0)
        for rank in range(len(best)):
            kept = load(best, (rank, 0))
            newcomer = minimum(maximum(low, last), maximum(high, before))
            store(best, (rank, 0), minimum(newcomer, kept))
            last, before = kept, last


@loop
def search(
    points: Array,
    rows: Array,
    boxes: Array,
    leaves: tuple[int, int],
    k: int,
    unit: float,
    out: Array,
) -> None:
    """Write the distance to the k-th neighbour and the mean of all k, for a range of leaves."""
    best, found = aligned_zeros(k + 1, LANES), aligned_zeros(LANES + 1, LANES)
    gaps, stack = aligned_zeros(2 * DEPTH, LANES), np.empty((2 * DEPTH, 2), np.int64)
    for leaf in range(leaves[0], leaves[1]):
        real = fma(load(points, (leaf, 0, 0)), 0.0, 1.0)
        for rank in range(k + 1):
            store(best, (rank, 0), where(real, np.inf, 0.0))
        low, high, top = 0, len(points), 0
        while high - low > 1:  # Start at home, with the siblings of the path still to visit.
            middle = (low + high) // 2
            left = leaf < middle
            stack[top, 0], stack[top, 1] = (middle, high) if left else (low, middle)
            store(gaps, (top, 0), _box_gaps(points, leaf, boxes, 2 * middle + left))
            low, high = (low, middle) if left else (middle, high)
            top += 1
        while True:
            worst = load(best, (k, 0))
            if high - low == 1:
                _keep(found, _scan(points, leaf, points, low, worst, found), best)
                worst = load(best, (k, 0))
            else:
                middle = (low + high) // 2
                a = _box_gaps(points, leaf, boxes, 2 * middle)
                b = _box_gaps(points, leaf, boxes, 2 * middle + 1)
                nearer = int(total(a - b) < 0)  # The nearer child goes on top.
                stack[top + nearer, 0], stack[top + nearer, 1] = low, middle
                stack[top + 1 - nearer, 0], stack[top + 1 - nearer, 1] = middle, high
                store(gaps, (top + nearer, 0), a)
                store(gaps, (top + 1 - nearer, 0), b)
                top += 2
            top -= 1
            while top >= 0 and not any_less(load(gaps, (top, 0)), worst):
                top -= 1
            if top < 0:
                break
            low, high = stack[top, 0], stack[top, 1]
        summed = splat(0.0)
        for rank in range(1, k + 1):
            summed = summed + sqrt(load(best, (rank, 0)))
        store(found, (0, 0), sqrt(worst))
        store(found, (1, 0), summed)
        for lane in range(min(LANES, len(rows) - leaf * LANES)):
            row = rows[leaf * LANES + lane]
            out[row, 0], out[row, 1] = found[0, lane] / unit, found[1, lane] / k / unit
