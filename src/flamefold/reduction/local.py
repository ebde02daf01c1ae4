"""What `LPCA` and `VQPCA` share: a plane for each cluster, and its use on new rows."""

from functools import cached_property
from typing import Annotated, Any

import numpy as np

from flamefold._core.fitted import ColumnNames, Fitted, PerColumn, finite_floats
from flamefold._core.wording import listing
from flamefold._engine import (
    Array,
    ArrayLike,
    ReadOnly,
    Rows,
    as_integers,
    as_new_rows,
    as_rows,
    count_labels,
    dispatched,
    split,
)
from flamefold._engine.callers import NUMPY, Caller
from flamefold._summaries.categories import look_up
from flamefold._summaries.labels import label_counts, relabel
from flamefold._summaries.moments import matrix_work
from flamefold._summaries.scales import Scaling, ScalingName
from flamefold.reduction.planes import Planes
from flamefold.reduction.training import TrainingRows, rows_again


def whole_numbers(name: str, value: Any) -> np.ndarray:
    if (array := np.array(value)).dtype.kind not in "iu":
        raise ValueError(f"{name} must hold whole numbers")
    return array


def _finite_or_empty(name: str, value: Any) -> np.ndarray:
    """Planes may have no axes."""
    return finite_floats(name, value) if np.size(value) else np.zeros(np.shape(value))


def _project(block: Array, out: Array, labels: Array, planes: Planes, nocenter: bool) -> None:
    planes.project(block, out, planes.labels_of(block) if labels is None else labels, nocenter)


class LocalModel(Fitted, ReadOnly):
    """A subclass finds the planes, and gives them to `_keep`."""

    variable_names: ColumnNames
    scaling: ScalingName
    _labels: Annotated[np.ndarray, whole_numbers, "clusters"]
    _mean: PerColumn
    _scale: PerColumn
    _centers: Annotated[np.ndarray, finite_floats, "clusters", "columns"]
    _axes: Annotated[np.ndarray, _finite_or_empty, "clusters", "columns", "components"]
    _also_shown = ("n_variables", "n_clusters", "n_components")

    #: A saved object has no rows, and so gives its small results in NumPy.
    _caller: Caller = NUMPY
    _training: TrainingRows | None = None
    #: The place in `_labels` of each training row's cluster.
    _members: Rows

    def _keep(
        self, planes: Planes, labels: np.ndarray, training: TrainingRows, members: Rows
    ) -> None:
        self._mean, self._scale = planes.common.center, planes.common.scale
        self._centers, self._axes, self._labels = planes.centers, planes.axes, labels
        self._caller, self._training = training.rows.caller, training
        self._members = members.at_home()

    def _finish_restoring(self) -> None:
        if np.any(self._labels[1:] <= self._labels[:-1]) or not self._scale.all():
            raise ValueError("the labels must ascend, and no scale may be zero")

    @property
    def _planes(self) -> Planes:
        return Planes(Scaling(self._mean, self._scale), self._centers, self._axes)

    @property
    def n_variables(self) -> int:
        """The number of columns of X."""
        return len(self._mean)

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return len(self._labels)

    @property
    def n_components(self) -> int:
        """The number of scores for each row, which is the most that any cluster keeps."""
        return int(self._axes.shape[2])

    @property
    def centers(self) -> Array:
        """The point of each cluster that has zero scores, in X's units: (clusters, variables)."""
        return self._caller.copy(self._centers)

    @property
    def principal_components(self) -> list[Array]:
        """For each cluster, the scores of its training rows in their order: (its rows, components).

        They are computed on first use, which raises if X has changed or the object was loaded.
        """
        return list(self._scores_by_cluster)

    @cached_property
    @dispatched
    def _scores_by_cluster(self) -> list[Array]:
        rows = rows_again(self._training, self, "principal_components")
        if not self.n_components:
            counts = self._members.reduce(count_labels, self.n_clusters).tolist()
            return [self._caller.export(np.empty((count, 0), rows.dtype)) for count in counts]
        parts = split(self._members, self.n_clusters, self._scores(rows, self._members))[1]
        return [
            self._caller.export(part[:, : int(axes.any(axis=0).sum())])
            for part, axes in zip(parts, self._axes, strict=True)
        ]

    def _scores(self, rows: Rows, members: Rows | None, nocenter: bool = False) -> Rows:
        given = members, self._planes, nocenter
        return rows.map(_project, *given, row=(self.n_components,), overhead=self._axes.size)

    def _new_rows(self, X: ArrayLike, nocenter: bool = False) -> Rows:
        center = None if nocenter else self._mean
        rows = as_new_rows(X, self.n_variables, self.variable_names, center)
        return rows.resident(matrix_work(rows.size, self.n_clusters * (self.n_components + 1)))

    def _places(self, idx: ArrayLike, length: int | None, name: str = "idx") -> Rows:
        """The caller's labels as places in `_labels`, which compiled loops can trust."""
        labels = as_integers(idx, name, length=length)
        found = label_counts(labels).values
        places = {label: place for place, label in enumerate(self._labels.tolist())}
        if unknown := [label for label in found.tolist() if label not in places]:
            raise ValueError(
                f"{name} has the label {unknown[0]}, but the fitted clusters have the labels "
                f"{listing(places)}. predict gives each row one of those."
            )
        new = np.array([places[label] for label in found.tolist()])
        return labels if np.array_equal(found, new) else relabel(labels, found, new)

    @dispatched
    def predict(self, X: ArrayLike) -> Array:
        """Find the cluster whose components rebuild each row with the least error.

        The error is the squared distance in the scaling of all the training rows together. If
        several clusters rebuild a row exactly, it goes to the one with the nearest centre.

        Args:
            X: Rows with the fitted columns, of shape (n, variables).

        Returns:
            The label of each row's cluster, of shape (n,).
        """
        places = self._planes.nearest(self._new_rows(X))
        every_place = np.arange(self.n_clusters)
        if not np.array_equal(self._labels, every_place):
            places = relabel(places, every_place, self._labels)
        return places.result()

    @dispatched
    def transform(
        self, X: ArrayLike, idx: ArrayLike | None = None, nocenter: bool = False
    ) -> Array:
        """Compute each row's scores on the components of its cluster.

        Each cluster has its own axes, so scores mean something only beside their label.

        Args:
            X: Rows with the fitted columns, of shape (n, variables).
            idx: The label of each row's cluster. By default it is what `predict` gives.
            nocenter: Do not subtract the centres, which is right for source terms. Those do not
                show their cluster, so they need the `idx` of their states.

        Returns:
            The scores, of shape (n, components). A cluster with fewer components gives zeros.
        """
        if nocenter and idx is None:
            raise ValueError("nocenter=True needs idx, such as what predict gives for the states.")
        rows = self._new_rows(X, nocenter)
        members = None if idx is None else self._places(idx, len(rows))
        return self._scores(rows, members, nocenter).result()

    @dispatched
    def reconstruct(self, scores: ArrayLike, idx: ArrayLike, nocenter: bool = False) -> Array:
        """Rebuild the variables from scores and their clusters.

        Args:
            scores: Scores on the first few components, of shape (n, components) or narrower.
            idx: The label of each row's cluster, of shape (n,).
            nocenter: Do not add the centres, which is right for the scores of source terms.

        Returns:
            The variables in their own units, of shape (n, variables).
        """
        if getattr(scores, "shape", ())[1:] == (0,):
            members = self._places(idx, scores.shape[0])
            centers = np.zeros_like(self._centers) if nocenter else self._centers
            return members.map(look_up, centers, row=centers.shape[1:], dtype=float).result()
        rows, most = as_rows(scores, "scores"), self.n_components
        if rows.width > most:
            raise ValueError(f"scores must have at most {most} columns, not {rows.width}.")
        rows = rows.resident(matrix_work(rows.size, self.n_variables))
        given = self._places(idx, len(rows)), nocenter
        return rows.map(self._planes.rebuild, *given, row=(self.n_variables,)).result()
