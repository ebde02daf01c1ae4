"""A GPU made of array-api-strict's second device and Numba's CUDA simulator.

The first refuses host arrays and anything outside the standard; the second runs the real kernels.
"""

from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import patch

import array_api_strict as strict
import numpy as np
from numba import cuda
from numba.cuda.simulator.cudadrv.devicearray import FakeCUDAArray

import flamefold_kernels.cuda
from flamefold._engine import blocks, devices, dispatch, transfers
from flamefold_kernels.cuda import launching

DEVICE = strict.Device("device1")


class SimulatedGpu(devices.Gpu):
    xp = strict
    free = 10**9

    def holds(self, array):
        return getattr(array, "device", None) == DEVICE

    def cards(self):
        return ["a simulated card"]

    def current_card(self):
        return 0

    def selecting(self, card):
        return nullcontext()

    copying = selecting

    def free_bytes(self):
        return self.free

    def capacity(self):
        return 0

    def float64_slowdown(self):
        return 1.0

    def stream(self):
        return 0

    def finish(self):
        pass

    release_memory = finish

    def block_rows(self, rows, width, overhead=0):
        return 59

    def run(self, name, *arguments):
        assert self.holds(arguments[0])
        return super().run(name, *(_for_kernels(a) if self.holds(a) else a for a in arguments))

    def take_small(self, array):
        return array if self.holds(array) else strict.asarray(np.array(array), device=DEVICE)

    def give_small(self, array):
        return np.from_dlpack(array).copy()

    def pinned(self, shape, dtype, fortran):
        return np.empty(shape, dtype, "F" if fortran else "C")

    def send(self, pinned, target):
        assert self.holds(target)
        np.copyto(np.from_dlpack(target), pinned, casting="no")

    def fetch(self, source, pinned):
        assert self.holds(source)
        np.copyto(pinned, np.from_dlpack(source), casting="no")

    def empty(self, shape, dtype, fortran=False):
        return strict.asarray(np.full(shape, 77, dtype, "F" if fortran else "C"), device=DEVICE)

    def compact(self, block):
        return block

    def put(self, array, places, values):
        assert self.holds(array) and self.holds(places)  # noqa: PT018
        np.from_dlpack(array)[np.from_dlpack(places)] = (
            values if np.isscalar(values) else np.from_dlpack(values)
        )

    def partition(self, array, rank):
        return strict.sort(array)

    def triangle(self, matrix):
        return strict.linalg.qr(matrix).R


def _for_kernels(array):
    return FakeCUDAArray(np.from_dlpack(array))


class _SeenByKernels:
    """The same card, with the kind of array that simulated kernels take."""

    def __init__(self, gpu):
        self.gpu, self.stream = gpu, gpu.stream

    def scratch(self, shape):
        return _for_kernels(self.gpu.scratch(shape))

    def take_small(self, array):
        return _for_kernels(self.gpu.take_small(array))

    def give_small(self, array):
        return self.gpu.give_small(strict.asarray(array._ary, device=DEVICE))


def launchable(value, upload=launching.upload):
    """The simulator takes any argument, and a card only these."""
    parts = value if isinstance(value, tuple) else [value]
    assert all(isinstance(part, int | float | np.ndarray | FakeCUDAArray) for part in parts), value
    return upload(value)


def _launching_on(gpu):
    return launching.launching_on(_SeenByKernels(gpu))


@contextmanager
def simulated_gpu():
    """Small, odd launch shapes keep the simulator quick and leave spare threads."""
    with ExitStack() as stack:
        for patched in (
            patch.multiple(launching, THREADS=5, BUSY=12, FEWEST_BLOCKS=1, upload=launchable),
            patch.object(flamefold_kernels.cuda, "launching_on", _launching_on),
            patch.object(cuda, "external_stream", lambda _: cuda.stream()),
            patch.object(dispatch, "gpu_obstacle", lambda: None),
            patch.object(transfers, "PART_BYTES", 700),
            patch.object(blocks, "STREAMED_VALUES", 130),
        ):
            stack.enter_context(patched)
        yield stack.enter_context(patch.object(devices, "gpu", SimulatedGpu()))
