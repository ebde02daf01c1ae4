"""Exact nearest-neighbour distances in the tree of `tree.py`.

The points of one leaf walk the tree together, one in each lane. Only distances are wanted, so
keeping the best is a chain of minima and maxima with no branch.
"""

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel, inline
from flamefold_kernels.cpu.memory import aligned_zeros, load, store
from flamefold_kernels.cpu.panels import GROUP, add_squared_gaps, zeros
from flamefold_kernels.cpu.simd import (
    LANES,
    Vector,
    count_bits,
    fma,
    less,
    lowest_bit,
    maximum,
    minimum,
    splat,
    sqrt,
    where,
)
from flamefold_kernels.cpu.tree import DEPTH, box_of

#: The distances to one leaf's points, and a stack of nodes still to visit: their gaps and leaves.
Room = tuple[Array, Array, Array]

BUCKET = 16  # Trying the boxes of so many leaves in a row is quicker than descending to them.
PAUSE = 2**25  # vector operations


@inline
def _box_gaps(queries: Array, box: Array) -> Vector:
    """Squared distances to a box, rounded as those to a point are, so that ties prune."""
    squared = splat(0.0)
    for axis in range(np.uint64(len(queries))):
        x = load(queries, (axis, 0))
        gap = x - minimum(maximum(x, box[0, axis]), box[1, axis])
        squared = fma(gap, gap, squared)
    return squared


@inline
def _scan(queries: Array, points: Array, worst: Vector, found: Array) -> int:
    """Write the squared distances to a leaf's points. Returns a bit for each that a query wants."""
    wanted = 0
    for first in range(0, LANES, GROUP):
        sums = zeros(GROUP)
        for axis in range(np.uint64(len(queries))):
            sums = add_squared_gaps(points, (axis, first), load(queries, (axis, 0)), sums)
        for step in range(GROUP):
            store(found, (first + step, 0), sums[step])
            wanted |= (less(sums[step], worst) != 0) << (first + step)
    return wanted


@inline
def _keep(found: Array, wanted: int, best: Array, ranks: int) -> None:
    """Merge the wanted rows into the first ranks of each lane's sorted best, two at a time.

    The last row of `found` is infinite, and pairs with an odd one.
    """
    while wanted:
        a = load(found, (lowest_bit(wanted), 0))
        wanted &= wanted - 1
        b = load(found, (lowest_bit(wanted | 1 << LANES), 0))
        wanted &= wanted - 1
        low, high = minimum(a, b), maximum(a, b)
        last = before = splat(0.0)
        for rank in range(ranks):
            kept = load(best, (rank, 0))
            newcomer = minimum(maximum(low, last), maximum(high, before))
            store(best, (rank, 0), minimum(newcomer, kept))
            last, before = kept, last


@inline
def _visit(queries: Array, points: Array, boxes: Array, best: Array, found: Array, met: int) -> int:
    """Try a few leaves, given with their boxes. `met` counts the points that some query wanted."""
    near, worst = 0, load(best, (len(best) - 1, 0))
    for leaf in range(np.uint64(len(points))):
        near |= (less(_box_gaps(queries, boxes[leaf + leaf]), worst) != 0) << np.int64(leaf)
    while near:
        wanted = _scan(queries, points[np.uint64(lowest_bit(near))], worst, found)
        met += count_bits(wanted)
        _keep(found, wanted, best, min(met, len(best)))
        near, worst = near & near - 1, load(best, (len(best) - 1, 0))
    return met


@inline
def _walk(
    tree: tuple[Array, Array, float], queries: Array, home: int, best: Array, room: Room
) -> int:
    """Fill `best` for one leaf of queries, the tree's own leaf `home` unless that is −1.

    Returns about the most vector operations that this can have taken.
    """
    (points, boxes, _), (found, gaps, stack) = tree, room
    real = fma(load(queries, (0, 0)), 0.0, 1.0)
    for rank in range(len(best)):
        store(best, (rank, 0), where(real, np.inf, 0.0))
    low, high, top, met, tried = 0, len(points), 0, 0, 0
    while home >= 0 and high - low > 1:  # Start there, with the path's siblings still to visit.
        middle = (low + high) // 2
        first, last = (middle, high) if home < middle else (low, middle)
        stack[top, 0], stack[top, 1] = first, last
        store(gaps, (top, 0), _box_gaps(queries, boxes[box_of(first, last)]))
        low, high = (low, middle) if home < middle else (middle, high)
        top += 1
    while top >= 0:
        if high - low <= (BUCKET if met >= len(best) else 1):
            met = _visit(queries, points[low:high], boxes[2 * low :], best, found, met)
            tried += high - low
        else:
            middle = (low + high) // 2
            a = _box_gaps(queries, boxes[box_of(low, middle)])
            b = _box_gaps(queries, boxes[box_of(middle, high)])
            nearer = int(count_bits(less(a, b)) > count_bits(less(b, a)))  # It goes on top.
            stack[top + nearer, 0], stack[top + nearer, 1] = low, middle
            stack[top + 1 - nearer, 0], stack[top + 1 - nearer, 1] = middle, high
            store(gaps, (top + nearer, 0), a)
            store(gaps, (top + 1 - nearer, 0), b)
            top += 2
        top, worst = top - 1, load(best, (len(best) - 1, 0))
        while top >= 0 and not less(load(gaps, (top, 0)), worst):
            top -= 1
        low, high = stack[top, 0], stack[top, 1]
    return tried * LANES * len(queries) + met * len(best)


@inline
def _report(best: Array, rows: Array, unit: float, listed: bool, spare: Array, out: Array) -> None:
    """Write the results of a leaf's queries, which came from the given rows."""
    summed = splat(0.0)
    for rank in range(len(best)):
        distances = sqrt(load(best, (rank, 0)))
        store(best, (rank, 0), distances * (1 / unit))
        summed = summed + distances
    store(spare, (0, 0), summed)
    for lane, row in enumerate(rows):
        if listed:
            for rank in range(len(best)):
                out[row, rank] = best[rank, lane]
        else:
            out[row, 0], out[row, 1] = best[-1, lane], spare[0, lane] / (len(best) - 1) * (1 / unit)


@cpu_kernel
def search(
    tree: tuple[Array, Array, float],
    queries: Array,
    rows: Array,
    leaves: tuple[int, int],
    count: int,
    own: bool,
    listed: bool,
    out: Array,
) -> int:
    """Find the `count` nearest points for some leaves of queries, which may be the tree's `own`.

    Writes all their distances if `listed`, else the largest and the sum over `count − 1`. It
    pauses after a fraction of a second, so that Ctrl-C is heard, and returns the next leaf to do.
    """
    best, found = aligned_zeros(count, LANES), aligned_zeros(LANES + 1, LANES)
    room = found, aligned_zeros(2 * DEPTH, LANES), np.empty((2 * DEPTH, 2), np.int64)
    store(found, (LANES, 0), splat(np.inf))
    spent = 0
    for leaf in range(leaves[0], leaves[1]):
        if spent > PAUSE:
            return leaf
        spent += _walk(tree, queries[leaf], leaf if own else -1, best, room)
        _report(best, rows[leaf * LANES : (leaf + 1) * LANES], tree[2], listed, found, out)
    return leaves[1]
