"""Running the engine's passes on Dask. Each task runs the ordinary engine on one chunk of rows."""

import functools
import itertools
import math
import operator
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.layers import ArraySliceDep

from flamefold._engine import at_hand, groups, settings
from flamefold._engine.at_hand import brought_here, leader, run_here, unmasked, wrapped
from flamefold._engine.devices import Array
from flamefold._engine.dispatch import dispatched
from flamefold._engine.graphs import delayed_chunks, from_tasks, rechunked, with_known_sizes
from flamefold._engine.on_disk import OnDisk
from flamefold._engine.rows import Rows

Delayed = Any
FAN_IN = 16  # summaries that one task merges


def in_row_chunks(array: Array, lengths: tuple[int, ...] | None = None) -> Array:
    """The array in chunks of whole rows, of known size, none of them empty."""
    if np.isnan(array.shape).any():
        array = with_known_sizes(array)
    if 0 in array.shape:
        return array
    return rechunked(array, lengths or tuple(filter(None, array.chunks[0])))


@dataclass(frozen=True)
class OnWorker:
    """A function that runs with the client's back end, on one thread: Dask has the others."""

    function: Callable[..., Any]
    backend: str
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __dask_tokenize__(self) -> str:
        """Dask would otherwise pickle the function, with all that it holds, to name it."""
        return self.token

    def __call__(self, *arguments: Any) -> Any:
        with settings.use(self.backend, threads=1):
            return dispatched(self.function)(*arguments)


def _title(function: Any) -> str:
    name = getattr(function, "__name__", None) or getattr(function, "name", "pass")
    return str(name).strip("_")


def task(function: Callable[..., Any], *arguments: Any) -> Delayed:
    on_worker = dask.delayed(OnWorker(function, settings.backend()))
    return on_worker(*arguments, dask_key_name=f"{_title(function)}-{uuid.uuid4().hex}")


def _local(template: Rows, chunk: Array, first_row: int) -> Rows:
    return replace(template, data=unmasked(chunk), first_row=first_row)


@dataclass(frozen=True)
class _OnChunks:
    """Calls `action` with its arguments, giving each `Rows` among them its chunk."""

    action: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __call__(self, span: tuple[slice], *chunks: Array) -> Any:
        left = (chunk[0] if isinstance(chunk, list) else chunk for chunk in chunks)
        return self.action(
            *(
                _local(value, next(left), span[0].start) if isinstance(value, Rows) else value
                for value in self.arguments
            )
        )


def by_chunk(
    action: Callable[..., Any],
    name: Any,
    arguments: Sequence[Any],
    row: tuple[int, ...] = (),
    dtype: Any = object,
) -> Array:
    """A lazy array with `action(*arguments)` for each chunk of the `Rows` among the arguments."""
    given = [value for value in arguments if isinstance(value, Rows)]
    first = in_row_chunks(leader(given))
    lengths = first.chunks[0]
    inputs = [ArraySliceDep((lengths,)), (0,)]
    for place, rows in enumerate(given, 2):
        data = rows.on_host() if isinstance(rows.data, OnDisk) else rows.data
        data = data if rows.lazy else da.from_array(data, (lengths, *data.shape[1:]), name=False)
        inputs += [in_row_chunks(data, lengths), (0, place)[: data.ndim]]
    bare = tuple(
        replace(value, data=None) if isinstance(value, Rows) else value for value in arguments
    )
    like = np.empty(0) if dtype is object or np.ma.isMaskedArray(first._meta) else first._meta
    return da.blockwise(
        OnWorker(_OnChunks(action, bare).__call__, settings.backend()),
        (0, 1)[: 1 + len(row)],
        *inputs,
        token=_title(name),
        new_axes=dict(enumerate(row, 1)),
        adjust_chunks={0: lengths},
        align_arrays=False,
        concatenate=False,
        meta=np.empty_like(like, dtype, shape=(0,) * (1 + len(row))),
    )


def each_chunk(
    action: Callable[..., Any], *arguments: Any
) -> tuple[list[Delayed], tuple[int, ...]]:
    """One lazy result of any kind for each chunk, and the chunks' lengths.

    An optimised graph would let go of a persisted input, which the caller may drop meanwhile.
    """
    results = by_chunk(action, action, arguments)
    return delayed_chunks(results, optimize=False), results.chunks[0]


def _of_each_chunk(action: Callable[..., Any], *arguments: Any) -> Any:
    return dask.compute(*delayed_chunks(by_chunk(action, action, arguments)))


def _chunk(rows: Rows) -> Rows:
    return rows


def chunks_of(rows: Rows) -> tuple[list[Delayed], tuple[int, ...]]:
    """Each chunk as lazy `Rows`, and the chunks' lengths."""
    return each_chunk(_chunk, rows)


def _picked(part: Any, path: Sequence[int]) -> Array:
    return functools.reduce(operator.getitem, path, part)


def joined(
    parts: Sequence[Delayed],
    lengths: Sequence[int],
    like: Array,
    row: tuple[int, ...],
    dtype: Any,
    path: Sequence[int] = (),
) -> Array:
    """Lazy parts of known lengths as one array, with the same kind of chunks as `like`.

    `path` leads to the chunk in each part, if that is a nest of lists.
    """
    meta = np.empty_like(getattr(like, "_meta", like), dtype, shape=(0,) * (1 + len(row)))
    tasks = [(_picked, part.key, list(path)) for part in parts]
    return from_tasks("joined", tasks, (tuple(lengths), *((size,) for size in row)), meta, parts)


def _merge(*summaries: Any) -> Any:
    with np.errstate(all="ignore"):
        return functools.reduce(operator.add, summaries)


def reduce(rows: Rows, function: Callable[..., Any], arguments: Sequence[Any], fewest: int) -> Any:
    action, given = functools.partial(Rows.reduce, fewest=fewest), (rows, function, *arguments)
    if here := brought_here(given):
        return action(*here)
    parts = delayed_chunks(by_chunk(action, function, given))
    while len(parts) > 1:
        parts = [dask.delayed(_merge)(*parts[i : i + FAN_IN]) for i in range(0, len(parts), FAN_IN)]
    return parts[0].compute()


def map(
    rows: Rows, function: Callable[..., Any], arguments: Sequence[Any], options: dict[str, Any]
) -> Array:
    given, action = (rows, function, *arguments), functools.partial(_map, options)
    fits = len(rows) * math.prod(options["row"]) <= max(at_hand.SMALL, leader(given).size)
    if fits and (result := run_here(action, *given, compute=False)) is not None:
        return result
    return by_chunk(action, function, given, options["row"], options["dtype"])


def _map(options: dict[str, Any], rows: Rows, *arguments: Any) -> Array:
    return rows.map(*arguments, **options).data


def whole(rows: Rows, function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    if here := brought_here([rows]):
        return here[0].whole(function, *arguments)
    together = replace(rows, data=rechunked(rows.data, (len(rows),)))
    return _of_each_chunk(Rows.whole, together, function, *arguments)[0]


def computed(rows: Rows) -> Rows:
    [here] = brought_here([rows]) or [replace(rows, data=rows.data.compute())]
    return here


def _counts(labels: Rows, count: int, _: Rows | None) -> np.ndarray:
    return labels.reduce(groups.count_labels, count)


def split(labels: Rows, count: int, values: Rows | None) -> tuple[list[Array], list[Array]]:
    if here := brought_here((labels, count, values)):
        numbers, parts = groups.split(*here)
        return [wrapped(array) for array in numbers], [wrapped(array) for array in parts]
    sizes = np.transpose(_of_each_chunk(_counts, labels, count, values)).tolist()
    pieces = each_chunk(groups.split, labels, count, values)[0]

    def gathered(side: int, like: Rows, row: tuple[int, ...], dtype: Any) -> list[Array]:
        arrays = []
        for group, lengths in enumerate(sizes):
            kept = [length > 0 for length in lengths] if any(lengths) else [True]
            parts, own = (list(itertools.compress(each, kept)) for each in (pieces, lengths))
            arrays.append(joined(parts, own, like.data, row, dtype, (side, group)))
        return arrays

    numbers = gathered(0, values or labels, (), np.int64)
    return numbers, [] if values is None else gathered(1, values, (values.width,), values.dtype)
