"""The GPU beside its peers on data that is already there, and beside the CPU on host data."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import flamefold
from flamefold._engine.dispatch import gpu_obstacle
from inputs import cloud, correlated, size

if obstacle := gpu_obstacle():
    pytest.exit(f"These benchmarks need a GPU: {obstacle}.", 1)

import cupy
from cupyx.scipy.spatial import KDTree

# 1e8 rows need 40 GB with the peers' temporaries; a smaller card gets fewer.
ROWS = 10**8 if cupy.cuda.Device().mem_info[0] > 40e9 else 10**7


def finished(call):
    def run():
        result = call()
        cupy.cuda.Device().synchronize()
        return result

    return run


def agree(ours, theirs):
    assert_allclose(*(abs(result[:9999]).get() for result in (ours, theirs)), atol=1e-7)


@pytest.fixture(scope="module")
def X():
    return cupy.random.default_rng(0).random((ROWS, 11)) @ cupy.asarray(correlated(11, 11))


def test_codensity(race):
    X = cupy.asarray(cloud(10**7, 3))
    race(
        "Codensity, 1e7 × 3",
        finished(lambda: flamefold.DensityEstimation(X, 10).kth_nearest_neighbor_codensity()),
        {"cupyx": finished(lambda: KDTree(X).query(X, 11)[0][:, 10])},
        target=2,
        agree=agree,
    )


def scaled(X):
    deviations = X - X.mean(0)
    deviations /= cupy.sqrt(cupy.mean(deviations * deviations, axis=0))
    return deviations


def trimmed(X):
    deviations = X - X.mean(0)
    values, vectors = cupy.linalg.eigh(deviations.T @ deviations)
    distances = cupy.linalg.norm(deviations @ (vectors / cupy.sqrt(values)), axis=1)
    beyond = distances > 0.5 * distances.max()
    return cupy.flatnonzero(~beyond), cupy.flatnonzero(beyond)


def projected(X):
    Z = scaled(X)
    return Z @ cupy.linalg.eigh(Z.T @ Z)[1][:, :-4:-1]


LINEAR = {
    "Trimming": (lambda X: flamefold.outlier_detection(X, "auto")[1], lambda X: trimmed(X)[1]),
    "`center_scale`": (lambda X: flamefold.center_scale(X, "auto")[0], scaled),
    "`PCA` and `transform`": (lambda X: flamefold.PCA(X, "auto", 3).transform(X), projected),
}


@pytest.mark.parametrize("title", LINEAR)
def test_linear(race, X, title):
    ours, peer = (finished(partial(call, X)) for call in LINEAR[title])
    race(f"{title}, {size(ROWS, 11)}", ours, {"CuPy": peer}, target=2, agree=agree)


def test_kernel_density(race):
    x = cupy.random.default_rng(0).standard_normal(10**8)
    with flamefold.use(backend="cpu"):
        expected = flamefold.kernel_density_weights(x.get())[:9999]
    race(
        "Kernel-density weights, 1e8 rows",
        finished(lambda: flamefold.kernel_density_weights(x)),
        {"a copy": finished(x.copy)},
        target=1 / 20,
        agree=lambda ours, _: assert_allclose(ours[:9999].get(), expected, rtol=1e-10),
    )


HOST_TO_HOST = {
    "`center_scale`": (11, lambda X: flamefold.center_scale(X, "auto")[0]),
    "Mahalanobis distance": (11, flamefold.mahalanobis_distance),
    "Kernel-density weights": (1, flamefold.kernel_density_weights),
    "Codensity": (3, lambda X: flamefold.DensityEstimation(X, 10).kth_nearest_neighbor_codensity()),
}


@pytest.mark.parametrize("rows", [10**4, 10**5, 10**6, 10**7])
@pytest.mark.parametrize("title", HOST_TO_HOST)
def test_host_to_host(race, title, rows):
    """A ratio above 1 means that the GPU repays the transfer, which the dispatcher should know."""
    width, call = HOST_TO_HOST[title]
    X = correlated(rows, width)

    def on(backend):
        with flamefold.use(backend=backend):
            return call(X)

    race(
        f"{title} from the host, {size(rows, width)}",
        partial(on, "gpu"),
        {"the CPU": partial(on, "cpu")},
        target=None,
        agree=lambda ours, theirs: assert_allclose(ours[:9999], theirs[:9999], atol=1e-9),
    )


def test_transfer_rate(benchmark, capsys):
    data = np.ones(2**26)
    copy = benchmark.pedantic(finished(lambda: cupy.asarray(data)), rounds=3, warmup_rounds=1)
    assert copy.sum() == data.size
    with capsys.disabled():
        print(f"\nTransfer to the GPU: {data.nbytes / benchmark.stats.stats.min:.2g} bytes/s")
