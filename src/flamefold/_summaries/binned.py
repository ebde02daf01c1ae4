"""Moments of each bin's rows, for all the bins in one pass."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from flamefold._engine import Array, NotFinite, Rows, kernel, warn
from flamefold._summaries.moments import Moments as _Moments

_binned_sums = kernel("binned_sums")


@dataclass(frozen=True)
class Moments(_Moments):
    """One row for each bin, and their weights in a column."""

    weight: Any

    def __add__(self, other: Any) -> "Moments":
        weight = self.weight + other.weight
        origin = np.where(self.weight >= other.weight, self.origin, other.origin)
        mine, theirs = ((part.origin - origin) + part.offset for part in (self, other))
        share, rest = (part.weight / np.maximum(weight, 5e-324) for part in (other, self))
        gap = (theirs - mine) * self.unit * np.sqrt(self.weight * share)
        return Moments(
            self.count + other.count,
            weight,
            origin,
            mine * rest + theirs * share,
            self.unit,
            self.products + other.products + gap * gap,
            np.minimum(self.minimum, other.minimum),
            np.maximum(self.maximum, other.maximum),
        )

    @property
    def std(self) -> np.ndarray:
        return np.sqrt(np.maximum(self.products, 0) / self.weight) / self.unit


def lost_digits(linear: np.ndarray, squares: np.ndarray, weight: Any) -> bool:
    """Whether the row taken as the origin was an outlier, so that the sums need a better one."""
    return bool((linear / weight * linear > 0.999 * squares).any())


def in_safe_units(rows: Rows, summarise: Any) -> Moments:
    summary = summarise(np.ones(rows.width))
    exponent = np.frexp(summary.maximum.max(0) / 2 - summary.minimum.min(0) / 2)[1]
    if np.abs(exponent).max() > 400:
        summary = summarise(np.ldexp(1.0, -np.clip(exponent, -1000, 1000)))
    return summary


def _summarise(block: Array, labels: Array, weights: Array, bins: int, unit: np.ndarray) -> Moments:
    origin = np.full((bins, block.shape[1]), np.nan)
    for is_last in (False, True):
        totals, sums = _binned_sums(block, labels, weights, origin, unit)
        origin, linear, squares, low, high = np.moveaxis(sums, 1, 0)
        if not np.isfinite(linear).all():
            raise NotFinite
        weight = totals[:, None]
        mean = linear / np.maximum(weight, 5e-324)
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
        rows, lambda unit: rows.reduce(_summarise, labels, weights, bins, unit, fewest=64 * bins)
    )


def statistics(summary: Moments, *names: str) -> list[np.ndarray]:
    """Some attributes of binned moments, with NaN and a warning for the bins without weight."""
    if len(empty := np.flatnonzero(summary.weight == 0)):
        warn(f"The weights are all zero in bins {empty.tolist()}, whose statistics are NaN.")
    with np.errstate(invalid="ignore"):
        return [np.where(summary.weight > 0, getattr(summary, name), np.nan) for name in names]
