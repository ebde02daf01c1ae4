"""Between Dask arrays and the tasks that make their chunks.

With the setting `array.query-planning`, Dask's arrays are of another class, which has neither
`to_delayed` nor a constructor that takes a graph. Dask's protocol for collections stands in.
"""

import operator
import uuid
from collections import UserDict
from collections.abc import Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from flamefold._engine.devices import Array

IS_PLANNED = da.array_expr_enabled()


def chunk_keys(array: Array) -> list[Any]:
    return list(flatten(array.__dask_keys__()))


def delayed_chunks(array: Array, *, optimize: bool = True) -> list[Any]:
    """A delayed value for each chunk, in C order."""
    if not IS_PLANNED:
        return list(array.to_delayed(optimize_graph=optimize).ravel())
    graph = HighLevelGraph.from_collections(array.name, array.__dask_graph__())
    return [Delayed(key, graph, layer=array.name) for key in chunk_keys(array)]


class _NamedGraph(UserDict[Any, Any]):
    """Dask would otherwise hash all the data in a graph to name it."""

    name: str

    def __dask_tokenize__(self) -> str:
        return self.name


def from_tasks(
    tasks: Sequence[Any],
    chunks: tuple[tuple[int, ...], ...],
    meta: Array,
    needed: Sequence[Any],
) -> Array:
    """An array from a task for each run of rows. Tasks may use the `needed` delays."""
    name, axes = f"joined-{uuid.uuid4().hex}", tuple(range(len(chunks)))
    layer = {(name, i, *(0 for _ in axes[1:])): task for i, task in enumerate(tasks)}
    graph = HighLevelGraph.from_collections(name, layer, needed)
    if not IS_PLANNED:
        return da.Array(graph, name, chunks, meta=meta)
    blank = da.empty(tuple(map(sum, chunks)), chunks=chunks)
    template = da.blockwise(_same, axes, blank, axes, name=name, meta=meta, align_arrays=False)
    rebuild, arguments = template.__dask_postpersist__()
    named = _NamedGraph(graph)
    named.name = name
    return rebuild(named, *arguments)


def _same(chunk: Array) -> Array:
    return chunk


def with_known_sizes(array: Array) -> Array:
    """The array after a pass that measures its chunks."""
    found = dask.compute(*(chunk.shape for chunk in delayed_chunks(array)))
    shapes = np.reshape(found, (*array.numblocks, array.ndim))
    sizes = []
    for axis, count in enumerate(array.numblocks):
        lengths = np.moveaxis(shapes[..., axis], axis, 0).reshape(count, -1)
        sizes.append(tuple(lengths[:, 0].tolist()))
    return array.map_blocks(_same, chunks=sizes, meta=array._meta)


def rechunked(array: Array, lengths: tuple[int, ...]) -> Array:
    """The array in chunks of so many whole rows. A planned array can do that by tasks only."""
    chunks = (lengths, *((size,) for size in array.shape[1:]))
    if chunks == array.chunks:
        return array
    return array.rechunk(chunks, method="tasks" if IS_PLANNED else None)


def masked(array: Array, keep: Array) -> Array:
    """The rows of a matrix for which `keep` is true."""
    if not IS_PLANNED:
        return array[keep]
    # A planned array takes no mask, and cannot be computed while its length is unknown.
    arguments = operator.getitem, (0, 1), array, (0, 1), keep, (0,)
    kept = da.blockwise(*arguments, adjust_chunks={0: lambda _: np.nan}, meta=array._meta)
    return with_known_sizes(kept)
