"""Means, spreads, extremes and correlations of columns, in one pass."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from flamefold._core.fitted import finite_floats
from flamefold._engine import Array, BadValues, Rows, Work, warn
from flamefold._summaries import sums
from flamefold._summaries.sums import TINY, Sums

MAXTOL, RANGETOL = 1e-12, 1e-4
MOST_CROSSED = 10_000  # columns, whose covariance matrix takes 800 MB


@dataclass(frozen=True)
class Moments:
    """The mean is `origin + offset`, kept apart so that a large mean costs the spread no digits.

    `products` sums the weighted products of deviations, each times its column's `unit`: a matrix
    if the columns were crossed, and otherwise its diagonal. The moments of several bins have one
    row for each bin, and their weights in a column. Columns with gaps have a weight each.
    """

    count: int
    weight: Any
    origin: np.ndarray
    offset: np.ndarray
    unit: np.ndarray
    products: np.ndarray
    minimum: np.ndarray
    maximum: np.ndarray

    @staticmethod
    def of(found: Sums, count: int, unit: np.ndarray) -> "Moments":
        origin, weight, linear, squares, low, high, products = found
        mean = linear / (weight + TINY)
        if products is None:
            products = squares - linear * mean
        else:
            products = products - weight * np.outer(mean, mean)
        if np.count_nonzero(weight) < np.size(weight):
            low, high = np.where(weight, low, np.inf), np.where(weight, high, -np.inf)
        return Moments(count, weight, origin, mean / unit, unit, products, low, high)

    @staticmethod
    def side_by_side(parts: Sequence["Moments"]) -> "Moments":
        """Join the summaries of several sets of columns with gaps."""
        if not parts:
            return Moments(0, *np.empty((7, 0)))
        if len(parts) == 1:
            return parts[0]
        counts, *vectors = zip(*(vars(part).values() for part in parts), strict=True)
        return Moments(counts[0], *map(np.concatenate, vectors))

    def only(self, columns: Any) -> "Moments":
        """Some of the columns of a summary of columns with gaps."""
        count, *vectors = vars(self).values()
        return Moments(count, *(vector[columns] for vector in vectors))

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
            self.products + other.products + (np.outer(gap, gap) if self.crossed else gap * gap),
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
    def restore(name: str, state: Mapping[str, Any]) -> "Moments":
        """The check that turns a saved `state` back into moments."""
        keys = ("mean", "unit", "minimum", "maximum")
        mean, unit, low, high = finite_floats(name, [state[key] for key in keys])
        products, width = finite_floats(name, state["products"]), len(mean)
        if mean.ndim != 1 or products.shape not in ((width,), (width, width)):
            raise ValueError(f"{name} has the wrong shape")
        sizes = int(state["count"]), float(state["weight"])
        return Moments(*sizes, mean, np.zeros(width), unit, products, low, high)

    def nearly_constant(self, maxtol: float = MAXTOL, rangetol: float = RANGETOL) -> np.ndarray:
        return nearly_constant(self.minimum, self.maximum, maxtol, rangetol)


def nearly_constant(low: Any, high: Any, maxtol: float = MAXTOL, rangetol: float = RANGETOL) -> Any:
    """Which columns with these extremes are tiny, or vary by a tiny share of their size."""
    magnitude = np.maximum(np.abs(low), np.abs(high))
    return (magnitude < maxtol) | ((high - low) / (magnitude + TINY) < rangetol)


def _summarise(block: Array, weights: Array, unit: np.ndarray, cross: bool) -> Moments:
    count = block.shape[0]
    found = sums.crossed(block, weights, unit) if cross else sums.of_columns(block, weights, unit)
    if not np.isfinite(found.linear).all() or (weights is None and found.weight.min() < count):
        raise BadValues
    return Moments.of(found._replace(weight=float(found.weight[0])), count, unit)


def in_fitting_units(width: int, summary_in: Callable[[np.ndarray], Moments]) -> Moments:
    """Summarise in the data's own units, and again in others if squares may have left float64."""
    summary = summary_in(np.ones(width))
    low, high = summary.minimum, summary.maximum
    if low.ndim == 2:
        low, high = low.min(axis=0), high.max(axis=0)
    with np.errstate(invalid="ignore"):
        exponent = np.frexp(high / 2 - low / 2)[1]
    if np.abs(exponent).max() > 400:
        return summary_in(np.ldexp(1.0, -np.clip(exponent, -1000, 1000)))
    return summary


def in_safe_units(rows: Rows, summary_in: Callable[[np.ndarray], Moments]) -> Moments:
    """The same for finite rows, whose spread must be finite too."""
    summary = in_fitting_units(rows.width, summary_in)
    if not (np.isfinite(summary.products).all() and np.isfinite(summary.offset).all()):
        raise ValueError(f"The spread of {rows.name} overflows float64; use smaller units.")
    return summary


def require_crossable(name: str, width: int) -> None:
    if width > MOST_CROSSED:
        raise ValueError(
            f"{name} has {width:,} columns, over the limit of {MOST_CROSSED:,} for a covariance "
            "matrix. If its rows and columns are swapped, pass its transpose."
        )


def matrix_work(values: int, outputs: float) -> Work:
    """The work of multiplying rows with so many values by matrices with so many columns in all.

    Their covariance counts as half of their width, and so does a Mahalanobis distance.
    """
    return Work(values=2 * values, products=values * outputs)


def moments(rows: Rows, weights: Rows | None = None, *, cross: bool = False) -> Moments:
    """Summarise a matrix's columns, with correlations if `cross`. Refuses NaN and infinity."""
    if weights is None and ("moments", cross) in rows.known:
        return rows.known["moments", cross]
    if cross:
        require_crossable(rows.name, rows.width)
    reduce = partial(rows.reduce, overhead=rows.width * (rows.width if cross else 64))
    return in_safe_units(rows, lambda unit: reduce(_summarise, weights, unit, cross))


def warn_of_noise(rows: Rows, summary: Moments) -> None:
    """Name the columns that vary so little that scaling them up may amplify round-off."""
    if len(noisy := np.flatnonzero(summary.nearly_constant() & (summary.range > 0))):
        warn(
            f"{rows.name} is nearly constant in {rows.name_columns(noisy)}, which may be round-off "
            "noise and yet counts in full. remove_constant_vars drops such columns."
        )
