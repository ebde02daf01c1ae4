"""`flamefold doctor --calibrate`: measuring the rates from which `auto` chooses a device."""

import subprocess
import sys
import timeit
from collections.abc import Callable
from dataclasses import astuple
from typing import Any

import numpy as np

import flamefold
from flamefold._core import settings
from flamefold._engine import devices
from flamefold._engine.rates import Rates, Work
from flamefold._neighbors.trees import search_work
from flamefold._summaries.moments import matrix_work

#: The shapes that show the rate of cheap passes, of matrix products and of a search.
NARROW, WIDE, POINTS = (2**22, 8), (2**16, 512), (2**22, 3)
NEIGHBORS = 10

_FIRST_CALL = """
import time, numpy, flamefold
X, start = numpy.random.default_rng(0).random((99, 3)), time.perf_counter()
with flamefold.use(backend="{}"):
    flamefold.DensityEstimation(X, 3)
print(time.perf_counter() - start)
"""


def _seconds(backend: str, call: Callable[[Any], Any], X: Any) -> float:
    def run() -> None:
        call(X)
        devices.gpu.finish()

    with flamefold.use(backend=backend):
        run()  # This compiles.
        return min(timeit.repeat(run, number=1, repeat=3))


def _search(X: Any) -> Any:
    return flamefold.DensityEstimation(X, NEIGHBORS)


def _first_call_seconds(backend: str) -> float:
    """In a new process. The first of the two fills the cache of compiled code."""
    command = [sys.executable, "-c", _FIRST_CALL.format(backend)]
    runs = [subprocess.run(command, capture_output=True, check=True) for _ in range(2)]
    return float(runs[-1].stdout)


def _rates_of(backend: str, arrays: list[Any]) -> list[float]:
    """Seconds for one value, one product and one step of a search."""
    narrow, wide, points = arrays
    trials: list[tuple[Callable[[Any], Any], Any, Work]] = [
        (flamefold.mahalanobis_distance, narrow, matrix_work(narrow.size, NARROW[1])),
        (flamefold.mahalanobis_distance, wide, matrix_work(wide.size, WIDE[1])),
        (_search, points, search_work(*POINTS, NEIGHBORS)),
    ]
    rates = []
    for kind, (call, X, work) in enumerate(trials):
        whole, fixed = _seconds(backend, call, X), _seconds(backend, call, X[: X.shape[0] // 8, :])
        # The difference leaves out what does not grow with the rows, such as an eigenproblem.
        rates.append(max(whole - fixed, whole / 100) * 8 / 7 / astuple(work)[kind])
    return rates


def measure_rates() -> Rates:
    """Time each kind of work on both devices, a transfer, and the start of CUDA."""
    gpu, rng = devices.gpu, np.random.default_rng(0)
    arrays = [rng.standard_normal(shape) for shape in (NARROW, WIDE, POINTS)]
    value, product, search = (rate * settings.threads() for rate in _rates_of("cpu", arrays))
    gpu_value, gpu_product, gpu_search = _rates_of("gpu", list(map(gpu.take, arrays)))
    return Rates(
        core_value=value,
        core_product=product,
        core_search=search,
        gpu_value=gpu_value,
        gpu_product=gpu_product,
        gpu_search=gpu_search,
        byte_sent=_seconds("gpu", gpu.take, arrays[0]) / arrays[0].nbytes,
        launches=_seconds("gpu", _search, arrays[2][:1000]),
        start=max(_first_call_seconds("gpu") - _first_call_seconds("cpu"), 0.0),
    )
