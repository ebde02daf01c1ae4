"""Building a kd-tree on the GPU, one sort for each level, and searching it."""

import time
from typing import Any

import numpy as np

from flamefold._engine import Array, Kernel, Rows, devices

LEAF = 16  # The most points in a leaf; the fewest is half of it.
FIRST_QUERIES = 2**15
LAUNCH_SECONDS = 0.1  # Launches grow until they take this long, since Ctrl-C cannot stop one.

_bound, _cutting_keys, _search = map(Kernel, ("bound", "cutting_keys", "search"))


class GpuTree:
    def __init__(self, data: Rows, unit: float) -> None:
        gpu, count = devices.gpu, len(data)
        xp, values = gpu.xp, data.gather(gpu)
        depth = ((count - 1) // LEAF).bit_length()
        padding = -count % 2**depth
        places = xp.arange(count + padding, device=values.device)
        copied = xp.where(places < count, places, (places - count) * (count // max(padding, 1)))
        points = xp.astype(xp.take(values.T, copied, axis=1), xp.float64, copy=False)
        points *= unit
        rows, keys = xp.where(places < count, places, -1), places
        del values, copied
        boxes = gpu.empty((2, data.width, 2 ** (depth + 1)), np.float64)
        boxes[0, ...], boxes[1, ...] = np.inf, -np.inf
        for level in range(depth):
            _bound(points, boxes, level)
            _cutting_keys(points, keys, boxes, level)
            order = xp.argsort(keys, stable=False)
            points, rows = xp.take(points, order, axis=1), xp.take(rows, order)
        _bound(points, boxes, depth)
        self.points, self.rows, self.boxes, self.count, self.unit = points, rows, boxes, count, unit

    def search(self, queries: Rows | None, count: int, dtype: Any, listed: bool = False) -> Array:
        # Queries are ordered as a tree too, so that neighbouring threads take the same path.
        asking = self if queries is None else GpuTree(queries, self.unit)
        out = devices.gpu.empty((asking.count, count if listed else 2), dtype, fortran=True)
        tree, total = (self.points, self.rows, self.boxes, self.unit), asking.rows.shape[0]
        first, step = 0, FIRST_QUERIES
        while first < total:
            began, span = time.perf_counter(), (first, min(first + step, total))
            _search(*tree, asking.points, asking.rows, span, count, listed, out)
            devices.gpu.finish()
            first += step
            if time.perf_counter() - began < LAUNCH_SECONDS:
                step *= 4
        return out
