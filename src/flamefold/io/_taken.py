"""The stores whose rows are some of another's."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from flamefold.io._convert import Array, concatenate, to_arrow
from flamefold.io._stores import Column, Store, read_columns, view_columns

SPAN_VALUES = 2**20  # how much of the source is read at a time, however few of its rows are taken


class Sliced(Store):
    """A run of the rows of `columns`."""

    def __init__(self, columns: Sequence[Column], rows: range) -> None:
        super().__init__(len(rows), [column.type for column in columns])
        self._columns, self._first = columns, rows.start

    def read(self, positions: list[int], start: int, stop: int) -> list[pa.Array]:
        columns = [self._columns[place] for place in positions]
        return read_columns(columns, self._first + start, self._first + stop)

    def view(self, positions: list[int], start: int, stop: int) -> Array | None:
        columns = [self._columns[place] for place in positions]
        return view_columns(columns, self._first + start, self._first + stop)

    def complete(self, position: int) -> bool:
        return self._columns[position].complete


class Taken(Store):
    """The rows of `columns` whose numbers are in `rows`, which ascend."""

    def __init__(self, columns: Sequence[Column], rows: Array) -> None:
        super().__init__(len(rows), [column.type for column in columns])
        self._columns, self._rows = columns, rows

    def read(self, positions: list[int], start: int, stop: int) -> list[pa.Array]:
        columns, wanted = [self._columns[place] for place in positions], self._rows[start:stop]
        span, pieces = max(SPAN_VALUES // len(columns), 1024), []
        while len(wanted):
            near, wanted = np.split(wanted, [np.searchsorted(wanted, wanted[0] + span)])
            picks = to_arrow(near - near[0])
            found = read_columns(columns, int(near[0]), int(near[-1]) + 1)
            pieces.append([values.take(picks) for values in found])
        return [
            concatenate([piece[index] for piece in pieces], column.type)
            for index, column in enumerate(columns)
        ]

    def complete(self, position: int) -> bool:
        return self._columns[position].complete
