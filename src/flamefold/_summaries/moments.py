"""Means, spreads, extremes and correlations of columns, in one pass."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from flamefold._engine import (
    CHEAP,
    Array,
    NotFinite,
    Rows,
    beside,
    kernel,
    namespace,
    to_host,
    warn,
)
from flamefold._summaries.stored import stored_array

MAXTOL, RANGETOL = 1e-12, 1e-4
TINY = 5e-324  # Added to a divisor, it turns 0 / 0 into 0 and changes nothing else.
BLAS_WIDTH = 96  # From this many columns on, BLAS multiplies matrices faster than the loops do.

_shifted_sums = kernel("shifted_sums")


@dataclass(frozen=True)
class Moments:
    """The mean is `origin + offset`, kept apart so that a large mean costs the spread no digits.

    `products` sums the weighted products of deviations, each times its column's `unit`: a matrix
    if the columns were crossed, and otherwise its diagonal. The moments of several bins have one
    row for each bin, and their weights in a column.
    """

    count: int
    weight: Any
    origin: np.ndarray
    offset: np.ndarray
    unit: np.ndarray
    products: np.ndarray
    minimum: np.ndarray
    maximum: np.ndarray

    def __add__(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        origin = np.where(self.weight >= other.weight, self.origin, other.origin)
        mine, theirs = ((part.origin - origin) + part.offset for part in (self, other))
        my_share, their_share = (part.weight / (weight + TINY) for part in (self, other))
        gap = (theirs - mine) * (self.weight * their_share) ** 0.5 * self.unit
        return Moments(
            self.count + other.count,
            weight,
            origin,
            mine * my_share + theirs * their_share,
            self.unit,
            self.products + other.products + _times_itself(gap, self.crossed),
            np.minimum(self.minimum, other.minimum),
            np.maximum(self.maximum, other.maximum),
        )

    @property
    def crossed(self) -> bool:
        return self.products.ndim > self.origin.ndim

    @property
    def mean(self) -> np.ndarray:
        return self.origin + self.offset

    @property
    def range(self) -> np.ndarray:
        return self.maximum - self.minimum

    @property
    def magnitude(self) -> np.ndarray:
        return np.maximum(np.abs(self.minimum), np.abs(self.maximum))

    @property
    def std(self) -> np.ndarray:
        """Over n; exactly 0 for a constant column."""
        squares = np.diagonal(self.products) if self.crossed else self.products
        return np.sqrt(np.maximum(squares, 0) / self.weight) / self.unit

    @property
    def correlation(self) -> np.ndarray:
        """A constant column correlates with nothing, not even itself."""
        lengths = np.sqrt(np.maximum(np.diagonal(self.products), 0))
        lengths[lengths == 0] = np.inf
        return self.products / lengths / lengths[:, None]

    def state(self) -> dict[str, Any]:
        """For a saved file, whose keys never change."""
        return {
            "count": self.count,
            "weight": self.weight,
            "mean": self.mean,
            "unit": self.unit,
            "products": self.products,
            "minimum": self.minimum,
            "maximum": self.maximum,
        }

    @staticmethod
    def restore(state: Mapping[str, Any], width: int) -> "Moments":
        mean, unit, low, high = (
            stored_array(state, key, (width,)) for key in ("mean", "unit", "minimum", "maximum")
        )
        products = stored_array(state, "products", (width,), (width, width))
        sizes = int(state["count"]), float(state["weight"])
        return Moments(*sizes, mean, np.zeros(width), unit, products, low, high)

    def of_column(self, index: int) -> "Moments":
        """One column's part of a summary that is not crossed."""
        vectors = self.origin, self.offset, self.unit, self.products, self.minimum, self.maximum
        return Moments(self.count, self.weight, *(vector[index : index + 1] for vector in vectors))

    def nearly_constant(self, maxtol: float = MAXTOL, rangetol: float = RANGETOL) -> np.ndarray:
        """Which columns are tiny, or vary by a tiny share of their size."""
        return (self.magnitude < maxtol) | (self.range / (self.magnitude + TINY) < rangetol)


def _times_itself(values: np.ndarray, cross: bool) -> np.ndarray:
    return np.outer(values, values) if cross else values * values


def _products_by_blas(
    block: Array, weights: Array, origin: np.ndarray, unit: np.ndarray
) -> np.ndarray:
    xp = namespace(block)
    deviations = block - beside(block, origin)
    deviations *= beside(block, unit)
    if weights is not None:
        deviations = xp.where(weights[:, None] > 0, deviations * xp.sqrt(weights)[:, None], 0.0)
    return to_host(deviations.T @ deviations)


def lost_digits(linear: np.ndarray, squares: np.ndarray, weight: Any) -> bool:
    """Whether the row taken as the origin was an outlier, so that the sums need a better one."""
    return bool((linear / (weight + TINY) * linear > 0.999 * squares).any())


def summarise(block: Array, weights: Array, unit: np.ndarray, cross: bool) -> Moments:
    xp, (count, width) = namespace(block), block.shape
    weight = float(count if weights is None else xp.sum(weights))
    if weight == 0:
        zeros, products = np.zeros(width), _times_itself(np.zeros(width), cross)
        return Moments(count, 0.0, zeros, zeros, unit, products, zeros + np.inf, zeros - np.inf)
    typical = count // 2 if weights is None else int(xp.argmax(weights))
    origin, fused = to_host(block[typical, :]).astype(np.float64), cross and width < BLAS_WIDTH
    for is_last in (False, True):
        (linear, squares, low, high), upper = _shifted_sums(block, weights, origin, unit, fused)
        if not np.isfinite(linear).all():
            raise NotFinite
        mean = linear / weight
        if is_last or not lost_digits(linear, squares, weight):
            break
        origin = np.clip(origin + mean / unit, low, high)
    if fused:
        squares = np.triu(upper) + np.triu(upper, 1).T
    elif cross:
        squares = _products_by_blas(block, weights, origin, unit)
    products = squares - weight * _times_itself(mean, cross)
    return Moments(count, weight, origin, mean / unit, unit, products, low, high)


def safer_unit(minimum: np.ndarray, maximum: np.ndarray) -> np.ndarray | None:
    """A unit for each column, if squares may have left the range of float64 without one."""
    exponent = np.frexp(maximum / 2 - minimum / 2)[1]
    return np.ldexp(1.0, -np.clip(exponent, -1000, 1000)) if np.abs(exponent).max() > 400 else None


def in_safe_units(rows: Rows, summary_in: Callable[[np.ndarray], Moments]) -> Moments:
    """Summarise in the data's own units, and again in others if those were too large or small."""
    summary = summary_in(np.ones(rows.width))
    low, high = np.atleast_2d(summary.minimum, summary.maximum)
    if (unit := safer_unit(low.min(axis=0), high.max(axis=0))) is not None:
        summary = summary_in(unit)
    if not (np.isfinite(summary.products).all() and np.isfinite(summary.offset).all()):
        raise ValueError(f"The spread of {rows.name} overflows float64; use smaller units.")
    return summary


def moments(rows: Rows, weights: Rows | None = None, *, cross: bool = False) -> Moments:
    """Summarise a matrix's columns, with correlations if `cross`. Refuses NaN and infinity."""
    if weights is None and ("moments", cross) in rows.known:
        return rows.known["moments", cross]
    seconds = len(rows) * rows.width**2 * 2e-11 * cross
    fewest = max(CHEAP // rows.width, min(rows.width, 2048))  # A wide summary is costly to merge.
    reduce = partial(rows.reduce, core_seconds=seconds, fewest=fewest)
    return in_safe_units(rows, lambda unit: reduce(summarise, weights, unit, cross))


def warn_of_noise(rows: Rows, summary: Moments) -> None:
    """Name the columns that vary so little that scaling them up may amplify round-off."""
    if len(noisy := np.flatnonzero(summary.nearly_constant() & (summary.range > 0))):
        warn(
            f"{rows.name} is nearly constant in {rows.name_columns(noisy)}, which may be round-off "
            "noise and yet counts in full. remove_constant_vars drops such columns."
        )
