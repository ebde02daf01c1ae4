"""Long columns that lie apart in memory, as in Polars and Arrow, worked on where they are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from flamefold._engine import FIRST_ROW, Rows, in_parallel
from flamefold._engine.devices import HOST
from flamefold._summaries.categories import fill_missing
from flamefold._summaries.moments import Moments, in_fitting_units
from flamefold._summaries.sums import Sums, recentered_if_needed

#: Arrow's bitmap of a column's values that are not null, and the place of the first value's bit.
Validity = tuple[np.ndarray, int]

_TYPES = {pa.from_numpy_dtype(np.dtype(code)): np.dtype(code) for code in "bBhHiIqQfd"}


def _stored(column: pa.ChunkedArray) -> tuple[np.ndarray, Validity | None]:
    array = column.chunk(0)
    (bitmap, data), start = array.buffers(), array.offset
    values = np.frombuffer(data, _TYPES[array.type], start + len(array))[start:]
    return values, (np.frombuffer(bitmap, np.uint8), start) if array.null_count else None


@dataclass(frozen=True)
class Apart:
    """The first column leads a pass over blocks of rows, and threads share each block's columns."""

    columns: list[tuple[np.ndarray, Validity | None]]
    dtype: np.dtype

    @staticmethod
    def of_arrow(table: pa.Table, dtype: np.dtype) -> "Apart":
        return Apart([_stored(column) for column in table.combine_chunks().columns], dtype)

    @property
    def leader(self) -> Rows:
        values = self.columns[0][0]
        return Rows(values, values.dtype)

    def _each(self, lead: np.ndarray, start: int, function: Callable[..., Any]) -> list[Any]:
        def run(j: int) -> Any:
            values, valid = self.columns[j]
            block = np.asarray(values[start : start + len(lead), None], self.dtype)
            return function(slice(j, j + 1), block, valid and (valid[0], valid[1] + start))

        return list(in_parallel(run, range(len(self.columns))))

    def _summarise(self, lead: np.ndarray, start: int, unit: np.ndarray) -> Moments:
        def about(origin: np.ndarray) -> Sums:
            def of_one(j: slice, block: np.ndarray, valid: Validity | None) -> np.ndarray:
                return HOST.kernels.column_sums(block, None, origin[j], unit[j], valid)

            return Sums(*np.concatenate(self._each(lead, start, of_one), axis=1))

        return Moments.of(
            recentered_if_needed(about, np.full(len(unit), np.nan), unit), len(lead), unit
        )

    def moments(self) -> Moments:
        """As `present_moments`."""
        return in_fitting_units(
            len(self.columns),
            lambda unit: self.leader.reduce(self._summarise, FIRST_ROW, unit),
        )

    def map(
        self, lead: np.ndarray, out: np.ndarray, start: int, function: Any, settings: np.ndarray
    ) -> None:
        """A map of the leader, which gives the function each column with its settings."""

        def run(j: slice, block: np.ndarray, valid: Validity | None) -> None:
            if valid and function is fill_missing:
                HOST.kernels.fill_nulls(block[:, 0], out[:, j.start], valid, settings[0, j.start])
            elif valid:
                HOST.kernels.fill_nulls(block[:, 0], out[:, j.start], valid, np.nan)
                function(out[:, j], out[:, j], *settings[:, j])
            else:
                function(block, out[:, j], *settings[:, j])

        self._each(lead, start, run)
