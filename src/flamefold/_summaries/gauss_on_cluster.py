"""The fast Gauss transform on Dask, when there are too many cells for one summary.

Each task owns a stretch of cells. Chunks send it the moments of their cells in and near that
stretch, and get polynomials back. No row moves, so duplicates cannot pile up.
"""

from typing import NamedTuple

import numpy as np

from flamefold._engine import Array, Rows
from flamefold._engine.cluster import chunks_of, joined, task
from flamefold._engine.exchange import Message, exchange
from flamefold._summaries.gauss_cells import TERMS, cells_of, evaluate, moments_of, polynomials
from flamefold._summaries.thinning import thin_sample


class _Cells(NamedTuple):
    chunk: int
    cells: np.ndarray
    moments: np.ndarray
    wanted: slice  # The others are within reach of the stretch, but not in it.


def _post(x: Rows, chunk: int, per_unit: float, borders: np.ndarray, reach: int) -> list[Message]:
    values = np.sort(x.on_host())
    cells = np.unique(cells_of(values, per_unit))
    moments = moments_of(values, per_unit, cells, cells[0])
    places = np.searchsorted(cells, borders)
    lows = np.searchsorted(cells, borders[:-1] - reach)
    highs = np.searchsorted(cells, borders[1:] + reach, side="right")
    messages = []
    for owner, (low, high) in enumerate(zip(lows, highs, strict=True)):
        if low < high:
            wanted = slice(places[owner] - low, places[owner + 1] - low)
            messages.append((owner, _Cells(chunk, cells[low:high], moments[low:high], wanted)))
    return messages


def _translate(inbox: list[_Cells], operators: np.ndarray) -> list[Message]:
    cells = np.unique(np.concatenate([np.empty(0), *(part.cells for part in inbox)]))
    moments = np.zeros((len(cells), TERMS))
    places = [np.searchsorted(cells, part.cells) for part in inbox]
    for part, slots in zip(inbox, places, strict=True):
        moments[slots] += part.moments
    taylor = polynomials(moments, cells, operators)
    return [
        (part.chunk, (part.cells[part.wanted], taylor[slots[part.wanted]]))
        for part, slots in zip(inbox, places, strict=True)
    ]


def _sums(x: Rows, inbox: list[tuple[np.ndarray, np.ndarray]], per_unit: float) -> Array:
    cells, taylor = map(np.concatenate, zip(*inbox, strict=True))
    return x.map(evaluate, taylor, per_unit, cells, float(cells[0]), dtype=np.float64).data


def kernel_sums(x: Rows, per_unit: float, operators: np.ndarray) -> Array:
    chunks, lengths = chunks_of(x)
    seen = np.unique(cells_of(thin_sample(x, 256 * len(chunks)), per_unit))
    borders = np.r_[-np.inf, seen[np.arange(1, len(chunks)) * len(seen) // len(chunks)], np.inf]
    everyone, reach = range(len(chunks)), len(operators) // 2
    posted = [task(_post, chunk, i, per_unit, borders, reach) for i, chunk in enumerate(chunks)]
    replies = [task(_translate, inbox, operators) for inbox in exchange(posted, everyone)]
    sums = [
        task(_sums, *pair, per_unit)
        for pair in zip(chunks, exchange(replies, everyone), strict=True)
    ]
    return joined(sums, lengths, x.data, (), np.float64)
