"""Reading the numerical columns of a pandas, Polars or PyArrow table with few copies."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pyarrow as pa

from flamefold._columns.convert import DTYPES
from flamefold._columns.matrix import Matrix
from flamefold._engine import Kernel, Rows
from flamefold.tables._frames.columns import Columns
from flamefold.tables._frames.frame import Kind

SHORT = 2**16  # With fewer rows, columns are copied side by side once, and not block by block.

_PLAIN = {nw.Float32, nw.Float64, nw.Int8, nw.Int16, nw.Int32, nw.Int64}
_PLAIN |= {nw.UInt8, nw.UInt16, nw.UInt32, nw.UInt64}
_fill_nulls = Kernel("fill_nulls")


class AnyRows(Rows):
    """A batch may be empty, and a map then has nothing to do."""

    def each(self, *arguments: Any, **options: Any) -> Iterator[Any]:
        return super().each(*arguments, **options) if len(self) else iter(())


class _Vector(NamedTuple):
    """A column where its library keeps it."""

    values: np.ndarray
    valid: np.ndarray | None = None  # Arrow's bitmap of the values that are not null
    first_bit: int = 0

    @staticmethod
    def with_nulls(column: Any) -> "_Vector":
        if isinstance(column, pa.ChunkedArray):
            column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        (bitmap, data), first = column.buffers(), column.offset
        values = np.frombuffer(data, DTYPES[column.type.id], first + len(column))[first:]
        return _Vector(values, np.frombuffer(bitmap, np.uint8), first)


def _side_by_side(
    vectors: Mapping[str, _Vector], dtype: np.dtype, names: list[str], start: int, stop: int
) -> np.ndarray:
    block = np.empty((len(names), stop - start), dtype)
    for out, name in zip(block, names, strict=True):
        values, valid, first_bit = vectors[name]
        if valid is None:
            out[:] = values[start:stop]
        else:
            _fill_nulls(np.asarray(values[start:stop], dtype), out, valid, first_bit + start)
    return block.T


class Numbers:
    def __init__(self, columns: Columns) -> None:
        self._columns, self._length = columns, columns.length
        self._vectors: dict[str, _Vector] = {}
        self._wholes: dict[tuple[str, ...], np.ndarray | None] = {}

    def _find_vector(self, name: str) -> _Vector:
        series, is_plain = self._columns.series(name), self._columns.types[name] in _PLAIN
        if is_plain and self._columns.has_nulls(name):
            return _Vector.with_nulls(self._columns.arrow(name))
        if is_plain or series.dtype.is_float():
            return _Vector(series.to_numpy())
        if self._columns.kinds[name] is Kind.NUMERIC:
            return _Vector(self._columns.as_floats(name))
        if series.null_count() == self._length:
            return _Vector(np.full(self._length, np.nan))
        raise ValueError(f"Column {name!r} must hold numbers, not {series.dtype}.")

    def groups(self, names: Sequence[str]) -> list[Sequence[str]]:
        """Runs of columns of one type."""
        return [list(run) for _, run in groupby(names, self._columns.types.get)]

    def _find_whole(self, names: Sequence[str]) -> np.ndarray | None:
        """Several columns of one type as an array, if they are short or pandas keeps them so."""
        types = set(map(self._columns.types.get, names))
        if len(names) == 1 or len(types) > 1 or not types <= _PLAIN:
            return None
        read = self._columns.side_by_side if self._length < SHORT else self._columns.in_place
        return read(names)

    def matrix(self, names: Sequence[str]) -> Rows:
        if (key := tuple(names)) not in self._wholes:
            self._wholes[key] = self._find_whole(names)
        if (whole := self._wholes[key]) is not None:
            single = self._columns.types[names[0]] is nw.Float32
            return AnyRows(whole, np.dtype(np.float32 if single else np.float64), names=names)
        self._vectors |= {n: self._find_vector(n) for n in names if n not in self._vectors}
        vectors = {name: self._vectors[name] for name in names}
        single = all(
            vector.values.itemsize <= 4 and not self._columns.is_integer(name)
            for name, vector in vectors.items()
        )
        dtype = np.dtype(np.float32 if single else np.float64)
        matrix = Matrix(partial(_side_by_side, vectors, dtype), self._length, names, dtype)
        if len(names) > 1:
            return AnyRows(matrix[:] if self._length < SHORT else matrix, dtype, names=names)
        [(values, valid, _)] = vectors.values()
        data = values[:, None] if valid is None else matrix[:]
        return AnyRows(data, dtype, f"Column {names[0]!r}")
