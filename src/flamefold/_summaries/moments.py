"""Means, spreads, extremes and correlations of columns, in one pass."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from flamefold._engine import Array, NotFinite, Rows, beside, kernel, namespace, to_host, warn
from flamefold._summaries.stored import stored_array

MAXTOL, RANGETOL = 1e-12, 1e-4
BLAS_WIDTH = 96  # From this many columns on, BLAS multiplies matrices faster than the loops do.

_shifted_sums = kernel("shifted_sums")


@dataclass(frozen=True)
class Moments:
    """The mean is `origin + offset`, kept apart so that a large mean costs the spread no digits.

    `products` sums the weighted products of deviations, each times its column's `unit`: a matrix
    if the columns were crossed, and otherwise its diagonal.
    """

    count: int
    weight: float
    origin: np.ndarray
    offset: np.ndarray
    unit: np.ndarray
    products: np.ndarray
    minimum: np.ndarray
    maximum: np.ndarray

    def __add__(self, other: "Moments") -> "Moments":
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        weight = heavy.weight + light.weight
        share = light.weight / weight if weight else 0.0
        gap = (
            (light.origin - heavy.origin) + (light.offset - heavy.offset)
            if share
            else 0 * heavy.unit
        )
        between = _times_itself(gap * self.unit, self.products.ndim == 2) * (heavy.weight * share)
        return Moments(
            self.count + other.count,
            weight,
            heavy.origin,
            heavy.offset + gap * share,
            self.unit,
            self.products + other.products + between,
            np.minimum(self.minimum, other.minimum),
            np.maximum(self.maximum, other.maximum),
        )

    @property
    def mean(self) -> np.ndarray:
        return np.asarray(self.origin + self.offset)

    @property
    def range(self) -> np.ndarray:
        return np.asarray(self.maximum - self.minimum)

    @property
    def magnitude(self) -> np.ndarray:
        return np.asarray(np.maximum(np.abs(self.minimum), np.abs(self.maximum)))

    @property
    def std(self) -> np.ndarray:
        """Over n; exactly 0 for a constant column."""
        squares = self.products if self.products.ndim == 1 else np.diagonal(self.products)
        return np.asarray(np.sqrt(np.maximum(squares, 0) / self.weight) / self.unit)

    @property
    def correlation(self) -> np.ndarray:
        """A constant column correlates with nothing, not even itself."""
        lengths = np.sqrt(np.maximum(np.diagonal(self.products), 0))
        lengths[lengths == 0] = np.inf
        return np.asarray(self.products / lengths / lengths[:, None])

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
        return (self.magnitude < maxtol) | (
            self.range / np.maximum(self.magnitude, 5e-324) < rangetol
        )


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


def _summarise(block: Array, weights: Array, unit: np.ndarray, cross: bool) -> Moments:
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
        if is_last or not (mean * linear > 0.999 * squares).any():
            break
        origin = np.clip(origin + mean / unit, low, high)  # That row was an outlier.
    if fused:
        squares = np.triu(upper) + np.triu(upper, 1).T
    elif cross:
        squares = _products_by_blas(block, weights, origin, unit)
    products = squares - weight * _times_itself(mean, cross)
    return Moments(count, weight, origin, mean / unit, unit, products, low, high)


def _safer_unit(minimum: np.ndarray, maximum: np.ndarray) -> np.ndarray | None:
    """A unit for each column, if squares may have left the range of float64 without one."""
    exponent = np.frexp(maximum / 2 - minimum / 2)[1]
    return np.ldexp(1.0, -np.clip(exponent, -1000, 1000)) if np.abs(exponent).max() > 400 else None


def moments(rows: Rows, weights: Rows | None = None, *, cross: bool = False) -> Moments:
    """Summarise a matrix's columns, with correlations if `cross`. Refuses NaN and infinity."""
    if weights is None and ("moments", cross) in rows.known:
        return rows.known["moments", cross]
    seconds = len(rows) * rows.width**2 * 2e-11 * cross
    summary = rows.reduce(_summarise, weights, np.ones(rows.width), cross, core_seconds=seconds)
    if (unit := _safer_unit(summary.minimum, summary.maximum)) is not None:
        summary = rows.reduce(_summarise, weights, unit, cross, core_seconds=seconds)
    if not (np.isfinite(summary.products).all() and np.isfinite(summary.offset).all()):
        raise ValueError(f"The spread of {rows.name} overflows float64; use smaller units.")
    return summary


@dataclass(frozen=True)
class _EachColumn:
    parts: list[Moments]

    def __add__(self, other: "_EachColumn") -> "_EachColumn":
        return _EachColumn([a + b for a, b in zip(self.parts, other.parts, strict=True)])


def _summarise_present(block: Array, unit: np.ndarray) -> _EachColumn:
    xp, width = namespace(block), block.shape[1]
    if not xp.any(xp.isnan(block[:256, :] if block.shape[0] > 256 else block)):
        with suppress(NotFinite):
            return _EachColumn(
                list(map(_summarise(block, None, unit, False).of_column, range(width)))
            )
    parts = []
    for j in range(width):
        column, own = block[:, j : j + 1], unit[j : j + 1]
        present = xp.astype(column[:, 0] == column[:, 0], xp.float64)
        try:
            parts.append(_summarise(column, present, own, False))
        except NotFinite:
            unknown = np.full(1, np.nan)
            zeros = _summarise(xp.zeros_like(column), present, own, False)
            parts.append(replace(zeros, offset=unknown, products=unknown))
    return _EachColumn(parts)


def present_moments(rows: Rows) -> list[Moments]:
    """A summary of each column's values other than NaN, which its `weight` counts.

    The mean of a column with an infinity is NaN.
    """
    parts = rows.reduce(_summarise_present, np.ones(rows.width)).parts
    extremes = np.hstack([(part.minimum, part.maximum) for part in parts])
    unit = _safer_unit(*extremes)
    return parts if unit is None else rows.reduce(_summarise_present, unit).parts


def warn_of_noise(rows: Rows, summary: Moments) -> None:
    """Name the columns that vary so little that scaling them up may amplify round-off."""
    if len(noisy := np.flatnonzero(summary.nearly_constant() & (summary.range > 0))):
        warn(
            f"{rows.name} is nearly constant in {rows.name_columns(noisy)}, which may be round-off "
            "noise and yet counts in full. remove_constant_vars drops such columns."
        )
