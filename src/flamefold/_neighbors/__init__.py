"""Exact distances to nearest neighbours, which no small summary can give."""

from flamefold._engine import Rows, device_of
from flamefold._neighbors.trees import kind_of_tree, safe_unit, search_work
from flamefold._summaries.moments import moments


def neighbor_distances(rows: Rows, k: int) -> Rows:
    """Two columns: each row's distance to its k-th nearest other row, and the mean over all k."""
    rows = rows.resident(search_work(len(rows), rows.width, k))
    unit = safe_unit(rows, moments(rows))
    if rows.lazy:
        from flamefold._neighbors import on_cluster

        return rows.holding(on_cluster.search(rows, k, unit))
    found = kind_of_tree(rows)(rows, unit).search(None, k + 1, rows.dtype)
    return rows.holding(device_of(rows.data).take(found)).at_home()
