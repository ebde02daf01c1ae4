"""Lloyd's iteration on a sample, for the many starts that `VQPCA` tries side by side.

A step on a few thousand rows takes less time than `quantize` spends in Python around it, where
threads cannot work together. So these steps call the CPU's loops directly, and keep the planes in
the form that `nearest_plane` takes: for each cluster, a row for its centre and one for each axis.
"""

from typing import NamedTuple

import numpy as np

from flamefold._engine.devices import HOST
from flamefold.reduction.grouping import read_only
from flamefold.reduction.planes import TIE_BREAK
from flamefold.reduction.quantizing import LEAST_WEIGHT

NO_LABELS = read_only(np.empty(0, np.int64))


class Trial(NamedTuple):
    planes: np.ndarray
    labels: np.ndarray
    error: float  # The weighted sum of the squared distances.


def _planes_through(centers: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The axes are in rows, with the shape (clusters, components, columns)."""
    planes = np.empty((len(axes), 1 + axes.shape[1], 1 + axes.shape[2]))
    planes[:, 0, :-1] = -2 * centers
    planes[:, 1:, :-1] = axes * (1 - TIE_BREAK) ** 0.5
    planes[:, :, -1:] = planes[:, :, :-1] @ -centers[:, :, None]
    planes[:, 0, -1] /= 2
    return planes


def _refit(planes: np.ndarray, sums: np.ndarray) -> None:
    """Fit the planes to the `products` of `ClusterSums`. One that has no rows stays as it is."""
    weights = sums[:, -1, -1]
    is_held = weights > LEAST_WEIGHT * weights.sum()
    sums = sums[is_held]
    totals = sums[:, -1, :-1]
    means = totals / sums[:, -1, -1:]
    axes = np.empty((len(means), planes.shape[1] - 1, means.shape[1]))
    if axes.size:
        scatter = sums[:, :-1, :-1] - means[:, :, None] * totals[:, None]
        axes = np.linalg.eigh(scatter)[1].mT[:, -axes.shape[1] :]
    planes[is_held] = _planes_through(means, axes)


class Sample:
    """Centred and scaled rows, with their weights."""

    def __init__(self, z: np.ndarray, shares: np.ndarray) -> None:
        self._z, self._shares = read_only(z), read_only(shares)
        self._origin, self._unit = np.zeros(z.shape[1]), np.ones(z.shape[1])
        self._squares = np.vecdot(z, z) @ shares

    def _gains(self, labels: np.ndarray, previous: np.ndarray, clusters: int) -> np.ndarray:
        given = self._z, labels, previous, self._shares, self._origin, self._unit, clusters
        return np.asarray(HOST.kernels.moved_sums(*given)[0])

    def spread_planes(self, clusters: int, components: int, rng: np.random.Generator) -> np.ndarray:
        """k-means++: each row's chance is its squared distance from the rows drawn before it."""
        z, shares = self._z, self._shares
        points, squares = [], np.full(len(z), np.inf)
        for draw in rng.random(clusters):
            chances = np.cumsum(shares * squares if 0 < squares.max() < np.inf else shares)
            points.append(z[chances.searchsorted(draw * chances[-1], "right")])
            gaps = z - points[-1]
            squares = np.minimum(squares, np.vecdot(gaps, gaps))
        return _planes_through(np.array(points), np.zeros((clusters, components, z.shape[1])))

    def planes_of(self, labels: np.ndarray, clusters: int, components: int) -> np.ndarray:
        planes = np.zeros((clusters, 1 + components, 1 + len(self._origin)))
        _refit(planes, self._gains(labels, NO_LABELS, clusters))
        return planes

    def iterate(self, planes: np.ndarray, max_iter: int, tolerance: float) -> Trial:
        """Move the planes in place, until the error falls by no more than a share `tolerance`."""
        labels, error = NO_LABELS, np.inf
        sums = np.zeros((len(planes), planes.shape[2], planes.shape[2]))
        centers, axes = planes[:, 0], planes[:, 1:]
        for iteration in range(max_iter + 1):
            if iteration:
                _refit(planes, sums)
            previous, labels = labels, np.empty(len(self._z), np.int64)
            HOST.kernels.nearest_plane(self._z, labels, self._origin, planes, 0)
            labels.flags.writeable = False
            sums += self._gains(labels, previous, len(planes))
            before = error
            error = self._squares + np.vdot(centers, sums[:, -1]) - np.vdot(axes @ sums, axes)
            if error >= (1 - tolerance) * before:
                break
        return Trial(planes, labels, error)
