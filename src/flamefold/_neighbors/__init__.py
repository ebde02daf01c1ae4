"""Exact distances to nearest neighbours, which no small summary can give."""

from flamefold._engine import Array, Rows, device_of
from flamefold._neighbors.trees import kind_of_tree, safe_unit, search_work
from flamefold._summaries.moments import moments


def _search(rows: Rows, k: int, unit: float) -> Array:
    if not rows.lazy:
        tree = kind_of_tree(rows)(rows, unit)
        return device_of(rows.data).take(tree.search(None, k + 1, rows.dtype))
    from flamefold._engine.at_hand import run_here
    from flamefold._neighbors import on_cluster

    found = run_here(_search, rows, k, unit)
    return on_cluster.search(rows, k, unit) if found is None else found


def neighbor_distances(rows: Rows, k: int) -> Rows:
    """Two columns: each row's distance to its k-th nearest other row, and the mean over all k."""
    rows = rows.resident(search_work(len(rows), rows.width, k))
    return rows.holding(_search(rows, k, safe_unit(rows, moments(rows)))).at_home()
