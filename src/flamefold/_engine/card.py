"""What the engine asks of CuPy: the cards, their memory, their streams and single copies."""

import functools
import importlib
import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

Array = Any


class Card:
    """CuPy's current card. CuPy is imported on first need."""

    @functools.cached_property
    def cuda(self) -> Any:
        return importlib.import_module("cupy").cuda

    @functools.cached_property
    def xp(self) -> Any:
        return importlib.import_module("array_api_compat.cupy")

    def cards(self) -> list[str]:
        runtime = self.cuda.runtime
        count = runtime.getDeviceCount() if self.cuda.is_available() else 0
        return [
            f"{card['name'].decode()}, {card['totalGlobalMem'] / 2**30:.0f} GiB"
            for card in map(runtime.getDeviceProperties, range(count))
        ]

    def selecting(self, card: int) -> AbstractContextManager[Any]:
        """Make a card the current one."""
        return self.cuda.Device(card)

    def current_card(self) -> int:
        return int(self.cuda.Device().id)

    def float64_slowdown(self) -> float:
        """1 for a data-centre card, and 16 or 32 for most workstation cards."""
        return max(self.cuda.Device().attributes["SingleToDoublePrecisionPerfRatio"] / 2, 1.0)

    @functools.cached_property
    def _pool(self) -> Any:
        return importlib.import_module("cupy").get_default_memory_pool()

    @functools.cache  # noqa: B019
    def _card_bytes(self, card: int) -> int:
        return int(self.cuda.Device(card).mem_info[1])

    def capacity(self) -> int:
        return int(self._pool.get_limit() or self._card_bytes(self.current_card()))

    def free_bytes(self) -> int:
        """What can still be had, with the memory that idles in CuPy's pool."""
        free = self.cuda.Device().mem_info[0] + self._pool.free_bytes()
        return int(min(free, self.capacity() - self._pool.used_bytes()))

    def has_room(self, size: int) -> bool:
        """Whether so many bytes leave room for a block's temporaries."""
        return size + self.capacity() // 8 <= self.free_bytes()

    def release_memory(self) -> None:
        self._pool.free_all_blocks()

    def stream(self) -> int:
        """DLPack forbids 0, and calls that stream 1."""
        return self.cuda.get_current_stream().ptr or 1

    def finish(self) -> None:
        self.cuda.get_current_stream().synchronize()

    @functools.cache  # noqa: B019
    def _copy_stream(self, card: int) -> Any:
        return self.cuda.Stream(non_blocking=True)

    @contextmanager
    def copying(self, card: int) -> Iterator[None]:
        """Work on a stream that does not wait for the kernels, in any thread."""
        with self.selecting(card), self._copy_stream(card):
            yield

    def empty(self, shape: tuple[int, ...], dtype: Any, fortran: bool = False) -> Array:
        return self.xp.empty(shape, dtype=dtype, order="F" if fortran else "C")

    def scratch(self, shape: tuple[int, ...]) -> Array:
        return self.empty(shape, np.float64)

    def take_small(self, array: Array) -> Array:
        return self.xp.asarray(array)  # From another card, this copies too.

    def give_small(self, array: Array) -> np.ndarray:
        return array.get(order="A")

    def pinned(self, shape: tuple[int, ...], dtype: np.dtype, fortran: bool) -> np.ndarray:
        memory = self.cuda.alloc_pinned_memory(math.prod(shape) * dtype.itemsize)
        return np.ndarray(shape, dtype, memory, order="F" if fortran else "C")

    def send(self, pinned: np.ndarray, target: Array) -> None:
        """Copy to the card, and wait until the pinned memory is free again."""
        if pinned.flags.c_contiguous and target.flags.c_contiguous:
            target.set(pinned)
        else:
            part = self.empty(pinned.shape, pinned.dtype, pinned.flags.f_contiguous)
            part.set(pinned)
            target[...] = part
        self.cuda.get_current_stream().record().synchronize()

    def fetch(self, source: Array, pinned: np.ndarray) -> None:
        source.get(out=pinned)

    def compact(self, block: Array) -> Array:
        """The block, or a copy if its strides are a hindrance.

        CuPy reduces a strided vector in one thread block, and DLPack garbles a negative stride.
        """
        is_strided_vector = block.ndim == 1 and not block.flags.c_contiguous
        return block.copy() if is_strided_vector or min(block.strides) < 0 else block
