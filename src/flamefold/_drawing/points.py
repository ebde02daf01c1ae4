"""Thinning any number of points down to those that a picture can tell apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flamefold._engine import Array, Rows, device_of, extremes, namespace, to_host

ALL = 20_000  # Up to this many points are all drawn.
CELLS = 500**2  # The most that one cluster keeps,
SLOTS = 2_000_000  # and that all of them keep together.


def _one_of_each(keys: Array, slots: int) -> Array:
    """The place of one occurrence of each key. Key 0 stands for none."""
    xp = namespace(keys)
    table = xp.full(slots, -1, dtype=xp.int64, device=keys.device)
    device_of(keys).put(table, keys, xp.arange(keys.shape[0], device=keys.device))
    return table[1:][table[1:] >= 0]


@dataclass(frozen=True)
class Points:
    """Some of the data. The rows of `values` are the coordinates, then the extra vectors."""

    values: np.ndarray
    labels: np.ndarray
    keys: np.ndarray
    slots: int

    def __add__(self, other: "Points") -> "Points":
        values = np.hstack([self.values, other.values])
        labels, keys = np.append(self.labels, other.labels), np.append(self.keys, other.keys)
        kept = _one_of_each(keys, self.slots) if self.slots else slice(None)
        return Points(values[:, kept], labels[kept], keys[kept], self.slots)


def _thin(
    x: Array, labels: Array, spans: list[tuple[float, float]], side: int, slots: int, *others: Array
) -> Points:
    xp, vectors = namespace(x), (x, *others)
    labels = xp.zeros(x.shape, dtype=xp.int64, device=x.device) if labels is None else labels
    keys = labels
    for vector, (low, high) in zip(vectors, spans, strict=False):
        share = (xp.astype(vector, xp.float64) / 2 - low / 2) / ((high / 2 - low / 2) or 1.0)
        keys = keys * side + xp.astype(share * (side - 0.001), xp.int64)
    keys = xp.where(labels < 0, 0, keys + 1)
    kept = _one_of_each(keys, slots) if slots else xp.nonzero(keys)[0]
    *values, labels, keys = (to_host(xp.take(vector, kept)) for vector in (*vectors, labels, keys))
    return Points(np.array(values, np.float64), labels, keys, slots)


def thin(
    coordinates: Sequence[Rows],
    labels: Rows | None = None,
    clusters: int = 1,
    extra: Sequence[Rows] = (),
) -> Points:
    """Keep one row of each cluster in each cell of a fine grid, so that no rare point is lost.

    Rows labelled −1 are left out. `extra` vectors, such as colours, come along.
    """
    spans = [(span.minimum, span.maximum) for span in map(extremes, (*coordinates, *extra))]
    x, *others = coordinates
    side = max(int(min(CELLS, SLOTS / clusters) ** (1 / len(coordinates))), 8)
    slots = clusters * side ** len(coordinates) + 1 if len(x) > ALL else 0
    spans = spans[: len(coordinates)]
    return x.reduce(_thin, labels, spans, side, slots, *others, *extra, overhead=slots)
