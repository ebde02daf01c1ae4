"""A matrix or a vector as a sequence of row blocks, to reduce and to map."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, TypeVar, cast

import numpy as np

from flamefold._engine import devices, transfers
from flamefold._engine.callers import NUMPY, Caller, is_lazy
from flamefold._engine.devices import HOST, Array, Function, Host, device_of, numpy_dtype
from flamefold._engine.dispatch import Place, device_for, place_for
from flamefold._engine.faults import NotFinite, name_columns
from flamefold._engine.locating import locate_fault
from flamefold._engine.on_disk import OnDisk
from flamefold._engine.rates import Work

Summary = TypeVar("Summary")

CHEAP = 2**20  # A pass that does little with each value wants blocks of at least so many.
TILE_VALUES = 2**15  # With its temporaries, a tile of this many stays in a core's cache.
STREAMED_VALUES = 2**23  # Host data streams through a card in blocks of 64 MB.


class Placeholder(Enum):
    FIRST_ROW = "the number, in the whole data, of the block's first row"


FIRST_ROW = Placeholder.FIRST_ROW


@dataclass(eq=False)
class Rows:
    """Data that algorithms see one block at a time.

    A block's function gets the block and then the further arguments. Of those, other `Rows` arrive
    as their own matching block and `FIRST_ROW` as a number. Blocks are read-only NumPy or CuPy
    arrays of `dtype`, with any strides. On meeting NaN or infinity the function raises `NotFinite`
    or returns False. It must be picklable, so that it can travel to a Dask worker.
    """

    data: Any
    dtype: np.dtype = field(default_factory=lambda: np.dtype(np.float64))
    name: str = "X"
    names: Sequence[str] | None = None
    caller: Caller = NUMPY
    flat: bool = False  # The caller gave a vector, and gets one back.
    first_row: int = 0
    visiting: bool = False  # The caller's data is on the host, and this call works on the GPU.
    #: Summaries that a job's steps share. A changed copy of the rows starts without them.
    known: dict[Any, Any] = field(default_factory=dict, init=False)
    #: The rows on the host that these are a copy of, unless they have been changed since.
    _original: "Rows | None" = field(default=None, init=False)

    def __len__(self) -> int:
        return int(self.data.shape[0])

    def __sizeof__(self) -> int:
        """Dask asks, to keep large results where they are."""
        return int(getattr(self.data, "nbytes", 0))

    @property
    def width(self) -> int:
        return int(self.data.shape[1]) if self.data.ndim == 2 else 1

    @property
    def size(self) -> int:
        return len(self) * self.width

    @property
    def lazy(self) -> bool:
        return is_lazy(self.data)

    def name_columns(self, columns: Any) -> str:
        return name_columns([int(column) for column in columns], self.names)

    def column(self, index: int) -> "Rows":
        return replace(self, data=self._sliced(index), names=None, flat=False)

    def as_column(self) -> "Rows":
        """A vector as a matrix of one column."""
        rows = replace(self, data=self._sliced(None), flat=True)
        rows._original = self._original and self._original.as_column()
        return rows

    def _sliced(self, columns: int | None) -> Array:
        if not self.lazy:
            return self.data[:, columns]
        from flamefold._engine.at_hand import sliced

        return sliced(self.data, columns)

    def transposed(self) -> "Rows":
        data = self.on_host() if isinstance(self.data, OnDisk) else self.data
        return replace(self, data=data.T, names=None, flat=False)

    def holding(self, array: Array) -> "Rows":
        """A result for the same rows, computed some other way than by `map`."""
        return replace(self, data=array, dtype=numpy_dtype(array), names=None, flat=False)

    def result(self) -> Array:
        """The data as the caller's kind of array."""
        return self.caller.export(self._sliced(0) if self.flat else self.data)

    def resident(self, work: Work | None = None) -> "Rows":
        """These rows where a call that does so much work on them is quickest.

        Host data that goes to the GPU is sent once, if it fits, and what is made of it stays there
        until it is exported.
        """
        if self.lazy or self.visiting or device_of(self.data) is not HOST:
            return self
        stored = numpy_dtype(self.data)
        dtype = self.dtype if stored.kind == "f" else stored.newbyteorder("=")
        place = place_for(self.name, self.size * dtype.itemsize, work or Work())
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

    def reduce(self, function: Callable[..., Summary], *arguments: Any, fewest: int = 1) -> Summary:
        """Summarise each block, and merge the summaries in order with `+`.

        A large summary asks for blocks of at least `fewest` rows.
        """
        if cluster := self._cluster(arguments):
            return cast(Summary, cluster.reduce(self, function, arguments, fewest))
        device = self.device_for(function)
        with np.errstate(all="ignore"):
            summaries = self.each(device, function, *arguments, fewest=fewest)
            return cast(Summary, functools.reduce(operator.add, summaries))

    def whole(self, function: Callable[..., Summary], *arguments: Any) -> Summary:
        """Summarise all the rows as one array, on a worker if they are lazy."""
        if cluster := self._cluster(()):
            return cast(Summary, cluster.whole(self, function, arguments))
        with np.errstate(all="ignore"):
            return function(self.gather(self.device_for(function)), *arguments)

    def map(
        self,
        function: Callable[..., bool | None],
        *arguments: Any,
        row: tuple[int, ...] | None = None,
        dtype: Any = None,
        out: Array = None,
        fewest: int = 1,
    ) -> "Rows":
        """Fill a result with `function(block, its part of the result, ...)`.

        `row` and `dtype` give the shape and the type of the result's rows, if not the input's.
        """
        shape = (len(self), *(self.data.shape[1:] if row is None else row))
        dtype = self.dtype if dtype is None else np.dtype(dtype)
        if cluster := self._cluster(arguments):
            options = {"row": shape[1:], "dtype": dtype, "fewest": fewest}
            out = cluster.map(self, function, arguments, options)
        else:
            out = self._empty(shape, dtype) if out is None else out
            device = self.device_for(function)
            given = function, out, self.first_row, FIRST_ROW, *arguments
            for _ in self.each(device, _fill, *given, fewest=fewest):
                pass
        if row is None:
            return replace(self, data=out, dtype=dtype)
        return self.holding(out)

    def gather(self, device: Host) -> Array:
        """All the rows as one array on a device, for the little work that cannot go by blocks."""
        rows = cluster.computed(self) if (cluster := self._cluster(())) else self
        return rows.block(device, 0, len(self))

    def on_host(self) -> np.ndarray:
        return np.asarray(self.gather(HOST))

    def _empty(self, shape: tuple[int, ...], dtype: np.dtype) -> Array:
        """Room for a result where the data lives, in Fortran order if the data is."""
        device, size = device_of(self.data), math.prod(shape) * dtype.itemsize
        if self.visiting and device is not HOST and not devices.gpu.has_room(size):
            device = HOST
        return device.empty(shape, dtype, len(shape) == 2 and transfers.is_fortran(self.data))

    def _cluster(self, arguments: Sequence[Any]) -> Any:
        for rows in (self, *arguments):
            if isinstance(rows, Rows) and rows.lazy:
                from flamefold._engine import cluster

                return cluster
        return None

    def device_for(self, task: Any) -> Host:
        name = getattr(task, "__name__", None) or getattr(task, "name", task)
        return device_for(name.strip("_"), self.visiting or device_of(self.data) is not HOST)

    def block(self, device: Host, start: int, stop: int) -> Array:
        """Some of the rows, on a device."""
        if device_of(self.data) is HOST and device is not HOST:
            return transfers.upload(devices.gpu, self.data, self.dtype, range(start, stop))
        block = self.data[start:stop, ...]
        if device_of(block) is HOST:
            block = np.asarray(block, self.dtype).view()
            block.flags.writeable = False
            return block
        if numpy_dtype(block) != self.dtype:
            xp = devices.gpu.xp
            block = xp.astype(block, getattr(xp, self.dtype.name))
        return device.take(devices.gpu.compact(block))

    def each(
        self, device: Host, function: Callable[..., Any], *arguments: Any, fewest: int = 1
    ) -> Iterator[Any]:
        """The function's result for each block of data that is not lazy, in order."""
        count, values = len(self), (self, *arguments)
        every = [rows for rows in values if isinstance(rows, Rows)]
        widest = max(rows.width for rows in every)
        length = device.block_rows(count, widest, fewest)
        streamed = [rows for rows in every if device is not HOST and device_of(rows.data) is HOST]
        if streamed:
            length = min(length, max(STREAMED_VALUES // widest, fewest))

        def load(start: int, chosen: Sequence[Rows] = streamed) -> dict[Rows, Array]:
            return {rows: rows.block(device, start, min(start + length, count)) for rows in chosen}

        def run(start: int, loaded: dict[Rows, Array] | None = None) -> Any:
            blocks = load(start, [rows for rows in every if rows not in streamed]) | (loaded or {})
            given = [
                blocks[value]
                if isinstance(value, Rows)
                else (self.first_row + start if value is FIRST_ROW else value)
                for value in values
            ]
            try:
                with np.errstate(all="ignore"):
                    return function(*given)
            except NotFinite as signal:
                suspects = [(rows, blocks[rows]) for rows in every]
                raise locate_fault(suspects, start, signal) from None

        starts = range(0, count, length)
        if streamed:
            return transfers.stream(devices.gpu, load, run, starts)
        return device.each(run, starts)


def _fill(
    block: Array, function: Any, out: Array, origin: int, first_row: int, *arguments: Any
) -> None:
    """Run a map's function on one block, and bring its result home if it ran elsewhere."""
    place = slice(first_row - origin, first_row - origin + block.shape[0])
    here, home = device_of(block), device_of(out)
    part = (
        out[place, ...]
        if here is home
        else here.empty((block.shape[0], *out.shape[1:]), numpy_dtype(out))
    )
    if function(block, part, *arguments) is False:
        raise NotFinite
    if home is HOST and here is not HOST:
        transfers.download(devices.gpu, part, out[place, ...])
    elif here is not home:
        out[place, ...] = home.take(part)


def tiled(formula: Function) -> Function:
    """Run a map's formula on cache-sized tiles of a host block. Its other arguments stay whole."""

    @functools.wraps(formula)
    def run(block: Array, out: Array, *arguments: Any) -> bool:
        if device_of(block) is not HOST:
            return formula(block, out, *arguments) is not False
        step = max(TILE_VALUES * len(block) // block.size, 1)
        return all(
            formula(block[start : start + step], out[start : start + step], *arguments) is not False
            for start in range(0, len(block), step)
        )

    return cast(Function, run)
