"""Distinct values, and how often each occurs."""

from dataclasses import dataclass, replace

import numpy as np

from flamefold._engine import Array, Rows, namespace, to_host


@dataclass(frozen=True)
class Counts:
    """Distinct values in order, with their counts. Beyond `limit` of them, it gives up."""

    values: np.ndarray
    counts: np.ndarray
    limit: float = np.inf

    @staticmethod
    def of(vector: Array, limit: float = np.inf) -> "Counts":
        values, counts = namespace(vector).unique_counts(vector)
        if values.shape[0] > limit:  # Enough to show that, and no more.
            values, counts = values[: int(limit) + 1], counts[: int(limit) + 1]
        order = np.argsort(values := to_host(values))
        return Counts(values[order] + 0, to_host(counts)[order], limit)  # −0.0 + 0 is 0.0.

    def __len__(self) -> int:
        return len(self.values)

    @property
    def complete(self) -> bool:
        return len(self) <= self.limit

    def __add__(self, other: "Counts") -> "Counts":
        if not (self.complete and other.complete):
            return other if self.complete else self
        if np.array_equal(self.values, other.values):
            return Counts(self.values, self.counts + other.counts, self.limit)
        values = np.union1d(self.values, other.values)
        counts = np.zeros(len(values), np.int64)
        for part in (self, other):
            counts[np.searchsorted(values, part.values)] += part.counts
        return Counts(values, counts, self.limit)


def _count_values(column: Array, limit: float) -> Counts:
    xp, length = namespace(column), column.shape[0]
    for stop in sorted({int(min(8 * limit + 8, length)), length}):  # A glance often settles it.
        part = column[:stop]
        if not (found := Counts.of(part[~xp.isnan(part)], limit)).complete:
            break
    return found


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
