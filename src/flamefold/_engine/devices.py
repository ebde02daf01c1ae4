"""The places where an array can live and a loop can run: the host and the GPU."""

import functools
import importlib
import math
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np

from flamefold._engine import settings, transfers
from flamefold._engine.faults import gpu_error
from flamefold._engine.threads import in_parallel

Array = Any
Function = TypeVar("Function", bound=Callable[..., Any])

SCRATCH_BYTES = 2**24  # Smaller arrays stay in memory even when there is a scratch folder.
HUGE_PAGE = 2**21


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance` that imports nothing. Another thread may be half through that import."""
    kind = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    return kind is not None and isinstance(value, kind)


def _on_huge_pages(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that no small page has a part of. Those are many times slower to touch first."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 2 * HUGE_PAGE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % HUGE_PAGE)


class Host:
    """NumPy arrays, and the CPU's loops on the engine's threads."""

    name = "cpu"
    xp: Any = np
    blas_width = 1024  # BLAS beats the loops on square matrices from this size on.

    @functools.cached_property
    def kernels(self) -> Any:
        return importlib.import_module(f"flamefold_kernels.{self.name}")

    def block_rows(self, rows: int, width: int, fewest: int = 1) -> int:
        """From the shape alone, so that the thread count never changes a result."""
        values = min(max(rows * width // 32, 2**17), 2**21)
        blocks = rows // max(min(values // width, 2**19), fewest, 4)
        length = -(-rows // max(blocks - blocks % 2, 1))
        return length + -length % 16 if length > 256 else length  # whole cache lines

    def each(self, function: Callable[[Any], Any], tasks: Sequence[Any]) -> Iterator[Any]:
        return in_parallel(function, tasks)

    def run(self, name: str, *arguments: Any) -> Any:
        return getattr(self.kernels, name)(*arguments)

    def take(self, array: Array) -> Array:
        """The array here: itself, or a copy if it lives elsewhere."""
        return array if isinstance(array, np.ndarray) else device_of(array).give(array)

    def give(self, array: Array) -> Array:
        """An array that lives here, on the host."""
        return array

    def empty(self, shape: tuple[int, ...], dtype: Any, fortran: bool = False) -> Array:
        return self._allocate(shape[::-1], dtype).T if fortran else self._allocate(shape, dtype)

    def _allocate(self, shape: tuple[int, ...], dtype: Any) -> Array:
        size, folder = math.prod(shape) * np.dtype(dtype).itemsize, settings.scratch()
        if folder is None or size < SCRATCH_BYTES:
            return np.empty(shape, dtype) if size < 16 * HUGE_PAGE else _on_huge_pages(shape, dtype)
        with tempfile.TemporaryFile(dir=folder) as file:
            if hasattr(os, "posix_fallocate"):  # A full disk is then an error, and not a SIGBUS.
                os.posix_fallocate(file.fileno(), 0, size)
            return np.asarray(np.memmap(file, dtype, "r+", shape=shape))

    def put(self, array: Array, places: Array, values: Array) -> None:
        """`array[places] = values`, which the array API lacks."""
        array[places] = values

    def partition(self, array: Array, rank: int) -> Array:
        """NumPy's `partition` of each row, which the array API lacks too."""
        return self.xp.partition(array, rank, axis=-1)

    def squared_lengths(self, matrix: Array) -> Array:
        return np.vecdot(matrix, matrix)

    def triangle(self, matrix: Array) -> Array:
        """The R of a QR factorisation. The array API would compute the Q too."""
        return self.xp.linalg.qr(matrix, mode="r")


class Gpu(Host):
    """CuPy arrays and CUDA kernels, on CuPy's current device and stream."""

    name = "cuda"
    blas_width = 96
    borrowed = False  # Whether `auto` has taken memory that the caller may want for other work.

    @functools.cached_property
    def cuda(self) -> Any:
        return importlib.import_module("cupy").cuda

    @functools.cached_property
    def xp(self) -> Any:
        return importlib.import_module("array_api_compat.cupy")

    def holds(self, array: object) -> bool:
        return is_instance(array, "cupy", "ndarray")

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

    def free_bytes(self) -> int:
        """What can still be had, with the memory that idles in CuPy's pool."""
        free = self.cuda.Device().mem_info[0] + self._pool.free_bytes()
        return int(min(free, self.capacity() - self._pool.used_bytes()))

    def capacity(self) -> int:
        return int(self._pool.get_limit() or self._card_bytes(self.current_card()))

    @functools.cache  # noqa: B019
    def _card_bytes(self, card: int) -> int:
        return int(self.cuda.Device(card).mem_info[1])

    @functools.cached_property
    def _pool(self) -> Any:
        return importlib.import_module("cupy").get_default_memory_pool()

    def has_room(self, size: int) -> bool:
        """Whether so many bytes leave room for a block's temporaries."""
        return size + self.capacity() // 8 <= self.free_bytes()

    def release_memory(self) -> None:
        self._pool.free_all_blocks()

    def float64_slowdown(self) -> float:
        """1 for a data-centre card, and 16 or 32 for most workstation cards."""
        return max(self.cuda.Device().attributes["SingleToDoublePrecisionPerfRatio"] / 2, 1.0)

    def stream(self) -> int:
        """DLPack forbids 0, and calls that stream 1."""
        return self.cuda.get_current_stream().ptr or 1

    def finish(self) -> None:
        self.cuda.get_current_stream().synchronize()

    def block_rows(self, rows: int, width: int, fewest: int = 1) -> int:
        """A block of float64 takes a 64th of the card, so that few launches serve."""
        return max(min(self.capacity() // 64 // 8, 2**30) // width, fewest, 1)

    def each(self, function: Callable[[Any], Any], tasks: Sequence[Any]) -> Iterator[Any]:
        return map(function, tasks)

    def run(self, name: str, *arguments: Any) -> Any:
        try:
            with self.kernels.launching_on(self):
                return super().run(name, *arguments)
        except Exception as error:  # Numba's errors have no common base, and none is the user's.
            raise gpu_error(error) from error

    def take(self, array: Array) -> Array:
        if self.holds(array) or array.nbytes <= transfers.PART_BYTES:
            return self.take_small(array)
        return transfers.upload(self, array, array.dtype)

    def take_small(self, array: Array) -> Array:
        return self.xp.asarray(array)  # From another card, this copies too.

    def give(self, array: Array) -> Array:
        dtype = numpy_dtype(array)
        if array.size * dtype.itemsize <= transfers.PART_BYTES:
            return self.give_small(array)
        target = HOST.empty(array.shape, dtype, transfers.is_fortran(array))
        transfers.download(self, array, target)
        return target

    def give_small(self, array: Array) -> np.ndarray:
        return array.get(order="A")

    def pinned(self, shape: tuple[int, ...], dtype: np.dtype, fortran: bool) -> np.ndarray:
        memory = self.cuda.alloc_pinned_memory(math.prod(shape) * dtype.itemsize)
        return np.ndarray(shape, dtype, memory, order="F" if fortran else "C")

    @functools.cache  # noqa: B019
    def _copy_stream(self, card: int) -> Any:
        return self.cuda.Stream(non_blocking=True)

    @contextmanager
    def copying(self, card: int) -> Iterator[None]:
        """Work on a stream that does not wait for the kernels, in any thread."""
        with self.selecting(card), self._copy_stream(card):
            yield

    def send(self, pinned: np.ndarray, target: Array) -> None:
        """Copy to the card, and wait until the pinned memory is free again."""
        if pinned.flags.c_contiguous and target.flags.c_contiguous:
            target.set(pinned)
        else:
            part = self.empty(pinned.shape, pinned.dtype, transfers.is_fortran(pinned))
            part.set(pinned)
            target[...] = part
        self.cuda.get_current_stream().record().synchronize()

    def fetch(self, source: Array, pinned: np.ndarray) -> None:
        source.get(out=pinned)

    def _allocate(self, shape: tuple[int, ...], dtype: Any) -> Array:
        return self.xp.empty(shape, dtype=dtype)

    def scratch(self, shape: tuple[int, ...]) -> Array:
        return self.empty(shape, np.float64)

    def compact(self, block: Array) -> Array:
        """The block, or a copy if its strides are a hindrance.

        CuPy reduces a strided vector in one thread block, and DLPack garbles a negative stride.
        """
        is_strided_vector = block.ndim == 1 and not block.flags.c_contiguous
        return block.copy() if is_strided_vector or min(block.strides) < 0 else block

    def squared_lengths(self, matrix: Array) -> Array:
        return self.xp.sum(matrix * matrix, axis=1)  # CuPy's `vecdot` is a product for each row.


HOST, gpu = Host(), Gpu()


def aligned(shape: tuple[int, ...]) -> np.ndarray:
    """Room on the host for float64 that starts on a cache line, so that no vector straddles two."""
    memory = HOST.empty((math.prod(shape) + 8,), np.float64)
    return np.ndarray(shape, np.float64, memory, -memory.ctypes.data % 64)


def numpy_dtype(array: Array) -> np.dtype:
    dtype = array.dtype
    return dtype if isinstance(dtype, np.dtype) else np.dtype(str(dtype).rpartition(".")[2])


def device_of(array: object) -> Host:
    return gpu if gpu.holds(array) else HOST


def card_of(array: Any) -> int | None:
    """The number of the card that holds an array of any library, if one does."""
    if isinstance(array, np.ndarray) or not hasattr(type(array), "__dlpack_device__"):
        return None
    try:
        kind, card = array.__dlpack_device__()
    except (AttributeError, TypeError):  # DLPack cannot describe this one.
        return None
    return card if kind in (2, 13) or gpu.holds(array) else None  # CUDA memory, plain or managed


def namespace(array: Array) -> Any:
    """The array API functions for a block."""
    return device_of(array).xp


def beside(block: Array, small: Array) -> Array:
    """A small host array, where the block is."""
    return device_of(block).take(np.asarray(small))


def all_finite(block: Array) -> bool:
    xp = namespace(block)
    return bool(xp.all(xp.isfinite(block)))


def clipped(x: Array, low: Any, high: Any) -> Array:
    """Keeps NaN. The array API's `clip` for CuPy makes two masked copies, and waits for each."""
    xp = namespace(x)
    return xp.where(x < low, low, xp.where(x > high, high, x))


def count_equal(block: Array, value: float) -> int:
    return int(namespace(block).count_nonzero(block == value))


def to_host(array: Array) -> np.ndarray:
    return np.asarray(device_of(array).give(array))


@dataclass(frozen=True)
class kernel:
    """The compiled loop of this name, on the CPU or in CUDA as its first argument requires."""

    name: str

    def __call__(self, block: Array, *arguments: Any) -> Any:
        return device_of(block).run(self.name, block, *arguments)


def accelerated(formula: Function) -> Function:
    """Run the compiled loop of the same name instead, on a device that has one."""

    @functools.wraps(formula)
    def run(block: Array, *arguments: Any) -> Any:
        if hasattr(device_of(block).kernels, formula.__name__):
            return kernel(formula.__name__)(block, *arguments)
        return formula(block, *arguments)

    return cast(Function, run)
