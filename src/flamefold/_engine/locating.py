"""Finding the value that a block's function refused. This runs only once something is wrong."""

from typing import Any

import numpy as np

from flamefold._core.errors import BadValueError, BadValues, NotFiniteError
from flamefold._engine.devices import Array, device_of


def _first(mask: Array, block: Array, rows: Any, start: int) -> tuple[float, int, int | None]:
    """The value, the row and the column (if the caller gave columns) where a mask is first true."""
    xp = device_of(block).xp
    place = int(xp.argmax(xp.astype(xp.reshape(mask, (-1,)), xp.int8)))
    row, column = divmod(place, rows.width)
    has_columns = block.ndim == 2 and not rows.flat
    value = float(xp.reshape(block, (-1,))[place])
    return value, rows.first_row + start + row, column if has_columns else None


def locate_fault(blocks: list[tuple[Any, Array]], start: int, signal: BadValues) -> ValueError:
    """Name the first value at fault in the blocks of some `Rows`, or else an overflow."""
    rows, block = blocks[0]
    if signal.args and device_of(block).xp.any(signal.args[0]):
        mask, reason = signal.args
        value, row, column = _first(mask, block, rows, start)
        return BadValueError(f"{rows.name} has {value:g}", row, column, rows.names, reason)
    for rows, block in blocks:
        xp = device_of(block).xp
        if not xp.all(finite := xp.isfinite(block)):
            value, row, column = _first(~finite, block, rows, start)
            kind = "NaN" if np.isnan(value) else "an infinite value"
            return NotFiniteError(rows.name, kind, row, column, rows.names)
    rows = blocks[0][0]
    return ValueError(f"The result for {rows.name} is not finite in {rows.dtype}; use other units.")
