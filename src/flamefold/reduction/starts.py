"""The planes from which `VQPCA` starts, which decide the optimum that it finds."""

from dataclasses import dataclass

import numpy as np

from flamefold._core import settings
from flamefold._engine import (
    FIRST_ROW,
    Array,
    Rows,
    device_of,
    in_parallel,
    namespace,
    to_device,
    to_host,
)
from flamefold._summaries import spectrum
from flamefold._summaries.draws import KEYS, row_keys
from flamefold._summaries.moments import Moments
from flamefold._summaries.scales import Scaling
from flamefold.reduction.planes import Planes
from flamefold.reduction.quantizing import Partition, fitted_to, quantize

SEARCHED_ROWS = 3000  # The least that each restart works on,
ROWS_PER_POINT = 30  # or so many for each of the points that it takes to fix the planes.
JUDGED_RATIO = 10  # The restarts are compared on so many times more rows.
SEARCHED_COLUMNS = 32  # Of wider rows, the search sees this many principal components.


@dataclass(frozen=True)
class Start:
    """Makes first planes for k clusters with q components each."""

    common: Scaling
    clusters: int
    components: int

    def _through(self, centers: np.ndarray, components: int) -> Planes:
        axes = np.eye(centers.shape[1], components)
        return Planes(self.common, centers, np.tile(axes, (self.clusters, 1, 1)))

    def from_labels(self, rows: Rows, weights: Rows | None, labels: Rows) -> Planes:
        centers = np.tile(self.common.center, (self.clusters, 1))
        return fitted_to(rows, weights, labels, self._through(centers, self.components))

    def from_points(self, rows: Rows, weights: Rows | None, points: np.ndarray) -> Planes:
        """The planes of the rows that are nearest to each point."""
        labels = self._through(points, 0).nearest(rows)
        return fitted_to(rows, weights, labels, self._through(points, self.components))

    def evenly_spaced(self, rows: Rows, weights: Rows | None) -> Planes:
        numbers = np.linspace(0, len(rows) - 1, self.clusters).astype(np.int64)
        points = np.concatenate(rows.reduce(_numbered_rows, FIRST_ROW, numbers), dtype=np.float64)
        return self.from_points(rows, weights, points)

    def searched(
        self, rows: Rows, weights: Rows | None, summary: Moments, restarts: int, seed: int
    ) -> Planes:
        """The best of many random starts, which are tried on a sample and on the CPU."""
        size = max(SEARCHED_ROWS, ROWS_PER_POINT * self.clusters * (self.components + 1))
        values, shares = _sample(rows, weights, summary, self.common, JUDGED_RATIO * size, seed)
        z = _leading_scores(
            self.common.of(values), shares, max(SEARCHED_COLUMNS, 4 * self.components)
        )
        unscaled = Scaling(np.zeros(z.shape[1]), np.ones(z.shape[1]))
        start = Start(unscaled, self.clusters, self.components)

        def attempt(rng: np.random.Generator) -> Partition:
            chosen = rng.permutation(len(z))[:size]
            few = Rows(z[chosen]), Rows(shares[chosen])
            points = _spread_points(z[chosen], shares[chosen], self.clusters, rng)
            found = quantize(*few, start.from_points(*few, points), max_iter=40, tolerance=2e-3)
            return quantize(Rows(z), Rows(shares), found.planes, max_iter=2, tolerance=0)

        with settings.use(backend="cpu"):
            attempts = in_parallel(attempt, np.random.default_rng(seed).spawn(restarts))
            best = min(attempts, key=lambda found: found.error)
            sample = Rows(values), Rows(shares)
            planes = self.from_labels(*sample, best.labels)
            if len(rows) <= JUDGED_RATIO * size:
                return planes
            return quantize(*sample, planes, max_iter=100, tolerance=1e-6).planes


def _numbered_rows(block: Array, first_row: int, numbers: np.ndarray) -> list[np.ndarray]:
    here = numbers[(numbers >= first_row) & (numbers < first_row + block.shape[0])] - first_row
    return [to_host(namespace(block).take(block, to_device(here, like=block), axis=0))]


def _drawn(
    block: Array, weights: Array, first_row: int, seed: int, common: Scaling, rates: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    xp, weights = namespace(block), 1.0 if weights is None else weights
    squares = device_of(block).squared_lengths(common.of(block))
    chances = weights * (float(rates[0]) + float(rates[1]) * squares)
    chances = xp.where(chances > 1, 1.0, chances)
    drawn = xp.nonzero(xp.astype(row_keys(block, first_row, seed), xp.float64) < chances * KEYS)[0]
    values, shares = (xp.take(array, drawn, axis=0) for array in (block, weights / chances))
    return [(to_host(values), to_host(shares))]


def _sample(
    rows: Rows, weights: Rows | None, summary: Moments, common: Scaling, size: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """About `size` rows, or all if they are fewer, with weights that make them stand for all.

    Half of the chances go by the squared distance from the mean, so that the sample has the rare
    states that make most of the error (Bachem, Lucic and Krause, 2018).
    """
    rates = size / 2 / summary.weight / np.array([1, np.sum((summary.std / common.scale) ** 2)])
    rates = np.array([1e200, 0.0]) if len(rows) <= size else rates
    values, shares = zip(*rows.reduce(_drawn, weights, FIRST_ROW, seed, common, rates), strict=True)
    return np.concatenate(values, dtype=np.float64), np.concatenate(shares)


def _leading_scores(z: np.ndarray, shares: np.ndarray, count: int) -> np.ndarray:
    if z.shape[1] <= count:
        return z
    return z @ spectrum.of_matrix((z.T * shares) @ z).vectors[:, :count]


def _spread_points(
    z: np.ndarray, shares: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """k-means++: each row's chance is its squared distance from the rows drawn before it."""
    points, squares = [], np.full(len(z), np.inf)
    for _ in range(count):
        chances = shares * squares if 0 < squares.max() < np.inf else shares
        points.append(z[rng.choice(len(z), p=chances / chances.sum())])
        squares = np.minimum(squares, np.vecdot(z - points[-1], z - points[-1]))
    return np.array(points)
