"""A job's columns on a Dask cluster, in parts that workers read and write themselves.

A task opens the input anew, takes its part's rows, and lays over them the new columns that it
needs. An input kept open would count against a worker's memory with every page that was ever read.
"""

import itertools
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import distributed
import numpy as np
import pyarrow as pa

from flamefold import io
from flamefold._engine import Array, Rows
from flamefold._engine.cluster import Delayed, in_row_chunks, joined, task
from flamefold._engine.graphs import delayed_chunks
from flamefold.jobs.data import (
    Data,
    OnBatch,
    T,
    by_name,
    even_spans,
    extension,
    over_batches,
    part_files,
)
from flamefold.jobs.listener import Listener
from flamefold.jobs.progress import Advance


@dataclass(frozen=True)
class _Part:
    """A run of the input's rows, of which `length` are left, with its piece of each layer."""

    start: int
    stop: int
    length: int
    pieces: tuple[Delayed, ...] = ()


@dataclass(frozen=True)
class _PartTask:
    """Calls `function(table, first_row)`. A layer is new columns, or else the rows to keep."""

    function: Callable[[io.Table, int], Any]
    source: bytes  # not a task of its own, whose worker would attract all the parts
    layers: list[pa.Schema]
    span: tuple[int, int]
    first_row: int

    def run(self, *pieces: Any) -> Any:
        table = pickle.loads(self.source).slice(*self.span)
        for layer, piece in zip(self.layers, pieces, strict=True):
            if not layer.names:
                table = table.take(piece)
            elif isinstance(piece, pa.Table):
                table = table.with_columns(by_name(piece))
            else:
                table = table.with_matrix(layer.names, piece)
        return self.function(table, self.first_row)


def _wait(started: Any, advance: Advance | None = None) -> None:
    """Raises the work's first error."""
    futures = distributed.futures_of(started)
    for done, future in enumerate(distributed.as_completed(futures), 1):
        if future.status == "error":
            future.result()
        if advance:
            advance(done / len(futures))


def _persist_and_wait(collections: Any, advance: Advance | None = None) -> Any:
    """Do lazy work. The results stay on the workers."""
    [started] = dask.persist(collections)
    _wait(started, advance)
    return started


def _flags_of_part(start: int, length: int, *pieces: np.ndarray) -> np.ndarray:
    flags = np.zeros(length, bool)
    for numbers in pieces:
        flags[numbers[(numbers >= start) & (numbers < start + length)] - start] = True
    return flags


class ClusterData(Data):
    def __init__(self, source: io.Table, shared: io.Table, parts: int, workers: int) -> None:
        """`shared` has the same rows as `source`, in files that any worker can read in parts."""
        super().__init__(source)
        self.workers = workers
        self._shared = pickle.dumps(shared)
        self._parts = [_Part(a, b, b - a) for a, b in even_spans(len(source), parts)]
        self._layers: list[pa.Schema] = []
        #: The matrices that steps added. Workers drop an array's chunks when it is gone.
        self._held: list[Array] = []
        self._started: list[Array] = []  # by the current step, which need not wait for them

    def __len__(self) -> int:
        return sum(self._lengths)

    @property
    def _lengths(self) -> tuple[int, ...]:
        return tuple(part.length for part in self._parts)

    def finish_step(self) -> list[str]:
        _wait(self._started)
        self._started.clear()
        found = distributed.get_client().run(Listener.report, on_error="ignore")
        return sorted({message for messages in found.values() for message in messages})

    def _numbered_parts(self) -> list[tuple[int, _Part]]:
        """Each part, with the number that its first row has now."""
        return list(zip(itertools.accumulate((0, *self._lengths)), self._parts, strict=False))

    def _task(self, function: Any, columns: Sequence[str], first: int, part: _Part) -> Delayed:
        wanted = set(columns)
        used = [i for i, layer in enumerate(self._layers) if not layer or wanted & {*layer.names}]
        layers, span = [self._layers[i] for i in used], (part.start, part.stop)
        work = _PartTask(function, self._shared, layers, span, first)
        return task(work.run, *(part.pieces[i] for i in used))

    def _tasks(self, function: Callable[[io.Table, int], Any], columns: Sequence[str]) -> list[Any]:
        return [self._task(function, columns, *placed) for placed in self._numbered_parts()]

    def _joined(self, pieces: Sequence[Delayed], row: tuple[int, ...], dtype: Any) -> Array:
        return joined(pieces, self._lengths, np.empty(0), row, dtype)

    def _add_layer(self, layer: pa.Schema, pieces: Sequence[Delayed]) -> None:
        self._layers = [*self._layers, layer]
        self.types |= dict(zip(layer.names, layer.types, strict=True))
        pairs = zip(self._parts, pieces, strict=True)
        self._parts = [replace(part, pieces=(*part.pieces, piece)) for part, piece in pairs]

    def _empty(self, columns: Sequence[str]) -> io.Table:
        return io.Table.from_columns({name: pa.nulls(0, self.types[name]) for name in columns})

    def place(self, row: int) -> str:
        first, part = next(pair for pair in reversed(self._numbered_parts()) if pair[0] <= row)
        row -= first
        for layer, piece in zip(reversed(self._layers), reversed(part.pieces), strict=True):
            row = row if layer.names else int(piece[row].compute())
        return self.source.place(part.start + row)

    def matrix(self, columns: Sequence[str]) -> Array:
        dtype = self._empty(columns).matrix(columns).dtype
        pieces = self._tasks(lambda table, _: np.asarray(table.matrix(columns)[:], dtype), columns)
        return self._joined(pieces, (len(columns),), dtype)

    def batch(self, start: int, stop: int, columns: Sequence[str]) -> pa.RecordBatch:
        def read(table: io.Table, first: int) -> pa.RecordBatch:
            return table.batch(max(start - first, 0), stop - first, columns)

        met = [pair for pair in self._numbered_parts() if start - pair[1].length < pair[0] < stop]
        batches = dask.compute(*(self._task(read, columns, *pair) for pair in met))
        return pa.concat_batches(batches or [self._empty(columns).batch()])

    def zeros(self) -> Array:
        return da.zeros(len(self), dtype=np.int64, chunks=(self._lengths,))

    def marks(self, numbers: Array) -> Array:
        numbers = self.hold(in_row_chunks(da.asarray(numbers)))
        blocks = delayed_chunks(numbers) if len(numbers) else []
        ends = np.reshape(dask.compute(*(block[[0, -1]] for block in blocks)), (-1, 2))
        pieces = []
        for first, part in self._numbered_parts():
            met = np.flatnonzero((ends[:, 1] >= first) & (ends[:, 0] < first + part.length))
            pieces.append(task(_flags_of_part, first, part.length, *(blocks[i] for i in met)))
        return self.hold(self._joined(pieces, (), bool))

    def survey(self, function: OnBatch[T], columns: Sequence[str]) -> list[T]:
        lists = self._tasks(lambda t, first: [*over_batches(t, function, columns, first)], columns)
        return [found for results in dask.compute(*lists) for found in results]

    def hold(self, array: Array) -> Array:
        self._started.append(started := array.persist())
        return started

    def add(self, new: Sequence[str], matrix: Array) -> None:
        self._held.append(self.hold(in_row_chunks(matrix, self._lengths)))
        pieces = delayed_chunks(self._held[-1])
        self._add_layer(pa.schema(dict.fromkeys(new, pa.from_numpy_dtype(matrix.dtype))), pieces)

    def extend(
        self, function: OnBatch[list[pa.Array]], columns: Sequence[str], new: Sequence[str]
    ) -> None:
        made = self._tasks(lambda t, first: extension(t, function, columns, first, new), columns)
        pieces = _persist_and_wait(made)
        self._add_layer(pieces[0].schema.compute(), pieces)

    def choose(self, labels: Rows) -> tuple[list[Delayed], Sequence[int]]:
        """For each part, the numbers of its chosen rows and how many those are."""
        blocks = delayed_chunks(in_row_chunks(labels.data == 0, self._lengths))
        pieces = _persist_and_wait([task(np.flatnonzero, block) for block in blocks])
        return pieces, dask.compute(*(piece.size for piece in pieces))

    def restrict(self, choice: tuple[list[Delayed], Sequence[int]]) -> None:
        pieces, counts = choice
        self._add_layer(pa.schema([]), pieces)
        lengths = zip(self._parts, counts, strict=True)
        self._parts = [replace(part, length=length) for part, length in lengths if length]

    def write(
        self, columns: list[str], analysed: list[str], path: Path, in_parts: bool, advance: Advance
    ) -> None:
        def save(file: Path, table: io.Table, first_row: int) -> None:
            table = replace(table, attributes=attributes).keep(columns)
            io.write(table.with_analysed(analysed), file)

        attributes = self.source.attributes
        writes = zip(part_files(path, len(self._parts)), self._numbered_parts(), strict=True)
        _persist_and_wait(
            [self._task(partial(save, f), columns, *placed) for f, placed in writes], advance
        )
        for leftover in path.glob(".*"):  # of a worker that was killed
            leftover.unlink()
