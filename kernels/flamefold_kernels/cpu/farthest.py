"""Greedy farthest points, in a tree of `tree.py` whose smallest nodes are buckets of leaves.

Distances are squared. `distances[leaf, lane]` is a point's distance to the picks that have reached
its bucket, and −1 for a pick or for padding. The updates are lazy: a new pick waits at the root,
and moves down only when the search for the next pick passes that way. Each node has a bound, which
none of its points' distances exceeds. So most picks never reach most of the points near them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel, inline
from flamefold_kernels.cpu.memory import load, store
from flamefold_kernels.cpu.simd import (
    LANES,
    at_most,
    fma,
    largest,
    lowest_bit,
    maximum,
    minimum,
    splat,
)
from flamefold_kernels.cpu.tree import DEPTH, box_of

PAUSE = 2**25  # vector operations
WAITING = 16  # picks at one node
UNKNOWN = -1  # the row of a bound that comes from a box, and not from a point

#: The points, their rows and their distances, and the number of leaves in a bucket.
Tree = tuple[Array, Array, Array, int]


class Nodes(NamedTuple):
    """What is known of each node of the tree."""

    boxes: Array
    bounds: Array
    rows: Array  # Among the points as far as the bound, none has a lower row number than this.
    waiting: Array  # The numbers of the picks that its children or its points have not seen,
    counts: Array  # and how many those are.

    @staticmethod
    def after_first_pick(boxes: Array, empty: Callable[..., Array]) -> "Nodes":
        """`empty(shape, dtype)` makes room for an array."""
        bounds, rows, counts = (empty((len(boxes),), kind) for kind in ("f8", "i8", "i8"))
        waiting, root = empty((len(boxes), WAITING), np.uint64), box_of(0, (len(boxes) + 1) // 2)
        bounds[:], rows[:], counts[:] = np.inf, UNKNOWN, 0
        waiting[root, 0], counts[root] = 0, 1
        return Nodes(boxes, bounds, rows, waiting, counts)


@inline
def _offer(nodes: Nodes, node: np.uint64, sample: Array, pick: np.uint64) -> None:
    """Let a pick wait at a node, unless it is too far away to be nearest to any of its points."""
    nearest = farthest = 0.0
    for axis in range(np.uint64(sample.shape[1])):
        below = nodes.boxes[node, 0, axis] - sample[pick, axis]
        above = sample[pick, axis] - nodes.boxes[node, 1, axis]
        gap, reach = max(below, above, 0.0), min(below, above)
        nearest += gap * gap
        farthest += reach * reach
    nodes.waiting[node, np.uint64(nodes.counts[node])] = pick
    nodes.counts[node] += nearest < nodes.bounds[node]
    if farthest < nodes.bounds[node]:
        nodes.bounds[node], nodes.rows[node] = farthest, UNKNOWN


@inline
def _is_ahead(nodes: Nodes, a: np.uint64, b: np.uint64) -> bool:
    tied = nodes.bounds[a] == nodes.bounds[b]
    return (nodes.bounds[a] > nodes.bounds[b]) | (tied & (nodes.rows[a] < nodes.rows[b]))


@inline
def _descend(nodes: Nodes, sample: Array, path: Array) -> tuple[int, int, bool]:
    """Go down to the bucket with the highest bound, and hand the waiting picks down on the way.

    If a child has no room for them, the way leads through that child instead, to empty it.
    Returns the bucket, the length of the path, and whether no pick was left waiting on it.
    """
    low, high, depth, cleared = 0, (len(nodes.bounds) + 1) // 2, 0, True
    while high - low > 1:
        middle = (low + high) // 2
        node, left, right = box_of(low, high), box_of(low, middle), box_of(middle, high)
        path[depth, 0], path[depth, 1], path[depth, 2] = node, left, right
        if nodes.counts[node] + max(nodes.counts[left], nodes.counts[right]) > WAITING:
            goes_left, cleared = nodes.counts[left] > nodes.counts[right], False
        else:
            for i in range(np.uint64(nodes.counts[node])):
                _offer(nodes, left, sample, nodes.waiting[node, i])
                _offer(nodes, right, sample, nodes.waiting[node, i])
            nodes.counts[node] = 0
            goes_left = _is_ahead(nodes, left, right)
        low, high = (low, middle) if goes_left else (middle, high)
        depth += 1
    return low, depth, cleared


@inline
def _update(points: Array, distances: Array, sample: Array, picks: Array) -> float:
    """Bring a bucket's distances up to date with some picks, and return the largest."""
    most = splat(-1.0)
    for leaf in range(np.uint64(len(points))):
        least = load(distances, (leaf, 0))
        for i in range(np.uint64(len(picks))):
            squared = splat(0.0)
            for axis in range(np.uint64(sample.shape[1])):
                gap = load(points, (leaf, axis, 0)) - sample[picks[i], axis]
                squared = fma(gap, gap, squared)
            least = minimum(squared, least)
        store(distances, (leaf, 0), least)
        most = maximum(least, most)
    return float(largest(most))


@inline
def _first_as_far(distances: Array, rows: Array, distance: float) -> int:
    """The place in a bucket of the lowest row among those that have its largest distance."""
    best = -1
    for leaf in range(len(distances)):
        lanes = at_most(distance, load(distances, (leaf, 0)))
        while lanes:
            place = leaf * LANES + lowest_bit(lanes)
            if best < 0 or (place < len(rows) and rows[place] < rows[best]):
                best = place
            lanes &= lanes - 1
    return best


@inline
def _pick(tree: Tree, nodes: Nodes, sample: Array, picked: Array, done: int, path: Array) -> int:
    (points, rows, distances, size), spent = tree, 0
    root = box_of(0, (len(nodes.bounds) + 1) // 2)
    while done < len(picked) and spent < PAUSE:
        bucket, depth, cleared = _descend(nodes, sample, path)
        node, first, last = box_of(bucket, bucket + 1), bucket * size, (bucket + 1) * size
        own, picks = distances[first:last], nodes.waiting[node, : nodes.counts[node]]
        nodes.bounds[node] = _update(points[first:last], own, sample, picks)
        place = first * LANES + _first_as_far(own, rows[first * LANES :], nodes.bounds[node])
        nodes.rows[node], nodes.counts[node] = rows[place], 0
        for level in range(depth - 1, -1, -1):
            parent, left, right = path[level, 0], path[level, 1], path[level, 2]
            ahead = left if _is_ahead(nodes, left, right) else right
            nodes.bounds[parent], nodes.rows[parent] = nodes.bounds[ahead], nodes.rows[ahead]
        if cleared and nodes.rows[root] == rows[place]:  # No bound is above this exact distance.
            picked[done], distances[place // LANES, place % LANES] = rows[place], -1.0
            for axis in range(sample.shape[1]):
                sample[done, axis] = points[place // LANES, axis, place % LANES]
            _offer(nodes, root, sample, np.uint64(done))
            done += 1
        spent += (size * (len(picks) + 1) + 4 * depth) * sample.shape[1]
    return done


@cpu_kernel
def pick_farthest(tree: Tree, nodes: Nodes, sample: Array, picked: Array, done: int) -> int:
    """Add to the `done` picks, whose points are in `sample` and whose rows are in `picked`.

    It pauses after a fraction of a second, so that Ctrl-C is heard, and returns how many are done.
    """
    return _pick(tree, nodes, sample, picked, done, np.empty((DEPTH, 3), np.uint64))
