"""What a temperature and mass fractions can be, allowing for round-off and for noise."""

from typing import NamedTuple

import numpy as np

from flamefold.preprocess.screening.columns import LARGEST, Bounds
from flamefold.preprocess.screening.faults import COMMON, allowance
from flamefold.preprocess.screening.laws import Laws

COLDEST, HOTTEST = 150.0, 6000.0  # kelvin
ROUND_OFF = 1e-3  # Solvers leave mass fractions, and their sum, this far from where they belong.


class MassSum(NamedTuple):
    """The mass fractions in `columns` sum to between `low` and `high`."""

    columns: list[int]
    low: float
    high: float

    def excess(self, X: np.ndarray) -> np.ndarray:
        total = X[:, self.columns].sum(axis=1)
        return np.maximum(self.low - total, total - self.high)

    def as_law(self, width: int) -> Laws:
        center, matrix = np.zeros(width), np.zeros((width, 1))
        center[self.columns[0]] = (self.low + self.high) / 2
        matrix[self.columns] = 1
        return Laws(center, matrix, (self.high - self.low) / 2)


def _no_bounds(width: int) -> Bounds:
    return Bounds(np.full(width, -LARGEST), np.full(width, LARGEST))


def temperature_bounds(sample: np.ndarray, column: int) -> Bounds | None:
    """None if the values are not in kelvin, as when they are normalised."""
    T = sample[:, column]
    if not len(T) or np.mean((T > COLDEST) & (T < HOTTEST)) < 0.25:
        return None
    bounds = _no_bounds(sample.shape[1])
    is_cryogenic = np.mean((T > 0) & (T < COLDEST)) > 0.01  # or in degrees Celsius
    bounds.low[column] = 1.0 if is_cryogenic else COLDEST
    bounds.low[column] -= allowance(np.maximum(bounds.low[column] - T, 0), 0.5)
    bounds.high[column] = HOTTEST
    return bounds


def fraction_bounds(sample: np.ndarray, columns: list[int]) -> Bounds | None:
    """None if the values are not fractions, as when they are percentages."""
    Y, bounds = sample[:, columns], _no_bounds(sample.shape[1])
    if np.median(Y.max(axis=1)) > 1.5:
        return None
    total = Y.sum(axis=1)
    scatter = np.median(np.abs(total - np.median(total)))
    for column, y in zip(columns, Y.T, strict=True):
        # Noise that takes only a few values outside shows in the sum.
        least = max(ROUND_OFF, min(np.clip(y, 0, 1).std() / 4, 8 * scatter))
        slack = allowance(np.maximum(np.maximum(-y, y - 1), 0), least)
        bounds.low[column], bounds.high[column] = -slack, 1 + slack
    return bounds


def _passes_through_one(total: np.ndarray) -> bool:
    """Whether sums just over 1 are common beside those just under, as for partial densities."""
    under = np.mean((total > 0.9) & (total < 1 - ROUND_OFF))
    over = np.mean((total > 1 + ROUND_OFF) & (total < 1.1))
    return bool(under > COMMON and over > under / 10)


def mass_sum(sample: np.ndarray, columns: list[int]) -> MassSum:
    """The sums of only some species spread widely, and then only their excess over 1 tells."""
    total = sample[:, columns].sum(axis=1)
    usual = float(np.median(total))
    slack = allowance(np.abs(total - usual), ROUND_OFF)
    if _passes_through_one(total):
        return MassSum(columns, usual - slack, usual + slack)
    most = max(usual, 1) + allowance(np.maximum(total - max(usual, 1), 0), ROUND_OFF)
    return MassSum(columns, usual - slack, min(usual + slack, most))
