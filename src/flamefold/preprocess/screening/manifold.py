"""Whether rows lie on the manifold that a sample of sound rows traces."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from flamefold._engine import Array, Rows, by_spans, device_of, namespace, to_device
from flamefold._engine.devices import HOST
from flamefold._neighbors.on_cpu import CpuTree
from flamefold._neighbors.on_gpu import GpuTree
from flamefold.preprocess.screening.columns import Scales

NEIGHBOURS, FEWEST_ROWS = 12, 30
PILOT_ROWS, TASK_ROWS = 1024, 512
#: Distances are in standard deviations. A row this near to a sound one is sound.
NEAR = 0.2
#: A value may differ from its prediction by the root of the sum of the squares of: the least error
#: of its column; multiples of the neighbours' own errors in that column and in all columns; and a
#: share of the distance to the nearest neighbour, which allows for curvature.
LEAST_ERROR, TIMES_COLUMN_ERROR, TIMES_ROW_ERROR, SHARE_OF_GAP = 0.1, 10, 3, 0.1
#: Along the manifold, a row may lie this far from its neighbours, or so many times their spread.
LEAST_EXTENT, TIMES_SPREAD = 0.3, 8
#: For each so many rows, one more fault may be like a row's own by chance, up to the most.
CROWDED, MOST_ALIKE = 4096, 4


def standardised(X: np.ndarray, scales: Scales) -> np.ndarray:
    """Rows in standard deviations, with long tails drawn in so that they do not rule distances."""
    Z = np.empty(X.shape)
    HOST.run("standardise", X, Z, scales.center, scales.factor)
    return Z


class Points:
    """Standardised rows in a tree. A pickle leaves the tree out, since it suits one processor."""

    def __init__(self, Z: np.ndarray) -> None:
        self.Z, built = Z, CpuTree(Rows(Z), 1.0)
        axes, cuts = np.zeros(len(built.points), np.uint64), np.zeros(len(built.points))
        HOST.run("find_cuts", built.boxes, axes, cuts)
        self.tree = built.points, built.rows, built.boxes, axes, cuts

    def __reduce__(self) -> tuple[Any, ...]:
        return Points, (self.Z,)

    def nearest(
        self, Z: np.ndarray, count: int, own: np.ndarray | None = None, enough: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distances to each row's nearest points, other than its `own`, and their numbers.

        Any points within `enough` of a row will do in their place.
        """
        own = np.full(len(Z), -1) if own is None else own
        squares, numbers = np.empty((len(Z), count)), np.empty((len(Z), count), np.int64)

        def search(part: slice) -> None:
            found = squares[part], numbers[part]
            HOST.run("nearest_points", Z[part], own[part], self.tree, enough, *found)

        by_spans(search, len(Z), TASK_ROWS)
        return np.sqrt(squares), numbers


class Patches(NamedTuple):
    """For each of some rows, the plane through its neighbours.

    Attributes:
        errors: The row less its prediction from the neighbours.
        offsets: The row less the neighbours' mean.
        usual_errors: The root-mean-square errors of predicting each neighbour from the others.
        lengths: The length of each neighbour's error.
        spreads: The neighbours' root-mean-square distance from their mean.
    """

    errors: np.ndarray
    offsets: np.ndarray
    usual_errors: np.ndarray
    lengths: np.ndarray
    spreads: np.ndarray


def _patches(points: Points, Z: np.ndarray, neighbours: np.ndarray) -> Patches:
    errors, offsets, usual_errors = np.empty((3, *Z.shape))
    patches = Patches(errors, offsets, usual_errors, np.empty(neighbours.shape), np.empty(len(Z)))
    HOST.run("fit_patches", Z, points.Z, neighbours, tuple(patches))
    return patches


@dataclass(frozen=True)
class Manifold:
    """Sound rows, by which others are judged.

    Attributes:
        reach: The distance within which one of the points vouches for a row.
        least_errors: For each column, the error that is allowed however exact the neighbours are.
        passed_over: How many of a row's nearest points are not asked, as they may share its fault.
    """

    points: Points
    scales: Scales
    reach: float
    least_errors: np.ndarray
    passed_over: int = 0

    def departures(self, Z: np.ndarray, own: np.ndarray | None = None) -> np.ndarray:
        """How far each value is from what the neighbours predict, over what is allowed."""

        def of_part(part: slice) -> np.ndarray:
            return self._departures(Z[part], None if own is None else own[part])

        return np.vstack([Z[:0], *by_spans(of_part, len(Z), TASK_ROWS)])

    def _departures(self, Z: np.ndarray, own: np.ndarray | None) -> np.ndarray:
        gaps, numbers = self.points.nearest(Z, NEIGHBOURS + self.passed_over, own)
        fit = _patches(self.points, Z, numbers[:, self.passed_over :].copy())
        middle = np.sort(fit.lengths)[:, NEIGHBOURS // 2 - 1 : NEIGHBOURS // 2 + 1]
        row_error = (middle[:, :1] + middle[:, 1:]) / 2  # `np.median` would hold the GIL for long.
        allowed = self.least_errors**2 + (TIMES_COLUMN_ERROR * fit.usual_errors) ** 2
        allowed += (TIMES_ROW_ERROR * row_error) ** 2 + (SHARE_OF_GAP * gaps[:, :1]) ** 2
        least_extent = np.maximum(LEAST_EXTENT, self.least_errors)
        extent = np.hypot(least_extent, TIMES_SPREAD * fit.spreads[:, None])
        return np.maximum(np.abs(fit.errors) / np.sqrt(allowed), np.abs(fit.offsets) / extent)

    def scores(self, Z: np.ndarray, own: np.ndarray | None = None) -> np.ndarray:
        """Each row's largest departure, or 0 if it is within reach of a point. Over 1 is off."""
        gaps = self.points.nearest(Z, 1 + self.passed_over, own, self.reach)[0]
        far, scores = gaps[:, -1] > self.reach, np.zeros(len(Z))
        scores[far] = self.departures(Z[far], None if own is None else own[far]).max(axis=1)
        return scores

    def mark_alone(self, block: Array, marks: Array) -> None:
        """Also mark the rows of a block that have no point within reach."""
        center, factor, _ = self.scales
        if device_of(block) is HOST:
            HOST.run("mark_alone", block, marks, center, factor, self.points.tree, self.reach)
            return
        xp, tail = namespace(block), HOST.kernels.TAIL
        Z = xp.astype(block, xp.float64) - to_device(center, like=block)
        Z = xp.where(marks[:, None], 0.0, Z * to_device(factor, like=block))
        Z = xp.where(xp.abs(Z) > tail, xp.sign(Z) * tail * (1 + xp.log(xp.abs(Z) / tail)), Z)
        gaps = GpuTree(Rows(self.points.Z), 1.0).search(Rows(Z), 1, np.float64, listed=True)
        marks |= gaps[:, 0] >= self.reach * (1 - 1e-9)


def _gaps(points: Points, count: int, rank: int = 1) -> np.ndarray:
    """The distances from some of the points to their nearest others, or those of a later rank."""
    some = points.Z[:count]
    return points.nearest(some, rank, np.arange(len(some)))[0][:, -1]


def has_manifold(Z: np.ndarray) -> bool:
    """Whether rows are much nearer to their neighbours than to the mean, as noise is not."""
    if len(Z) < FEWEST_ROWS:
        return False
    pilot = Z[:PILOT_ROWS]
    radius = np.sqrt(pilot.var(axis=0).sum())
    return bool(np.median(_gaps(Points(pilot), PILOT_ROWS // 4)) < 0.3 * radius)


def _least_errors(points: Points) -> np.ndarray:
    """A column of round-off, or of a species that few rows hold, is often predicted badly."""
    pilot = points.Z[:PILOT_ROWS]
    neighbours = points.nearest(pilot, NEIGHBOURS, np.arange(len(pilot)))[1]
    errors = np.sort(np.abs(_patches(points, pilot, neighbours).errors), axis=0)
    return np.maximum(LEAST_ERROR, 3 * errors[-max(len(pilot) // 64, 4)])


def _reach(points: Points, share: float, count: int = 1) -> float:
    """The distance within which this share of new rows would find so many points."""
    return max(NEAR, float(np.quantile(_gaps(points, 2 * PILOT_ROWS, count), share)))


def trace_manifold(Z: np.ndarray, scales: Scales, is_sample: bool) -> Manifold:
    """Judge the rows by each other, and then again by those that passed.

    The first round is strict, so that faulty rows do not vouch for each other, and the later ones
    take back the sound rows that it lost. If the rows are a sample of many more, the reach grows
    until only one of those in 200 needs a full search.
    """
    points, own = Points(Z), np.arange(len(Z))
    least_errors = _least_errors(points)
    for limit, passed_over in ((0.6, min(len(Z) // CROWDED, MOST_ALIKE)), (1, 0), (1, 0)):
        reach = _reach(points, 0.95, 1 + passed_over) if is_sample else NEAR
        passed = Manifold(points, scales, reach, least_errors, passed_over).scores(Z, own) <= limit
        if np.array_equal(passed, own >= 0) or passed.sum() <= NEIGHBOURS:
            break
        points, own = Points(Z[passed]), np.where(passed, np.cumsum(passed) - 1, -1)
    return Manifold(points, scales, _reach(points, 0.995) if is_sample else NEAR, least_errors)
