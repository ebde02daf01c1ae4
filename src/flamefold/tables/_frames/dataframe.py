"""pandas, Polars and PyArrow tables as named columns."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Any, Self

import narwhals as nw
import numpy as np
import pyarrow as pa

from flamefold._columns.table import Table
from flamefold._core import settings
from flamefold._engine import Rows, in_parallel
from flamefold._summaries.categories import look_up
from flamefold.tables._frames.arrow import Encoded
from flamefold.tables._frames.columns import Columns
from flamefold.tables._frames.frame import CODES, Column, Editable, Kind, T
from flamefold.tables._frames.native import assemble, take_rows

SHORT = 2**16  # With fewer rows, columns are copied side by side once, and not block by block.
GROUP_VALUES = 2**20  # Columns that lie apart are grouped up to this size, to repay a task.


class DataFrame(Columns, Editable):
    """What is read of the columns is kept, so that `fit_transform` reads it once."""

    def __init__(self, table: nw.DataFrame[Any]) -> None:
        super().__init__(table)
        self._is_batch = False
        self._matrices: dict[tuple[str, ...], Any] = {}
        self._encodings: dict[str, Encoded] = {}

    @classmethod
    def of_batch(cls, batch: pa.RecordBatch) -> Self:
        frame = cls(nw.from_native(pa.Table.from_batches([batch]), eager_only=True))
        frame._is_batch = True
        return frame

    def groups(self, names: Sequence[str]) -> list[Sequence[str]]:
        """Runs of columns of one type. Long ones that lie apart are read where they are."""
        groups: list[Sequence[str]] = []
        for _, members in groupby(names, self.types.get):
            run = list(members)
            size = len(run)
            if self.length >= SHORT and self.as_array(run, copy=False) is None:
                size = max(GROUP_VALUES // self.length, 1)
            groups += (run[start : start + size] for start in range(0, len(run), size))
        return groups

    def _each_group(self, work: Callable[[Sequence[str]], T], names: Sequence[str]) -> list[T]:
        groups = self.groups(names)
        for group in groups:  # They are fetched here, as pandas is not safe on several threads.
            self.matrix(group)
        run = map if self.length < SHORT or settings.backend() == "gpu" else in_parallel
        return list(run(work, groups))

    def matrix(self, names: Sequence[str]) -> Rows:
        if (key := tuple(names)) not in self._matrices:
            self._matrices[key] = self._read_numbers(names)
        matrix = self._matrices[key]
        single = matrix.dtype == np.float32 and not any(map(self.is_integer, names))
        dtype = np.dtype(np.float32 if single else np.float64)
        if len(names) == 1:
            return Rows(matrix, dtype, f"Column {names[0]!r}")
        return Rows(matrix, dtype, names=names)

    def _read_numbers(self, names: Sequence[str]) -> Any:
        is_short = self.length < SHORT
        if (array := self.as_array(names, copy=is_short)) is not None:
            return array
        table = Table.from_columns({name: self.numbers(name) for name in names})
        matrix = table.matrix(names)
        return matrix[:] if is_short else matrix

    def _encoded(self, name: str) -> Encoded:
        if name not in self._encodings:
            self._encodings[name] = Encoded.of(self.arrow(name))
        return self._encodings[name]

    def prepare_levels(self, names: Sequence[str]) -> None:
        list(in_parallel(self._encoded, [name for name in names if name not in self._encodings]))

    def tally(self, name: str, limit: float) -> Mapping[Any, int] | None:
        return self._encoded(name).tally(limit)

    def codes(self, name: str, levels: Sequence[Any]) -> Rows:
        encoded = self._encoded(name)
        table = encoded.codes(levels)[:, None]
        return Rows(encoded.places, CODES).map(look_up, table, row=(1,)).column(0)

    def decoded(self, codes: Rows, levels: Sequence[Any]) -> Column:
        return pa.array([*levels, None, None]).take(codes.on_host())

    def filled(self, name: str, values: Sequence[Any], picks: Rows | None = None) -> Column:
        """A column of its own type, with each row's pick of the values (or the first) in gaps."""
        series = self.column(name)
        is_view = getattr(series.to_native(), "type", None) == pa.string_view()  # no `fill_null`
        if picks is None and not is_view and (series.dtype == nw.String or self.is_integer(name)):
            return series.fill_null(values[0])
        chosen = 0 if picks is None else picks.on_host()
        filled = self._encoded(name).filled(values, chosen, self.kinds[name] is Kind.ORDINAL)
        return series if filled is None else filled

    def _room(self, width: int, dtype: np.dtype) -> np.ndarray:
        """Columns that each start a cache line, from Arrow's pool.

        It keeps freed pages, and touching fresh ones costs more than most maps.
        """
        size = self.length * dtype.itemsize
        stride = size + -size % 64
        memory = pa.allocate_buffer(stride * width)
        return np.ndarray((self.length, width), dtype, memory, strides=(dtype.itemsize, stride))

    def build(self, columns: Mapping[str, Column], keep: Rows | None = None) -> Any:
        labels = [self.labels.get(name, name) for name in columns]
        table = assemble(list(zip(labels, columns.values(), strict=True)), self.table)
        if keep is not None:
            table = take_rows(nw.from_native(table), np.flatnonzero(keep.on_host()))
        if not self._is_batch:
            return table
        arrays = [column.combine_chunks() for column in table.columns]
        return pa.RecordBatch.from_arrays(arrays, schema=table.schema)
