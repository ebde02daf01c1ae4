"""Every kernel compiles to PTX, which the simulator does not check."""

import importlib
import pkgutil
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from numba import cuda, types

import flamefold_kernels.cuda

LAYOUT, REAL, FLAG = types.UniTuple(types.int64, 3), types.float64, types.boolean
V, M, T, Q = (types.Array(REAL, dimensions, "C") for dimensions in (1, 2, 3, 4))
LABELS, TILES = types.int64[:], types.int64[:, ::1]


def signatures(data):
    block, vector, weights = data[:, :], data[:], REAL[:]
    return {
        "_column_sums": (LAYOUT, block, weights, FLAG, M, V, M, T),
        "_crossed_sums": (LAYOUT, block, weights, V, V, TILES, T, T),
        "_rescale": (LAYOUT, block, block, V, V, FLAG, V),
        "_project": (block, block, V, M, V, FLAG, types.int64, V),
        "_choose_origins": (LAYOUT, block, LABELS, weights, M),
        "_binned_sums": (LAYOUT, block, LABELS, weights, M, V, M, Q),
        "_clear": (LAYOUT, M, T),
        "_cell_moments": (LAYOUT, vector, T, REAL, V, REAL),
        "_collect": (LAYOUT, M, T),
        "_translate": (LAYOUT, M, M, V, T, types.UniTuple(types.int64, 2)),
        "_evaluate": (LAYOUT, vector, V, M, REAL, V, REAL),
        "_search": (M, LABELS, T, REAL, M, LABELS, M, FLAG, block),
    }


KERNELS = {
    name: value
    for module in pkgutil.iter_modules(flamefold_kernels.cuda.__path__)
    for name, value in vars(
        importlib.import_module(f"flamefold_kernels.cuda.{module.name}")
    ).items()
    if isinstance(value, cuda.dispatcher.CUDADispatcher)
}


def test_no_kernel_is_missing_from_the_list():
    assert set(KERNELS) == set(signatures(REAL))


@pytest.mark.parametrize("data", [types.float32, types.float64], ids=str)
@pytest.mark.parametrize("name", KERNELS)
def test_compiles(name, data):
    card = SimpleNamespace(compute_capability=(9, 0))
    with patch("numba.cuda.dispatcher.get_current_device", lambda: card):
        ptx, _ = cuda.compile_ptx(KERNELS[name].py_func, signatures(data)[name], cc=(9, 0))
    assert ".entry" in ptx
    assert ".extern .func" not in ptx  # It would need Numba's run-time library on the device.
