"""Exact nearest-neighbour distances in a complete kd-tree, one query in each thread.

Nodes are numbered from 1, with the children of i at 2i and 2i + 1, and `boxes[0 or 1, axis, node]`
bounds them. All leaves have the same number of columns in `points`. `rows` has each point's row in
the data, or −1 where it only pads a leaf.
"""

import math

import numpy as np
from numba import cuda

from flamefold_kernels.compiling import Array, inline
from flamefold_kernels.cuda import launching
from flamefold_kernels.cuda.launching import kernel, launch, scratch

DEPTH = 48
HEAP_VALUES = 2**25  # of all threads together


@inline
def _box_gap(queries: Array, query: int, boxes: Array, node: int) -> float:
    squared = 0.0
    for axis in range(len(queries)):
        x = queries[axis, query]
        gap = x - min(max(x, boxes[0, axis, node]), boxes[1, axis, node])
        squared += gap * gap
    return squared


@inline
def _replace_worst(heaps: Array, thread: int, squared: float) -> None:
    """Each thread's best so far are a column of `heaps`, with the worst of them on top."""
    place = 0
    while 2 * place + 1 < len(heaps):
        child = 2 * place + 1
        if child + 1 < len(heaps) and heaps[child + 1, thread] > heaps[child, thread]:
            child += 1
        if heaps[child, thread] <= squared:
            break
        heaps[place, thread], place = heaps[child, thread], child
    heaps[place, thread] = squared


@kernel
def _search(
    points: Array,
    rows: Array,
    boxes: Array,
    unit: float,
    queries: Array,
    places: Array,
    span: tuple[int, int],
    heaps: Array,
    listed: bool,
    out: Array,
) -> None:
    thread, threads, leaves = cuda.grid(1), heaps.shape[1], boxes.shape[2] // 2
    size, count = len(rows) // leaves, len(heaps)
    stack = cuda.local.array(DEPTH, np.int64)
    if thread >= threads:
        return
    for query in range(span[0] + thread, span[1], threads):
        if places[query] < 0:
            continue
        for rank in range(count):
            heaps[rank, thread] = math.inf
        stack[0], top, worst = 1, 1, math.inf
        while top:
            top -= 1
            node = stack[top]
            gap = _box_gap(queries, query, boxes, node)
            while gap < worst and node < leaves:
                left = _box_gap(queries, query, boxes, 2 * node)
                right = _box_gap(queries, query, boxes, 2 * node + 1)
                node, gap = (2 * node, left) if left <= right else (2 * node + 1, right)
                if max(left, right) < worst:
                    stack[top] = node ^ 1
                    top += 1
            if gap >= worst:
                continue
            for other in range((node - leaves) * size, (node - leaves + 1) * size):
                squared = 0.0
                for axis in range(len(points)):
                    difference = queries[axis, query] - points[axis, other]
                    squared += difference * difference
                if squared < worst and rows[other] >= 0:
                    _replace_worst(heaps, thread, squared)
                    worst = heaps[0, thread]
        summed = 0.0
        for rank in range(count - 1, -1, -1):
            distance = math.sqrt(heaps[0, thread]) / unit
            _replace_worst(heaps, thread, -1.0)
            summed += distance
            if listed or rank == count - 1:
                out[places[query], rank if listed else 0] = distance
        if not listed:
            out[places[query], 1] = summed / max(count - 1, 1)


def search(
    points: Array,
    rows: Array,
    boxes: Array,
    unit: float,
    queries: Array,
    places: Array,
    span: tuple[int, int],
    count: int,
    listed: bool,
    out: Array,
) -> None:
    """As on the CPU, for a span of `queries` and `places`, which are like `points` and `rows`."""
    threads = max(min(span[1] - span[0], launching.BUSY, HEAP_VALUES // count), 1)
    tree, heaps = (points, rows, boxes, unit), scratch((count, threads))
    blocks = -(-threads // launching.THREADS)
    launch(_search, blocks, launching.THREADS, *tree, queries, places, span, heaps, listed, out)
