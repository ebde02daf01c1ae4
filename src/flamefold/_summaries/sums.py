"""Sums of a block's deviations from an origin that lies among its values."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from flamefold._engine import Array, Kernel, device_of, namespace, to_device, to_host

TINY = 5e-324  # Added to a divisor, it turns 0 / 0 into 0 and changes nothing else.
WIDE = 96  # From this many columns on, their products get a pass of their own.

_column_sums, _crossed_sums, _binned_sums, _wide_products = map(
    Kernel, ("column_sums", "crossed_sums", "binned_sums", "wide_products")
)


class Sums(NamedTuple):
    """With d = (x − origin) × unit: Σ w, Σ w d, Σ w d², the extremes of x, and perhaps Σ w dᵀd."""

    origin: np.ndarray
    weight: Any
    linear: np.ndarray
    squares: np.ndarray
    minimum: np.ndarray
    maximum: np.ndarray
    products: np.ndarray | None = None


def recentered_if_needed(
    about: Callable[[np.ndarray], Sums], origin: np.ndarray, unit: np.ndarray
) -> Sums:
    """Sum again about the mean if the origin was an outlier, which would cost the spread digits."""
    sums = about(origin)
    mean = sums.linear / (sums.weight + TINY)
    if not (mean * sums.linear > 0.999 * sums.squares).any():
        return sums
    better = np.clip(sums.origin + mean / unit, sums.minimum, sums.maximum)
    return about(np.where(sums.weight, better, np.nan))


def of_columns(block: Array, weights: Array, unit: np.ndarray) -> Sums:
    """Each column has its own weight: without `weights`, the count of its values other than NaN."""

    def about(origin: np.ndarray) -> Sums:
        return Sums(*_column_sums(block, weights, origin, unit))

    return recentered_if_needed(about, np.full(len(unit), np.nan), unit)


def of_bins(block: Array, labels: Array, weights: Array, bins: int, unit: np.ndarray) -> Sums:
    """Each bin has a row in each of the sums."""

    def about(origin: np.ndarray) -> Sums:
        totals, sums = _binned_sums(block, labels, weights, origin, unit)
        origin, *others = sums.transpose(1, 0, 2)
        return Sums(origin, totals[:, None], *others)

    return recentered_if_needed(about, np.full((bins, len(unit)), np.nan), unit)


def _products_by_blas(
    block: Array, weights: Array, origin: np.ndarray, unit: np.ndarray
) -> np.ndarray:
    xp = namespace(block)
    deviations = block - to_device(origin, like=block)
    if (unit != 1).any():
        deviations *= to_device(unit, like=block)
    if weights is not None:
        deviations = xp.where(weights[:, None] > 0, deviations * xp.sqrt(weights)[:, None], 0.0)
    return to_host(deviations.T @ deviations)


def crossed(block: Array, weights: Array, unit: np.ndarray) -> Sums:
    xp, (count, width) = namespace(block), block.shape
    if width >= WIDE:
        sums = of_columns(block, weights, unit)
        multiply = _wide_products if width < device_of(block).blas_width else _products_by_blas
        return sums._replace(products=multiply(block, weights, sums.origin, unit))
    weight = np.full(width, float(count if weights is None else xp.sum(weights)))

    def about(origin: np.ndarray) -> Sums:
        (linear, squares, low, high), products = _crossed_sums(block, weights, origin, unit)
        return Sums(origin, weight, linear, squares, low, high, products)

    typical = count // 2 if weights is None else int(xp.argmax(weights))
    origin = to_host(block[typical, :]).astype(np.float64) if weight[0] else np.zeros(width)
    return recentered_if_needed(about, origin, unit)
