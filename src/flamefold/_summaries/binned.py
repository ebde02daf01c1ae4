"""Moments of each bin's rows, for all the bins in one pass."""

from functools import partial

import numpy as np

from flamefold._engine import Array, BadValues, Rows
from flamefold._summaries import sums
from flamefold._summaries.moments import Moments, in_safe_units


def _summarise(block: Array, labels: Array, weights: Array, bins: int, unit: np.ndarray) -> Moments:
    found = sums.of_bins(block, labels, weights, bins, unit)
    if not np.isfinite(found.linear).all():
        raise BadValues
    return Moments.of(found, block.shape[0], unit)


def binned_moments(rows: Rows, labels: Rows, bins: int, weights: Rows | None = None) -> Moments:
    """Labels run from 0 to `bins − 1`; rows labelled −1 are left out."""
    reduce = partial(rows.reduce, overhead=64 * bins * rows.width)
    return in_safe_units(rows, lambda unit: reduce(_summarise, labels, weights, bins, unit))
