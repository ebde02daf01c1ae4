"""The GPU beside its peers on data that is already there, and beside the CPU on host data."""

from functools import partial
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose

import flamefold
from flamefold import io, jobs
from flamefold._engine.dispatch import gpu_obstacle
from inputs import cloud, manifold, size

if obstacle := gpu_obstacle():
    pytest.skip(f"these benchmarks need a GPU: {obstacle}", allow_module_level=True)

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
    assert_allclose(*(abs(result[:9999]).get() for result in (ours, theirs)), atol=1e-6)


@pytest.fixture(scope="module", params=[(ROWS, 11), (ROWS // 10, 53)], ids=str)
def X(request):
    rows, width = request.param
    cupy.get_default_memory_pool().free_all_blocks()
    mixing = np.eye(width) + np.random.default_rng(0).random((width, width))
    return cupy.random.default_rng(0).random((rows, width)) ** 3 @ cupy.asarray(mixing)


@pytest.mark.parametrize(
    ("make", "rows", "width"), [(cloud, 10**7, 3), (cloud, 10**5, 3), (manifold, 10**6, 10)]
)
def test_codensity(race, make, rows, width):
    X = cupy.asarray(make(rows, width))
    race(
        f"Codensity, {make.__name__}, {size(rows, width)}",
        finished(lambda: flamefold.DensityEstimation(X, 10).kth_nearest_neighbor_codensity()),
        {"cupyx": finished(lambda: KDTree(X).query(X, 11)[0][:, 10])},
        target=2,
        agree=agree,
    )


# These peers are written once for CuPy and PyTorch, which `xp` stands for.
def scaled(xp, X):
    deviations = X - X.mean(0)
    deviations /= xp.sqrt((deviations * deviations).mean(0))
    return deviations


def trimmed(xp, X):
    deviations = X - X.mean(0)
    values, vectors = xp.linalg.eigh(deviations.T @ deviations)
    distances = xp.linalg.norm(deviations @ (vectors / xp.sqrt(values)), axis=1)
    beyond = distances > 0.5 * distances.max()
    return xp.where(~beyond)[0], xp.where(beyond)[0]


def projected(xp, X):
    Z = scaled(xp, X)
    return Z @ xp.linalg.eigh(Z.T @ Z)[1][:, [-1, -2, -3]]


def binned(xp, X):
    """The standard deviation of each column in 40 bins of the first."""
    x = X[:, 0] + 0.0
    labels = xp.asarray(((x - x.min()) / (x.max() - x.min()) * 40).clip(0, 39), dtype=xp.int64)
    counts, spreads = xp.bincount(labels), []
    for column in X.T:
        mean, square = (xp.bincount(labels, weights=v) / counts for v in (column, column * column))
        spreads.append(xp.sqrt((square - mean * mean).clip(0, None))[counts > 0])
    return xp.stack(spreads).T


LINEAR = {
    "Trimming": (
        lambda X: flamefold.outlier_detection(X, "auto")[1],
        lambda xp, X: trimmed(xp, X)[1],
    ),
    "`center_scale`": (lambda X: flamefold.center_scale(X, "auto")[0], scaled),
    "`PCA` and `transform`": (lambda X: flamefold.PCA(X, "auto", 3).transform(X), projected),
    "`ConditionalStatistics`": (
        lambda X: flamefold.ConditionalStatistics(X, X[:, 0], 40).conditional_standard_deviation,
        binned,
    ),
}


def with_torch(peer, X):
    import torch

    return cupy.from_dlpack(peer(torch, torch.from_dlpack(X)))


@pytest.mark.parametrize("title", LINEAR)
def test_linear(race, X, title):
    ours, peer = LINEAR[title]
    peers = {"CuPy": finished(partial(peer, cupy, X))}
    if find_spec("torch") and ROWS == 10**8:  # Its memory pool needs as much room again.
        peers["PyTorch"] = finished(partial(with_torch, peer, X))
    race(f"{title}, {size(*X.shape)}", finished(partial(ours, X)), peers, target=2, agree=agree)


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


def codensity(X):
    return flamefold.DensityEstimation(X, 10).kth_nearest_neighbor_codensity()


HOST_TO_HOST = [
    ("`center_scale`", 10**7, 11, lambda X: flamefold.center_scale(X, "auto")[0]),
    ("Mahalanobis distance", 10**7, 11, flamefold.mahalanobis_distance),
    ("Mahalanobis distance", 2 * 10**5, 500, flamefold.mahalanobis_distance),
    ("Kernel-density weights", 10**7, 1, flamefold.kernel_density_weights),
    ("Codensity", 10**5, 3, codensity),
    ("Codensity", 10**7, 3, codensity),
    ("Codensity", 5 * 10**7, 3, codensity),
]


def on(backend, call, *arguments):
    with flamefold.use(backend=backend):
        return call(*arguments)


@pytest.mark.parametrize(("title", "rows", "width", "call"), HOST_TO_HOST)
def test_host_to_host(race, title, rows, width, call):
    """A ratio above 1 means that the GPU repays the transfer, once it has started."""
    X = cupy.random.default_rng(0).standard_normal((rows, width)).get()
    race(
        f"{title} from the host, {size(rows, width)}",
        partial(on, "gpu", call, X),
        {"the CPU": partial(on, "cpu", call, X)},
        target=None,
        agree=lambda ours, theirs: assert_allclose(ours[:9999], theirs[:9999], atol=1e-9),
    )


def test_the_default_job(race, tmp_path):
    rows, width = 10**7, 14
    np.save(source := tmp_path / "in.npy", manifold(rows, width))

    def job(backend):
        jobs.run(source, tmp_path / backend, backend=backend, overwrite=True)
        return io.read(tmp_path / backend / "data.parquet").batch(0, 999, "codensity")[0]

    race(
        f"The default job from .npy, {size(rows, width)}",
        partial(job, "gpu"),
        {"the CPU": partial(job, "cpu")},
        target=None,
        agree=partial(assert_allclose, rtol=1e-6),
    )
