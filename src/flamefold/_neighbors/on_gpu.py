"""Building a kd-tree on the GPU, one sort for each level, and searching it."""

import numpy as np

from flamefold._engine import Array, Rows, kernel
from flamefold._engine.devices import Host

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


def search(device: Host, data: Rows, k: int, unit: float) -> Array:
    xp, values, count = device.xp, data.gather(device), len(data)
    depth = ((count - 1) // LEAF).bit_length()
    padding = -count % 2**depth
    places = xp.arange(count + padding, device=values.device)
    copied = xp.where(places < count, places, (places - count) * (count // max(padding, 1)))
    points = xp.take(xp.astype(values, xp.float64, copy=False).T, copied, axis=1) * unit
    rows = xp.where(places < count, places, -1)
    for level in range(depth):
        order = _order(xp, points, _boxes(xp, points, depth)[level], level)
        points, rows = xp.take(points, order, axis=1), xp.take(rows, order)
    levels, out = _boxes(xp, points, depth), device.empty((count, 2), np.dtype(data.dtype))
    _search(points, rows, xp.concat([levels[0], *levels], axis=2), k, unit, out)
    return out
