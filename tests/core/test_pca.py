import itertools
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import naive
from flamefold import PCA, PreProcessing, karhunen_loeve
from flamefold.combustion import reconstruction_quality
from samples import correlated


@pytest.mark.parametrize("use_eigendec", [True, False])
@pytest.mark.parametrize(
    ("scaling", "nocenter"), [("auto", False), ("0to1", False), ("vast", True)]
)
def test_matches_the_svd(on, scaling, nocenter, use_eigendec):
    X = correlated(90, 5)
    X_cs, S, values, A = naive.pca(X, scaling, nocenter)
    pca = on(PCA)(X, scaling, 2, use_eigendec, nocenter)
    assert_allclose(pca.S, S, rtol=1e-11)
    assert_allclose(pca.eigenvalues, values, rtol=1e-11)
    assert_allclose(pca.L, values / values.sum(), rtol=1e-11)
    assert_allclose(pca.A, A, atol=1e-11)
    assert_allclose(pca.X_cs, X_cs, atol=1e-12)
    assert_allclose(pca.transform(X), X_cs @ A[:, :2], atol=1e-11)
    assert_allclose(pca.transform(X, nocenter=True), X / pca.X_scale @ A[:, :2], atol=1e-10)


def test_reconstruction_and_loadings(on):
    X = correlated(80, 6)
    pca = on(PCA)(X, "pareto", 3)
    scores = pca.transform(X)
    rebuilt = pca.reconstruct(scores)
    assert_allclose(rebuilt, scores @ pca.A[:, :3].T * pca.X_scale + pca.X_center)
    assert_allclose(pca.reconstruct(scores, nocenter=True), rebuilt - pca.X_center)
    assert_allclose(pca.calculate_r2(X), 1 - ((X - rebuilt) ** 2).mean(0) / X.var(0))
    assert_allclose(pca.loadings, np.corrcoef(X.T, scores.T)[:6, 6:])
    assert_allclose(pca.tqj, pca.loadings**2)
    assert_allclose(pca.tq, pca.calculate_r2(X))


@pytest.mark.parametrize("use_eigendec", [True, False])
def test_more_columns_than_rows(on, use_eigendec):
    X = correlated(6, 45)
    _, S, values, A = naive.pca(X, "auto")
    pca = on(PCA)(X, "auto", 0, use_eigendec)
    assert_allclose(pca.eigenvalues, values, atol=1e-12)
    assert_allclose(pca.A[:, :5], A[:, :5], atol=1e-12)
    assert_allclose(pca.A.T @ pca.A, np.eye(6), atol=1e-12)
    assert_allclose(pca.S, S, atol=1e-12)
    assert_allclose(pca.reconstruct(pca.transform(X)), X)


@pytest.mark.parametrize("use_eigendec", [True, False])
@pytest.mark.parametrize("shape", [(60, 4), (8, 30), (130, 100)])
def test_whole_weights_repeat_rows(shape, use_eigendec):
    X, weights = correlated(*shape), np.arange(shape[0]) % 3
    weighted = PCA(X, "auto", 2, use_eigendec, weights=weights)
    repeated = PCA(np.repeat(X, weights, axis=0), "auto", 2)
    assert_allclose(weighted.L[:3], repeated.L[:3])
    assert_allclose(weighted.transform(X), repeated.transform(X), atol=1e-10)
    assert_allclose(weighted.eigenvalues.sum(), shape[1] * shape[0] / (shape[0] - 1))


@pytest.mark.parametrize("use_eigendec", [True, False])
@pytest.mark.parametrize("shape", [(20, 3), (6, 9)])
def test_a_row_of_weight_zero_may_hold_nan(shape, use_eigendec):
    X = correlated(*shape)
    X[0] = np.nan
    masked = PCA(X, "auto", 2, use_eigendec, weights=np.arange(len(X)) > 0)
    assert_allclose(masked.L[:3], PCA(X[1:]).L[:3])


def test_a_shuffle_after_the_fit_is_noticed():
    pca = PCA(X := correlated(40, 3))
    np.random.default_rng(0).shuffle(X)
    with pytest.raises(ValueError, match="X has changed"):
        _ = pca.X_cs


def test_a_fit_can_be_pickled(on):
    X = correlated(30, 3)
    pca = PCA(on.send(X))
    assert_array_equal(on(pickle.loads(pickle.dumps(pca))).A, on(pca).A)


def test_choosing_components():
    X = correlated(200, 6)
    pca = PCA(X, "auto")
    assert (pca.n_components, pca.n_variables, pca.scaling) == (6, 6, "auto")
    pca.n_components = np.int64(2)
    assert (pca.transform(X).shape, pca.n_components_init) == ((200, 2), 6)
    pca.n_components = 0.9
    assert pca.L[: pca.n_components - 1].sum() < 0.9 <= pca.L[: pca.n_components].sum()
    pca.n_components = "Kaiser"
    assert pca.n_components == np.sum(np.linalg.eigvalsh(np.corrcoef(X.T)) > 1)
    assert PCA([[1, 1], [1, -1], [-1, 1], [-1, -1]], "auto", "kaiser").n_components == 1
    for bad in (7, -1, 2.5, "all", True):
        with pytest.raises(ValueError, match="n_components"):
            pca.n_components = bad


def test_covariance_comes_after_centring(on):
    X = 1e9 + np.tile([[1.0, -1], [-1, 1]], (10, 1))
    with pytest.warns(UserWarning, match="nearly constant in columns 0, 1"):
        assert_allclose(on(PCA)(X, "none").eigenvalues, [40 / 19, 0], atol=1e-14)


def test_qr_keeps_a_small_eigenvalue(on):
    X = np.tile([[1, 1], [-1, -1], [1e-9, -1e-9], [-1e-9, 1e-9]], (10, 1))
    values = on(PCA)(X, "none", use_eigendec=False).eigenvalues
    assert_allclose(values[1] / values[0], 1e-18, rtol=1e-5)


def test_signs_do_not_depend_on_row_order():
    for rows in itertools.permutations([[1, -1], [-1, 1], [3, -3], [-3, 3]]):
        assert_array_equal(np.sign(PCA(rows).A), [[1, 1], [-1, 1]])


def test_later_changes_cannot_reach_a_fit():
    X = correlated(40, 3)
    pca, original = PCA(X), X.copy()
    scores = pca.transform(X)
    pca.A[:], pca.X_center[:], X[3, 1] = 0, 0, X[3, 1] + 0.1
    assert_array_equal(pca.transform(original), scores)
    with pytest.raises(ValueError, match="X has changed"):
        _ = pca.X_cs


@pytest.mark.parametrize("mean_free", [False, True])
@pytest.mark.parametrize("shape", [(4, 50), (50, 4)])
def test_karhunen_loeve(on, shape, mean_free):
    A = correlated(*shape)
    centred = A if mean_free else A - A.mean(1, keepdims=True)
    result, values, vectors = on(karhunen_loeve)(A, 2, mean_free)
    assert_allclose(values, np.linalg.eigvalsh(centred @ centred.T)[-4:], atol=1e-8)
    assert_allclose(centred @ centred.T @ vectors, vectors * values, atol=1e-8)
    assert_allclose(result, vectors[:, :-3:-1].T @ centred, atol=1e-9)


def test_karhunen_loeve_of_one_sample():
    assert_array_equal(karhunen_loeve([[1], [2]], 1).result, [[1], [2]])


def test_a_pickle_is_a_whole_copy():
    pca = PCA(correlated(50, 3))
    assert_allclose(pickle.loads(pickle.dumps(pca)).X_cs, pca.X_cs)


@pytest.mark.parametrize("form", ["S_{}", "{}_dot", "omega_Y_{}"])
@pytest.mark.parametrize(
    "fitted", [["T", "Y_H2", "Y_H"], ["Y_HO2", "Y_H2", "Y_H"], ["T", "H2", "H"]]
)
def test_source_terms_in_another_order_are_refused(fitted, form):
    X = correlated(50, 3)
    pca = PCA(pd.DataFrame(X, columns=fitted))
    sources = pd.DataFrame(X, columns=[form.format(name.removeprefix("Y_")) for name in fitted])
    assert_allclose(pca.transform(sources, nocenter=True), pca.transform(X, nocenter=True))
    with pytest.raises(ValueError, match="in another place"):
        pca.transform(sources.iloc[:, [0, 2, 1]], nocenter=True)


@pytest.mark.parametrize(
    "names",
    [["S_T", "S_Y_H2", "S_Y_S"], ["T_dot", "H2_dot", "S_dot"], ["hrr", "omega_H2", "omega_S"]],
)
def test_source_terms_are_never_centred(names):
    X = correlated(50, 3)
    states, sources = pd.DataFrame(X, columns=["T", "Y_H2", "Y_S"]), pd.DataFrame(X, columns=names)
    pca, uncentred = PCA(states), PCA(states, nocenter=True)
    quality, scale = partial(reconstruction_quality, pca), PreProcessing(states, "auto").transform
    for call in (pca.transform, pca.calculate_r2, quality, scale):
        with pytest.raises(ValueError, match=r"source terms .*nocenter=True"):
            call(sources)
    assert_allclose(uncentred.transform(sources), uncentred.transform(X))
    assert_allclose(pca.transform(states.add_suffix("_test")), pca.transform(X))


def test_r2_of_a_subnormal_spread_does_not_depend_on_the_units():
    X = correlated(50, 3)
    pca = PCA(X, "auto", 2, nocenter=True)
    assert_allclose(pca.calculate_r2(X * 1e-311), pca.calculate_r2(X), rtol=1e-6)


@pytest.mark.parametrize("shape", [(200, 12), (9, 30)])
@pytest.mark.parametrize("scaling", ["none", "range", "median", "auto"])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_kaiser_compares_with_the_mean_eigenvalue(shape, scaling, unit):
    X = np.random.default_rng(0).gamma(0.5, size=shape) * unit
    pca = PCA(X, scaling, "kaiser")
    values = np.linalg.eigvalsh(np.cov(pca.X_cs.T))
    assert pca.n_components == np.sum(values > values.mean()) > 1
