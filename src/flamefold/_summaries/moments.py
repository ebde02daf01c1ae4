"""Means, spreads, extremes and correlations of columns, in one pass."""

from dataclasses import dataclass

import numpy as np

from flamefold._engine import Array, NotFinite, Rows, beside, kernel, namespace, to_host, warn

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


def moments(rows: Rows, weights: Rows | None = None, *, cross: bool = False) -> Moments:
    """Summarise a matrix's columns, with their correlations if `cross`. Refuses NaN and infinity."""
    seconds = len(rows) * rows.width**2 * 2e-11 * cross
    summary = rows.reduce(_summarise, weights, np.ones(rows.width), cross, core_seconds=seconds)
    exponent = np.frexp(summary.maximum / 2 - summary.minimum / 2)[1]
    if np.abs(exponent).max() > 400:  # Squares may have left the range of float64.
        unit = np.ldexp(1.0, -np.clip(exponent, -1000, 1000))
        summary = rows.reduce(_summarise, weights, unit, cross, core_seconds=seconds)
    if not (np.isfinite(summary.products).all() and np.isfinite(summary.offset).all()):
        raise ValueError(f"The spread of {rows.name} overflows float64; use smaller units.")
    return summary


def warn_of_noise(rows: Rows, summary: Moments) -> None:
    """Name the columns that vary so little that scaling them up may amplify round-off."""
    if len(noisy := np.flatnonzero(summary.nearly_constant() & (summary.range > 0))):
        warn(
            f"{rows.name} is nearly constant in {rows.name_columns(noisy)}, which may be round-off "
            "noise and yet counts in full. remove_constant_vars drops such columns."
        )
