"""Fitting a table transformation on a job's data, and applying it a batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from flamefold._core.libraries import is_lazy
from flamefold._engine import Array, Rows
from flamefold.io._convert import to_arrow, to_numpy
from flamefold.jobs.data import Data, by_name


class _Fetched:
    """A lazy matrix whose rows are brought here a slice at a time."""

    def __init__(self, matrix: Array) -> None:
        self._matrix, self.shape, self.dtype = matrix, matrix.shape, matrix.dtype

    def __getitem__(self, rows: slice) -> np.ndarray:
        return Rows(self._matrix[rows], self.dtype).on_host()


@dataclass(frozen=True)
class FittingTable:
    """Some of the data as a table to fit on, under the names that the recipe knows."""

    data: Data
    columns: dict[str, str]
    with_levels: bool  # Numbers must meet levels of text, which are counted here.

    def __len__(self) -> int:
        return len(self.data)

    def matrix(self, names: Sequence[str]) -> Array:
        matrix = self.data.matrix([self.columns[name] for name in names])
        return _Fetched(matrix) if self.with_levels and is_lazy(matrix) else matrix

    def batch(self, start: int, stop: int, names: Sequence[str] | None = None) -> pa.RecordBatch:
        names = list(names or self.columns)
        found = self.data.batch(start, stop, [self.columns[name] for name in names])
        return found.rename_columns(names)


def _gaps_and_sizes(batch: pa.RecordBatch, first_row: int) -> list[tuple[bool, bool]]:
    return [(c.null_count > 0, bool((abs(to_numpy(c) / 2**53) >= 1).any())) for c in batch.columns]


def result_schema(fitted: Any, table: FittingTable) -> pa.Schema:
    """The results' types in every batch, found from a row with a gap in each column of integers.

    Those that floats would round are spared, unless they do have a gap.
    """
    row = by_name(table.batch(0, 1))
    if integers := [name for name, values in row.items() if pa.types.is_integer(values.type)]:
        found = table.data.survey(_gaps_and_sizes, [table.columns[name] for name in integers])
        for name, (has_gap, is_large) in zip(integers, np.any(found, axis=0), strict=True):
            row[name] = pa.nulls(1, row[name].type) if has_gap or not is_large else row[name]
    return fitted.transform_batch(pa.record_batch(row), 0).schema


def made_columns(
    fitted: Any, inputs: list[str], outputs: pa.Schema, batch: pa.RecordBatch, first_row: int
) -> list[pa.Array]:
    """The new columns, and a label for each row that is −1 if it is to be removed."""
    batch = batch.rename_columns(inputs)
    kept = fitted.kept_rows(batch) if hasattr(fitted, "kept_rows") else None
    labels = np.zeros(len(batch), np.int8) if kept is None else kept.astype(np.int8) - 1
    made = fitted.transform_batch(batch, first_row).select(outputs.names).cast(outputs, safe=False)
    return [*made.columns, to_arrow(labels)]
