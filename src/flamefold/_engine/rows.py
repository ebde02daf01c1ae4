"""Rows to reduce and to map, wherever they are: in memory, on disk, on a card or on a cluster."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

import numpy as np

from flamefold._columns.matrix import Matrix
from flamefold._core.errors import name_columns
from flamefold._engine import devices, transfers
from flamefold._engine.blocks import FIRST_ROW, Blocks, merged, title_of
from flamefold._engine.callers import NUMPY, Caller
from flamefold._engine.devices import HOST, Array, Function, Host, device_of, numpy_dtype
from flamefold._engine.dispatch import Place, device_for, place_for
from flamefold._engine.rates import FEW_PASSES, Work

Summary = TypeVar("Summary")

TILE_VALUES = 2**15  # With its temporaries, a tile of this many stays in a core's cache.


def cluster_for(*arguments: Any) -> Any:
    """The module that works on Dask, if any of the arguments is lazy. Dask is slow to import."""
    if any(isinstance(rows, Blocks) and rows.lazy for rows in arguments):
        from flamefold._engine import cluster

        return cluster
    return None


@dataclass(eq=False)
class Rows(Blocks):
    """Data that algorithms see one block at a time. `Blocks` says what a block's function gets.

    A pass may state its `overhead`: about how many values each block costs whatever its length,
    such as the size of a summary. The engine then makes the blocks long enough to repay that.
    """

    caller: Caller = NUMPY
    visiting: bool = False  # The caller's data is on the host, and this call works on the GPU.
    #: Summaries that a job's steps share. A changed copy of the rows starts without them.
    known: dict[Any, Any] = field(default_factory=dict, init=False)
    #: The rows on the host that these are a copy of, unless they have been changed since.
    _original: "Rows | None" = field(default=None, init=False)

    def name_columns(self, columns: Any) -> str:
        return name_columns([int(column) for column in columns], self.names)

    def column(self, index: int) -> "Rows":
        return replace(self, data=self.data[:, index], names=None, flat=False)

    def as_column(self) -> "Rows":
        """A vector as a matrix of one column."""
        rows = replace(self, data=self.data[:, None], flat=True)
        if self._original is not None:
            rows._original = self._original.as_column()
        return rows

    def transposed(self) -> "Rows":
        data = self.on_host() if isinstance(self.data, Matrix) else self.data
        return replace(self, data=data.T, names=None, flat=False)

    def holding(self, array: Array) -> "Rows":
        """A result for the same rows, computed some other way than by `map`."""
        return replace(self, data=array, dtype=numpy_dtype(array), names=None, flat=False)

    def result(self) -> Array:
        """The data as the caller's kind of array."""
        return self.caller.export(self.data[:, 0] if self.flat else self.data)

    def resident(self, work: Work | None = None) -> "Rows":
        """These rows where a call that does so much work on them is quickest.

        Host data that goes to the GPU is sent once, if it fits, and what is made of it stays there
        until it is exported. Lazy data that is read more than a few times is persisted. Either is
        let go with the last `Rows` that refers to it.
        """
        work = work or Work()
        if self.lazy and work.passes > FEW_PASSES:
            return replace(self, data=self.data.persist())
        if self.lazy or self.visiting or device_of(self.data) is not HOST:
            return self
        stored = numpy_dtype(self.data)
        dtype = self.dtype if stored.kind == "f" else stored.newbyteorder("=")
        place = place_for(self.name, self.size * dtype.itemsize, work)
        if place is Place.HOST:
            return self
        data = transfers.upload(devices.gpu, self.data, dtype) if place is Place.CARD else self.data
        rows = replace(self, data=data, visiting=True)
        rows.known, rows._original = self.known, self
        return rows

    def at_home(self) -> "Rows":
        """The rows where the caller's data is, for an object that keeps them after the call."""
        if not self.visiting:
            return self
        return self._original or replace(self, data=HOST.take(self.data), visiting=False)

    def reduce(
        self, function: Callable[..., Summary], *arguments: Any, overhead: int = 0
    ) -> Summary:
        """Summarise each block, and merge the summaries in order with `+`."""
        if cluster := cluster_for(self, *arguments):
            action = functools.partial(Rows.reduce, overhead=overhead)
            return cast(Summary, cluster.reduce(action, self, function, *arguments))
        return merged(self.each(self.device_for(function), function, *arguments, overhead=overhead))

    def whole(self, function: Callable[..., Summary], *arguments: Any) -> Summary:
        """Summarise all the rows as one array, on a worker if they are lazy."""
        if cluster := cluster_for(self):
            together = replace(self, data=cluster.in_row_chunks(self.data, (len(self),)))
            return cast(Summary, cluster.reduce(Rows.whole, together, function, *arguments))
        with np.errstate(all="ignore"):
            return function(self.gather(self.device_for(function)), *arguments)

    def map(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        row: tuple[int, ...] | None = None,
        dtype: Any = None,
        out: Array = None,
        overhead: int = 0,
    ) -> "Rows":
        """Fill a result with `function(block, its part of the result, ...)`.

        `row` and `dtype` give the shape and the type of the result's rows, if not the input's.
        """
        options = self._options(row, dtype, overhead)
        if cluster := cluster_for(self, *arguments):
            action, given = functools.partial(_result_only, **options), (self, function, *arguments)
            out = cluster.by_chunk(action, function, given, options["row"], options["dtype"])
        else:
            out = self._write(function, *arguments, out=out, **options)[0]
        return self._filled(out, row)

    def map_reduce(
        self,
        function: Callable[..., Summary],
        *arguments: Any,
        row: tuple[int, ...] | None = None,
        dtype: Any = None,
        out: Array = None,
        overhead: int = 0,
    ) -> tuple["Rows", Summary]:
        """`map` and `reduce` in one pass: the function fills its part, and returns a summary."""
        options = self._options(row, dtype, overhead)
        if cluster := cluster_for(self, *arguments):
            action, given = functools.partial(Rows._write, **options), (self, function, *arguments)
            out, summary = cluster.map_reduce(action, given, options["row"], options["dtype"])
        else:
            out, summary = self._write(function, *arguments, out=out, **options)
        return self._filled(out, row), summary

    def gather(self, device: Host) -> Array:
        """All the rows as one array on a device, for the little work that cannot go by blocks."""
        rows = replace(self, data=self.data.compute()) if self.lazy else self
        return rows.block(device, 0, len(self))

    def on_host(self) -> np.ndarray:
        return np.asarray(self.gather(HOST))

    def device_for(self, task: Any) -> Host:
        title = task if isinstance(task, str) else title_of(task)
        return device_for(title, self.visiting or device_of(self.data) is not HOST)

    def _options(self, row: Sequence[int] | None, dtype: Any, overhead: int) -> dict[str, Any]:
        return {
            "row": tuple(self.data.shape[1:] if row is None else row),
            "dtype": self.dtype if dtype is None else np.dtype(dtype),
            "overhead": overhead,
        }

    def _filled(self, out: Array, row: tuple[int, ...] | None) -> "Rows":
        """A result with the input's own columns keeps their names."""
        return replace(self, data=out, dtype=numpy_dtype(out)) if row is None else self.holding(out)

    def _write(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        row: tuple[int, ...],
        dtype: np.dtype,
        overhead: int,
        out: Array = None,
    ) -> tuple[Array, Any]:
        if out is None:
            out = self._empty((len(self), *row), dtype)
        given = function, out, self.first_row, FIRST_ROW, *arguments
        return out, merged(self.each(self.device_for(function), _fill, *given, overhead=overhead))

    def _empty(self, shape: tuple[int, ...], dtype: np.dtype) -> Array:
        """Room for a result where the data lives, in Fortran order if the data is."""
        device, size = device_of(self.data), math.prod(shape) * dtype.itemsize
        if self.visiting and device is not HOST and not devices.gpu.has_room(size):
            device = HOST
        return device.empty(shape, dtype, len(shape) == 2 and transfers.is_fortran(self.data))


def _result_only(rows: Rows, *arguments: Any, **options: Any) -> Array:
    return rows._write(*arguments, **options)[0]


def _fill(
    block: Array, function: Any, out: Array, origin: int, first_row: int, *arguments: Any
) -> Any:
    """Run a map's function on one block, and bring its result home if it ran elsewhere."""
    place = out[first_row - origin : first_row - origin + block.shape[0], ...]
    here, home = device_of(block), device_of(out)
    part = place if here is home else here.empty(place.shape, numpy_dtype(out))
    summary = function(block, part, *arguments)
    if home is HOST and here is not HOST:
        transfers.download(devices.gpu, part, place)
    elif here is not home:
        place[...] = home.take(part)
    return summary


def tiled(formula: Function) -> Function:
    """Run a map's formula on cache-sized tiles of a host block. Its other arguments stay whole."""

    @functools.wraps(formula)
    def run(block: Array, out: Array, *arguments: Any) -> None:
        if device_of(block) is not HOST:
            formula(block, out, *arguments)
            return
        step = max(TILE_VALUES * len(block) // block.size, 1)
        for start in range(0, len(block), step):
            formula(block[start : start + step], out[start : start + step], *arguments)

    return cast(Function, run)
