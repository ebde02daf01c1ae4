"""Room for decoded data: memory while the allowance lasts, then memory-mapped files."""

import mmap
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

PIECE_BYTES = 32 * 2**20  # how much of a compressed file is decoded at a time


def map_file(path: str | Path) -> pa.Buffer:
    """Map a file read-only. Unlike `numpy.memmap`, this keeps no file descriptor open."""
    with pa.memory_map(os.fsencode(path)) as file:
        return file.read_buffer()


class Scratch:
    """Keeps what was decoded, so that no pass over the data decodes it again."""

    def __init__(self, folder: Path | None, memory: int) -> None:
        self._folder, self._memory = folder, memory
        self._left = memory
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Scratch, (self._folder, self._memory)

    def fits(self, size: int) -> bool:
        """Take `size` bytes from the allowance, if that many are left."""
        with self._lock:
            fits = size <= self._left
            self._left -= size if fits else 0
            return fits

    def spill(self, write: Callable[[IO[bytes]], object]) -> pa.Buffer:
        """Map what `write` puts in a file. The file is deleted at once, so none is left."""
        with tempfile.NamedTemporaryFile(dir=self._folder, prefix=".flamefold-") as file:
            write(file)
            file.flush()
            if sys.platform == "win32":  # It cannot open the file again, and has handles to spare.
                return pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            return map_file(file.name)

    def join(self, pieces: Iterator[Any]) -> pa.Buffer:
        """The bytes of some contiguous arrays, one after the other."""
        held = pa.BufferOutputStream()
        for piece in pieces:
            if not self.fits(piece.nbytes):
                break
            held.write(piece)
        else:
            return held.getvalue()
        return self.spill(lambda file: file.writelines(chain([held.getvalue(), piece], pieces)))

    def keep(self, table: pa.Table) -> pa.Table:
        """Return `table` itself, or an equal one that is backed by a file."""
        if self.fits(table.get_total_buffer_size()):
            return table

        def write(file: IO[bytes]) -> None:
            with pa.ipc.new_stream(file, table.schema) as stream:
                stream.write_table(table)

        return pa.ipc.open_stream(self.spill(write)).read_all()
