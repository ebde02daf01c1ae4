"""Building a kd-tree whose leaves each fill one vector.

`points[leaf, axis, lane]` holds the coordinates, NaN past the last point, and `rows` the number of
the row that each came from. The node over the leaves `low` to `high` is cut at their middle.
`boxes[box_of(low, high)]` bounds it, with the smallest and then the largest value on each axis.
The boxes of two siblings may overlap a little.
"""

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel, inline
from flamefold_kernels.cpu.memory import load, store
from flamefold_kernels.cpu.simd import (
    LANES,
    at_most,
    count_bits,
    largest,
    less,
    lowest_bit,
    maximum,
    minimum,
    smallest,
    splat,
)

DEPTH = 64  # No tree is deeper.
OVERLAP = 1024  # One in so many of a node's points, next to the cut, may go to either child.
_LEAST_NORMAL = 2.0**-1022  # A process may be set to take smaller numbers for zero.


@inline
def box_of(low: int, high: int) -> np.uint64:
    """Leaves have the even numbers, and each other node lies between its two children."""
    return np.uint64(2 * low if high - low == 1 else (low + high) // 2 * 2 - 1)


@cpu_kernel
def lay_out(block: Array, first_row: int, points: Array, rows: Array, unit: float) -> None:
    """Copy a block of rows, times `unit`, to its place among the points."""
    for row in range(len(block)):
        place = np.uint64(first_row + row)
        rows[place] = place
        for axis in range(block.shape[1]):
            points[place // np.uint64(LANES), axis, place % np.uint64(LANES)] = (
                block[row, axis] * unit
            )


@inline
def _bound(points: Array, box: Array) -> int:
    """Fill the box of some leaves, and return its widest axis."""
    widest, extent = 0, 0.0
    for axis in range(points.shape[1]):
        below, above = splat(np.inf), splat(-np.inf)
        for leaf in range(len(points)):
            x = load(points, (leaf, axis, 0))
            below, above = minimum(x, below), maximum(x, above)
        least, most = smallest(below), largest(above)
        box[0, axis], box[1, axis] = least, most
        if most - least > extent:
            widest, extent = axis, most - least
    return widest


@inline
def _count_up_to(keys: Array, limit: float) -> int:
    count = 0
    for leaf in range(len(keys)):
        count += count_bits(at_most(load(keys, (leaf, 0)), limit))
    return count


@inline
def _key_between(keys: Array, low: float, high: float, skipped: int) -> float:
    """A key above `low` and up to `high`, the one that follows so many others of them."""
    for leaf in range(len(keys)):
        x = load(keys, (leaf, 0))
        lanes = less(low, x) & at_most(x, high)
        if skipped < count_bits(lanes):
            for _ in range(skipped):
                lanes &= lanes - 1
            return float(keys[leaf, lowest_bit(lanes)])
        skipped -= count_bits(lanes)
    return high


@inline
def _bracket(keys: Array, count: int, rank: int, least: float, most: float) -> tuple[float, float]:
    """Limits with at most, and at least, `rank` keys up to them, and few or equal keys between.

    A limit is interpolated. After a step that gained little it is a random key, which is slower but
    works for any distribution and any order.
    """
    low, high, below, up_to = -np.inf, most, 0, count
    state, gained = np.uint64(count), True
    while up_to - below > count // OVERLAP:
        between, start = up_to - below, max(low, least)
        short, beyond = rank - below, up_to - rank
        if gained:  # Aim a little to the far side of the rank, so that both limits close in.
            aim = short + (short // 8 if short < beyond else -(beyond // 8))
            limit = start + (high - start) * (aim / between)
        else:
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            limit = _key_between(keys, low, high, int(np.int64(state >> np.uint64(16)) % between))
        tied = limit >= high
        if tied:
            limit = min(np.nextafter(high, -np.inf), high - _LEAST_NORMAL)
        found = _count_up_to(keys, limit)
        if found == rank:
            return limit, limit
        if found < rank and tied:
            return limit, high
        low, below = (limit, found) if found < rank else (low, below)
        high, up_to = (high, up_to) if found < rank else (limit, found)
        gained = 8 * (up_to - below) < 7 * between or not gained
    return low, high


@inline
def _exchange(points: Array, rows: Array, axis: int, middle: int, limit: float) -> None:
    """Swap points above the limit in the first leaves with the others' that are not, while any."""
    left, right, too_high, too_low = -1, middle - 1, 0, 0
    while True:
        while not too_high:
            left += 1
            if left == middle:
                return
            too_high = less(limit, load(points, (left, axis, 0)))
        while not too_low:
            right += 1
            if right == len(points):
                return
            too_low = at_most(load(points, (right, axis, 0)), limit)
        a, b = np.uint64(left), np.uint64(right)
        for _ in range(min(count_bits(too_high), count_bits(too_low))):
            p, q = np.uint64(lowest_bit(too_high)), np.uint64(lowest_bit(too_low))
            too_high, too_low = too_high & too_high - 1, too_low & too_low - 1
            i, j = a * np.uint64(LANES) + p, b * np.uint64(LANES) + q
            rows[i], rows[j] = rows[j], rows[i]
            for moved in range(np.uint64(points.shape[1])):
                points[a, moved, p], points[b, moved, q] = points[b, moved, q], points[a, moved, p]


@inline
def _cut(points: Array, rows: Array, box: Array, axis: int, middle: int) -> None:
    """Move the points that are lowest on an axis into the leaves before `middle`."""
    least, most = box[0, axis], box[1, axis]
    if least < most:
        below, above = _bracket(points[:, axis], len(rows), middle * LANES, least, most)
        _exchange(points, rows, axis, middle, above)
        if below < above:
            _exchange(points, rows, axis, middle, below)


@cpu_kernel
def grow(
    points: Array, rows: Array, boxes: Array, node: tuple[int, int], whole: bool, bucket: int
) -> None:
    """Bound and cut a node, and all below it if `whole`. Nodes that share no leaf grow at once.

    A `bucket` of several leaves is not cut, and the nodes then count buckets in place of leaves.
    """
    stack, top = np.empty((DEPTH, 2), np.int64), 1
    stack[0, 0], stack[0, 1] = node
    while top:
        top -= 1
        low, high = stack[top, 0], stack[top, 1]
        middle, box = (low + high) // 2, boxes[box_of(low, high)]
        first, last = low * bucket, high * bucket
        leaves, own = points[first:last], rows[first * LANES : last * LANES]
        axis = _bound(leaves, box)
        if high - low == 1:
            continue
        _cut(leaves, own, box, axis, (middle - low) * bucket)
        if whole:
            stack[top, 0], stack[top, 1] = middle, high
            stack[top + 1, 0], stack[top + 1, 1] = low, middle
            top += 2


@inline
def _copy_leaf(source: tuple[Array, Array], leaf: int, to: tuple[Array, Array], place: int) -> None:
    """Copy a leaf's points and their rows' numbers, of which the last leaf may have fewer."""
    (points, rows), (new_points, new_rows) = source, to
    for axis in range(points.shape[1]):
        store(new_points, (place, axis, 0), load(points, (leaf, axis, 0)))
    for lane in range(min(LANES, len(rows) - leaf * LANES)):
        new_rows[np.uint64(place * LANES + lane)] = rows[np.uint64(leaf * LANES + lane)]


@cpu_kernel
def cut_share(points: Array, rows: Array, share: Array, cuts: Array, axes: Array) -> None:
    """Cut some nodes as if the leaves in `share`, which ascend, were the only ones.

    A row of `cuts` has a node's low, middle and high leaf, counted in the share, and parents come
    first. An axis of −1 is replaced with the widest. Shares that have no leaf in common can be cut
    at once.
    """
    unused_lanes = max((share[-1] + 1) * LANES - len(rows), 0)
    own = np.empty((len(share), points.shape[1], LANES))
    numbers = np.empty(len(share) * LANES - unused_lanes, np.int64)
    box = np.empty((2, points.shape[1]))
    for place, leaf in enumerate(share):
        _copy_leaf((points, rows), leaf, (own, numbers), place)
    for node in range(len(cuts)):
        low, middle, high = cuts[node]
        widest = _bound(own[low:high], box)
        if axes[node] < 0:
            axes[node] = widest
        if low < middle < high:
            _cut(own[low:high], numbers[low * LANES : high * LANES], box, axes[node], middle - low)
    for place, leaf in enumerate(share):
        _copy_leaf((own, numbers), place, (points, rows), leaf)


@cpu_kernel
def enclose(boxes: Array, cuts: Array) -> None:
    """Bound some nodes, which have their parents first, from their children's boxes."""
    for node in range(len(cuts) - 1, -1, -1):
        low, middle, high = cuts[node]
        box, left, right = box_of(low, high), box_of(low, middle), box_of(middle, high)
        for axis in range(boxes.shape[2]):
            boxes[box, 0, axis] = min(boxes[left, 0, axis], boxes[right, 0, axis])
            boxes[box, 1, axis] = max(boxes[left, 1, axis], boxes[right, 1, axis])
