"""The array libraries that tests run on."""

import os
from collections.abc import Callable
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from unittest.mock import patch

import numpy as np

from flamefold._engine.devices import Host
from flamefold._engine.dispatch import gpu_obstacle

SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"


def blocks_of(rows):
    return patch.object(Host, "block_rows", lambda *_: rows)


@dataclass
class Library:
    name: str
    convert: Callable
    owns: Callable
    to_numpy: Callable = np.asarray
    active: Callable = nullcontext

    def __call__(self, target):
        """Wrap a function or an object: arrays go in as this library's, and must come out so."""
        return _Translated(self, target)

    def send(self, value):
        return self.convert(value) if isinstance(value, np.ndarray) else value

    def receive(self, value):
        if isinstance(value, tuple) and hasattr(value, "_make"):
            return value._make(map(self.receive, value))
        if isinstance(value, tuple | list):
            return type(value)(map(self.receive, value))
        if hasattr(value, "shape"):
            assert self.owns(value), f"{type(value)} is not an array of {self.name}"
            return self.to_numpy(value)
        is_ours = callable(value) or type(value).__module__.startswith("flamefold")
        return self(value) if is_ours else value


class _Translated:
    def __init__(self, library, target):
        vars(self).update(_library=library, _target=target)

    def __call__(self, *arguments, **options):
        send = self._library.send
        options = {name: send(value) for name, value in options.items()}
        return self._library.receive(self._target(*map(send, arguments), **options))

    def __getattr__(self, name):
        return self._library.receive(getattr(self._target, name))

    def __setattr__(self, name, value):
        setattr(self._target, name, self._library.send(value))


def _is_numpy(array):
    return isinstance(array, np.ndarray)


NUMPY = Library("numpy", np.asarray, _is_numpy)
SMALL_BLOCKS = Library(
    "small-blocks", partial(np.asarray, order="F"), _is_numpy, active=lambda: blocks_of(37)
)
LIBRARIES = [NUMPY, SMALL_BLOCKS]

# `make check-gpu` runs on machines that lack these two.
if find_spec("array_api_strict"):
    import array_api_strict as strict

    OTHER_DEVICE = strict.Device("device1")
    STRICT = Library(
        "strict",
        lambda array: strict.asarray(array, device=OTHER_DEVICE),
        lambda array: getattr(array, "device", None) == OTHER_DEVICE,
        np.from_dlpack,
    )
    LIBRARIES.append(STRICT)
if find_spec("dask"):
    import dask
    import dask.array as da


def in_awkward_chunks(array):
    """Uneven chunks, one of them empty, with the columns split too."""
    cuts = [(size // 3, 0, size // 2, size - size // 3 - size // 2) for size in array.shape[:1]]
    return da.from_array(array, (*cuts, *(max(size // 2, 1) for size in array.shape[1:])))


@contextmanager
def _dask_in_process():
    with dask.config.set(scheduler="synchronous"):
        yield


DASK = Library(
    "dask",
    in_awkward_chunks,
    lambda array: isinstance(array, da.Array | np.ndarray),
    active=_dask_in_process,
)
if find_spec("dask"):
    LIBRARIES.append(DASK)

if SIMULATED:
    from simulator import simulated_gpu

    LIBRARIES = [replace(STRICT, name="simulator", active=simulated_gpu)]
elif gpu_obstacle() is None:
    import cupy

    LIBRARIES.append(
        Library("cupy", cupy.asarray, lambda a: isinstance(a, cupy.ndarray), cupy.asnumpy)
    )
