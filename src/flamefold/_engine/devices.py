"""The places where an array can live and a loop can run: the host and the GPU."""

import functools
import importlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from flamefold._core import settings
from flamefold._core.errors import BadValues, gpu_error
from flamefold._core.libraries import is_instance
from flamefold._core.scratch import empty_on_disk
from flamefold._core.threads import in_parallel
from flamefold._engine import transfers
from flamefold._engine.card import Card

Array = Any
Function = TypeVar("Function", bound=Callable[..., Any])

SCRATCH_BYTES = 2**24  # Smaller arrays stay in memory even when there is a scratch folder.
HUGE_PAGE = 2**21
SHORT_ROW = 8  # `vecdot` is slow on rows of up to so many values.
BLOCKS = 128  # on the host: one for each thread of a large node
#: But a block is long enough to repay Python's part, and short enough to bound its temporaries.
FEWEST_ROWS, FEWEST_VALUES, MOST_ROWS, MOST_VALUES = 2**18, 2**20, 2**21, 2**23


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

    def block_rows(self, rows: int, width: int, overhead: int = 0) -> int:
        """This depends on the shape alone, so that the thread count never changes a result."""
        shortest = max(min(FEWEST_ROWS, FEWEST_VALUES // width), overhead // width, 4)
        longest = max(min(MOST_ROWS, MOST_VALUES // width), 16 * overhead // width)
        blocks = rows // max(min(rows // BLOCKS, longest), shortest)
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
        return np.asarray(empty_on_disk(folder, size).view(dtype).reshape(shape))

    def put(self, array: Array, places: Array, values: Array) -> None:
        """`array[places] = values`, which the array API lacks."""
        array[places] = values

    def partition(self, array: Array, rank: int) -> Array:
        """NumPy's `partition` of each row, which the array API lacks too."""
        return self.xp.partition(array, rank, axis=-1)

    def row_products(self, first: Array, second: Array) -> Array:
        if first.shape[1] > SHORT_ROW:
            return np.vecdot(first, second)
        return (first * second) @ np.ones(first.shape[1], first.dtype)

    def squared_lengths(self, matrix: Array) -> Array:
        return self.row_products(matrix, matrix)

    def triangle(self, matrix: Array) -> Array:
        """The R of a QR factorisation. The array API would compute the Q too."""
        return self.xp.linalg.qr(matrix, mode="r")


class Gpu(Card, Host):
    """CuPy arrays and CUDA kernels, on CuPy's current device and stream."""

    name = "cuda"
    blas_width = 96
    borrowed = False  # Whether `auto` has taken memory that the caller may want for other work.

    def holds(self, array: object) -> bool:
        return is_instance(array, "cupy", "ndarray")

    def block_rows(self, rows: int, width: int, overhead: int = 0) -> int:
        """A block of float64 takes a 64th of the card, so that few launches serve."""
        return max(min(self.capacity() // 64 // 8, 2**30), overhead, width) // width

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

    def give(self, array: Array) -> Array:
        dtype = numpy_dtype(array)
        if array.size * dtype.itemsize <= transfers.PART_BYTES:
            return self.give_small(array)
        target = HOST.empty(array.shape, dtype, transfers.is_fortran(array))
        transfers.download(self, array, target)
        return target

    def row_products(self, first: Array, second: Array) -> Array:
        return self.xp.sum(first * second, axis=1)  # CuPy's `vecdot` is a product for each row.


HOST, gpu = Host(), Gpu()


def aligned(shape: tuple[int, ...]) -> np.ndarray:
    """Room on the host for float64 that starts on a cache line, so that no vector straddles two."""
    memory = HOST.empty((math.prod(shape) + 8,), np.float64)
    return np.ndarray(shape, np.float64, memory, -memory.ctypes.data % 64)


def numpy_dtype(array: Array) -> np.dtype:
    dtype = array.dtype
    return dtype if isinstance(dtype, np.dtype) else np.dtype(str(dtype).rpartition(".")[2])


def device_of(array: object) -> Host:
    return gpu if type(array) is not np.ndarray and gpu.holds(array) else HOST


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


def to_device(small: Array, *, like: Array) -> Array:
    """A small host array, on the device that holds `like`."""
    return device_of(like).take(np.asarray(small))


def require_finite(block: Array) -> None:
    xp = namespace(block)
    if not xp.all(xp.isfinite(block)):
        raise BadValues


def clipped(x: Array, low: Any, high: Any) -> Array:
    """Keeps NaN. The array API's `clip` for CuPy makes two masked copies, and waits for each."""
    xp = namespace(x)
    return xp.where(x < low, low, xp.where(x > high, high, x))


def count_equal(block: Array, value: float) -> int:
    return int(namespace(block).count_nonzero(block == value))


def to_host(array: Array) -> np.ndarray:
    return np.asarray(device_of(array).give(array))
