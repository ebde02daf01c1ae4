"""Gaussian-weighted means of values on a kd-tree, at queries that have their own bandwidths."""

import math

import numpy as np

from flamefold._core.threads import abandoned
from flamefold._engine import as_rows
from flamefold._engine.devices import HOST, Host
from flamefold._neighbors.on_cpu import CpuTree

TASKS = 512
FEWEST_LEAVES, CARD_LEAVES = 16, 2**13  # of queries, in a task and in a launch
FARTHEST = 1e150  # Bandwidths. The square of a larger distance would overflow.


def _tree_of(points: np.ndarray) -> CpuTree:
    """A tree whose last leaf is filled up with copies of one of its points."""
    tree = CpuTree(as_rows(points), 1.0)
    last = tree.points[-1]
    np.copyto(last, last[:, :1], where=np.isnan(last))
    return tree


def _in_leaves(tree: CpuTree, rows: np.ndarray) -> np.ndarray:
    """Rows in the order of a tree's points, with the shape (leaves, lanes, columns)."""
    leaves, _, lanes = tree.points.shape
    order = np.pad(tree.rows, (0, leaves * lanes - len(rows)), "edge")
    return np.take(rows, order, axis=0).reshape(leaves, lanes, -1)


def _sources(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, ...]:
    """The points, boxes, values and totals that `cpu/regression.py` describes."""
    tree, quads = _tree_of(x), -(-(1 + y.shape[1]) // 4)
    columns = np.zeros((len(y), 4 * quads))
    columns[:, 0], columns[:, 1 : 1 + y.shape[1]] = 1, y
    values = _in_leaves(tree, columns)
    values.reshape(-1, 4 * quads)[len(y) :] = 0
    totals = np.pad(np.cumsum(np.einsum("ijk->ik", values), axis=0), ((1, 0), (0, 0)))
    by_quad = values.reshape(len(values), -1, quads, 4).swapaxes(1, 2)
    return tree.points, tree.boxes, np.ascontiguousarray(by_quad), totals


def _scales(asking: CpuTree, bandwidths: np.ndarray, reach: float) -> np.ndarray:
    """What multiplies a query's offsets along each axis. `reach` bounds the sources."""
    least = np.abs(asking.points) / FARTHEST + (reach / FARTHEST + np.finfo(np.float64).tiny)
    widths = np.maximum(least, _in_leaves(asking, bandwidths).mT, out=least)
    return math.sqrt(math.log2(math.e)) / widths


def local_means(
    device: Host,
    x: np.ndarray,
    y: np.ndarray,
    queries: np.ndarray,
    bandwidths: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """Σⱼ wⱼ yⱼ / Σⱼ wⱼ at each query, with a bandwidth for each query, or for each of its axes.

    The points of each leaf that is left out weigh less than the tolerance of the heaviest point.
    """
    sources, asking = _sources(x, y), _tree_of(queries)
    scales = _scales(asking, bandwidths, np.abs(sources[1]).max())
    there = list(map(device.take, (*sources, asking.points, scales)))
    leaves, _, lanes = scales.shape
    out = device.empty((leaves, sources[3].shape[1], lanes), np.float64)
    cutoff = math.log2(lanes / tolerance)
    step = max(leaves // TASKS, FEWEST_LEAVES) if device is HOST else CARD_LEAVES

    def answer(first: int) -> None:
        last = min(first + step, leaves)
        while first < last and not abandoned():
            first = device.run("local_sums", *there, (first, last), cutoff, out)

    list(device.each(answer, range(0, leaves, step)))
    sums, means = device.give(out), np.empty((y.shape[1], len(queries)))
    for column, own in enumerate(means, 1):
        own[asking.rows] = (sums[:, column] / sums[:, 0]).ravel()[: len(queries)]
    return means.T
