"""Dask arrays held by two single-threaded workers, beside dask-ml."""

import dask.array as da
import numpy as np
import pytest
from dask_ml import decomposition, preprocessing
from distributed import Client, wait
from numpy.testing import assert_allclose

import flamefold
from inputs import correlated


def held(array):
    array = array.persist()
    wait(array)
    return array


@pytest.fixture(scope="module")
def X():
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ):
        yield held(
            da.random.default_rng(0).gamma(2.0, size=(8 * 10**6, 14), chunks=(10**6, 14))
            @ correlated(14, 14)
        )


def agree(ours, theirs):
    assert_allclose(*(np.abs(result[:999].compute()) for result in (ours, theirs)), atol=1e-7)


def test_scaling(race, X):
    race(
        "`center_scale` on Dask, 8e6 × 14",
        lambda: held(flamefold.center_scale(X, "auto")[0]),
        {"dask-ml": lambda: held(preprocessing.StandardScaler().fit_transform(X))},
        target=3,
        agree=agree,
    )


def test_pca(race, X):
    def peer():
        scaled = preprocessing.StandardScaler().fit_transform(X)
        return held(decomposition.PCA(3, svd_solver="full").fit_transform(scaled))

    race(
        "`PCA` and `transform` on Dask, 8e6 × 14",
        lambda: held(flamefold.PCA(X, "auto", 3).transform(X)),
        {"dask-ml": peer},
        target=3,
        agree=agree,
    )
