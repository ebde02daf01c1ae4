"""`flamefold doctor`: what is installed, what will be used, and whether the GPU is right."""

import platform
import time
from collections.abc import Callable
from dataclasses import asdict
from importlib import metadata
from typing import Any

import numpy as np

import flamefold
from flamefold import calibration
from flamefold._core import settings
from flamefold._engine import devices, dispatch, rates

PACKAGES = (
    "numpy", "numba", "array-api-compat", "pyarrow", "scikit-learn", "dask",
    "numba-cuda", "cupy", "cupy-cuda12x", "cupy-cuda13x",
)  # fmt: skip
ROWS = 50_001

#: Between them, these launch every CUDA kernel.
CHECKS: dict[str, Callable[[np.ndarray], Any]] = {
    "moments and scaling": lambda X: flamefold.center_scale(X, "auto")[0],
    "covariance and Mahalanobis distance": flamefold.mahalanobis_distance,
    "projection": lambda X: flamefold.PCA(X, "auto", 2).transform(X),
    "kernel sums": lambda X: flamefold.kernel_density_weights(X[:, 0]),
    "sparse kernel sums": lambda X: flamefold.kernel_density_weights(X[:, 0], bandwidth=1e-5),
    "neighbour distances": lambda X: flamefold.DensityEstimation(X, 10).average_knn_distance(),
    "statistics of bins": lambda X: (
        flamefold.ConditionalStatistics(X, np.arange(X.shape[0]), 3).conditional_standard_deviation
    ),
    "sampling": lambda X: flamefold.DataSampler(X[:, 0] > 2, random_seed=0).percentage(30)[0],
}


def _compare(name: str, check: Callable[[np.ndarray], Any], X: np.ndarray) -> bool:
    with flamefold.use(backend="cpu"):
        expected = check(X)
    start = time.perf_counter()
    try:
        with flamefold.use(backend="gpu"):
            error = np.abs(check(X) - expected).max() / np.abs(expected).max()
    except flamefold.GpuError as failure:
        print(f"  FAILED {name}: {failure}")
        return False
    agrees = bool(error < 1e-10)
    seconds = time.perf_counter() - start
    print(f"  {'ok' if agrees else 'FAILED':6} {name}: differs by {error:.0e} ({seconds:.1f} s)")
    return agrees


def _print_rates() -> None:
    if (measured := rates.measured_rates()) is None:
        print("Rates: the defaults. `flamefold doctor --calibrate` measures this machine's.")
        return
    print(f"Rates: measured, in {rates.rates_file()}. Seconds for one of each:")
    for name, seconds in asdict(measured).items():
        print(f"  {name} {seconds:.2g}")


def main(calibrate: bool = False) -> int:
    """Print the report. The exit status is 1 if a GPU fails a check, or cannot be calibrated."""
    print(f"flamefold {flamefold.__version__}, Python {platform.python_version()}")
    for package in PACKAGES:
        for found in metadata.distributions(name=package):
            print(f"  {package} {found.version}")
    print(f"Threads: {settings.threads()}\nBack end: {settings.backend()}")
    if obstacle := dispatch.gpu_obstacle():
        print(f"GPU: none in use, since {obstacle}.")
        return int(calibrate)
    print("GPU:", "; ".join(devices.gpu.cards()))
    print("Its results beside the CPU's, with the time to compile:")
    X = np.random.default_rng(0).gamma(2.0, size=(ROWS, 3))
    agreed = [_compare(name, check, X) for name, check in CHECKS.items()]
    if calibrate and all(agreed):
        rates.keep_rates(calibration.measure_rates())
    _print_rates()
    return int(not all(agreed))
