"""The steps that build one level of the kd-tree that `neighbors.py` describes."""

import math

import numpy as np
from numba import cuda

from flamefold_kernels.compiling import Array
from flamefold_kernels.cuda import launching
from flamefold_kernels.cuda.launching import kernel, launch
from flamefold_kernels.cuda.sharing import BATCH, blocks_for, load_vector_batch

RUN = 64  # A thread bounds at least so many points, unless its node has fewer,
TEAM = 8192  # and at most so many threads bound one node on one axis.


@kernel
def _bound(points: Array, boxes: Array, nodes: int, team: int) -> None:
    size, values = points.shape[1] // nodes, cuda.local.array(BATCH, np.float64)
    for task in range(cuda.grid(1), len(points) * nodes * team, cuda.gridsize(1)):
        member, node, axis = task % team, task // team % nodes, task // (team * nodes)
        x, low, high = points[axis, node * size : (node + 1) * size], math.inf, -math.inf
        for first in range(member, size, team * BATCH):
            load_vector_batch(values, x, first, team)
            for k in range(BATCH):
                low, high = min(low, values[k]), max(high, values[k])
        cuda.atomic.min(boxes, (0, axis, nodes + node), low)
        cuda.atomic.max(boxes, (1, axis, nodes + node), high)


def bound(points: Array, boxes: Array, level: int) -> None:
    """Fill the boxes of one level's nodes, which must start empty: from +∞ to −∞."""
    width, count = points.shape
    nodes, threads = 2**level, launching.THREADS
    team = min(max(count // nodes // RUN, 1), TEAM)
    launch(_bound, blocks_for(width * nodes * team, threads), threads, points, boxes, nodes, team)


@kernel
def _cutting_keys(points: Array, keys: Array, boxes: Array, level: int) -> None:
    size, steps = len(keys) >> level, float(1 << (61 - level))
    for place in range(cuda.grid(1), len(keys), cuda.gridsize(1)):
        node = (1 << level) + place // size
        widest, extent = 0, 0.0
        for axis in range(len(points)):
            if boxes[1, axis, node] - boxes[0, axis, node] > extent:
                widest, extent = axis, boxes[1, axis, node] - boxes[0, axis, node]
        share = (points[widest, place] - boxes[0, widest, node]) / extent if extent > 0 else 0.0
        keys[place] = (place // size << (62 - level)) + np.int64(share * steps)


def cutting_keys(points: Array, keys: Array, boxes: Array, level: int) -> None:
    """Keys that sort each node's points along its widest axis. Rounding only loosens the boxes."""
    threads = launching.THREADS
    launch(_cutting_keys, blocks_for(keys.shape[0], threads), threads, points, keys, boxes, level)
