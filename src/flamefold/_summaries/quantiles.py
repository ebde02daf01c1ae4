"""Exact quantiles in a few passes, holding only a small share of the rows.

A thin sample shows roughly where a rank lies. The next pass weighs what is below and above a window
around that place and samples the window more densely, until a window is small enough to take whole.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from flamefold._engine import CHEAP, FIRST_ROW, Array, Rows, accelerated, beside, namespace, to_host

SAMPLE = 2**14  # Values to sample from a window, or the fewest that are taken whole.
WHOLE = 2**24  # The most values that one pass takes whole, over all its windows.


class Window(NamedTuple):
    """The values strictly between two bounds in every `step`-th row of a column."""

    column: int
    low: float
    high: float
    step: int


@dataclass(frozen=True)
class Tally:
    """For each window, what lies before its bounds and the sample from between them.

    `before` has the weight under `low`, up to `low`, under `high` and up to `high`.
    """

    before: np.ndarray
    samples: list[list[tuple[np.ndarray, np.ndarray]]]

    def __add__(self, other: "Tally") -> "Tally":
        samples = [a + b for a, b in zip(self.samples, other.samples, strict=True)]
        return Tally(self.before + other.before, samples)


@accelerated
def between(x: Array, low: float, high: float, start: int, step: int) -> tuple[np.ndarray, Array]:
    """The counts of `Tally.before`, and the places among `start::step` between the bounds."""
    xp, masks = namespace(x), (x < low, x <= low, x < high, x <= high)
    places = xp.nonzero(masks[2][start::step] & ~masks[1][start::step])[0] * step + start
    return np.array([int(xp.count_nonzero(mask)) for mask in masks]), places


def _tally(block: Array, weights: Array, first_row: int, windows: Sequence[Window]) -> Tally:
    xp, before, samples, current = namespace(block), [], [], None
    for column, low, high, step in windows:
        if column != current:
            x, current = xp.asarray(block[:, column], copy=block.shape[1] > 1 or None), column
        start = min(first_row * 2654435761 % 2**31 % step, x.shape[0])
        weighed, places = between(x, low, high, start, step)
        values, shares = to_host(xp.take(x, places)), np.ones(places.shape[0])
        if weights is not None:
            masks = x < low, x <= low, x < high, x <= high
            weighed = np.array([float(weights @ xp.astype(mask, xp.float64)) for mask in masks])
            shares = to_host(xp.take(weights, places))
            values, shares = values[shares > 0], shares[shares > 0]
        before.append(weighed)
        samples.append([(values, shares)])
    return Tally(np.array(before), samples)


def _by_sorting(block: Array, ranks: np.ndarray) -> np.ndarray:
    xp = namespace(block)
    ordered = xp.sort(xp.asarray(block.T, copy=True), axis=1, stable=False)  # NaN goes last.
    return to_host(xp.take_along_axis(ordered, beside(block, ranks.T.astype(np.int64)), axis=1)).T


def values_at(rows: Rows, weights: Rows | None, ranks: np.ndarray) -> np.ndarray:
    """For each rank and column, the first value at which the running weight exceeds the rank.

    `ranks` has a row for each, with one entry for all the columns or one for each.
    """
    ranks = np.broadcast_to(ranks, (len(ranks), rows.width))
    if weights is None and len(rows) <= SAMPLE and len(rows) * rows.width <= WHOLE:
        return rows.whole(_by_sorting, ranks).astype(np.float64)
    found = np.empty(ranks.shape)
    whole = max(WHOLE // (rows.width * len(ranks)), SAMPLE)
    step = -(-len(rows) // SAMPLE)
    # Each search: the rank's place in `ranks`, and the open interval known to hold its value.
    searches = {
        Window(column, -np.inf, np.inf, step): [(i, -np.inf, np.inf) for i in range(len(ranks))]
        for column in range(rows.width)
    }
    while searches:
        windows = sorted(searches)
        tally = rows.reduce(_tally, weights, FIRST_ROW, windows, fewest=CHEAP // rows.width)
        following = defaultdict(list)
        for window, before, pieces in zip(windows, tally.before, tally.samples, strict=True):
            column, low, high, step = window
            values, shares = map(np.concatenate, zip(*pieces, strict=True))
            running = np.cumsum(shares if weights is None else shares[np.argsort(values)])
            values = np.sort(values)
            for i, floor, ceiling in searches[window]:
                side = np.searchsorted(before, ranks[i, column], side="right")
                if side in (1, 3):
                    found[i, column] = low if side == 1 else high
                elif side != 2:  # The window missed.
                    floor, ceiling = (floor, low) if side == 0 else (high, ceiling)
                    wide = Window(column, floor, ceiling, -(-len(rows) // SAMPLE))
                    following[wide].append((i, floor, ceiling))
                elif step == 1:
                    place = np.searchsorted(running, ranks[i, column] - before[1], side="right")
                    found[i, column] = values[min(int(place), len(values) - 1)]
                else:
                    share = (ranks[i, column] - before[1]) / (before[2] - before[1])
                    following[_narrow(window, values, running, share, whole)].append((i, low, high))
        searches = following
    return found


def _narrow(
    window: Window, values: np.ndarray, running: np.ndarray, share: float, whole: int
) -> Window:
    """The part of a window that very likely holds the value at this share of its weight."""
    if len(values) < 256:
        return window._replace(step=max(window.step // 64, 1))
    margin = int(2 * len(values) ** 0.5)  # four standard deviations
    middle = int(np.searchsorted(running, share * running[-1])) // 8 * 8
    low = float(values[middle - margin]) if middle >= margin else window.low
    high = float(values[middle + margin]) if middle + margin < len(values) else window.high
    expected = 2 * margin * window.step
    return Window(window.column, low, high, 1 if expected <= whole else -(-expected // SAMPLE))


def quantiles(rows: Rows, shares: Sequence[float], count: Any = None) -> np.ndarray:
    """Linear quantiles of columns without infinities, one row for each share.

    NaN is passed over; `count` then says how many other values each column has.
    """
    positions = np.outer(shares, np.subtract(len(rows) if count is None else count, 1.0))
    ranks = np.concatenate([np.floor(positions), np.ceil(positions)])
    below, above = np.split(values_at(rows, None, ranks), 2)
    return below + (above - below) * (positions % 1)


def median(rows: Rows, weights: Rows | None, total_weight: float) -> np.ndarray:
    """Medians of finite columns; with whole-number weights, those of the repeated rows."""
    below, above = values_at(rows, weights, total_weight / 2 * np.array([[1 - 1e-13], [1 + 1e-13]]))
    return below + (above - below) / 2
