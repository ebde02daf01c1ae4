"""Choosing the CPU or the GPU, and falling back when the GPU fails."""

import ctypes
import functools
import logging
import sys
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from contextvars import ContextVar
from importlib.util import find_spec
from typing import Any, cast

from flamefold._engine import devices, settings
from flamefold._engine.devices import HOST, Function, Host, card_of
from flamefold._engine.faults import INSTALL, GpuError, gpu_error, warn
from flamefold._engine.threads import serial_blas

# Cautious estimates; `make bench-gpu` prints what they are on a given machine.
TRANSFER_BYTES_PER_SECOND = 4e9
LAUNCH_SECONDS = 0.02
START_SECONDS = 10.0  # importing CuPy, creating a context, compiling kernels
GAIN = 2.0  # The CPU's time must be this many times the cost of getting to the GPU.

_log = logging.getLogger("flamefold")
_in_call = ContextVar("flamefold call", default=False)


def choose(
    backend: str, on_gpu: bool, cpu_seconds: float, size: int, started: bool
) -> tuple[bool, str]:
    """Whether a pass over `size` bytes should run on a GPU, if there is one, and why."""
    if backend != "auto":
        return backend == "gpu", f"backend={backend!r} was asked for"
    if on_gpu:
        return True, "the data is on the GPU"
    if not cpu_seconds:
        return False, "it is too little work to repay getting to a GPU"
    cost = size / TRANSFER_BYTES_PER_SECOND + (LAUNCH_SECONDS if started else START_SECONDS)
    reason = f"about {cpu_seconds:.2g} s of CPU work against {cost:.2g} s to get to a GPU"
    return cpu_seconds > GAIN * cost, reason


def device_for(task: str, home: Host, size: int, core_seconds: float = 0.0) -> Host:
    """Where to run a pass over `size` bytes that would keep one core busy for `core_seconds`."""
    backend, started = settings.backend(), "kernels" in vars(devices.gpu)
    cpu_seconds = core_seconds / settings.threads() if core_seconds > LAUNCH_SECONDS else 0.0
    wanted, reason = choose(backend, home is not HOST, cpu_seconds, size, started)
    if wanted and (obstacle := gpu_obstacle()):
        if backend == "gpu" or home is not HOST:
            raise GpuError(f"The GPU cannot be used: {obstacle}.")
        wanted, reason = False, obstacle
    _log.debug("%s runs on the %s: %s", task, "GPU" if wanted else "CPU", reason)
    return devices.gpu if wanted else HOST


@functools.cache
def gpu_obstacle() -> str | None:
    """What keeps the GPU from being used. Without a driver, nothing from CUDA is imported."""
    if missing := [name for name in ("cupy", "numba_cuda") if find_spec(name) is None]:
        return f"{' and '.join(missing)} cannot be found; {INSTALL}"
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is loaded; install one, or run on a node that has a GPU"
    try:
        return None if devices.gpu.cards() else "CUDA sees no card; check CUDA_VISIBLE_DEVICES"
    except ImportError as error:
        return f"CuPy does not import ({error}); {INSTALL}"


def dispatched(function: Function) -> Function:
    """Mark a public call. It runs on its arrays' card, and again on the CPU if the GPU fails."""

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        if _in_call.get():
            return function(*arguments, **options)
        cards = set(map(card_of, (*arguments, *options.values()))) - {None}
        card = devices.gpu.selecting(cast(int, cards.pop())) if cards else nullcontext()
        token = _in_call.set(True)
        try:
            with serial_blas, card:
                return _with_fallback(functools.partial(function, *arguments, **options))
        finally:
            _in_call.reset(token)

    return cast(Function, call)


def _as_gpu_error(error: Exception) -> GpuError | None:
    """CuPy raises plain errors too, such as for a missing library or header."""
    if isinstance(error, GpuError):
        return GpuError(*error.args)
    frames = traceback.walk_tb(error.__traceback__)
    modules = [
        type(error).__module__,
        *(frame.f_globals.get("__name__", "") for frame, _ in frames),
    ]
    return gpu_error(error) if any(name.startswith("cupy") for name in modules) else None


def _with_fallback(call: Callable[[], Any]) -> Any:
    try:
        return call()
    except Exception as error:
        if (failure := _as_gpu_error(error)) is None:
            raise
        if settings.backend() != "auto":
            raise failure from error
    warn(f"{failure} This call runs on the CPU instead.")
    with settings.use(backend="cpu"):  # Device data still needs room on the card for its result.
        return _with_fallback(call)
