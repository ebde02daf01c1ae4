"""Centring and scaling."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from flamefold._core.fitted import Fitted, PerColumn
from flamefold._core.options import list_of, text, whole
from flamefold._engine import (
    Array,
    ArrayLike,
    ReadOnly,
    Rows,
    as_new_rows,
    as_rows,
    as_small,
    as_weights,
    dispatched,
)
from flamefold._engine.callers import NUMPY, Caller
from flamefold._summaries.moments import moments
from flamefold._summaries.scales import Scaling, ScalingName, fit_scaling
from flamefold.preprocess.columns import named_result, take_columns


class CenterScale(Fitted):
    """What `center_scale` finds, which a job keeps for new rows."""

    center: PerColumn
    scale: PerColumn

    def __init__(self, rows: Rows, scaling: str, nocenter: bool, weights: ArrayLike | None) -> None:
        weights = as_weights(weights, rows)
        found = fit_scaling(rows, moments(rows, weights), scaling, nocenter, weights)
        self.center, self.scale = found.center, found.scale

    def transform(self, rows: Rows, invert: bool = False) -> Array:
        return Scaling(self.center, self.scale).apply(rows, invert=invert).result()

    def _findings(self) -> dict[str, Any]:
        return {"X_center": self.center, "X_scale": self.scale}


@dispatched
def center_scale(
    X: ArrayLike, scaling: ScalingName, nocenter: bool = False, *, weights: ArrayLike | None = None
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
    rows = as_rows(X)
    fitted = CenterScale(rows, scaling, nocenter, weights)
    return fitted.transform(rows), rows.caller.copy(fitted.center), rows.caller.copy(fitted.scale)


@dispatched
def invert_center_scale(X_cs: ArrayLike, X_center: ArrayLike, X_scale: ArrayLike) -> Array:
    """Undo `center_scale`: X_cs × X_scale + X_center."""
    rows = as_rows(X_cs, "X_cs")
    center = as_small(X_center, "X_center", rows.width)
    scale = as_small(X_scale, "X_scale", rows.width)
    return Scaling(center, scale).apply(rows, invert=True).result()


class PreProcessing(Fitted, ReadOnly):
    """`remove_constant_vars` followed by `center_scale`, with the results of both.

    Attributes:
        X_removed: X without its constant columns.
        idx_removed, idx_retained: The numbers of the columns that went and that stayed.
        X_cs, X_center, X_scale: What `center_scale` gives for `X_removed`.
        variable_names: The names of the columns of X, if it had any.
    """

    variable_names: Annotated[Sequence[str] | None, list_of(text)]
    _removed: Annotated[list[int], list_of(whole(0))]
    _center: PerColumn
    _scale: PerColumn

    @dispatched
    def __init__(
        self,
        X: ArrayLike,
        scaling: ScalingName = "none",
        nocenter: bool = False,
        *,
        weights: ArrayLike | None = None,
    ) -> None:
        rows = as_rows(X)
        weights = as_weights(weights, rows)
        summary = moments(rows, weights)
        constant = summary.nearly_constant()
        if constant.all():
            raise ValueError("X is constant in every column, so nothing is left to scale.")
        retained = np.flatnonzero(~constant)
        fitted = fit_scaling(rows, summary, scaling, nocenter, weights, constant).only(retained)
        removed = take_columns(rows, retained)
        scaled = fitted.apply(removed).result()
        self._rows = {"X_removed": named_result(removed, rows), "X_cs": scaled}
        self._center, self._scale = fitted.center, fitted.scale
        self._removed = np.flatnonzero(constant).tolist()
        self.variable_names = rows.names
        self._set_public_attributes(rows.caller)

    def _set_public_attributes(self, caller: Caller) -> None:
        self._width = len(self._center) + len(self._removed)
        self.idx_removed: list[int] = list(self._removed)
        self.idx_retained: list[int] = np.setdiff1d(range(self._width), self._removed).tolist()
        self.X_center, self.X_scale = caller.copy(self._center), caller.copy(self._scale)

    def _finish_restoring(self) -> None:
        self._rows = {}
        self._set_public_attributes(NUMPY)
        if len(self.idx_retained) != len(self._center):
            raise ValueError("a removed column is out of range")
        if self.variable_names is not None and len(self.variable_names) != self._width:
            raise ValueError("names does not have one for each column")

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
        rows = as_new_rows(X, self._width, self.variable_names, self._center)
        kept = take_columns(rows, np.array(self.idx_retained))
        return Scaling(self._center, self._scale).apply(kept).result()
