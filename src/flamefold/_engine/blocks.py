"""A matrix or a vector that is cut into blocks of rows, for a function to work on one at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from flamefold._core.errors import BadValues
from flamefold._core.libraries import is_lazy
from flamefold._engine import devices, transfers
from flamefold._engine.devices import HOST, Array, Host, device_of, numpy_dtype
from flamefold._engine.locating import locate_fault

STREAMED_VALUES = 2**23  # Host data streams through a card in blocks of 64 MB.


class Placeholder(Enum):
    FIRST_ROW = "the number, in the whole data, of the block's first row"


FIRST_ROW = Placeholder.FIRST_ROW


def title_of(function: Any) -> str:
    """What a pass is called in the log and in Dask's graphs."""
    name = getattr(function, "__name__", None) or getattr(function, "name", "pass")
    return str(name).strip("_")


def merged(summaries: Iterable[Any]) -> Any:
    """The sum of the blocks' summaries in order, or None from a function that returns nothing."""
    total = None
    with np.errstate(all="ignore"):
        for summary in summaries:
            total = summary if total is None else total + summary
    return total


@dataclass(eq=False)
class Blocks:
    """The part of `Rows` that works in one process.

    A block's function gets the block and then the further arguments. Of those, other `Rows` arrive
    as their own matching block and `FIRST_ROW` as a number. Blocks are read-only NumPy or CuPy
    arrays of `dtype`, with any strides. On meeting a value that it cannot take, the function raises
    `BadValues`. It must be picklable, so that it can travel to a Dask worker.
    """

    data: Any
    dtype: np.dtype = field(default_factory=lambda: np.dtype(np.float64))
    name: str = "X"
    names: Sequence[str] | None = None
    flat: bool = False  # The caller gave a vector, and gets one back.
    first_row: int = 0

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

    def block(self, device: Host, start: int, stop: int) -> Array:
        """Some of the rows, on a device."""
        if device is not HOST and device_of(self.data) is HOST:
            return transfers.upload(devices.gpu, self.data, self.dtype, range(start, stop))
        block = self.data[start:stop, ...]
        if device_of(block) is HOST:
            block = np.asarray(block, self.dtype).view()
            block.setflags(write=False)
            return block
        if numpy_dtype(block) != self.dtype:
            xp = devices.gpu.xp
            block = xp.astype(block, getattr(xp, self.dtype.name))
        return device.take(devices.gpu.compact(block))

    def each(
        self, device: Host, function: Callable[..., Any], *arguments: Any, overhead: int = 0
    ) -> Iterator[Any]:
        """The function's result for each block of data that is not lazy, in order."""
        count, values = len(self), (self, *arguments)
        if not count:  # a table's batch may be empty
            return iter(())
        changing = [pair for pair in enumerate(values) if isinstance(pair[1], Blocks | Placeholder)]
        every = [rows for rows in values if isinstance(rows, Blocks)]
        streamed = [rows for rows in every if device is not HOST and device_of(rows.data) is HOST]
        at_hand = [rows for rows in every if rows not in streamed]
        widest = max(rows.width for rows in every)
        length = device.block_rows(count, widest, overhead)
        if streamed:
            length = min(length, max(STREAMED_VALUES, overhead, widest) // widest)

        def load(start: int, chosen: Sequence[Blocks] = streamed) -> dict[Blocks, Array]:
            return {rows: rows.block(device, start, min(start + length, count)) for rows in chosen}

        @np.errstate(all="ignore")
        def run(start: int, loaded: dict[Blocks, Array] | None = None) -> Any:
            blocks = load(start, at_hand) | (loaded or {})
            given = list(values)
            for place, value in changing:
                given[place] = self.first_row + start if value is FIRST_ROW else blocks[value]
            try:
                return function(*given)
            except BadValues as signal:
                suspects = [(rows, blocks[rows]) for rows in every]
                raise locate_fault(suspects, start, signal) from None

        starts = range(0, count, length)
        if streamed:
            return transfers.stream(devices.gpu, load, run, starts)
        return device.each(run, starts)
