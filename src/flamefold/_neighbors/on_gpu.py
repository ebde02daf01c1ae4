"""Building a kd-tree on the GPU, one sort for each level, and searching it."""

from typing import Any

import numpy as np

from flamefold._engine import Array, Rows, devices, kernel

LEAF = 16  # The most points in a leaf; the fewest is half of it.

_search = kernel("search")


def _boxes(xp: Array, points: Array, depth: int) -> list[Array]:
    """For each level from the root down, the lower and upper corners as (2, axis, node)."""
    width = points.shape[0]
    low = high = xp.reshape(points, (width, 2**depth, -1))
    levels = []
    while True:
        low, high = xp.min(low, axis=2), xp.max(high, axis=2)
        levels.append(xp.stack([low, high]))
        if low.shape[1] == 1:
            return levels[::-1]
        low, high = xp.reshape(low, (width, -1, 2)), xp.reshape(high, (width, -1, 2))


def _order(xp: Array, points: Array, box: Array, level: int) -> Array:
    """Sort each node's points along its widest axis. Rounding the keys loosens only the boxes."""
    (width, count), nodes = points.shape, xp.arange(2**level, device=points.device)
    extents = box[1, ...] - box[0, ...]
    rows = xp.argmax(extents, axis=0) * 2**level + nodes
    x = xp.take(xp.reshape(points, (width * 2**level, -1)), rows, axis=0)
    low, extent = (
        xp.take(xp.reshape(side, (-1,)), rows)[:, None] for side in (box[0, ...], extents)
    )
    steps = xp.astype((x - low) / xp.where(extent > 0, extent, 1.0) * 2.0 ** (61 - level), xp.int64)
    return xp.argsort(xp.reshape(steps + (nodes[:, None] << (62 - level)), (count,)), stable=False)


class GpuTree:
    def __init__(self, data: Rows, unit: float) -> None:
        xp, values, count = devices.gpu.xp, data.gather(devices.gpu), len(data)
        depth = ((count - 1) // LEAF).bit_length()
        padding = -count % 2**depth
        places = xp.arange(count + padding, device=values.device)
        copied = xp.where(places < count, places, (places - count) * (count // max(padding, 1)))
        points = xp.take(xp.astype(values, xp.float64, copy=False).T, copied, axis=1) * unit
        rows = xp.where(places < count, places, -1)
        for level in range(depth):
            order = _order(xp, points, _boxes(xp, points, depth)[level], level)
            points, rows = xp.take(points, order, axis=1), xp.take(rows, order)
        levels = _boxes(xp, points, depth)
        self.points, self.rows, self.count, self.unit = points, rows, count, unit
        self.boxes = xp.concat([levels[0], *levels], axis=2)

    def search(self, queries: Rows | None, count: int, dtype: Any, listed: bool = False) -> Array:
        # Queries are ordered as a tree too, so that neighbouring threads take the same path.
        asking = self if queries is None else GpuTree(queries, self.unit)
        out = devices.gpu.empty((asking.count, count if listed else 2), np.dtype(dtype))
        _search(
            self.points,
            self.rows,
            self.boxes,
            self.unit,
            asking.points,
            asking.rows,
            count,
            listed,
            out,
        )
        return out
