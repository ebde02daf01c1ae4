"""Centring and scaling."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from flamefold._engine import (
    Array,
    ArrayLike,
    ReadOnly,
    as_new_rows,
    as_rows,
    as_small,
    as_weights,
    dispatched,
)
from flamefold._summaries.moments import moments
from flamefold._summaries.scales import Scaling, fit_scaling, scaling_name
from flamefold._summaries.stored import stored_array, stored_names
from flamefold.preprocess.columns import take_columns


@dispatched
def center_scale(
    X: ArrayLike, scaling: str, nocenter: bool = False, *, weights: ArrayLike | None = None
) -> tuple[Array, Array, Array]:
    """Subtract a centre from each column and divide it by a scale.

    Args:
        X: Observations in rows, variables in columns.
        scaling: The scale's name, such as "auto" (the standard deviation), "range", "pareto" or
            "0to1"; `docs/api.md` has all 18. The centre is the mean, except that "0to1" takes the
            minimum and "-1to1" the middle of the range.
        nocenter: Only scale; the centres are then zeros.
        weights: How much each row counts in the centres and scales.

    Returns:
        `X_cs`, `X_center` and `X_scale`, where X_cs = (X − X_center) / X_scale.
    """
    rows, scaling = as_rows(X), scaling_name(scaling)
    weights = as_weights(weights, rows)
    fitted = fit_scaling(rows, moments(rows, weights), scaling, nocenter, weights)
    return (
        fitted.apply(rows).result(),
        rows.caller.copy(fitted.center),
        rows.caller.copy(fitted.scale),
    )


@dispatched
def invert_center_scale(X_cs: ArrayLike, X_center: ArrayLike, X_scale: ArrayLike) -> Array:
    """Undo `center_scale`: X_cs × X_scale + X_center."""
    rows = as_rows(X_cs, "X_cs")
    center, scale = (
        as_small(X_center, "X_center", rows.width),
        as_small(X_scale, "X_scale", rows.width),
    )
    return Scaling(center, scale).apply(rows, invert=True).result()


class PreProcessing(ReadOnly):
    """`remove_constant_vars` followed by `center_scale`, with the results of both.

    Attributes:
        X_removed: X without its constant columns.
        idx_removed, idx_retained: The numbers of the columns that went and that stayed.
        X_cs, X_center, X_scale: What `center_scale` gives for `X_removed`.
    """

    @dispatched
    def __init__(
        self,
        X: ArrayLike,
        scaling: str = "none",
        nocenter: bool = False,
        *,
        weights: ArrayLike | None = None,
    ) -> None:
        rows, scaling = as_rows(X), scaling_name(scaling)
        weights = as_weights(weights, rows)
        summary = moments(rows, weights)
        constant = summary.nearly_constant()
        if constant.all():
            raise ValueError("X is constant in every column, so nothing is left to scale.")
        retained = np.flatnonzero(~constant)
        fitted = fit_scaling(rows, summary, scaling, nocenter, weights, constant).only(retained)
        removed = take_columns(rows, retained)
        self._rows = {"X_removed": removed.result(), "X_cs": fitted.apply(removed).result()}
        self.X_center, self.X_scale = map(rows.caller.copy, (fitted.center, fitted.scale))
        self.idx_removed: list[int] = np.flatnonzero(constant).tolist()
        self.idx_retained: list[int] = retained.tolist()
        self._scaling, self._names = fitted, rows.names

    @property
    def X_removed(self) -> Array:
        return self._row_sized("X_removed")

    @property
    def X_cs(self) -> Array:
        return self._row_sized("X_cs")

    def _row_sized(self, name: str) -> Array:
        if name not in self._rows:
            raise ValueError(
                f"{name} is gone: a saved PreProcessing does not keep the rows it was fitted on."
            )
        return self._rows[name]

    @dispatched
    def transform(self, X: ArrayLike) -> Array:
        """Drop the same columns from new rows, and centre and scale the rest as before."""
        width = len(self.idx_removed) + len(self.idx_retained)
        rows = as_new_rows(X, width, self._names, self._scaling.center)
        kept = take_columns(rows, np.array(self.idx_retained))
        return self._scaling.apply(kept).result()

    def _state(self) -> dict[str, Any]:
        return {
            "names": self._names,
            "removed": self.idx_removed,
            "center": self._scaling.center,
            "scale": self._scaling.scale,
        }

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        self, kept, removed = cls.__new__(cls), len(state["center"]), set(state["removed"])
        self._rows, columns = {}, range(kept + len(removed))
        self._scaling = Scaling(*(stored_array(state, k, (kept,)) for k in ("center", "scale")))
        self.X_center, self.X_scale = self._scaling.center.copy(), self._scaling.scale.copy()
        self._names = stored_names(state, len(columns))
        self.idx_removed = [column for column in columns if column in removed]
        self.idx_retained = [column for column in columns if column not in removed]
        if len(self.idx_retained) != kept:
            raise ValueError("a removed column is out of range")
        return self
