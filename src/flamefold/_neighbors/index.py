"""Distances from new rows to a fixed set of points."""

from flamefold._engine import Array, Rows, device_of
from flamefold._neighbors.trees import Tree, kind_of_tree, safe_unit
from flamefold._summaries.moments import moments

HEADROOM = 2.0**64  # New rows may be this much larger than the points before a tree is rebuilt.


class NeighborIndex:
    """The points, which must not change, and the last tree that was built of them."""

    def __init__(self, points: Rows, k: int) -> None:
        self.points, self.k = points, k
        self._unit = safe_unit(points, moments(points)) / HEADROOM
        self._tree: Tree | None = None

    def kth_distance(self, queries: Rows) -> Array:
        if queries.lazy:
            from flamefold._engine.at_hand import run_here
            from flamefold._engine.cluster import by_chunk

            if (found := run_here(self.kth_distance, queries, compute=False)) is not None:
                return found
            return by_chunk(self.kth_distance, self.kth_distance, [queries], (), queries.dtype)
        summary, tree = moments(queries), self._tree
        unit = (
            min(self._unit, safe_unit(queries, summary)) if summary.magnitude.any() else self._unit
        )
        kind = kind_of_tree(queries, self.k)
        if not isinstance(tree, kind) or tree.unit != unit:
            tree = self._tree = kind(self.points, unit)
        return device_of(queries.data).take(tree.search(queries, self.k, queries.dtype)[:, 0])
