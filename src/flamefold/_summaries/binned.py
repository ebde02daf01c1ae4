"""Moments of each bin's rows, for all the bins in one pass."""

import numpy as np

from flamefold._engine import Array, NotFinite, Rows, kernel
from flamefold._summaries.moments import TINY, Moments, in_safe_units, lost_digits

_binned_sums = kernel("binned_sums")


def summarise_bins(
    block: Array, labels: Array, weights: Array, bins: int, unit: np.ndarray
) -> Moments:
    origin = np.full((bins, block.shape[1]), np.nan)
    for is_last in (False, True):
        totals, sums = _binned_sums(block, labels, weights, origin, unit)
        origin, linear, squares, low, high = np.moveaxis(sums, 1, 0)
        if not np.isfinite(linear).all():
            raise NotFinite
        weight = totals[:, None]
        mean = linear / (weight + TINY)
        if is_last or not lost_digits(linear, squares, weight):
            break
        origin = origin + mean / unit
    low, high = np.where(weight > 0, low, np.inf), np.where(weight > 0, high, -np.inf)
    return Moments(
        block.shape[0], weight, origin, mean / unit, unit, squares - linear * mean, low, high
    )


def binned_moments(rows: Rows, labels: Rows, bins: int, weights: Rows | None = None) -> Moments:
    """Labels run from 0 to `bins − 1`; rows labelled −1 are left out."""
    return in_safe_units(
        rows,
        lambda unit: rows.reduce(summarise_bins, labels, weights, bins, unit, fewest=64 * bins),
    )
