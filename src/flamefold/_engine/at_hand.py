"""Dask arrays that this process works on itself, since the scheduler would only slow them down.

Those are the small ones, and any that is a single NumPy chunk in this process's memory.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import dask
import numpy as np
from dask.highlevelgraph import MaterializedLayer

from flamefold._engine.devices import Array
from flamefold._engine.graphs import IS_PLANNED, chunk_keys, from_tasks
from flamefold._engine.rows import Rows

SMALL = 2**19  # values


def unmasked(chunk: Array) -> Array:
    return np.ma.filled(chunk.astype(np.float64), np.nan) if np.ma.isMaskedArray(chunk) else chunk


def wrapped(values: np.ndarray, lengths: Sequence[int] | None = None) -> Array:
    """A Dask array in chunks of so many rows. Unlike `from_array`, it copies nothing."""
    length, *row = values.shape
    lengths = tuple(lengths or [length])
    spans = itertools.pairwise(itertools.accumulate(lengths, initial=0))
    chunks = (lengths, *((size,) for size in row))
    return from_tasks("at-hand", [values[a:b] for a, b in spans], chunks, values)


def _whole(chunks: Sequence[np.ndarray]) -> np.ndarray:
    return chunks[0] if len(chunks) == 1 else np.concatenate(chunks)


def _has_whole_rows(array: Array) -> bool:
    return all(count == 1 for count in array.numblocks[1:])


def _in_memory(array: Array) -> np.ndarray | None:
    """The values of an array in chunks of whole rows, if nothing is left to compute."""
    if not _has_whole_rows(array) or (array.numblocks[0] > 1 and array.size > SMALL):
        return None
    tasks = array.__dask_graph__()
    if not IS_PLANNED and not isinstance(tasks := tasks.layers.get(array.name), MaterializedLayer):
        return None
    chunks = [tasks.get(key) for key in chunk_keys(array)]
    return _whole(chunks) if all(type(chunk) is np.ndarray for chunk in chunks) else None


def _computed(array: Array) -> np.ndarray:
    """As `compute` gives it, in half the time."""
    keys, get = chunk_keys(array), dask.base.get_scheduler(collections=[array])
    return _whole([unmasked(c) for c in get(array.__dask_optimize__(array.dask, keys), keys)])


def _is_small(array: Array) -> bool:
    return array.size <= SMALL and type(array._meta) is np.ndarray and _has_whole_rows(array)


def sliced(array: Array, columns: Any) -> Array:
    values = _in_memory(array)
    return array[:, columns] if values is None else wrapped(values[:, columns], array.chunks[0])


def brought_here(arguments: Sequence[Any], *, compute: bool = True) -> list[Any] | None:
    """The arguments with NumPy data in all the `Rows` among them, or None if Dask is needed.

    Rows that had to be computed keep their values, for the passes to come.
    """
    given = [value for value in arguments if isinstance(value, Rows)]
    if any(not rows.lazy and not isinstance(rows.data, np.ndarray) for rows in given):
        return None
    values = {rows: _in_memory(rows.data) for rows in given if rows.lazy}
    missing = [rows for rows, found in values.items() if found is None]
    if not all(compute and _is_small(rows.data) for rows in missing):
        return None
    for rows in missing:
        values[rows] = found = _computed(rows.data)
        rows.data = wrapped(found, rows.data.chunks[0])
    return [
        replace(value, data=values[value]) if isinstance(value, Rows) and value.lazy else value
        for value in arguments
    ]


def leader(arguments: Sequence[Any]) -> Array:
    """The first lazy data among the arguments, whose chunks a result follows."""
    return next(value.data for value in arguments if isinstance(value, Rows) and value.lazy)


def run_here(function: Callable[..., Array], *arguments: Any, compute: bool = True) -> Array | None:
    """The function's values for all the rows, as a Dask array, or None if Dask is needed."""
    here = brought_here(arguments, compute=compute)
    return here and wrapped(function(*here), leader(arguments).chunks[0])
