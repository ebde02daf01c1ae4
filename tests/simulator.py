"""A GPU made of array-api-strict's second device and Numba's CUDA simulator.

The first refuses host arrays and anything outside the standard; the second runs the real kernels.
"""

from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import patch

import array_api_strict as strict
import numpy as np
from numba import cuda
from numba.cuda.simulator.cudadrv.devicearray import FakeCUDAArray

from flamefold._engine import devices, dispatch
from flamefold_kernels.cuda import launching

DEVICE = strict.Device("device1")


class SimulatedGpu(devices.Gpu):
    xp = strict

    def __init__(self):
        self.largest_download = 0

    def holds(self, array):
        return getattr(array, "device", None) == DEVICE

    def cards(self):
        return ["a simulated card"]

    def selecting(self, card):
        return nullcontext()

    def scratch(self, shape):
        return FakeCUDAArray(np.from_dlpack(super().scratch(shape)))

    def stream(self):
        return 0

    def block_rows(self, rows, width, fewest=1):
        return 59

    def run(self, name, *arguments):
        assert self.holds(arguments[0])
        return super().run(
            name, *(FakeCUDAArray(np.from_dlpack(a)) if self.holds(a) else a for a in arguments)
        )

    def take(self, array):
        return array if self.holds(array) else strict.asarray(np.array(array), device=DEVICE)

    def give(self, array):
        self.largest_download = max(self.largest_download, array.size)
        return np.from_dlpack(array).copy()

    def empty(self, shape, dtype):
        return self.take(np.full(shape, 77, dtype))

    def put(self, array, places, values):
        assert self.holds(array) and self.holds(places)  # noqa: PT018
        np.from_dlpack(array)[np.from_dlpack(places)] = (
            values if np.isscalar(values) else np.from_dlpack(values)
        )

    def partition(self, array, rank):
        return strict.sort(array)


def launchable(value, upload=launching.upload):
    """The simulator takes any argument, and a card only these."""
    parts = value if isinstance(value, tuple) else [value]
    assert all(isinstance(part, int | float | np.ndarray | FakeCUDAArray) for part in parts), value
    return upload(value)


@contextmanager
def simulated_gpu():
    """Small, odd launch shapes keep the simulator quick and leave spare threads."""
    with ExitStack() as stack:
        stack.enter_context(
            patch.multiple(launching, THREADS=5, BUSY=12, FEWEST_BLOCKS=1, upload=launchable)
        )
        stack.enter_context(patch.object(cuda, "external_stream", lambda _: cuda.stream()))
        stack.enter_context(patch.object(dispatch, "gpu_obstacle", lambda: None))
        yield stack.enter_context(patch.object(devices, "gpu", SimulatedGpu()))
