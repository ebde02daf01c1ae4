"""Cutting space into regions that hold about as many points each, however the points clump."""

from dataclasses import dataclass

import numpy as np

from flamefold._summaries.draws import KEYS, row_keys


@dataclass(frozen=True)
class Cut:
    """Points under `value` on the axis go below, and so does a share of those exactly on it."""

    axis: int
    value: float
    share: float
    below: "Cut | int"
    above: "Cut | int"


def plan_regions(sample: np.ndarray, count: int, first: int = 0) -> Cut | int:
    """Cuts that divide a sample evenly among `count` regions, which are numbered from `first`."""
    if count == 1 or len(sample) < 2:
        return first
    low, high = np.quantile(sample.astype(np.float64) / 2, [0.1, 0.9], axis=0)
    axis, half = int(np.argmax(high - low)), count // 2
    sample = sample[np.argsort(sample[:, axis])]
    x, middle = sample[:, axis], len(sample) * half // count
    share = (middle - np.sum(x < x[middle])) / np.sum(x == x[middle])
    below = plan_regions(sample[:middle], half, first)
    above = plan_regions(sample[middle:], count - half, first + half)
    return Cut(axis, float(x[middle]), float(share), below, above)


def region_of(points: np.ndarray, first_row: int, cut: Cut | int, depth: int = 0) -> np.ndarray:
    """Each point's region. Ties are settled by lot, which spreads duplicates over regions."""
    if isinstance(cut, int):
        return np.full(len(points), cut)
    x = points[:, cut.axis]
    below, ties = x < cut.value, np.flatnonzero(x == cut.value)
    below[ties] = row_keys(ties, first_row, depth) < cut.share * KEYS
    if isinstance(cut.below, int) and isinstance(cut.above, int):
        return cut.above - below * (cut.above - cut.below)
    regions = np.empty(len(points), np.int64)
    for side, mask in ((cut.below, below), (cut.above, ~below)):
        rows = np.flatnonzero(mask)
        regions[rows] = region_of(points.take(rows, axis=0), first_row, side, depth + 1)
    return regions
