"""Exact distances to nearest neighbours, which no small summary can give."""

import math

import numpy as np

from flamefold._engine import Rows, device_of
from flamefold._engine.devices import HOST
from flamefold._neighbors import on_cpu, on_gpu
from flamefold._summaries.moments import moments


def neighbor_distances(rows: Rows, k: int) -> Rows:
    """Two columns: each row's distance to its k-th nearest other row, and the mean over all k."""
    summary = moments(rows)
    # A power of two changes no digit, and this one puts the most of float64's range under squares.
    unit = math.ldexp(1.0, min(480 - math.frexp(summary.magnitude.max())[1], 1000))
    with np.errstate(over="ignore"):
        if not np.hypot.reduce(summary.range) < np.finfo(rows.dtype).max:
            raise ValueError(f"Distances in {rows.name} overflow {rows.dtype}; use smaller units.")
    device = rows.device_for("neighbour search", len(rows) * rows.width**1.5 * (k + 10) * 3e-9)
    found = on_cpu.search(rows, k, unit) if device is HOST else on_gpu.search(device, rows, k, unit)
    return rows.holding(device_of(rows.data).take(found))
