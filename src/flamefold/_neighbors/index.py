"""Distances from new rows to a fixed set of points."""

from flamefold._engine import Array, Rows, device_of
from flamefold._neighbors.trees import KeptTree, kind_of_tree, safe_unit, search_work
from flamefold._summaries.moments import moments

HEADROOM = 2.0**64  # New rows may be this much larger than the points before a tree is rebuilt.


class NeighborIndex:
    """A copy of the points, and the last tree that was built of them."""

    def __init__(self, points: Rows, k: int) -> None:
        home = points.at_home()
        values = home.gather(device_of(home.data))
        self.points, self.k = home.holding(device_of(values).xp.asarray(values, copy=True)), k
        summary = moments(points if points.visiting else self.points)
        self._unit = safe_unit(points, summary) / HEADROOM
        self._tree = KeptTree()

    def kth_distance(self, queries: Rows) -> Array:
        if queries.lazy:
            from flamefold._engine.cluster import by_chunk

            return by_chunk(self.kth_distance, self.kth_distance, [queries], (), queries.dtype)
        home = device_of(queries.data)
        work = search_work(len(queries), queries.width, self.k, len(self.points))
        queries = queries.resident(work)
        summary = moments(queries)
        unit = (
            min(self._unit, safe_unit(queries, summary)) if summary.magnitude.any() else self._unit
        )
        tree = self._tree.get(self.points, unit, kind_of_tree(queries))
        return home.take(tree.search(queries, self.k, queries.dtype)[:, 0])
