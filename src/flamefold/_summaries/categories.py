"""Distinct values and their counts, and columns as the codes of their levels.

A code is a level's place in a list of n levels, or n for a missing value, or n + 1 for any other.
"""

from dataclasses import dataclass, replace

import numpy as np

from flamefold._engine import Array, Rows, accelerated, beside, namespace, to_host


@dataclass(frozen=True)
class Counts:
    """Distinct values in order, and how often each occurs. Beyond `limit` of them, it gives up."""

    values: np.ndarray
    counts: np.ndarray
    limit: float

    @property
    def complete(self) -> bool:
        return len(self.values) <= self.limit

    def __add__(self, other: "Counts") -> "Counts":
        if not (self.complete and other.complete):
            return other if self.complete else self
        values, places = np.unique(np.concatenate([self.values, other.values]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([self.counts, other.counts]))
        return Counts(values, counts.astype(np.int64), self.limit)


def _count_values(column: Array, limit: float) -> Counts:
    xp, length = namespace(column), column.shape[0]
    for stop in sorted({int(min(8 * limit + 8, length)), length}):  # A glance often settles it.
        part = column[:stop]
        values, counts = map(to_host, xp.unique_counts(part[~xp.isnan(part)]))
        if len(values) > limit:
            break
    order = np.argsort(values)
    return Counts(values[order] + 0, counts[order], limit)  # Adding 0 turns −0.0 into 0.0.


def count_values(column: Rows, limit: float) -> Counts:
    """The values of a vector, other than NaN."""
    return column.reduce(_count_values, limit)


def _count_distinct(block: Array) -> np.ndarray:
    ordered = np.sort(to_host(block).T)
    return np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1) + ~np.isnan(ordered[:, 0])


def too_few_values(rows: Rows, fewest: int) -> list[bool]:
    """Which columns have fewer distinct values than this. The first rows settle it for most."""
    head = replace(rows, data=rows.data[0 : min(24 * fewest + 16, len(rows)), ...])
    return [
        seen < fewest and count_values(rows.column(j), fewest - 1).complete
        for j, seen in enumerate(head.whole(_count_distinct).tolist())
    ]


def encode(column: Array, out: Array, levels: np.ndarray) -> None:
    """Write the codes of numbers. A level that is NaN matches nothing."""
    xp, order = namespace(column), np.argsort(levels)
    order = order[~np.isnan(levels[order])]
    known = beside(column, np.append(levels[order], np.inf))
    codes = beside(column, np.append(order, len(levels) + 1))
    values = xp.astype(column, xp.float64, copy=False)
    places = xp.clip(xp.searchsorted(known, values), 0, len(order))
    found = xp.where(xp.take(known, places) == values, xp.take(codes, places), len(levels) + 1)
    out[...] = xp.astype(xp.where(xp.isnan(values), len(levels), found), out.dtype)


@accelerated
def look_up(codes: Array, out: Array, table: np.ndarray) -> None:
    """Write the row of the table that each code numbers."""
    xp = namespace(codes)
    rows = xp.take(beside(codes, table), xp.astype(codes, xp.int64), axis=0)
    out[...] = xp.astype(rows, out.dtype, copy=False)


@accelerated
def fill_missing(block: Array, out: Array, fills: np.ndarray) -> None:
    """Copy the block, with each column's fill in the place of NaN."""
    xp = namespace(block)
    out[...] = xp.where(xp.isnan(block), xp.astype(beside(block, fills), block.dtype), block)
