"""Launch shapes, streams and the transfer of small arrays."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from numba import cuda

from flamefold_kernels.compiling import Array, part

# numba-cuda compiles nothing without this name, which NumPy 2.5 dropped.
vars(np).setdefault("row_stack", np.vstack)

THREADS = 128  # in a block
BUSY = 2**18  # Threads that keep the largest cards busy. Each then loops over its share of rows.
FEWEST_BLOCKS = 128  # Numba warns of a smaller grid.

_stream: ContextVar[Any] = ContextVar("CUDA stream")
_allocate: ContextVar[Callable[..., Array]] = ContextVar("CUDA allocator")


def kernel(function: Any) -> Any:
    return cuda.jit(function)


@contextmanager
def launching_on(stream_pointer: int, allocate: Callable[..., Array]) -> Iterator[None]:
    """`allocate(shape)` gives float64 room from the pool that holds the card's free memory."""
    with ExitStack() as stack:
        stack.callback(_stream.reset, _stream.set(cuda.external_stream(stream_pointer)))
        stack.callback(_allocate.reset, _allocate.set(allocate))
        yield


def upload(value: Any) -> Any:
    """A NumPy array on the device; anything else as it is."""
    if not isinstance(value, np.ndarray):
        return value
    return cuda.to_device(np.array(value, order="C"), stream=_stream.get())


def scratch(*shape: int) -> Array:
    return _allocate.get()(shape)


def download(array: Array) -> np.ndarray:
    result = array.copy_to_host(stream=_stream.get())
    _stream.get().synchronize()
    return np.asarray(result)


def launch(function: Any, threads: int, *arguments: Any) -> None:
    """Run a kernel on at least this many threads."""
    blocks = max(-(-threads // THREADS), FEWEST_BLOCKS)
    function[blocks, THREADS, _stream.get()](*map(upload, arguments))


def launch_over(function: Any, block: Array, parts: int, *arguments: Any) -> None:
    """Give each thread one of the `parts` of every so-many-th row, as `rows_and_part` reads it.

    Neighbouring threads get neighbouring memory, whichever way the block is laid out.
    """
    lanes = max(min(block.shape[0], BUSY // parts), 1)
    by_row = len(block.shape) == 1 or abs(block.strides[0]) >= abs(block.strides[1])
    launch(function, lanes * parts, (lanes, parts, int(by_row)), block, *arguments)


def or_ones(weights: Array | None) -> Array:
    """None cannot be a kernel's argument, so a single weight of 1 stands for all the rows."""
    return np.ones(1) if weights is None else weights


@part
def weight_of(weights: Array, row: int) -> float:
    return weights[min(row, len(weights) - 1)]


def copies_of(size: int, most: int = 64) -> int:
    """How many copies of a table share the atomic updates, so that few threads wait for one."""
    return max(min(2**20 // size, most), 1)


@part
def rows_and_part(thread: int, layout: tuple[int, int, int], rows: int) -> tuple[int, int, int]:
    """A thread's first row (past the last, for a spare thread), its step, and its part."""
    lanes, parts, by_row = layout
    if thread >= lanes * parts:
        return rows, lanes, 0
    return (
        (thread // parts, lanes, thread % parts)
        if by_row
        else (thread % lanes, lanes, thread // lanes)
    )
