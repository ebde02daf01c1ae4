"""Choosing the CPU or the GPU, and falling back when the GPU fails."""

import ctypes
import functools
import logging
import sys
import traceback
from collections.abc import Callable
from contextlib import nullcontext, suppress
from contextvars import ContextVar
from dataclasses import replace
from enum import Enum
from importlib.util import find_spec
from typing import Any, cast

from flamefold._core import settings
from flamefold._core.errors import INSTALL, GpuError, gpu_error, warn
from flamefold._core.options import with_checked_options
from flamefold._core.threads import serial_blas
from flamefold._engine import devices
from flamefold._engine.devices import HOST, Function, Host, card_of
from flamefold._engine.rates import Rates, Work, measured_rates

GAIN = 1.25  # The CPU's time must be this many times the GPU's, since both are rough.

_log = logging.getLogger("flamefold")
_in_call = ContextVar("flamefold call", default=False)


class Place(Enum):
    """Where host data is worked on."""

    HOST = "stays on the CPU"
    CARD = "goes to the GPU"
    STREAMED = "streams through the GPU"


def place_for(task: str, size: int, work: Work) -> Place:
    """Where a whole call or job should work on `size` bytes that are on the host."""
    backend = settings.backend()
    place, reason = Place.HOST, f"backend={backend!r} was asked for"
    if backend == "gpu":
        require_gpu()
        place = Place.CARD if _fits(size, work) else Place.STREAMED
    elif backend == "auto":
        place, reason = _quicker_place(size, work)
    _log.debug("%s %s: %s", task, place.value, reason)
    return place


def _fits(size: int, work: Work) -> bool:
    """A result as large as the rows must fit too."""
    return devices.gpu.has_room(size + max(size, work.room))


def _quicker_place(size: int, work: Work) -> tuple[Place, str]:
    """The card is asked about itself only if it may pay, since that alone starts CUDA."""
    if work == Work():
        return Place.HOST, "it is too little work to repay getting to a GPU"
    rates, started = measured_rates() or Rates(), "kernels" in vars(devices.gpu)
    on_cpu, on_gpu = rates.on_cpu(work, settings.threads()), rates.on_gpu(work, size, started)
    place = Place.CARD
    if on_cpu > GAIN * on_gpu:
        if obstacle := gpu_obstacle():
            return Place.HOST, obstacle
        if measured_rates() is None:
            rates = replace(rates, gpu_product=rates.gpu_product * devices.gpu.float64_slowdown())
        if not _fits(size, work):
            if work.room:
                return Place.HOST, "the card has too little free memory"
            place, size = Place.STREAMED, size * work.passes
        on_gpu = rates.on_gpu(work, size, started)
    reason = f"about {on_cpu:.2g} s on the CPU against {on_gpu:.2g} s on a GPU"
    if on_cpu <= GAIN * on_gpu:
        return Place.HOST, reason
    devices.gpu.borrowed = True
    return place, reason


def device_for(task: str, on_gpu: bool) -> Host:
    """Where one pass runs. `on_gpu` says that its rows are on the card, or were placed there."""
    backend = settings.backend()
    wanted = backend == "gpu" or (backend == "auto" and on_gpu)
    if wanted:
        require_gpu()
    _log.debug("%s runs on the %s", task, "GPU" if wanted else "CPU")
    return devices.gpu if wanted else HOST


def require_gpu() -> None:
    if obstacle := gpu_obstacle():
        raise GpuError(f"The GPU cannot be used: {obstacle}.")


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
    """Mark a public call, whose annotated options are then checked.

    It runs on its arrays' card, and again on the CPU if the GPU fails.
    """
    function = cast(Function, with_checked_options(function))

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
            return_borrowed_memory()

    return cast(Function, call)


def return_borrowed_memory() -> None:
    """CuPy keeps the memory that it has used, and under `auto` the caller did not ask for that."""
    if devices.gpu.borrowed:
        devices.gpu.borrowed = False
        with suppress(Exception):  # The call has its result, even if the card has failed.
            devices.gpu.release_memory()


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
