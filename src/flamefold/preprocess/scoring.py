"""Scoring new rows against a fitted set, to tell when a simulation has left its training data."""

from typing import Annotated

import numpy as np

from flamefold._core.fitted import ColumnNames, Fitted, PerColumn, State, finite_floats
from flamefold._core.options import Count, as_given
from flamefold._engine import (
    Array,
    ArrayLike,
    ReadOnly,
    Rows,
    as_new_rows,
    as_rows,
    dispatched,
    integer,
    to_host,
)
from flamefold._neighbors.index import NeighborIndex
from flamefold._summaries import spectrum
from flamefold._summaries.moments import matrix_work
from flamefold._summaries.projection import projected_length


class MahalanobisScorer(Fitted, ReadOnly):
    """Distances from the mean of X, measured in the spread of X.

    A row that breaks a linear law of X, such as ΣY = 1, scores very high. So does one that departs
    from a column that is constant in X: by about 30 for each percent of the value.

    Attributes:
        n_variables, variable_names: The number of columns of X, and their names if it had any.
    """

    variable_names: ColumnNames
    _mean: PerColumn
    _whitening: Annotated[np.ndarray, finite_floats, "columns", "columns"]
    _also_shown = ("n_variables",)

    @dispatched
    def __init__(self, X: ArrayLike) -> None:
        rows = as_rows(X)
        spread = spectrum.spread_of(rows.resident(matrix_work(rows.size, rows.width / 2)))
        self._mean, self._whitening = spread.mean, spectrum.whitening(spread)
        self.variable_names = rows.names

    @property
    def n_variables(self) -> int:
        return len(self._mean)

    @dispatched
    def score(self, X: ArrayLike) -> Array:
        """One distance for each row."""
        rows = as_new_rows(X, self.n_variables, self.variable_names)
        rows = rows.resident(matrix_work(rows.size, rows.width / 2))
        return projected_length(rows, self._mean, self._whitening, rows.dtype).column(0).result()


class NeighborScorer(Fitted, ReadOnly):
    """Exact distances to the k-th nearest row of X. It keeps a copy of X, and saves it too.

    Args:
        X: Points in rows. Distances depend on units, so scale the columns or pass scores.
        n_neighbors: k, from 1 to n. A row of X that is scored finds itself first.

    Attributes:
        n_points, variable_names: The number of rows of X, and its columns' names if it had any.
    """

    variable_names: ColumnNames
    n_neighbors: Count
    _points: Annotated[Array, as_given, "rows", "columns"]  # The index checks them.
    _also_shown = ("n_points",)

    @dispatched
    def __init__(self, X: ArrayLike, n_neighbors: Count = 1) -> None:
        self._build_index(rows := as_rows(X), n_neighbors)
        self.n_neighbors, self.variable_names = n_neighbors, rows.names

    def _build_index(self, rows: Rows, n_neighbors: int) -> None:
        self._index = NeighborIndex(rows, integer("n_neighbors", n_neighbors, 1, len(rows)))
        self._points = self._index.points.data

    @property
    def n_points(self) -> int:
        return len(self._index.points)

    @dispatched
    def score(self, X: ArrayLike) -> Array:
        """One distance for each row."""
        rows = as_new_rows(X, self._index.points.width, self.variable_names)
        return rows.caller.export(self._index.kth_distance(rows))

    def _state(self) -> State:
        return super()._state() | {"points": to_host(self._points)}

    @dispatched
    def _finish_restoring(self) -> None:
        self._build_index(as_rows(self._points), self.n_neighbors)
