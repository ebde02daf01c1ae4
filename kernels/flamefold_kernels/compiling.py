"""How CPU loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

Array = Any
Function = TypeVar("Function", bound=Callable[..., Any])


def loop(function: Function) -> Function:
    """Compile a serial loop that releases the GIL; the caller owns the threads."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    try:
        return cast(Function, njit(cache=True, **options)(function))
    except RuntimeError:  # No folder for the cache is writable.
        return cast(Function, njit(**options)(function))


def part(function: Function) -> Function:
    """Compile a piece of a loop into its callers, on the CPU and on CUDA.

    A part cannot allocate, which spares it the reference counting of its arguments. A loop's cache
    notices a change to its own file alone, so a file whose parts others use is one of the
    Makefile's `SHARED`.
    """
    options = {"forceinline": True, "error_model": "numpy", "_nrt": False}
    return cast(Function, register_jitable(**options)(function))
