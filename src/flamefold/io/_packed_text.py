"""Text whose values lie end to end. In a NumPy array, each is padded to the longest."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from flamefold.io._convert import Array, to_arrow
from flamefold.io._stores import Store


class PackedText(NamedTuple):
    """Value i is `utf8[offsets[i]:offsets[i + 1]]`."""

    offsets: Array
    utf8: Array

    @staticmethod
    def of(texts: pa.Array) -> "PackedText":
        """The buffers of an Arrow array of strings without nulls."""
        _, offsets, utf8 = texts.cast(pa.large_string()).buffers()
        ends = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
        return PackedText(ends - ends[0], np.frombuffer(utf8 or b"", np.uint8)[ends[0] : ends[-1]])

    def values(self, start: int, stop: int) -> pa.Array:
        offsets = self.offsets[start : stop + 1]
        utf8 = self.utf8[offsets[0] : offsets[-1]]
        buffers = [None, pa.py_buffer(offsets - offsets[0]), pa.py_buffer(utf8)]
        texts = pa.Array.from_buffers(pa.large_string(), stop - start, buffers)
        texts.validate(full=True)
        return texts.cast(pa.string())


class TextStore(Store):
    """The columns of a matrix of text, which is packed row by row."""

    def __init__(self, load: Callable[[], PackedText], shape: tuple[int, int]) -> None:
        super().__init__(shape[0], [pa.string()] * shape[1])
        self._load = load

    def read(self, positions: list[int], start: int, stop: int) -> list[pa.Array]:
        width = len(self.types)
        texts = self._load().values(start * width, stop * width)
        return [texts.take(to_arrow(np.arange(place, len(texts), width))) for place in positions]

    def complete(self, position: int) -> bool:
        return True
