"""How CPU loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

from flamefold_kernels.caching import LoopCache

Array = Any
Function = TypeVar("Function", bound=Callable[..., Any])


def cpu_kernel(function: Function) -> Function:
    """Compile a serial loop that releases the GIL; the caller owns the threads."""
    compiled = njit(nogil=True, error_model="numpy", fastmath={"contract"})(function)
    compiled._cache = LoopCache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a piece of a loop into its callers, on the CPU and on CUDA.

    Such a piece cannot allocate, which spares it the reference counting of its arguments.
    """
    options = {"forceinline": True, "error_model": "numpy", "_nrt": False}
    return cast(Function, register_jitable(**options)(function))
