"""Scoring new rows against a fitted set, to tell when a simulation has left its training data."""

from collections.abc import Mapping
from typing import Any, Self

from flamefold._engine import (
    Array,
    ArrayLike,
    ReadOnly,
    as_new_rows,
    as_rows,
    dispatched,
    integer,
)
from flamefold._neighbors.index import NeighborIndex
from flamefold._summaries import spectrum
from flamefold._summaries.moments import matrix_work
from flamefold._summaries.projection import projected_length
from flamefold._summaries.stored import stored_array, stored_names


class MahalanobisScorer(ReadOnly):
    """Distances from the mean of X, measured in the spread of X.

    A row that breaks a linear law of X, such as ΣY = 1, scores very high. So does one that departs
    from a column that is constant in X: by about 30 for each percent of the value.
    """

    @dispatched
    def __init__(self, X: ArrayLike) -> None:
        rows = as_rows(X)
        spread = spectrum.spread_of(rows.resident(matrix_work(rows.size, rows.width / 2)))
        self._names = rows.names
        self._mean, self._whitening = spread.mean, spectrum.whitening(spread)

    @dispatched
    def score(self, X: ArrayLike) -> Array:
        """One distance for each row."""
        rows = as_new_rows(X, len(self._mean), self._names)
        rows = rows.resident(matrix_work(rows.size, rows.width / 2))
        return projected_length(rows, self._mean, self._whitening, rows.dtype).column(0).result()

    def _state(self) -> dict[str, Any]:
        return {"names": self._names, "mean": self._mean, "whitening": self._whitening}

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        self, width = cls.__new__(cls), len(state["mean"])
        self._names = stored_names(state, width)
        self._mean = stored_array(state, "mean", (width,))
        self._whitening = stored_array(state, "whitening", (width, width))
        return self


class NeighborScorer(ReadOnly):
    """Exact distances to the k-th nearest row of X. It keeps a copy of X, and saves it too.

    Args:
        X: Points in rows. Distances depend on units, so scale the columns or pass scores.
        n_neighbors: k, from 1 to n. A row of X that is scored finds itself first.
    """

    @dispatched
    def __init__(self, X: ArrayLike, n_neighbors: int = 1) -> None:
        rows = as_rows(X)
        k = integer("n_neighbors", n_neighbors, 1, len(rows))
        self._index = NeighborIndex(rows, k)
        self.n_neighbors, self._names = k, rows.names

    @dispatched
    def score(self, X: ArrayLike) -> Array:
        """One distance for each row."""
        rows = as_new_rows(X, self._index.points.width, self._names)
        return rows.caller.export(self._index.kth_distance(rows))

    def _state(self) -> dict[str, Any]:
        points = self._index.points.on_host()
        return {"names": self._names, "points": points, "n_neighbors": self.n_neighbors}

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        self = cls(state["points"], state["n_neighbors"])
        self._names = stored_names(state, self._index.points.width)
        return self
