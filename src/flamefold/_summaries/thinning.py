"""Every so-many-th row, brought to the host."""

import numpy as np

from flamefold._engine import FIRST_ROW, Array, Rows, to_host


def scattered_start(first_row: int, step: Array) -> Array:
    """Blocks start their samples at scattered places, so that no period in the data biases all."""
    return first_row * 2654435761 % 2**31 % step


def _thinned(block: Array, weights: Array, first_row: int, step: int) -> list[tuple[Array, Array]]:
    rows = slice(min(scattered_start(first_row, step), block.shape[0]), None, step)
    shares = None if weights is None else to_host(weights[rows]).copy()
    return [(to_host(block[rows, ...]).T.copy(), shares)]


def thinned(rows: Rows, weights: Rows | None, step: int) -> tuple[np.ndarray, np.ndarray | None]:
    """Every `step`-th row, transposed, and those rows' weights."""
    parts = rows.reduce(_thinned, weights, FIRST_ROW, step)
    blocks, shares = zip(*parts, strict=True)
    return np.concatenate(blocks, axis=-1), None if weights is None else np.concatenate(shares)


def thin_sample(rows: Rows, size: int) -> np.ndarray:
    """About `size` rows from all over, from which to plan an exchange."""
    step = max(len(rows) // size, 1) | 1  # An odd step rarely falls in with a grid's period.
    return thinned(rows, None, step)[0].T


def strided_sample(rows: Rows, size: int) -> np.ndarray | None:
    """About `size` rows from all over a NumPy array, which cost no pass. Other data has none."""
    return rows.data[:: len(rows) // size | 1] if isinstance(rows.data, np.ndarray) else None
