"""What the kd-trees on the CPU and on the GPU have in common."""

import math
from typing import Any

import numpy as np

from flamefold._engine import Rows, Work
from flamefold._engine.devices import HOST
from flamefold._neighbors.on_cpu import CpuTree
from flamefold._neighbors.on_gpu import GpuTree
from flamefold._summaries.moments import Moments

#: `tree.search(queries, count, dtype, listed=False)` finds each query's `count` nearest points. It
#: returns their distances in order if `listed`, and otherwise two columns: the largest of them, and
#: their sum over `count − 1`. Without queries the points ask, and each finds itself first.
Tree = CpuTree | GpuTree


def safe_unit(rows: Rows, summary: Moments) -> float:
    """A power of two, which changes no digit, that leaves squares the most of float64's range."""
    with np.errstate(over="ignore"):
        if not np.hypot.reduce(summary.range) < np.finfo(rows.dtype).max:
            raise ValueError(f"Distances in {rows.name} overflow {rows.dtype}; use smaller units.")
    return math.ldexp(1.0, min(480 - math.frexp(summary.magnitude.max())[1], 1000))


def search_work(queries: int, width: int, k: int, other_points: int = 0) -> Work:
    """The work of finding k neighbours, among the queries themselves or among other points."""
    room = (queries + other_points) * (24 * width + 64)
    return Work(searches=queries * width**1.5 * (k + 10), room=room)


def kind_of_tree(queries: Rows) -> type[Tree]:
    """The tree for the device on which these rows are worked on."""
    return CpuTree if queries.device_for("neighbour search") is HOST else GpuTree


class KeptTree:
    """The last tree of some points, which never travels with them.

    A tree's layout suits one processor or one card, so a copy or a pickle starts without it.
    """

    def __init__(self) -> None:
        self._tree: Tree | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return KeptTree, ()

    def get(self, points: Rows, unit: float, kind: type[Tree]) -> Tree:
        tree = self._tree
        if not isinstance(tree, kind) or tree.unit != unit:
            tree = kind(points, unit)
            # Memory on a card is scarce, and a tree is built there in little time.
            self._tree = tree if kind is CpuTree or points.caller.card is not None else None
        return tree
