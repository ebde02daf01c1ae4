"""What the kd-trees on the CPU and on the GPU have in common."""

import math

import numpy as np

from flamefold._engine import Rows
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


def kind_of_tree(queries: Rows, k: int) -> type[Tree]:
    """The tree for the device that suits a search for k neighbours of these rows."""
    seconds = len(queries) * queries.width**1.5 * (k + 10) * 3e-9
    return CpuTree if queries.device_for("neighbour search", seconds) is HOST else GpuTree


def plant(rows: Rows, k: int, unit: float) -> Tree:
    return kind_of_tree(rows, k)(rows, unit)
