"""Stores whose rows are those of other columns: several in turn, or some of one."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from flamefold._columns.convert import Array, concatenate, to_arrow
from flamefold._columns.stores import Column, Store, read_columns, read_matrix, view_columns

SPAN_VALUES = 2**18  # how much of the source is read at a time, however few of its rows are taken


def stacked(parts: Sequence[Sequence[Column]], types: Sequence[pa.DataType]) -> list[Column]:
    """Several sets of the same columns, one below the other."""
    return list(parts[0]) if len(parts) == 1 or not types else _StackedStore(parts, types).columns()


def overlaps(borders: Array, start: int, stop: int) -> Iterator[tuple[int, int, int]]:
    """Each part between `borders` that has some of the rows `start:stop`, and which of its own."""
    first = int(np.searchsorted(borders, start, "right")) - 1
    for index in range(first, int(np.searchsorted(borders, stop))):
        low, high = borders[index : index + 2].tolist()
        yield index, max(start, low) - low, min(stop, high) - low


class _StackedStore(Store):
    def __init__(self, parts: Sequence[Sequence[Column]], types: Sequence[pa.DataType]) -> None:
        self._parts = parts
        self._borders = np.cumsum([0, *(part[0].store.n_rows for part in parts)])
        super().__init__(int(self._borders[-1]), types)

    def _spans(
        self, positions: list[int], start: int, stop: int
    ) -> list[tuple[list[Column], int, int]]:
        return [
            ([self._parts[index][position] for position in positions], low, high)
            for index, low, high in overlaps(self._borders, start, stop)
        ]

    def read(self, positions: list[int], start: int, stop: int) -> list[pa.Array]:
        pieces = [read_columns(*span) for span in self._spans(positions, start, stop)]
        types = [self.types[position] for position in positions]
        return [
            concatenate([_widen(piece[index], type) for piece in pieces], type)
            for index, type in enumerate(types)
        ]

    def view(self, positions: list[int], start: int, stop: int) -> Array | None:
        spans = self._spans(positions, start, stop)
        if len(spans) != 1 or spans[0][0][0].type != self.types[positions[0]]:
            return None
        return view_columns(*spans[0])

    def complete(self, position: int) -> bool:
        return all(part[position].complete for part in self._parts)


class RowSubset(Store):
    """The rows of `columns` whose numbers are in `rows`, which ascend."""

    def __init__(self, columns: Sequence[Column], rows: Array | range) -> None:
        super().__init__(len(rows), [column.type for column in columns])
        self._columns, self._rows = columns, rows

    def read(self, positions: list[int], start: int, stop: int) -> list[pa.Array]:
        columns, wanted = [self._columns[place] for place in positions], self._rows[start:stop]
        if isinstance(wanted, range):
            return read_columns(columns, wanted.start, wanted.stop)
        pieces = []
        for first, last, picks in _runs(wanted, len(columns)):
            found = read_columns(columns, first, last)
            pieces.append([values.take(to_arrow(picks)) for values in found])
        return [
            concatenate([piece[index] for piece in pieces], column.type)
            for index, column in enumerate(columns)
        ]

    def view(self, positions: list[int], start: int, stop: int) -> Array | None:
        columns, wanted = [self._columns[place] for place in positions], self._rows[start:stop]
        if isinstance(wanted, range):
            return view_columns(columns, wanted.start, wanted.stop)
        return None

    def matrix(self, positions: list[int], start: int, stop: int, dtype: Any) -> Array | None:
        columns, wanted = [self._columns[place] for place in positions], self._rows[start:stop]
        if isinstance(wanted, range):
            return read_matrix(columns, wanted.start, wanted.stop, dtype)
        out, filled = np.empty((0, len(columns)), dtype), 0
        for first, last, picks in _runs(wanted, len(columns)):
            found = read_matrix(columns, first, last, dtype).astype(dtype, copy=False)
            by_column = found.strides[0] < found.strides[1]
            if not filled:
                out = np.empty((len(wanted), len(columns)), dtype, "F" if by_column else "C")
            part = out[filled : filled + len(picks)]
            filled += len(picks)
            # With any mode but the default, NumPy writes straight into `out`.
            pairs = zip(found.T, part.T, strict=True) if by_column else [(found, part)]
            for source, target in pairs:
                source.take(picks, axis=0, out=target, mode="clip")
        return out

    def complete(self, position: int) -> bool:
        return self._columns[position].complete


def _runs(rows: Array, width: int) -> Iterator[tuple[int, int, Array]]:
    """Short spans of the source that hold these rows, each with its rows' places in it."""
    span = max(SPAN_VALUES // width, 1024)
    while len(rows):
        near, rows = np.split(rows, [np.searchsorted(rows, rows[0] + span)])
        yield int(near[0]), int(near[-1]) + 1, near - near[0]


def _widen(values: pa.Array, type: pa.DataType) -> pa.Array:
    if values.type == type:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), type)
    try:
        return values.cast(type)
    except pa.ArrowInvalid as error:
        raise ValueError(
            f"a column is {values.type} in one input and {type} in another, which would change "
            f"its values ({error}); save it with one type in all inputs"
        ) from None
