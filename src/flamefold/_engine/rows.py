"""A matrix or a vector as a sequence of row blocks, to reduce and to map."""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, TypeVar, cast

import numpy as np

from flamefold._engine.callers import NUMPY, Caller, is_lazy
from flamefold._engine.devices import HOST, Array, Function, Host, device_of
from flamefold._engine.dispatch import device_for
from flamefold._engine.faults import NotFinite, name_columns
from flamefold._engine.locating import locate_fault
from flamefold._engine.on_disk import OnDisk

Summary = TypeVar("Summary")

CHEAP = 2**20  # A pass that does little with each value wants blocks of at least so many.
TILE_VALUES = 2**15  # With its temporaries, a tile of this many stays in a core's cache.


class Placeholder(Enum):
    FIRST_ROW = "the number, in the whole data, of the block's first row"


FIRST_ROW = Placeholder.FIRST_ROW


def numpy_dtype(array: Array) -> np.dtype:
    dtype = array.dtype
    return dtype if isinstance(dtype, np.dtype) else np.dtype(str(dtype).rpartition(".")[2])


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
    #: Summaries that a job's steps share. A changed copy of the rows starts without them.
    known: dict[Any, Any] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return int(self.data.shape[0])

    def __sizeof__(self) -> int:
        """Dask asks, to keep large results where they are."""
        return int(getattr(self.data, "nbytes", 0))

    @property
    def width(self) -> int:
        return int(self.data.shape[1]) if self.data.ndim == 2 else 1

    @property
    def lazy(self) -> bool:
        return is_lazy(self.data)

    def name_columns(self, columns: Any) -> str:
        return name_columns([int(column) for column in columns], self.names)

    def column(self, index: int) -> "Rows":
        return replace(self, data=self._sliced(index), names=None, flat=False)

    def as_column(self) -> "Rows":
        """A vector as a matrix of one column."""
        return replace(self, data=self._sliced(None), flat=True)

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

    def reduce(
        self,
        function: Callable[..., Summary],
        *arguments: Any,
        core_seconds: float = 0.0,
        fewest: int = 1,
    ) -> Summary:
        """Summarise each block, and merge the summaries in order with `+`.

        `core_seconds`, a rough time for all the blocks on one core, tells whether a GPU is worth
        it. A large summary asks for blocks of at least `fewest` rows.
        """
        if cluster := self._cluster(arguments):
            return cast(Summary, cluster.reduce(self, function, arguments, fewest))
        device = self.device_for(function, core_seconds)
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
        core_seconds: float = 0.0,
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
            device = self.device_for(function, core_seconds)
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
        strides: Any = getattr(self.data, "strides", ())
        if len(strides) == len(shape) == 2 and self.width > 1 and abs(strides[0]) < abs(strides[1]):
            return device_of(self.data).empty(shape[::-1], dtype).T
        return device_of(self.data).empty(shape, dtype)

    def _cluster(self, arguments: Sequence[Any]) -> Any:
        for rows in (self, *arguments):
            if isinstance(rows, Rows) and rows.lazy:
                from flamefold._engine import cluster

                return cluster
        return None

    def device_for(self, task: Any, core_seconds: float = 0.0) -> Host:
        name = getattr(task, "__name__", None) or getattr(task, "name", task)
        size = len(self) * self.width * self.dtype.itemsize
        return device_for(name.strip("_"), device_of(self.data), size, core_seconds)

    def block(self, device: Host, start: int, stop: int) -> Array:
        """Some of the rows, on a device."""
        block = self.data[start:stop, ...]
        if device_of(block) is HOST:
            block = np.asarray(block, self.dtype).view()
            block.flags.writeable = False
        elif numpy_dtype(block) != self.dtype:
            xp = device_of(block).xp
            block = xp.astype(block, getattr(xp, self.dtype.name))
        return device.take(block)

    def each(
        self, device: Host, function: Callable[..., Any], *arguments: Any, fewest: int = 1
    ) -> Iterator[Any]:
        """The function's result for each block of data that is not lazy, in order."""
        count, values = len(self), (self, *arguments)
        widest = max([rows.width for rows in values if isinstance(rows, Rows)])
        length = device.block_rows(count, widest, fewest)

        def run(start: int) -> Any:
            stop = min(start + length, count)
            given = [
                value.block(device, start, stop)
                if isinstance(value, Rows)
                else (self.first_row + start if value is FIRST_ROW else value)
                for value in values
            ]
            try:
                with np.errstate(all="ignore"):
                    return function(*given)
            except NotFinite as signal:
                pairs = zip(values, given, strict=True)
                blocks = [(rows, block) for rows, block in pairs if isinstance(rows, Rows)]
                raise locate_fault(blocks, start, signal) from None

        return device.each(run, range(0, count, length))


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
    if here is not home:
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
