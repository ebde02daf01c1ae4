"""Reading the numerical columns of a pandas, Polars or PyArrow table with few copies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from flamefold._core import settings
from flamefold._engine import Rows
from flamefold.tables._frames.apart import Apart
from flamefold.tables._frames.columns import Columns
from flamefold.tables._frames.frame import Kind

SHORT = 2**16  # With fewer rows, copying columns side by side is quicker than visiting each.

_PLAIN = {
    nw.Float32,
    nw.Float64,
    *(getattr(nw, f"{u}Int{8 << i}") for u in ("", "U") for i in range(4)),
}


class AnyRows(Rows):
    """A batch may be empty, and a map then has nothing to do."""

    def each(self, *arguments: Any, **options: Any) -> Iterator[Any]:
        return super().each(*arguments, **options) if len(self) else iter(())


@dataclass(frozen=True)
class _Stacked:
    """Vectors as a matrix for `Rows`. Each block is copied side by side when it is needed."""

    vectors: list[np.ndarray]
    dtype: np.dtype
    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.vectors[0]), len(self.vectors)

    def __getitem__(self, index: tuple[slice, Any]) -> np.ndarray:
        rows, column = index
        if column is ...:
            return np.array([vector[rows] for vector in self.vectors], self.dtype).T
        return self.vectors[column][rows]


class Numbers:
    def __init__(self, columns: Columns) -> None:
        self._columns, self._length = columns, columns.length
        self._vectors: dict[str, np.ndarray] = {}
        self._wholes: dict[tuple[str, ...], np.ndarray | None] = {}
        self._aparts: dict[tuple[str, ...], Apart] = {}

    def _vector(self, name: str) -> np.ndarray:
        """A column with NaN for its nulls."""
        if name not in self._vectors:
            series = self._columns.series(name)
            if self._columns.types[name] in _PLAIN or series.dtype.is_float():
                self._vectors[name] = series.to_numpy()
            elif self._columns.kinds[name] is Kind.NUMERIC:
                self._vectors[name] = self._columns.as_floats(name)
            elif series.null_count() == self._length:
                self._vectors[name] = np.full(self._length, np.nan)
            else:
                raise ValueError(f"Column {name!r} must hold numbers, not {series.dtype}.")
        return self._vectors[name]

    def groups(self, names: Sequence[str]) -> list[Sequence[str]]:
        """Runs of columns of one type."""
        return [list(run) for _, run in groupby(names, self._columns.types.get)]

    def _float_type(self, names: Sequence[str]) -> np.dtype | None:
        """What to compute in, if the columns are of one type that NumPy has."""
        types = set(map(self._columns.types.get, names))
        if len(types) == 1 and types <= _PLAIN:
            return np.dtype(np.float32 if nw.Float32 in types else np.float64)
        return None

    def _whole(self, names: Sequence[str]) -> np.ndarray | None:
        """Several columns of one type as an array, if they are short or pandas keeps them so."""
        if (key := tuple(names)) not in self._wholes and len(names) > 1 and self._float_type(names):
            read = self._columns.side_by_side if self._length < SHORT else self._columns.in_place
            self._wholes[key] = read(names)
        return self._wholes.get(key)

    def apart(self, names: Sequence[str]) -> Apart | None:
        """Long columns of one type that are no array, unless a GPU is to work on them."""
        if self._length < SHORT or settings.backend() == "gpu" or self._whole(names) is not None:
            return None
        if (key := tuple(names)) not in self._aparts and (dtype := self._float_type(names)):
            if self._columns.table.implementation.is_pandas_like():
                self._aparts[key] = Apart([(self._vector(name), None) for name in names], dtype)
            else:
                self._aparts[key] = Apart.of_arrow(
                    pa.table(self._columns.only(names).to_native()), dtype
                )
        return self._aparts.get(key)

    def matrix(self, names: Sequence[str]) -> Rows:
        if (whole := self._whole(names)) is not None:
            return AnyRows(whole, np.dtype(self._float_type(names)), names=names)
        vectors = [self._vector(name) for name in names]
        single = all(
            vector.itemsize <= 4 and not self._columns.is_integer(name)
            for name, vector in zip(names, vectors, strict=True)
        )
        dtype = np.dtype(np.float32 if single else np.float64)
        if len(names) == 1:
            return AnyRows(vectors[0][:, None], dtype, f"Column {names[0]!r}")
        stacked = _Stacked(vectors, dtype)
        return AnyRows(stacked[:, ...] if self._length < SHORT else stacked, dtype, names=names)
