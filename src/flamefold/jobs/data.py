"""A job's columns, and where they are kept."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from itertools import pairwise
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa

from flamefold import io
from flamefold._columns.batches import FEWEST_ROWS
from flamefold._columns.convert import is_numeric
from flamefold._columns.scratch import Scratch
from flamefold._columns.table import BATCH_VALUES
from flamefold._core import settings
from flamefold._core.threads import abandoned
from flamefold._engine import Array, Rows, device_of, in_parallel, split, to_host
from flamefold.jobs.progress import Advance

T = TypeVar("T")
#: Takes some rows, and the number of the first of them.
OnBatch = Callable[[pa.RecordBatch, int], T]

SPARE = "\0"  # A column for a step's own use, which is never written.
MOST_PARTS = 256  # that one process writes; enough for its threads, and few for a file system


def is_text(type: pa.DataType) -> bool:
    return "string" in str(type) and not pa.types.is_nested(type)


def has_levels(type: pa.DataType) -> bool:
    return is_text(type) or pa.types.is_boolean(type) or pa.types.is_dictionary(type)


def over_batches(
    table: io.Table, function: OnBatch[T], columns: Sequence[str], first_row: int, width: int = 0
) -> Iterator[T]:
    """`width` is how many columns the function makes."""
    step = max(BATCH_VALUES // (len(columns) + width), FEWEST_ROWS)

    def on_batch(start: int) -> T:
        return function(table.batch(start, start + step, columns), first_row + start)

    each = map if settings.backend() == "gpu" else in_parallel  # One thread drives the card.
    return each(on_batch, range(0, len(table), step))


def extension(
    table: io.Table,
    function: OnBatch[list[pa.Array]],
    columns: Sequence[str],
    first_row: int,
    new: Sequence[str],
    keep: Callable[[pa.Table], pa.Table] = lambda piece: piece,
) -> pa.Table:
    """The columns that a function makes, with the same types in every batch."""
    made = over_batches(table, function, columns, first_row, len(new))
    pieces = [keep(pa.Table.from_arrays(arrays, list(new))) for arrays in made]
    return pa.concat_tables(pieces)


class Data(ABC):
    """The input's columns and those that steps add. Columns are given by their exact names.

    Attributes:
        source: The input.
        types: Each column's type.
    """

    workers = 0

    def __init__(self, source: io.Table) -> None:
        self.source = source
        self.types: dict[str, pa.DataType] = {field.name: field.type for field in source.schema}

    @property
    def numeric(self) -> list[str]:
        return [name for name, type in self.types.items() if is_numeric(type)]

    def finish_step(self) -> list[str]:
        """Wait for the work that other processes still do, and return what they warned of."""
        return []

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def place(self, row: int) -> str:
        """Where a row is in the input."""

    @abstractmethod
    def matrix(self, columns: Sequence[str]) -> Array:
        """Floats, for the library's calls."""

    @abstractmethod
    def batch(self, start: int, stop: int, columns: Sequence[str]) -> pa.RecordBatch: ...

    @abstractmethod
    def zeros(self) -> Array:
        """The label 0 for each row."""

    @abstractmethod
    def marks(self, numbers: Array) -> Array:
        """A flag for each row, true for those with these ascending numbers."""

    @abstractmethod
    def survey(self, function: OnBatch[T], columns: Sequence[str]) -> list[T]:
        """A function's small result for each batch."""

    @abstractmethod
    def hold(self, array: Array) -> Array:
        """Start computing an array if it is lazy, and keep it."""

    @abstractmethod
    def add(self, new: Sequence[str], matrix: Array) -> None: ...

    @abstractmethod
    def extend(
        self, function: OnBatch[list[pa.Array]], columns: Sequence[str], new: Sequence[str]
    ) -> None:
        """Add the columns that a function makes of others, batch by batch."""

    @abstractmethod
    def choose(self, labels: Rows) -> Any:
        """The numbers of the rows labelled 0, in the form that `restrict` and `only` take."""

    @abstractmethod
    def restrict(self, choice: Any) -> None:
        """Keep only the chosen rows. This must change no list in place, since copies share them."""

    def only(self, choice: Any) -> Self:
        """The chosen rows, while this data keeps all of its own."""
        subset = copy(self)
        subset.types = dict(self.types)
        subset.restrict(choice)
        return subset

    @abstractmethod
    def write(
        self, columns: list[str], analysed: list[str], path: Path, in_parts: bool, advance: Advance
    ) -> None:
        """Write one file, or a folder of them if `in_parts`. A cluster always does the second."""


class LocalData(Data):
    """In this process's memory, or in scratch files."""

    def __init__(self, source: io.Table, scratch: Scratch) -> None:
        super().__init__(source)
        self._table, self._scratch = source, scratch

    def __len__(self) -> int:
        return len(self._table)

    def place(self, row: int) -> str:
        return self._table.place(row)

    def matrix(self, columns: Sequence[str]) -> Array:
        return self._table.matrix(columns)

    def batch(self, start: int, stop: int, columns: Sequence[str]) -> pa.RecordBatch:
        return self._table.batch(start, stop, columns)

    def zeros(self) -> Array:
        return np.broadcast_to(np.int64(0), len(self))

    def marks(self, numbers: Array) -> Array:
        device = device_of(numbers)
        flags = device.empty((len(self),), bool)
        flags[...] = False
        device.put(flags, numbers, True)
        return flags

    def survey(self, function: OnBatch[T], columns: Sequence[str]) -> list[T]:
        return list(over_batches(self._table, function, columns, 0))

    def hold(self, array: Array) -> Array:
        return array

    def add(self, new: Sequence[str], matrix: Array) -> None:
        matrix = to_host(matrix)
        self._table = self._table.with_matrix(new, matrix)
        self.types |= dict.fromkeys(new, pa.from_numpy_dtype(matrix.dtype))

    def extend(
        self, function: OnBatch[list[pa.Array]], columns: Sequence[str], new: Sequence[str]
    ) -> None:
        made = extension(self._table, function, columns, 0, new, self._scratch.keep)
        self._table = self._table.with_columns(by_name(made))
        self.types |= dict(zip(new, made.schema.types, strict=True))

    def choose(self, labels: Rows) -> Array:
        return split(labels, 1)[0][0]

    def restrict(self, choice: Array) -> None:
        self._table = self._table._subset(to_host(choice))  # `take` would check them on one thread.

    def write(
        self, columns: list[str], analysed: list[str], path: Path, in_parts: bool, advance: Advance
    ) -> None:
        table = self._table.keep(columns).with_analysed(analysed)
        if in_parts:
            _write_parts(table, path, advance)
        else:
            io.write(table, path, progress=advance)


def even_spans(rows: int, count: int) -> list[tuple[int, int]]:
    """The starts and the stops of so many runs of about equally many rows."""
    return list(pairwise(np.linspace(0, rows, count + 1).astype(int).tolist()))


def part_files(folder: Path, count: int) -> list[Path]:
    """Make a folder such as `data.parquet`, and name its parts so that they sort in order."""
    folder.mkdir()
    digits = max(len(str(count)), 5)
    return [folder.absolute() / f"part-{i:0{digits}}{folder.suffix}" for i in range(count)]


def _write_parts(table: io.Table, folder: Path, advance: Advance) -> None:
    """Each thread writes a file of its own, since most file systems lock one during a write."""
    width = len(table.names)
    batch_rows = max(BATCH_VALUES // width, FEWEST_ROWS)
    count = min(math.ceil(len(table) / batch_rows), MOST_PARTS)

    def stop_if_abandoned(share: float) -> None:
        if abandoned():
            raise InterruptedError

    def write(part: tuple[Path, tuple[int, int]]) -> None:
        file, span = part
        with settings.use(threads=1):  # It then holds one batch at a time.
            io.write(table.slice(*span), file, progress=stop_if_abandoned)

    parts = zip(part_files(folder, count), even_spans(len(table), count), strict=True)
    # The batches of a very wide table are larger than usual, so fewer threads may hold one.
    at_once = max(2 * settings.threads() * BATCH_VALUES // (batch_rows * width), 1)
    for done, _ in enumerate(in_parallel(write, parts, most_held=at_once), 1):
        advance(done / count)


def by_name(table: pa.Table | pa.RecordBatch) -> dict[str, Any]:
    return dict(zip(table.column_names, table.columns, strict=True))
