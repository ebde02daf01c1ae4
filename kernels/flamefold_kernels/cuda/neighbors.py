"""Exact nearest-neighbour distances in a complete kd-tree, one query in each thread.

Nodes are numbered from 1, with the children of i at 2i and 2i + 1, and `boxes[0 or 1, axis, node]`
bounds them. All leaves have the same number of columns in `points`. `rows` has each point's row in
the data, or −1 where it only pads a leaf.
"""

import math

import numpy as np
from numba import cuda

from flamefold_kernels.compiling import Array, part
from flamefold_kernels.cuda import launching
from flamefold_kernels.cuda.launching import kernel, launch, scratch

DEPTH = 48
HEAP_VALUES = 2**25  # of all threads together


@part
def _box_gap(queries: Array, query: int, boxes: Array, node: int) -> float:
    squared = 0.0
    for axis in range(len(queries)):
        x = queries[axis, query]
        gap = x - min(max(x, boxes[0, axis, node]), boxes[1, axis, node])
        squared += gap * gap
    return squared


@part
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
    points: Array, rows: Array, boxes: Array, heaps: Array, unit: float, out: Array
) -> None:
    thread, threads, leaves = cuda.grid(1), heaps.shape[1], boxes.shape[2] // 2
    size, k = len(rows) // leaves, len(heaps) - 1
    stack = cuda.local.array(DEPTH, np.int64)
    for query in range(thread, len(rows) if thread < threads else 0, threads):
        if rows[query] < 0:
            continue
        for rank in range(k + 1):
            heaps[rank, thread] = math.inf
        stack[0], top, worst = 1, 1, math.inf
        while top:
            top -= 1
            node = stack[top]
            gap = _box_gap(points, query, boxes, node)
            while gap < worst and node < leaves:
                left, right = (
                    _box_gap(points, query, boxes, 2 * node),
                    _box_gap(points, query, boxes, 2 * node + 1),
                )
                node, gap = (2 * node, left) if left <= right else (2 * node + 1, right)
                if max(left, right) < worst:
                    stack[top] = node ^ 1
                    top += 1
            if gap >= worst:
                continue
            for other in range((node - leaves) * size, (node - leaves + 1) * size):
                squared = 0.0
                for axis in range(len(points)):
                    difference = points[axis, query] - points[axis, other]
                    squared += difference * difference
                if squared < worst and rows[other] >= 0:
                    _replace_worst(heaps, thread, squared)
                    worst = heaps[0, thread]
        summed = 0.0
        for rank in range(k + 1):
            summed += math.sqrt(heaps[rank, thread])
        out[rows[query], 0], out[rows[query], 1] = math.sqrt(worst) / unit, summed / k / unit


def search(points: Array, rows: Array, boxes: Array, k: int, unit: float, out: Array) -> None:
    """Write each row's distance to its k-th neighbour, and the mean of all k."""
    threads = max(min(rows.shape[0], launching.BUSY, HEAP_VALUES // (k + 1)), 1)
    launch(_search, threads, points, rows, boxes, scratch(k + 1, threads), unit, out)
