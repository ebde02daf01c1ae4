"""Sums and moments of each cluster's rows, with the products of their columns."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from flamefold._engine import (
    Array,
    Rows,
    accelerated,
    count_labels,
    device_of,
    namespace,
    to_host,
)
from flamefold._engine.groups import place_rows
from flamefold._summaries import sums
from flamefold._summaries.moments import MOST_CROSSED, Moments, in_safe_units
from flamefold._summaries.scales import Scaling


def require_room(rows: Rows, clusters: int) -> None:
    if clusters * rows.width**2 > MOST_CROSSED**2:
        raise ValueError(
            f"The covariance matrices of {clusters:,} clusters of {rows.width:,} columns are over "
            f"the limit of {MOST_CROSSED**2:,} values. Use fewer clusters or columns."
        )


def _by_label(
    block: Array, labels: Array, weights: Array, clusters: int
) -> Iterator[tuple[int, Array, Array]]:
    """Each label that occurs other than −1, with its rows and their weights."""
    device, counts = device_of(block), count_labels(labels, clusters)
    starts, total = np.cumsum(counts) - counts, int(counts.sum())
    places = device.empty((total,), np.int64)
    ordered = device.xp.empty((total, block.shape[1]), dtype=block.dtype, device=block.device)
    if total:
        place_rows(labels, places, starts.copy(), 0, block, ordered)
    for label in np.flatnonzero(counts).tolist():
        span = slice(int(starts[label]), int(starts[label] + counts[label]))
        own = None if weights is None else device.xp.take(weights, places[span])
        yield label, ordered[span, :], own


class MomentsByLabel(dict[int, Moments]):
    """The crossed moments of each label's rows."""

    def __add__(self, other: "MomentsByLabel") -> "MomentsByLabel":
        both = {label: self[label] + other[label] for label in self.keys() & other.keys()}
        return MomentsByLabel(self | other | both)


def _moments(
    block: Array, labels: Array, weights: Array, clusters: int, unit: np.ndarray
) -> MomentsByLabel:
    found = MomentsByLabel()
    for label, rows, own in _by_label(block, labels, weights, clusters):
        crossed = sums.crossed(rows, own, unit)
        crossed = crossed._replace(weight=float(crossed.weight[0]))
        found[label] = Moments.of(crossed, rows.shape[0], unit)
    return found


def moments_by_label(
    rows: Rows, labels: Rows, clusters: int, weights: Rows | None
) -> tuple[list[Moments], Moments]:
    """The crossed moments of each cluster and of all rows, in one pass. No cluster is empty."""
    parts: list[Moments] = []

    def summarise(unit: np.ndarray) -> Moments:
        overhead = clusters * max(8 * rows.width**2, 2**14)
        found = rows.reduce(_moments, labels, weights, clusters, unit, overhead=overhead)
        parts[:] = [found[label] for label in range(clusters)]
        with np.errstate(all="ignore"):
            return sum(parts[1:], parts[0])

    return parts, in_safe_units(rows, summarise)


@accelerated(cpu="moved_sums")
def _moved_sums(
    block: Array,
    labels: Array,
    previous: Array,
    weights: Array,
    origin: np.ndarray,
    unit: np.ndarray,
    clusters: int,
) -> tuple[np.ndarray, np.ndarray, int]:
    """The fields of `ClusterSums`. An empty vector stands for one that is not given."""
    xp, size = namespace(block), len(origin) + 1
    products, counts = np.zeros((clusters, size, size)), np.zeros(clusters, np.int64)
    has_moved = labels != previous if previous.shape[0] else labels >= 0
    moved = xp.nonzero(has_moved & (weights > 0) if weights.shape[0] else has_moved)[0]
    z = Scaling(origin, 1 / unit).of(xp.take(block, moved, axis=0))
    z = xp.concat([z, xp.ones_like(z[:, :1])], axis=1)
    if weights.shape[0]:
        z *= xp.sqrt(xp.take(weights, moved))[:, None]
    for sign, side in ((1, labels), (-1, previous)):
        if side.shape[0]:
            for label, rows, _ in _by_label(z, xp.take(side, moved), None, clusters):
                products[label] += sign * to_host(rows.T @ rows)
                counts[label] += sign * rows.shape[0]
    return products, counts, moved.shape[0]


def _read_only(vector: Array) -> Array:
    """Numba would compile the loop again for each mix of vectors that can and cannot be written."""
    if isinstance(vector, np.ndarray):
        vector = vector.view()
        vector.flags.writeable = False
    return vector


@dataclass(frozen=True)
class ClusterSums:
    """Sums over each cluster's scaled rows z, or what they gain as rows change their clusters.

    Attributes:
        products: Σ w (z, 1)ᵀ(z, 1), whose last row therefore has Σ w z and then Σ w.
        counts: The rows that have any weight.
        moved: How many of those changed their cluster.
    """

    products: np.ndarray
    counts: np.ndarray
    moved: int

    @staticmethod
    def of(
        block: Array,
        labels: Array,
        previous: Array,
        weights: Array,
        scaling: Scaling,
        clusters: int,
    ) -> "ClusterSums":
        """The gain since the `previous` labels. It costs time only for the rows that moved."""
        previous = labels[:0] if previous is None else previous
        weights = device_of(block).empty((0,), np.float64) if weights is None else weights
        vectors = _read_only(labels), _read_only(previous), _read_only(weights)
        found = _moved_sums(block, *vectors, scaling.center, 1 / scaling.scale, clusters)
        return ClusterSums(*found)

    def __add__(self, other: "ClusterSums") -> "ClusterSums":
        return ClusterSums(
            self.products + other.products, self.counts + other.counts, self.moved + other.moved
        )

    @property
    def weights(self) -> np.ndarray:
        return self.products[:, -1, -1]

    def scatter_about(self, centers: np.ndarray) -> np.ndarray:
        """Σ w dᵀd for each cluster, where d is a row's deviation from its scaled centre."""
        linear = self.products[:, -1, :-1] - self.weights[:, None] * centers / 2
        mixed = linear[:, :, None] * centers[:, None, :]
        return self.products[:, :-1, :-1] - mixed - mixed.mT
