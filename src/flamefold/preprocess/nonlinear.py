"""Power, logarithmic and zero-pivot transforms."""

import inspect
import math
from typing import Annotated, Any

import numpy as np

from flamefold._core.errors import BadValues
from flamefold._core.fitted import Fitted, PerColumn
from flamefold._core.options import Number, one_of, real
from flamefold._engine import (
    Array,
    ArrayLike,
    Rows,
    accelerated,
    as_rows,
    as_small,
    dispatched,
    namespace,
    number,
    require_finite,
    tiled,
    to_device,
)
from flamefold._summaries.moments import moments

PivotMethod = Annotated[str, one_of("-1to1")]

symlog_threshold = real(0, strict=True)  # The plain logarithms ignore theirs, whatever it is.


def _power(x: Array, power: float, offset: float) -> Array:
    """sign(x) × (|x|^power + offset)"""
    xp = namespace(x)
    size = xp.abs(x)
    size **= power
    if offset:
        size += offset
    size *= xp.sign(x)
    return size


@tiled
def _power_transform(
    x: Array, out: Array, power: float, shift: float, jump: float, invert: bool
) -> None:
    xp = namespace(x)
    if invert:
        out[...] = _power(x - jump * xp.sign(x) if jump else x, 1 / power, 0.0) - shift
    else:
        out[...] = _power(x + shift if shift else x, power, jump)
    require_finite(out)
    if power < 0:  # This power of infinity is finite.
        require_finite(x)


def _not_zero(name: str, value: Any) -> float:
    if (power := number(name, value)) == 0:
        raise ValueError(f"{name} must be a number other than 0.")
    return power


@dispatched
def power_transform(
    X: ArrayLike,
    transform_power: Annotated[float, _not_zero],
    transform_shift: Number = 0.0,
    transform_sign_shift: Number = 0.0,
    invert: bool = False,
) -> Array:
    """Raise to a power, keeping signs: sign(y) × (|y|^α + s₂), where y = X + s₁.

    Args:
        X: A matrix or a vector.
        transform_power: α, which must not be 0.
        transform_shift: s₁.
        transform_sign_shift: s₂.
        invert: Undo the transform instead.
    """
    settings = transform_power, transform_shift, transform_sign_shift, bool(invert)
    return as_rows(X).map(_power_transform, *settings).result()


@accelerated(cpu="logarithm")
def logarithm(x: Array, out: Array, decimal: bool) -> None:
    xp = namespace(x)
    x = xp.astype(x, xp.float64, copy=False)
    out[...] = xp.astype(xp.log10(x) if decimal else xp.log(x), out.dtype, copy=False)
    require_finite(out)


@accelerated(cpu="symlog")
def symlog(x: Array, out: Array, threshold: float, continuous: bool) -> None:
    xp = namespace(x)
    x = xp.astype(x, xp.float64, copy=False)
    if continuous:
        result = xp.sign(x) * xp.log1p(xp.abs(x) / threshold) / math.log(10)
    else:
        result = xp.where(xp.abs(x) > threshold, xp.sign(x) * xp.log10(xp.abs(x)), x)
    out[...] = xp.astype(result, out.dtype, copy=False)
    require_finite(out)


def _with_subnormals(x: Array, out: Array, function: Any, *arguments: Any) -> None:
    """The compiled loops pass these up, and the plain formula takes the block instead."""
    try:
        function(x, out, *arguments)
    except BadValues:
        inspect.unwrap(function)(x, out, *arguments)


def _checked_logarithm(x: Array, out: Array, decimal: bool) -> None:
    try:
        _with_subnormals(x, out, logarithm, decimal)
    except BadValues:
        reason = "It has no logarithm; method='continuous-symlog' takes zero and negative values."
        raise BadValues((x <= 0) & (x > -math.inf), reason) from None


@dispatched
def log_transform(
    X: ArrayLike,
    method: Annotated[str, one_of("log", "ln", "symlog", "continuous-symlog")] = "log",
    threshold: float = 1e-6,
) -> Array:
    """Take logarithms.

    Args:
        X: A matrix or a vector.
        method: "log" (base 10) or "ln", for positive values. "continuous-symlog" is
            sign(x) × log₁₀(1 + |x| / threshold). "symlog" is sign(x) × log₁₀|x| where |x| is above
            the threshold and x elsewhere; it is not monotonic, so prefer "continuous-symlog".
        threshold: The size under which the two symmetric logarithms are linear.
    """
    rows = as_rows(X)
    if method in ("log", "ln"):
        return rows.map(_checked_logarithm, method == "log").result()
    threshold = symlog_threshold("threshold", threshold)
    return rows.map(_with_subnormals, symlog, threshold, method != "symlog").result()


@accelerated(cpu="pivot")
def pivot(x: Array, out: Array, positive: np.ndarray, negative: np.ndarray, invert: bool) -> None:
    xp = namespace(x)
    scale = xp.where(x > 0, to_device(positive, like=x), to_device(negative, like=x))
    out[...] = xp.astype(x * scale if invert else x / scale, out.dtype, copy=False)
    require_finite(out)


class ZeroPivot(Fitted):
    """What `zero_pivot_transform` finds, which a job keeps for new rows."""

    maximum: PerColumn
    minimum: PerColumn

    def __init__(self, rows: Rows, method: str) -> None:
        summary = moments(rows)
        self.maximum, self.minimum = summary.maximum, summary.minimum

    def transform(self, rows: Rows, invert: bool = False) -> Array:
        return _pivoted(rows, self.maximum, self.minimum, invert)

    def _findings(self) -> dict[str, Any]:
        return self._state()


def _pivoted(rows: Rows, maximum: np.ndarray, minimum: np.ndarray, invert: bool) -> Array:
    """A side of zero on which a column had no values is not scaled."""
    scales = np.where(maximum > 0, maximum, 1.0), np.where(minimum < 0, -minimum, 1.0)
    return rows.map(pivot, *scales, invert).result()


@dispatched
def zero_pivot_transform(
    X: ArrayLike, method: PivotMethod = "-1to1", verbose: bool = False
) -> tuple[Array, Array, Array]:
    """Scale each column into [−1, 1] and keep zero in place.

    Positive values are divided by the column's maximum, and negative ones by |minimum|.

    Returns:
        The result, each column's maximum, and each column's minimum.
    """
    rows = as_rows(X)
    fitted = ZeroPivot(rows, method)
    result = fitted.transform(rows)
    if verbose:
        for j, (low, high) in enumerate(zip(fitted.minimum, fitted.maximum, strict=True)):
            print(f"{rows.name_columns([j])} ran from {low:.6g} to {high:.6g}")
    return result, rows.caller.copy(fitted.maximum), rows.caller.copy(fitted.minimum)


@dispatched
def invert_zero_pivot_transform(
    X_transformed: ArrayLike,
    maximum_positive: ArrayLike,
    minimum_negative: ArrayLike,
    method: PivotMethod = "-1to1",
) -> Array:
    """Undo `zero_pivot_transform`, given its three results."""
    rows = as_rows(X_transformed, "X_transformed")
    maximum = as_small(maximum_positive, "maximum_positive", rows.width)
    minimum = as_small(minimum_negative, "minimum_negative", rows.width)
    return _pivoted(rows, maximum, minimum, invert=True)
