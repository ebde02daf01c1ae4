"""Exact nearest-neighbour distances in the tree of `tree.py`.

The points of one leaf walk the tree together, one in each lane. Only distances are wanted, so
keeping the best is a chain of minima and maxima with no branch.
"""

import numpy as np

from flamefold_kernels.compiling import Array, loop, part
from flamefold_kernels.cpu.memory import aligned_zeros, load, store
from flamefold_kernels.cpu.simd import (
    LANES,
    Vector,
    fma,
    less,
    maximum,
    minimum,
    splat,
    sqrt,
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
            count += less(squared, worst) != 0
    return count


@part
def _keep(found: Array, count: int, best: Array, ranks: int) -> None:
    """Merge what was found into the first ranks of each lane's sorted best, two at a time."""
    store(found, (count, 0), splat(np.inf))
    for first in range(0, count, 2):
        a, b = load(found, (first, 0)), load(found, (first + 1, 0))
        low, high = minimum(a, b), maximum(a, b)
        last = before = splat(0.0)
        for rank in range(ranks):
            kept = load(best, (rank, 0))
            newcomer = minimum(maximum(low, last), maximum(high, before))
            store(best, (rank, 0), minimum(newcomer, kept))
            last, before = kept, last


@part
def _report(best: Array, rows: Array, unit: float, listed: bool, spare: Array, out: Array) -> None:
    """Write the results of a leaf's queries, which came from the given rows."""
    summed = splat(0.0)
    for rank in range(len(best)):
        distances = sqrt(load(best, (rank, 0)))
        store(best, (rank, 0), distances)
        summed = summed + distances
    store(spare, (0, 0), summed)
    for lane, row in enumerate(rows):
        if listed:
            for rank in range(len(best)):
                out[row, rank] = best[rank, lane] / unit
        else:
            out[row, 0], out[row, 1] = (
                best[-1, lane] / unit,
                spare[0, lane] / (len(best) - 1) / unit,
            )


@loop
def search(
    tree: tuple[Array, Array, float],
    queries: Array,
    rows: Array,
    leaves: tuple[int, int],
    count: int,
    own: bool,
    listed: bool,
    out: Array,
) -> None:
    """Find the `count` nearest points for some leaves of queries, which may be the tree's `own`.

    Writes all their distances if `listed`, else the largest and the sum over `count − 1`.
    """
    points, boxes, unit = tree
    best, found = aligned_zeros(count, LANES), aligned_zeros(LANES + 1, LANES)
    gaps, stack = aligned_zeros(2 * DEPTH, LANES), np.empty((2 * DEPTH, 2), np.int64)
    for leaf in range(leaves[0], leaves[1]):
        real = fma(load(queries, (leaf, 0, 0)), 0.0, 1.0)
        for rank in range(count):
            store(best, (rank, 0), where(real, np.inf, 0.0))
        low, high, top, met = 0, len(points), 0, 0
        while own and high - low > 1:  # Start at home, with the path's siblings still to visit.
            middle = (low + high) // 2
            left = leaf < middle
            stack[top, 0], stack[top, 1] = (middle, high) if left else (low, middle)
            store(gaps, (top, 0), _box_gaps(queries, leaf, boxes, 2 * middle + left))
            low, high = (low, middle) if left else (middle, high)
            top += 1
        while top >= 0:
            worst = load(best, (count - 1, 0))
            if high - low == 1:
                wanted = _scan(queries, leaf, points, low, worst, found)
                met += wanted
                _keep(found, wanted, best, min(met, count))
                worst = load(best, (count - 1, 0))
            else:
                middle = (low + high) // 2
                a = _box_gaps(queries, leaf, boxes, 2 * middle)
                b = _box_gaps(queries, leaf, boxes, 2 * middle + 1)
                nearer = int(total(where(real, a - b, 0.0)) < 0)  # The nearer child goes on top.
                stack[top + nearer, 0], stack[top + nearer, 1] = low, middle
                stack[top + 1 - nearer, 0], stack[top + 1 - nearer, 1] = middle, high
                store(gaps, (top + nearer, 0), a)
                store(gaps, (top + 1 - nearer, 0), b)
                top += 2
            top -= 1
            while top >= 0 and not less(load(gaps, (top, 0)), worst):
                top -= 1
            low, high = stack[top, 0], stack[top, 1]
        _report(best, rows[leaf * LANES : (leaf + 1) * LANES], unit, listed, found, out)
