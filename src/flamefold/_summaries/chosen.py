"""Bringing some of the rows to the host, a block at a time."""

from collections.abc import Iterator

import numpy as np

from flamefold._engine import FIRST_ROW, Array, Rows, namespace, require_finite, to_host
from flamefold._engine.devices import HOST
from flamefold._engine.rows import cluster_for

#: The numbers of some rows, and their values.
Piece = tuple[np.ndarray, np.ndarray]


def _piece(block: Array, weights: Array, first_row: int) -> Piece:
    xp = namespace(block)
    if weights is None:
        return np.arange(first_row, first_row + block.shape[0]), to_host(block)
    places = xp.nonzero(weights)[0]
    require_finite(values := xp.take(block, places, axis=0))
    return to_host(places) + first_row, to_host(values)


def _pieces_of_chunk(rows: Rows, weights: Rows | None) -> list[Piece]:
    return list(chosen_pieces(rows, weights))


def chosen_pieces(rows: Rows, weights: Rows | None) -> Iterator[Piece]:
    """The rows whose weight is not 0, in order. Lazy data comes a few chunks at a time."""
    if cluster := cluster_for(rows, weights):
        for pieces in cluster.in_turn(_pieces_of_chunk, rows, weights):
            yield from pieces
    else:
        yield from rows.each(rows.device_for(_piece), _piece, weights, FIRST_ROW)


def chosen_rows(rows: Rows, weights: Rows | None, count: int) -> Piece:
    """Those `count` rows together, in memory or else in the scratch folder."""
    numbers, values = HOST.empty((count,), np.int64), HOST.empty((count, rows.width), rows.dtype)
    start = 0
    for own_numbers, own_values in chosen_pieces(rows, weights):
        stop = start + len(own_numbers)
        numbers[start:stop], values[start:stop] = own_numbers, own_values
        start = stop
    return numbers, values
