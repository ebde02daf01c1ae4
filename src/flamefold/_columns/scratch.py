"""Room for decoded data: memory while the allowance lasts, then memory-mapped files."""

import math
import threading
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from flamefold._columns.convert import Array, read_only
from flamefold._core.scratch import empty_on_disk, map_file, spill

PIECE_BYTES = 32 * 2**20  # how much of a compressed file is decoded at a time
MOST_MAPPED = 16_384  # files; Linux allows a process 65,530 mappings


class Scratch:
    """Keeps what was decoded, so that no pass over the data decodes it again."""

    def __init__(self, folder: Path | None, memory: int) -> None:
        self._folder, self._memory = folder, memory
        self._left = memory
        self._lock = threading.Lock()
        #: Maps an input's file. A simulation may have too many to keep them all mapped.
        self.mapped = lru_cache(MOST_MAPPED)(map_file)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scratch, (self._folder, self._memory)

    def _fits(self, size: int) -> bool:
        """Take `size` bytes from the allowance, if that many are left."""
        with self._lock:
            fits = size <= self._left
            self._left -= size if fits else 0
            return fits

    def join(self, pieces: Iterable[Any]) -> pa.Buffer:
        """Some buffers or contiguous arrays, one after the other."""
        held = bytearray()  # It grows in place, where Arrow's stream would copy itself.
        buffers = filter(len, map(pa.py_buffer, pieces))
        for buffer in buffers:
            if not self._fits(buffer.size):
                break
            held += buffer
        else:
            return pa.py_buffer(held)
        with self._lock:
            self._left += len(held)  # What was held goes to the file too.
        everything = chain([held, buffer], buffers)
        return pa.py_buffer(spill(self._folder, lambda file: file.writelines(everything)))

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        """An array to fill."""
        size = math.prod(shape) * dtype.itemsize
        if self._fits(size):
            return np.empty(shape, dtype)
        return np.ndarray(shape, dtype, empty_on_disk(self._folder, size))

    def keep_array(self, values: Array) -> Array:
        """A read-only copy of an array of numbers, in C order."""
        if self._fits(values.nbytes):
            return read_only(values.copy())
        kept = spill(self._folder, lambda file: file.write(values.ravel().view(np.uint8).data))
        return read_only(np.ndarray(values.shape, values.dtype, kept))

    def keep(self, table: pa.Table) -> pa.Table:
        """Return `table` itself, or an equal one that is backed by a file."""
        if self._fits(table.get_total_buffer_size()):
            return table

        def write(file: Any) -> None:
            with pa.ipc.new_stream(file, table.schema) as stream:
                stream.write_table(table)

        return pa.ipc.open_stream(pa.py_buffer(spill(self._folder, write))).read_all()

    def keep_column(self, values: pa.Array) -> pa.Array:
        """The same for one column."""
        return self.keep(pa.Table.from_arrays([values], [""])).column(0).chunk(0)
