"""Building a kd-tree whose leaves each fill one vector.

`points[leaf, axis, lane]` holds the coordinates, NaN past the last point, and `rows` the number of
the row that each came from. The node over the leaves `low` to `high` is cut at their middle, which
also numbers it: `boxes[2 × middle]` and `boxes[2 × middle + 1]` bound its two children, and
`boxes[0]` bounds the root. A box is the smallest and then the largest value on each axis.
"""

import numpy as np

from flamefold_kernels.compiling import Array, loop, part
from flamefold_kernels.cpu.memory import load, store
from flamefold_kernels.cpu.simd import LANES, largest, maximum, minimum, smallest, splat

DEPTH = 64  # No tree is deeper.


@loop
def lay_out(block: Array, first_row: int, points: Array, rows: Array, unit: float) -> None:
    """Copy a block of rows, times `unit`, to its place among the points."""
    for row in range(len(block)):
        place = np.uint64(first_row + row)
        rows[place] = place
        for axis in range(block.shape[1]):
            points[place // np.uint64(LANES), axis, place % np.uint64(LANES)] = (
                block[row, axis] * unit
            )


@part
def _bound(points: Array, low: int, high: int, boxes: Array, box: int) -> None:
    for axis in range(points.shape[1]):
        below, above = splat(np.inf), splat(-np.inf)
        for leaf in range(low, high):
            x = load(points, (leaf, axis, 0))
            below, above = minimum(x, below), maximum(x, above)
        boxes[box, 0, axis], boxes[box, 1, axis] = smallest(below), largest(above)


@part
def _partition(keys: Array, low: int, high: int, pivot: float, inclusive: bool) -> int:
    """Move the keys under the pivot to the front, without a branch; return where the rest start."""
    split = np.uint64(low)
    for place in range(np.uint64(low), np.uint64(high)):
        key = keys[place]
        keys[place] = keys[split]
        keys[split] = key
        split += np.uint64(key <= pivot if inclusive else key < pivot)
    return np.int64(split)  # type: ignore[return-value]


@part
def _select(keys: Array, count: int, rank: int) -> float:
    """The key of a given rank. Pivots are drawn at random, as fixed ones fail on smooth fields."""
    low, high, state = 0, count, np.uint64(count)
    while high - low > 1:
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        draws, size = np.int64(state >> np.uint64(4)), high - low
        a = keys[low + ((draws & 0xFFFFF) * size >> 20)]
        b = keys[low + ((draws >> 20 & 0xFFFFF) * size >> 20)]
        c = keys[low + ((draws >> 40) * size >> 20)]
        pivot = max(min(a, b), min(max(a, b), c))
        split = _partition(keys, low, high, pivot, False)
        if split == low:
            split = _partition(keys, low, high, pivot, True)
            if rank < split:
                break
        low, high = (low, split) if rank < split else (split, high)
    return keys[rank]


@part
def _strays(
    points: Array, axis: int, start: int, stop: int, pivot: float, sign: float, found: Array
) -> int:
    """List the places whose coordinate lies beyond the pivot in the direction of `sign`."""
    count = np.uint64(0)
    for place in range(start, stop):
        found[count] = place
        count += np.uint64((points[place // LANES, axis, place % LANES] - pivot) * sign > 0)
    return np.int64(count)  # type: ignore[return-value]


@part
def _add_ties(
    points: Array, axis: int, place: int, pivot: float, found: Array, count: int, wanted: int
) -> None:
    while count < wanted:
        found[count] = place
        count += points[place // LANES, axis, place % LANES] == pivot
        place += 1


@part
def _cut(points: Array, rows: Array, low: int, high: int, axis: int, work: Array) -> None:
    """Reorder a node's points so that none in its first child lies above any in its second."""
    start, middle, stop = low * LANES, (low + high) // 2 * LANES, min(high * LANES, len(rows))
    for leaf in range(low, high):
        store(work, (leaf * LANES,), load(points, (leaf, axis, 0)))
    pivot = _select(work[start:], stop - start, middle - start)
    lefts, rights = work[start:middle].view(np.int64), work[middle:].view(np.int64)
    too_high = _strays(points, axis, start, middle, pivot, 1.0, lefts)
    too_low = _strays(points, axis, middle, stop, pivot, -1.0, rights)
    _add_ties(points, axis, start, pivot, lefts, too_high, too_low)
    _add_ties(points, axis, middle, pivot, rights, too_low, too_high)
    for pair in range(max(too_high, too_low)):
        i, j = np.uint64(lefts[pair]), np.uint64(rights[pair])
        rows[i], rows[j] = rows[j], rows[i]
        size = np.uint64(LANES)
        a, p, b, q = i // size, i % size, j // size, j % size
        for moved in range(points.shape[1]):
            points[a, moved, p], points[b, moved, q] = points[b, moved, q], points[a, moved, p]


@loop
def grow(
    points: Array, rows: Array, boxes: Array, work: Array, node: tuple[int, int, int], whole: bool
) -> None:
    """Bound and cut the node `(low, high, box)`, and all below it if `whole`.

    `work` has a float64 for each lane of `points`; nodes that share no leaf can grow at once.
    """
    stack, top = np.empty((DEPTH, 3), np.int64), 1
    stack[0, 0], stack[0, 1], stack[0, 2] = node
    while top:
        top -= 1
        low, high, box = stack[top, 0], stack[top, 1], stack[top, 2]
        _bound(points, low, high, boxes, box)
        if high - low == 1:
            continue
        widest, extent = 0, 0.0
        for axis in range(points.shape[1]):
            if boxes[box, 1, axis] - boxes[box, 0, axis] > extent:
                widest, extent = axis, boxes[box, 1, axis] - boxes[box, 0, axis]
        if extent:
            _cut(points, rows, low, high, widest, work)
        if whole:
            middle = (low + high) // 2
            stack[top, 0], stack[top, 1], stack[top, 2] = middle, high, 2 * middle + 1
            stack[top + 1, 0], stack[top + 1, 1], stack[top + 1, 2] = low, middle, 2 * middle
            top += 2
