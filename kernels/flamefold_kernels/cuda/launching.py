"""Compiling and launching kernels, on the card and the stream that the caller chose."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import metadata
from typing import Any, Protocol

import numpy as np
from numba import cuda

from flamefold_kernels.caching import LoopCache
from flamefold_kernels.compiling import Array

# numba-cuda compiles nothing without this name, which NumPy 2.5 dropped.
vars(np).setdefault("row_stack", np.vstack)

THREADS = 128  # in a block
BUSY = 2**18  # Threads that keep the largest cards busy. Each then loops over its share of rows.
FEWEST_BLOCKS = 128  # Numba warns of a smaller grid.


class Card(Protocol):
    """The caller owns the card's memory, so that all of it comes from one pool."""

    def stream(self) -> int: ...
    def scratch(self, shape: tuple[int, ...]) -> Array: ...
    def take_small(self, array: np.ndarray) -> Array: ...
    def give_small(self, array: Array) -> np.ndarray: ...


_card: ContextVar[Card] = ContextVar("CUDA card")


class KernelCache(LoopCache):
    """The same cache for CUDA, where the code is compiled for a compute capability."""

    def target(self, codegen: Any) -> Any:
        return codegen.magic_tuple(), _numba_cuda_version()

    def to_bytes(self, compiled: Any) -> bytes:
        return pickle.dumps(compiled)

    def from_bytes(self, content: bytes, context: Any) -> Any:
        compiled = pickle.loads(content)
        compiled.bind()  # Code that this driver cannot load is then a miss.
        return compiled


@cache
def _numba_cuda_version() -> str:
    return metadata.version("numba-cuda")


def kernel(function: Any) -> Any:
    compiled = cuda.jit(function)
    compiled._cache = KernelCache(function)
    return compiled


def device_function(function: Any) -> Any:
    """A piece of a kernel that uses CUDA's own names, which an `inline` one cannot."""
    return cuda.jit(device=True, inline="always")(function)


@contextmanager
def launching_on(card: Card) -> Iterator[None]:
    token = _card.set(card)
    try:
        yield
    finally:
        _card.reset(token)


def upload(value: Any) -> Any:
    """A NumPy array on the device; anything else as it is."""
    return _card.get().take_small(value) if isinstance(value, np.ndarray) else value


def download(array: Array) -> np.ndarray:
    return _card.get().give_small(array)


def scratch(shape: tuple[int, ...]) -> Array:
    """Room for float64."""
    return _card.get().scratch(shape)


def launch(function: Any, blocks: int, threads: int, *arguments: Any) -> None:
    """Run a kernel in at least so many blocks, of so many threads each."""
    stream = cuda.external_stream(_card.get().stream())
    function[max(blocks, FEWEST_BLOCKS), threads, stream](*map(upload, arguments))
