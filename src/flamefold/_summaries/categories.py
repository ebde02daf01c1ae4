"""Columns as the codes of their levels, and filling their gaps.

A code is a level's place in a list of n levels, or n for a missing value, or n + 1 for any other.
"""

import numpy as np

from flamefold._engine import Array, accelerated, clipped, namespace, to_device


def encode(column: Array, out: Array, levels: np.ndarray) -> None:
    """Write the codes of numbers. A level that is NaN matches nothing."""
    xp, order = namespace(column), np.argsort(levels)
    order = order[~np.isnan(levels[order])]
    known = to_device(np.append(levels[order], np.inf), like=column)
    codes = to_device(np.append(order, len(levels) + 1), like=column)
    values = xp.astype(column, xp.float64, copy=False)
    places = clipped(xp.searchsorted(known, values), 0, len(order))
    found = xp.where(xp.take(known, places) == values, xp.take(codes, places), len(levels) + 1)
    out[...] = xp.astype(xp.where(xp.isnan(values), len(levels), found), out.dtype)


@accelerated(cpu="look_up")
def look_up(codes: Array, out: Array, table: np.ndarray) -> None:
    """Write the row of the table that each code numbers."""
    xp = namespace(codes)
    rows = xp.take(to_device(table, like=codes), xp.astype(codes, xp.int64), axis=0)
    out[...] = xp.astype(rows, out.dtype, copy=False)


@accelerated(cpu="fill_missing")
def fill_missing(block: Array, out: Array, fills: np.ndarray) -> None:
    """Copy the block, with each column's fill in the place of NaN."""
    xp = namespace(block)
    out[...] = xp.where(
        xp.isnan(block), xp.astype(to_device(fills, like=block), block.dtype), block
    )
