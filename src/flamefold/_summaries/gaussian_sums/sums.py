"""The Gaussian sums as their callers want them: of any number of values, on any rows.

Both calls take NumPy arrays and ascending bandwidths, and do their arithmetic on the device. At
each point, the error of each box's weights is less than the tolerance times the sum of all weights.
"""

from collections.abc import Iterator

import numpy as np

from flamefold._engine import by_spans
from flamefold._engine.devices import HOST, Host
from flamefold._summaries.gaussian_sums.descent import descend, is_linear

VALUES = 3  # So many travel with a point's mass.
FEW_DUPLICATES = 0.1  # A smaller share of the rows is not worth merging.
SPAN = 2**16  # rows
_ODD = np.uint64(0x9E3779B97F4A7C15)


def _duplicates(x: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Rows that stand for all, and each row's place among them, or None if they are the same."""
    keys, thinning = np.zeros(len(x), np.uint64), len(x) // SPAN + 1

    def smallest_keys(span: slice) -> np.ndarray:
        own = keys[span]
        for column in x[span].T.view(np.uint64):
            own[:] = (own + (column ^ column >> 32)) * _ODD
        return own[own <= (2**64 - 1) // thinning]

    some = np.sort(np.concatenate(by_spans(smallest_keys, len(x), SPAN)))
    if thinning * np.count_nonzero(np.diff(some)) > (1 - FEW_DUPLICATES) * len(x):
        return x, None
    order, places = np.argsort(keys), np.empty(len(x), np.int64)

    def differs_from_previous(span: slice) -> np.ndarray:
        rows = x.take(order[span.start : span.stop + 1], axis=0)
        return np.asarray((rows[1:] != rows[:-1]).any(axis=1))

    is_new = np.concatenate([[True], *by_spans(differs_from_previous, len(x) - 1, SPAN)])
    places[order] = np.cumsum(is_new) - 1
    return x.take(order[is_new], axis=0), places


def _laid_out(x: np.ndarray, values: list[np.ndarray]) -> np.ndarray:
    """The rows that `cpu/boxes.py` describes."""
    points = HOST.empty((len(x), 1 + VALUES + x.shape[1] + 1), np.float64)

    def fill(span: slice) -> None:
        own = points[span]
        own[:, len(values) : 1 + VALUES], own[:, 1 + VALUES : -1] = 0, x[span]
        own[:, -1] = np.arange(span.start, span.stop)
        for column, vector in enumerate(values):
            own[:, column] = vector[span]

    by_spans(fill, len(x), SPAN)
    return np.asarray(points)


def _in_threes(
    x: np.ndarray, places: np.ndarray | None, masses: np.ndarray, y: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """The points, with some columns of y at a time. Those that `places` merges are added up."""
    for first in range(0, max(y.shape[1], 1), VALUES):
        values = [masses, *y.T[first : first + VALUES]]
        if places is not None:
            values = [np.bincount(places, vector) for vector in values]
        yield slice(first, min(first + VALUES, y.shape[1])), _laid_out(x, values)


def gaussian_sums(
    device: Host,
    x: np.ndarray,
    y: np.ndarray,
    bandwidths: np.ndarray,
    tolerance: float,
    queries: np.ndarray | None = None,
) -> np.ndarray:
    """Σⱼ wⱼ and then Σⱼ wⱼ yⱼ at each row of x, in the shape (rows, bandwidths, 1 + variables).

    If queries are given, the sums are at those instead. The tolerance then holds where Σⱼ wⱼ ≥ 1.
    """
    masses, asking = np.broadcast_to(1.0, len(x)), slice(None)
    if queries is not None:
        x, asking = np.concatenate([queries, x]), slice(len(queries))
        masses, y = np.pad(masses, (len(queries), 0)), np.pad(y, ((len(queries), 0), (0, 0)))
    distinct, places = _duplicates(x)
    parts: list[np.ndarray] = []
    for columns, points in _in_threes(distinct, places, masses, y):
        shape = len(distinct), len(bandwidths), 1 + columns.stop - columns.start
        descend(device, points, bandwidths, tolerance, out := device.empty(shape, np.float64))
        found = device.give(out)[asking if places is None else places[asking]]
        parts.append(found[:, :, 1:] if parts else found)  # Only the first brings Σⱼ wⱼ.
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)


def regression_errors(
    device: Host,
    x: np.ndarray,
    y: np.ndarray,
    bandwidths: np.ndarray,
    tolerance: float,
    part: int = 0,
    parts: int = 1,
) -> np.ndarray:
    """Σᵢ (yᵢ − Σⱼ wⱼ yⱼ / Σⱼ wⱼ)², with the shape (bandwidths, columns of y).

    It keeps no row's sums, so its memory does not grow with the number of bandwidths. The work can
    be cut into parts, whose results add up: by bandwidths, or by rows if every pair is visited.
    """
    distinct, places = _duplicates(x)
    errors = np.zeros((len(bandwidths), y.shape[1]))
    bands = share = slice(None)
    if is_linear(*distinct.shape):
        bands = slice(len(bandwidths) * part // parts, len(bandwidths) * (part + 1) // parts)
    else:
        share = slice(part, None, parts)
    if places is not None and part == 0:  # Rows that coincide share one estimate.
        counts = np.bincount(places)
        errors += [np.sum((v - (np.bincount(places, v) / counts)[places]) ** 2) for v in y.T]
    if len(own := bandwidths[bands]):
        nowhere = device.empty((0, len(own), 1 + VALUES), np.float64)
        for columns, points in _in_threes(distinct, places, np.broadcast_to(1.0, len(x)), y):
            found = descend(device, points, own, tolerance, nowhere, share)
            errors[bands, columns] += found[:, : columns.stop - columns.start]
    return errors
