"""A pass over a table's rows on several threads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import pyarrow as pa

from flamefold.io._table import Table
from flamefold.io._threads import map_ahead

T = TypeVar("T")
BATCH_BYTES = 16 * 2**20
FEWEST_ROWS = (
    1024  # Each column of each batch costs time, and in Parquet some memory until the end.
)


@dataclass(frozen=True)
class Batches:
    """`progress` is told the share that is done."""

    table: Table
    progress: Callable[[float], object] = bool

    def map(self, prepare: Callable[[pa.RecordBatch], T], size: int = BATCH_BYTES) -> Iterator[T]:
        """Read and prepare batches of about `size` bytes, while the caller writes earlier ones."""
        step = size // (8 * len(self.table.names))
        threads = 2 if step >= FEWEST_ROWS else 0  # Larger batches are made one at a time.
        return self.ranges(
            lambda start, stop: prepare(self.table.batch(start, stop)),
            max(step, FEWEST_ROWS),
            threads,
        )

    def ranges(self, work: Callable[[int, int], T], step: int, threads: int) -> Iterator[T]:
        n_rows = len(self.table)
        ranges = [(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
        results = map_ahead(lambda ends: work(*ends), ranges, threads)
        for (_, stop), result in zip(ranges, results, strict=True):
            yield result
            self.progress(stop / n_rows)
