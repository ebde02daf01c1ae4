"""Maps of wide data in Fortran order, cut between columns so that a thread fills whole pages."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from flamefold._engine import settings
from flamefold._engine.devices import HOST
from flamefold._engine.faults import NotFinite
from flamefold._engine.rows import CHEAP, Rows
from flamefold._engine.threads import in_parallel


def _suits(rows: Rows) -> bool:
    data = rows.data
    if not isinstance(data, np.ndarray) or data.size < CHEAP or rows.width < 5:
        return False
    by_columns = data.dtype == rows.dtype and data.strides[0] == data.itemsize
    return by_columns and settings.backend() != "gpu"


def filled_by_columns(
    rows: Rows, width: int, fill: Callable[[np.ndarray, np.ndarray, slice], bool | None]
) -> np.ndarray | None:
    """A result from `fill(block of rows, a tile of the result, the tile's columns)`.

    It is None if the data does not suit, or has a fault. `Rows.map` then does the work.
    """
    if not _suits(rows):
        return None
    out = HOST.empty((width, len(rows)), rows.dtype).T
    values = min(max(out.size // 16, CHEAP // 2), 2 * CHEAP)  # whatever the number of threads
    step = max(values // len(rows), 1)

    def run(corner: tuple[int, int]) -> bool:
        first, start = corner
        block, columns = rows.block(HOST, start, start + values), slice(first, first + step)
        with np.errstate(all="ignore"), suppress(NotFinite):
            return fill(block, out[start : start + values, columns], columns) is not False
        return False

    corners = list(product(range(0, width, step), range(0, len(rows), values)))
    return out if all(list(in_parallel(run, corners))) else None


def map_columns(
    rows: Rows, function: Callable[..., bool | None], *arguments: Any, fewest: int = 1
) -> Rows:
    """`Rows.map` for a function of each column alone. An array has an entry for each column."""

    def fill(block: np.ndarray, out: np.ndarray, columns: slice) -> bool | None:
        own = (value[columns] if isinstance(value, np.ndarray) else value for value in arguments)
        return function(block[:, columns], out, *own)

    out = filled_by_columns(rows, rows.width, fill)
    return rows.map(function, *arguments, fewest=fewest) if out is None else replace(rows, data=out)
