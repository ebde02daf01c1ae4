"""Applying a table transformation to a job's data, a batch at a time."""

from typing import Any

import numpy as np
import pyarrow as pa

from flamefold._columns.convert import to_arrow, to_numpy
from flamefold.jobs.data import by_name


def _gaps_and_sizes(batch: pa.RecordBatch, first_row: int) -> list[tuple[bool, bool]]:
    return [(c.null_count > 0, bool((abs(to_numpy(c) / 2**53) >= 1).any())) for c in batch.columns]


def result_schema(fitted: Any, frame: Any) -> pa.Schema:
    """The results' types in every batch, found from a row with a gap in each column of integers.

    Those that floats would round are spared, unless they do have a gap.
    """
    row = by_name(frame.batch(list(frame.columns), 0, 1))
    if integers := [name for name, values in row.items() if pa.types.is_integer(values.type)]:
        found = frame.source.survey(_gaps_and_sizes, [frame.columns[name] for name in integers])
        for name, (has_gap, is_large) in zip(integers, np.any(found, axis=0), strict=True):
            row[name] = pa.nulls(1, row[name].type) if has_gap or not is_large else row[name]
    return fitted.transform_batch(pa.record_batch(row), 0).schema


def made_columns(
    fitted: Any, inputs: list[str], outputs: pa.Schema, batch: pa.RecordBatch, first_row: int
) -> list[pa.Array]:
    """The new columns, and a label for each row that is −1 if it is to be removed."""
    batch = batch.rename_columns(inputs)
    kept = fitted.kept_rows(batch) if hasattr(fitted, "kept_rows") else None
    labels = np.zeros(len(batch), np.int8)
    if kept is not None:
        labels[~kept] = -1
    made = fitted.transform_batch(batch, first_row).select(outputs.names).cast(outputs, safe=False)
    return [*made.columns, to_arrow(labels)]
