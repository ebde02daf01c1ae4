"""The sums in boxes that have few neighbours: pair by pair, for all narrower bandwidths at once."""

import functools
import math

import numpy as np
from numpy.polynomial.chebyshev import chebpts1

from flamefold._engine import Array
from flamefold._engine.devices import HOST, Host, aligned
from flamefold._summaries.gaussian_sums.boxes import SHORTEST_TASK, Level, in_tasks, pieces_of

TERMS = 8  # The length of a shell's polynomial, as in `cpu/shells.py`.
NEGLIGIBLE = 60  # A Gaussian beyond exp(−60) counts for nothing, whatever the mass.
PAIR_COST = 3.5  # Nanoseconds.
HEAVY = 2e4  # Beside more mass than this, the Gaussian's tail needs thinner shells.


@functools.lru_cache(maxsize=4)
def _table(bandwidths: tuple[float, ...], doublings: int, bits: int) -> np.ndarray:
    """The polynomials of `cpu/shells.py`. A search asks for the same ones again and again."""
    lanes, per_doubling = HOST.kernels.LEAF, 2**bits
    padded = np.pad(bandwidths, (0, -len(bandwidths) % lanes), "edge")
    rates = (bandwidths[0] / padded).reshape(-1, 1, lanes) ** 2
    doubling, part = np.divmod(np.arange(doublings * per_doubling)[:, None], per_doubling)
    radius = np.ldexp(0.5 / per_doubling, doubling)
    middle = radius * (2 * (per_doubling + part) + 1) - 1
    exponents = np.minimum(middle * rates, NEGLIGIBLE)
    is_felt = exponents < NEGLIGIBLE
    slopes, heights = -radius * rates * is_felt, np.exp(-exponents) * is_felt
    table = aligned((len(rates), len(radius), TERMS, lanes))
    table[:, :, 0] = heights
    for power in range(1, TERMS):  # Taylor's series, which is exact to round-off where it is flat.
        table[:, :, power] = table[:, :, power - 1] * np.where(slopes < -1e-20, slopes / power, 0)
    nodes, is_steep = chebpts1(TERMS), slopes < -0.03
    values = heights[is_steep, None] * np.exp(slopes[is_steep, None] * nodes)
    table.swapaxes(2, 3)[is_steep] = values @ np.linalg.inv(np.vander(nodes, increasing=True)).T
    return table.reshape(len(table), -1, lanes)


def costs(level: Level) -> np.ndarray:
    """About how many nanoseconds each point of each target takes."""
    return PAIR_COST * level.neighbors


class Shells:
    """The sums over pairs for some ascending bandwidths, among points of a known span and mass."""

    def __init__(self, bandwidths: np.ndarray, diagonal: float, tolerance: float) -> None:
        self.bandwidths, self.tolerance = bandwidths, tolerance
        farthest = min(diagonal, math.sqrt(NEGLIGIBLE) * bandwidths[-1])
        self.doublings = math.frexp(1 + (farthest / bandwidths[0]) ** 2)[1] + 1

    def sums(
        self, device: Host, points: Array, out: Array, level: Level, count: int, share: slice
    ) -> np.ndarray:
        """Write the sums at the first `count` bandwidths to `out`, or else return their errors.

        `share` chooses among the pieces of the targets.
        """
        boxes, lists, per_point = level.boxes, level.lists, costs(level) + 500
        bits = 3 if level.neighbor_masses.max() > HEAVY else 2
        table = _table(tuple(self.bandwidths.tolist()), self.doublings, bits)
        longest = np.maximum(SHORTEST_TASK / per_point, 32).astype(np.int64)
        pieces = pieces_of(boxes.spans[lists.targets], longest)[share].copy()
        if not len(pieces):
            return np.zeros((count, 3))

        def add_up(span: slice) -> np.ndarray:
            given = boxes.spans, tuple(lists), pieces[span], self.bandwidths[:count]
            options = self.tolerance, table, bits
            return np.asarray(device.run("paired_sums", points, out, *given, *options))

        work = per_point[pieces[:, 0]] * (pieces[:, 2] - pieces[:, 1])
        return np.sum(list(in_tasks(add_up, work, device)), axis=0)
