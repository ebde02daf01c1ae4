"""Scaling, trimming, PCA, kernel density and codensity beside their fastest peers."""

from functools import partial

import numpy as np
import pytest
from KDEpy import FFTKDE
from numpy.testing import assert_allclose, assert_array_equal
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from sklearn import decomposition, neighbors, pipeline, preprocessing

import flamefold
from inputs import cloud, correlated, field, manifold, size


@pytest.mark.parametrize("rows", [10**6, 10**7])
def test_kernel_density(race, rows):
    X = correlated(rows, 1)
    X /= X.std()
    x = X[:, 0]

    def kdepy():
        h = (4 * x.std() / (3 * rows)) ** 0.2
        density = np.interp(x, *FFTKDE(bw=h).fit(x).evaluate(1024))
        weights = (density.min() / density)[:, None]
        return weights, X * weights

    race(
        f"`KernelDensity`, {size(rows)} rows",
        lambda: flamefold.KernelDensity(X, x),
        {"KDEpy": kdepy},
        target=4,
        agree=lambda ours, theirs: assert_allclose(ours.weights, theirs[0], rtol=0.1),
    )


@pytest.mark.parametrize(
    ("make", "rows", "width", "target"),
    [
        (cloud, 10**6, 2, 4),
        (cloud, 10**6, 3, 4),
        (field, 10**6, 2, 3),
        (field, 10**6, 3, 3),
        (cloud, 300_000, 5, 2.5),
        (manifold, 300_000, 10, 2.5),
        (cloud, 50_000, 10, 2.5),
        (manifold, 100_000, 53, 1),
        (cloud, 20_000, 53, 1),
    ],
)
def test_codensity(race, make, rows, width, target):
    X = make(rows, width)
    peers = {
        "pykdtree": lambda: KDTree(X).query(X, 11)[0][:, 10],
        "SciPy": lambda: cKDTree(X, balanced_tree=False).query(X, [11], workers=-1)[0][:, 0],
    }
    if width > 15:
        brute = neighbors.NearestNeighbors(n_neighbors=11, algorithm="brute", n_jobs=-1)
        peers["scikit-learn"] = lambda: brute.fit(X).kneighbors(X)[0][:, 10]
    race(
        f"Codensity, {make.__name__}, {size(rows, width)}",
        lambda: flamefold.DensityEstimation(X, 10).kth_nearest_neighbor_codensity(),
        peers,
        target=target,
        agree=partial(assert_allclose, rtol=1e-9),
    )


@pytest.mark.parametrize(("rows", "width", "target"), [(4 * 10**6, 11, 3), (10**6, 53, 2)])
def test_trimming(race, rows, width, target):
    X = correlated(rows, width)

    def by_hand():
        deviations = X - np.ones(rows) @ X / rows
        values, vectors = np.linalg.eigh(deviations.T @ deviations / (rows - 1))
        white = deviations @ (vectors / np.sqrt(values))
        squares = np.einsum("ij,ij->i", white, white)
        beyond = squares > 0.25 * squares.max()
        return np.flatnonzero(~beyond), np.flatnonzero(beyond)

    race(
        f"Trimming, {size(rows, width)}",
        lambda: flamefold.outlier_detection(X, "auto"),
        {"NumPy": by_hand},
        target=target,
        agree=lambda ours, theirs: assert_array_equal(ours[1], theirs[1]),
    )


@pytest.mark.parametrize(("rows", "width"), [(4 * 10**6, 11), (10**6, 53)])
def test_center_scale(race, rows, width):
    X = correlated(rows, width)
    race(
        f"`center_scale`, {size(rows, width)}",
        lambda: flamefold.center_scale(X, "auto")[0],
        {"scikit-learn": lambda: preprocessing.StandardScaler().fit_transform(X)},
        target=8,
        agree=lambda ours, theirs: assert_allclose(ours[::97], theirs[::97], atol=1e-10),
    )


@pytest.mark.parametrize(("rows", "width", "target"), [(4 * 10**6, 11, 8), (10**6, 53, 4)])
def test_pca(race, rows, width, target):
    X = correlated(rows, width)
    peer = pipeline.make_pipeline(
        preprocessing.StandardScaler(), decomposition.PCA(3, svd_solver="covariance_eigh")
    )
    race(
        f"`PCA` and `transform`, {size(rows, width)}",
        lambda: flamefold.PCA(X, "auto", 3).transform(X),
        {"scikit-learn": lambda: peer.fit_transform(X)},
        target=target,
        agree=partial(assert_allclose, atol=1e-7),
    )
