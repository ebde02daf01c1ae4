"""Building and searching the kd-tree on the engine's threads."""

from dataclasses import replace
from typing import Any

import numpy as np

from flamefold._core.threads import abandoned
from flamefold._engine import FIRST_ROW, Kernel, Rows, in_parallel
from flamefold._engine.devices import HOST, aligned

TASK_VALUES = 2**16  # A subtree this small is one thread's task.
TASKS = 256


def _grow(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Order the points into a tree, level by level until there is a subtree for every task."""
    leaves, width, size = points.shape
    boxes = HOST.empty((2 * leaves - 1, 2, width), np.float64)
    smallest = max(TASK_VALUES // (size * (width + 1)), leaves // 64, 1)

    def grow(node: tuple[int, int]) -> list[tuple[int, int]]:
        low, high = node
        whole, middle = high - low <= smallest, (low + high) // 2
        HOST.run("grow", points, rows, boxes, node, whole)
        return [] if whole else [(low, middle), (middle, high)]

    nodes = [(0, leaves)]
    while nodes:
        nodes = [child for children in in_parallel(grow, nodes) for child in children]
    return np.asarray(boxes)


class CpuTree:
    def __init__(self, data: Rows, unit: float) -> None:
        size = HOST.kernels.LEAF
        self.points = aligned((-(-len(data) // size), data.width, size))
        self.rows, self.unit = HOST.empty((len(data),), np.int64), unit
        self.points[-1] = np.nan
        for _ in replace(data, first_row=0).each(
            HOST, Kernel("lay_out"), FIRST_ROW, self.points, self.rows, unit
        ):
            pass
        self.boxes = _grow(self.points, self.rows)

    def search(
        self, queries: Rows | None, count: int, dtype: Any, listed: bool = False
    ) -> np.ndarray:
        # Queries are ordered as a tree too, so that those that walk together lie together.
        asking, own = self if queries is None else CpuTree(queries, self.unit), queries is None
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
