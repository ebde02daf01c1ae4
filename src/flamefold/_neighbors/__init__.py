"""Exact distances to nearest neighbours, which no small summary can give."""

from flamefold._engine import Array, Rows, device_of
from flamefold._neighbors.trees import plant, safe_unit
from flamefold._summaries.moments import moments


def _search(rows: Rows, k: int, unit: float) -> Array:
    if not rows.lazy:
        return device_of(rows.data).take(plant(rows, k, unit).search(None, k + 1, rows.dtype))
    from flamefold._engine.at_hand import run_here
    from flamefold._neighbors import on_cluster

    found = run_here(_search, rows, k, unit)
    return on_cluster.search(rows, k, unit) if found is None else found


def neighbor_distances(rows: Rows, k: int) -> Rows:
    """Two columns: each row's distance to its k-th nearest other row, and the mean over all k."""
    return rows.holding(_search(rows, k, safe_unit(rows, moments(rows))))
