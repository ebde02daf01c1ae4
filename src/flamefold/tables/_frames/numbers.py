"""Reading the numerical columns of a pandas, Polars or PyArrow table with few copies."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from flamefold._engine import Rows, settings
from flamefold._summaries.sums import Validity
from flamefold.tables._frames.columns import Columns
from flamefold.tables._frames.frame import Kind, OnDemand

SHORT = 2**16  # With fewer rows, copying columns side by side is quicker than visiting each.

_PLAIN = {
    nw.Float64,
    nw.Float32,
    nw.Int64,
    nw.Int32,
    nw.Int16,
    nw.Int8,
    nw.UInt64,
    nw.UInt32,
    nw.UInt16,
    nw.UInt8,
}


class AnyRows(Rows):
    """A batch may be empty, and a map then has nothing to do."""

    def each(self, *arguments: Any, **options: Any) -> Iterator[Any]:
        return super().each(*arguments, **options) if len(self) else iter(())


def _as_one_array(columns: Sequence[np.ndarray]) -> np.ndarray | None:
    """The columns side by side, if they lie evenly spaced in one array, as they do in pandas."""
    first = columns[0]
    if not isinstance(first.base, np.ndarray) or any(c.base is not first.base for c in columns):
        return None
    steps = set(np.diff([column.ctypes.data for column in columns]).tolist())
    if len({(column.dtype, column.strides) for column in columns}) > 1 or len(steps) > 1:
        return None
    shape, strides = (len(first), len(columns)), (*first.strides, *steps)
    return np.lib.stride_tricks.as_strided(first, shape, strides, writeable=False)


class Numbers:
    def __init__(self, columns: Columns) -> None:
        self._columns, self._length = columns, columns.length
        self._vectors: dict[str, np.ndarray] = {}
        self._matrices: dict[tuple[str, ...], Rows] = {}

    def _vector(self, name: str) -> np.ndarray:
        """A column with NaN for its nulls."""
        if name not in self._vectors:
            series = self._columns.series(name)
            if self._columns.types[name] in _PLAIN or series.dtype.is_float():
                self._vectors[name] = series.to_numpy()
            elif self._columns.kinds[name] is Kind.NUMERIC:
                self._vectors[name] = series.cast(nw.Float64).to_numpy()
            elif series.null_count() == self._length:
                self._vectors[name] = np.full(self._length, np.nan)
            else:
                raise ValueError(f"Column {name!r} must hold numbers, not {series.dtype}.")
        return self._vectors[name]

    def with_nulls(self, name: str) -> tuple[Rows, Validity] | None:
        """A long column of floats with nulls as Arrow stores it, which spares it a copy."""
        is_float = self._columns.types[name] in (nw.Float32, nw.Float64)
        if (
            not (self._length >= SHORT and is_float and self._columns.has_nulls(name))
            or settings.backend() == "gpu"
        ):
            return None
        chunks = self._columns.arrow(name)
        array = chunks.chunk(0) if chunks.num_chunks == 1 else pa.concat_arrays(chunks.chunks)
        bitmap, data = array.buffers()
        dtype = np.dtype(f"f{array.type.byte_width}")
        values = np.frombuffer(data, dtype, self._length, array.offset * dtype.itemsize)
        return Rows(values[:, None], dtype, f"Column {name!r}"), (
            np.frombuffer(bitmap, np.uint8),
            array.offset,
        )

    def groups(self, names: Sequence[str]) -> list[Sequence[str]]:
        """Neighbours of one type go together, unless they are long and lie apart."""
        groups: list[Sequence[str]] = []
        for kind, neighbours in groupby(names, self._columns.types.get):
            run = list(neighbours)
            together = kind in _PLAIN and (self._length < SHORT or self._in_place(run) is not None)
            groups += [run] if together else [[name] for name in run]
        return groups

    def _in_place(self, names: Sequence[str]) -> np.ndarray | None:
        if not self._columns.table.implementation.is_pandas():
            return None
        return _as_one_array([self._vector(name) for name in names])

    def matrix(self, names: Sequence[str]) -> Rows:
        if (key := tuple(names)) not in self._matrices:
            self._matrices[key] = self._matrix(names)
        return self._matrices[key]

    def _matrix(self, names: Sequence[str]) -> Rows:
        types = set(map(self._columns.types.get, names))
        if len(names) > 1 and self._length < SHORT and len(types) == 1 and types <= _PLAIN:
            dtype = np.dtype(np.float32 if nw.Float32 in types else np.float64)
            return AnyRows(self._columns.only(names).to_numpy(), dtype, names=names)
        vectors = [self._vector(name) for name in names]
        single = all(vector.dtype in (np.float16, np.float32) for vector in vectors)
        dtype = np.dtype(np.float32 if single else np.float64)
        if len(names) == 1:
            return AnyRows(vectors[0][:, None], dtype, f"Column {names[0]!r}")

        def read(start: int, stop: int) -> np.ndarray:
            return np.array([vector[start:stop] for vector in vectors], dtype).T

        data = read(0, self._length) if self._length < SHORT else _as_one_array(vectors)
        return AnyRows(
            OnDemand(read, (self._length, len(names))) if data is None else data, dtype, names=names
        )
