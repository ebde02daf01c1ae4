"""Building and searching the kd-tree on the engine's threads."""

from dataclasses import replace
from typing import Any

import numpy as np

from flamefold._core.threads import abandoned
from flamefold._engine import FIRST_ROW, Kernel, Rows, in_parallel
from flamefold._engine.devices import HOST, aligned

Node = tuple[int, int]  # The first of its leaves, and the one after its last.

TASK_VALUES = 2**16  # A subtree this small is one thread's task.
SUBTREES, TASKS = 128, 512  # A large tree grows as at least so many, and is searched in so many.
#: Threads cut a node together if it has so many shares of about so many values, by so many levels.
FEWEST_SHARES, SHARE_VALUES, LEVELS = 4, 2**19, 4
FEWEST_LEAVES = 256  # The medians of a smaller share are too rough. Only wide points have such.


def _halves(node: Node) -> list[Node]:
    low, high = node
    return [(low, (low + high) // 2), ((low + high) // 2, high)]


def _cut_together(
    points: np.ndarray, rows: np.ndarray, node: Node, shares: int, bucket: int
) -> tuple[np.ndarray, list[Node]]:
    """Cut a large node by several levels. Returns the cuts, and the nodes below the last of them.

    The leaves are dealt out like cards, and each task cuts its share at that share's own medians.
    Those are so close to the node's that the children hardly overlap. Each round of the deal starts
    at a random share, so that no period in the data, such as a grid's, sets the shares apart.
    """
    parents, level = [], [node]
    for _ in range(LEVELS):
        parents += level
        level = [half for parent in level for half in _halves(parent)]
    cuts = np.array([(low, (low + high) // 2, high) for low, high in parents])
    leaves = np.minimum(cuts * bucket, len(points))
    axes, rounds = np.full(len(cuts), -1), np.arange(leaves[0, 0], leaves[0, 2], shares)
    turns = np.random.default_rng(0).integers(shares, size=len(rounds))

    def cut(number: int) -> None:
        share = rounds + (turns + number) % shares
        share = share[share < leaves[0, 2]]
        HOST.run("cut_share", points, rows, share, np.searchsorted(share, leaves), axes)

    cut(0)  # This share chooses the axes for all.
    list(in_parallel(cut, range(1, shares)))
    return cuts, level


def _grow(points: np.ndarray, rows: np.ndarray, bucket: int) -> np.ndarray:
    """Order the points into a tree, from the top down until there is a subtree for every task."""
    leaves, width, size = -(-len(points) // bucket), points.shape[1], bucket * points.shape[2]
    boxes = HOST.empty((2 * leaves - 1, 2, width), np.float64)
    smallest = max(TASK_VALUES // (size * (width + 1)), -(-leaves // SUBTREES), 1)
    share = SHARE_VALUES // (size * (width + 1))
    unbounded: list[np.ndarray] = []

    def grow(node: Node) -> list[Node]:
        low, high = node
        whole = high - low <= smallest
        if whole or not FEWEST_LEAVES / bucket <= share <= (high - low) // FEWEST_SHARES:
            HOST.run("grow", points, rows, boxes, node, whole, bucket)
            return [] if whole else _halves(node)
        cuts, below = _cut_together(points, rows, node, (high - low) // share, bucket)
        unbounded.append(cuts)
        return below

    nodes = [(0, leaves)]
    while nodes:
        nodes = [child for children in in_parallel(grow, nodes) for child in children]
    for cuts in reversed(unbounded):
        HOST.run("enclose", boxes, cuts)
    return np.asarray(boxes)


class CpuTree:
    def __init__(self, data: Rows, unit: float, bucket: int = 1) -> None:
        size = HOST.kernels.LEAF
        self.points = aligned((-(-len(data) // size), data.width, size))
        self.rows, self.unit = HOST.empty((len(data),), np.int64), unit
        self.points[-1] = np.nan
        for _ in replace(data, first_row=0).each(
            HOST, Kernel("lay_out"), FIRST_ROW, self.points, self.rows, unit
        ):
            pass
        self.boxes = _grow(self.points, self.rows, bucket)

    def search(
        self, queries: Rows | None, count: int, dtype: Any, listed: bool = False
    ) -> np.ndarray:
        own = queries is None
        # Queries are ordered as a tree too, so that those that walk together lie together.
        asking = self if queries is None else CpuTree(queries, self.unit)
        out = HOST.empty((count if listed else 2, len(asking.rows)), dtype).T
        leaves, width, size = asking.points.shape
        step = max(leaves // TASKS, 2**15 // (size * width * max(count, 8)), 1)

        def answer(first: int) -> None:
            last = min(first + step, leaves)
            given = (self.points, self.boxes, self.unit), asking.points, asking.rows
            while first < last and not abandoned():
                first = HOST.run("search", *given, (first, last), count, own, listed, out)

        for _ in in_parallel(answer, range(0, leaves, step)):
            pass
        return out
