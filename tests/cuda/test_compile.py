"""Every kernel takes its real arguments and links, which the simulator does not check.

The launches are those of the real launching code. Only the last step, to the driver, is left out.
"""

import ctypes
import importlib
import pickle
import pkgutil
import re
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import cupy
import numpy as np
import pytest
from numba import cuda, types
from numba.cuda.cudadrv import devices as contexts
from numba.cuda.cudadrv.driver import _Linker
from numba.cuda.dispatcher import CUDADispatcher, _Kernel

import flamefold_kernels.cuda as kernels
from flamefold._engine import devices
from flamefold._summaries.gaussian_sums.expansions import terms_of

CARDS = [(8, 0), (8, 9), (9, 0, "a")]
LAYOUTS = {
    "C order": lambda X: X,
    "Fortran order": np.asfortranarray,
    "strided": lambda X: X[::2, ::2],
    "one row": lambda X: X[:1],
    "one column": lambda X: X[:, :1],
    "repeated rows": lambda X: np.lib.stride_tricks.as_strided(X, strides=(0, X.itemsize)),
}


class OnCard:
    """Host memory that describes itself through DLPack as CUDA memory, as a CuPy array does."""

    def __init__(self, values):
        self.values, self.shape, self.strides = values, values.shape, values.strides
        self.dtype = values.dtype

    def reshape(self, *shape):
        return OnCard(self.values.reshape(*shape))

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream=None, max_version=None):
        capsule = self.values.__dlpack__(max_version=(1, 0))
        address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )(capsule, b"dltensor_versioned")
        ctypes.c_int32.from_address(address + 40).value = 2  # the tensor's kind of device
        return capsule


CARD = SimpleNamespace(
    stream=lambda: 1,
    scratch=lambda shape: OnCard(np.zeros(shape)),
    take_small=lambda array: OnCard(np.array(array)),
    give_small=lambda array: array.values,
)


def launch_gaussian_sums():
    """These kernels get their own float64 copy of the rows, whatever the caller's were."""
    points, out, one = OnCard(np.ones((8, 7))), OnCard(np.ones((8, 1, 4))), np.zeros(1, np.int64)
    spans, pieces, corners = np.array([[0, 8]]), np.array([[0, 0, 8]]), np.zeros((1, 2))
    lists, orders = (one, one, one + 1, one.astype(np.int32)), np.ones((1, 1), np.int8)
    kernels.paired_sums(points, out, spans, lists, pieces, np.ones(1))
    moments = kernels.box_moments(points, corners, 1.0, pieces, orders[0], terms := terms_of(2))
    series = orders, moments, one, np.ones((1, 1, 4, 4)), terms
    kernels.expanded_sums(points, out, 0, (spans, corners), 1.0, lists, pieces, *series)
    values = OnCard(np.ones((8, 1, 4, 4)))
    kernels.local_sums(out, out, values, points, out, out, (0, 8), 30.0, out)


def launches(X):
    """Each kernel that works on a block like this, with its arguments."""
    count, width = X.shape
    block, out, x = OnCard(X), OnCard(np.empty_like(X)), OnCard(X[:, 0].copy())
    row, weights, sums = np.ones(width), OnCard(np.ones(count)), OnCard(np.ones(count))
    labels, table = OnCard(np.zeros(count, np.int64)), OnCard(np.zeros((5, 16)))
    points, boxes = OnCard(np.ones((width, count))), OnCard(np.ones((2, width, 2)))
    grid, found = (1.0, np.arange(5.0), 0.0), []

    def configure(kernel, shape):
        assert shape[0] >= 128
        assert 0 < shape[1] <= 1024
        return lambda *arguments: found.append((kernel, arguments))

    with (
        patch.object(CUDADispatcher, "__getitem__", configure),
        patch.object(cuda, "external_stream", int),
        kernels.launching_on(CARD),
    ):
        kernels.column_sums(block, None, row, row)
        kernels.crossed_sums(block, weights, row, row)
        kernels.binned_sums(block, labels, None, np.ones((2, width)), row)
        kernels.rescale(block, out, row, row, False)
        kernels.project(block, out, row, np.eye(width), row, False)
        kernels.nearest_plane(block, labels, row, np.ones((2, 3, width + 1)), 1)
        kernels.project_by_label(block, out, labels, row[None], np.eye(width)[None], row[None])
        kernels.cell_moments(x, table, *grid)
        kernels.translate(table, table, OnCard(grid[1]), np.ones((3, 16, 16)), (0, 5))
        kernels.evaluate(x, sums, table.values, *grid)
        kernels.bound(points, boxes, 0)
        kernels.cutting_keys(points, labels, boxes, 0)
        kernels.search(points, labels, boxes, 1.0, points, labels, (0, count), 2, False, out)
        launch_gaussian_sums()
    return found


def name_of(kernel):
    return f"{kernel.py_func.__module__.rpartition('.')[2]}.{kernel.py_func.__name__}"


KERNELS = {
    name_of(value)
    for module in pkgutil.iter_modules(kernels.__path__)
    for value in vars(importlib.import_module(f"{kernels.__name__}.{module.name}")).values()
    if isinstance(value, CUDADispatcher) and not value.targetoptions.get("device")
}


def test_every_kernel_is_launched():
    assert {name_of(kernel) for kernel, _ in launches(np.ones((8, 6)))} == KERNELS


@pytest.mark.parametrize("layout", LAYOUTS)
def test_numba_passes_each_layout_as_it_is(layout):
    for kernel, arguments in launches(LAYOUTS[layout](np.ones((8, 6), np.float32))):
        for value in arguments:
            kind, passed, launcher = kernel.typeof_pyval(value), [], _Kernel.__new__(_Kernel)
            launcher.extensions = []
            launcher._prepare_args(kind, value, 1, [], passed)
            if isinstance(kind, types.Array) and value.values.size:
                shape, strides = np.reshape(passed[5:], (2, -1))
                assert (passed[4], tuple(shape)) == (value.values.ctypes.data, value.shape)
                assert list(strides[shape > 1]) == list(np.array(value.strides)[shape > 1])
                assert kind.layout == "A" or value.values.flags[kind.layout]


@pytest.mark.parametrize(
    ("index", "is_copied"),
    [(np.s_[::-1], True), (np.s_[:, ::-1], True), (np.s_[:, 0], True), (np.s_[::2, 1:], False)],
)
def test_strides_that_cupy_handles_badly_are_copied_away(index, is_copied):
    """The views are real CuPy arrays, over memory that nothing reads."""
    memory = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(4096, 240, None, 0), 0)
    view = cupy.ndarray((10, 3), np.float64, memory)[index]
    block = SimpleNamespace(ndim=view.ndim, flags=view.flags, strides=view.strides, copy=object)
    assert (devices.gpu.compact(block) is not block) == is_copied


@contextmanager
def a_card_to_compile_for():
    card, usual = SimpleNamespace(compute_capability=(8, 0)), _Linker._get_linker_options

    def verbose(linker, ptx):
        return replace(usual(linker, ptx), ptxas_options=["-v"], no_cache=True, verbose=True)

    with (
        patch("numba.cuda.dispatcher.get_current_device", lambda: card),
        patch.object(contexts, "get_context", lambda: SimpleNamespace(device=card)),
        patch.object(_Linker, "_get_linker_options", verbose),
    ):
        yield


def compiled(name, X):
    kernel, arguments = next(launch for launch in launches(X) if name_of(launch[0]) == name)
    signature = tuple(map(kernel.typeof_pyval, arguments))
    return kernel, signature, _Kernel(kernel.py_func, signature, **kernel.targetoptions)


@pytest.mark.parametrize(("dtype", "layout"), [("float64", "C order"), ("float32", "strided")])
@pytest.mark.parametrize("name", sorted(KERNELS))
def test_links_without_spills(name, dtype, layout):
    with a_card_to_compile_for():
        library = compiled(name, LAYOUTS[layout](np.ones((8, 6), dtype)))[2].library
        for card in CARDS:
            assert library.get_cubin(cc=card).code.startswith(b"\x7fELF")
            report = library.get_linkerinfo(card)
            assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}, report
            # A block has 65,536 registers, and the largest have 512 threads.
            assert int(re.search(r"Used (\d+) registers", report)[1]) <= 128, report


def test_a_kernel_keeps_its_machine_code_in_the_cache():
    with a_card_to_compile_for():
        kernel, _, fresh = compiled("columns._rescale", np.ones((8, 6)))
        code = fresh.library.get_cubin().code
        with patch.object(_Linker, "complete", None):
            loaded = pickle.loads(kernel._cache.to_bytes(fresh))
            assert loaded.library.get_cubin().code == code
