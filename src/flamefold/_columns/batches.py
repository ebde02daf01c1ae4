"""A pass over a table's rows on several threads."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import pyarrow as pa

from flamefold._columns.table import BATCH_VALUES, Table
from flamefold._core.threads import in_parallel

T = TypeVar("T")
Progress = Callable[[float], object]  # is told the share that is done

FEWEST_ROWS = 1024  # Each column of each batch costs time, and in Parquet memory until the end.
HELD_VALUES, HELD_BATCHES = 4 * BATCH_VALUES, 16  # the most that is prepared ahead


def map_batches(
    table: Table,
    prepare: Callable[[pa.RecordBatch], T],
    progress: Progress | None = None,
    step: int | None = None,
) -> Iterator[T]:
    """Read and prepare batches of `step` rows on threads, while the caller writes earlier ones."""
    step = step or max(BATCH_VALUES // len(table.names), FEWEST_ROWS)
    starts = range(0, len(table), step)
    held = min(max(HELD_VALUES // (step * len(table.names)), 1), HELD_BATCHES)
    results = in_parallel(lambda row: prepare(table.batch(row, row + step)), starts, most_held=held)
    for start, result in zip(starts, results, strict=True):
        yield result
        if progress:
            progress(min((start + step) / len(table), 1))
