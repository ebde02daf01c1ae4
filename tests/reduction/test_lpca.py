import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import flamefold as ff
from flamefold.combustion import reconstruction_quality
from samples import correlated

X = correlated(90, 4)
IDX = np.where(X[:, 0] > np.median(X[:, 0]), 7, -2)
NEW = correlated(40, 4, 1)


@pytest.mark.parametrize(
    "options",
    [
        ("auto", 2),
        ("0to1", 1),
        ("median", 2),
        ("vast_2", 0.9),
        ("range", 3, False),
        ("max", 2, True, True),
    ],
    ids=str,
)
def test_is_a_pca_in_each_cluster(on, options):
    model = on(ff.LPCA)(X, IDX, *options, weights=X[:, 1])
    scores, rebuilt = model.transform(X, IDX), model.X_reconstructed
    assert_allclose(model.reconstruct(scores, IDX), rebuilt)
    for place, label in enumerate([-2, 7]):
        own = label == IDX
        pca = ff.PCA(X[own], *options, weights=X[own, 1])
        kept, expected = pca.n_components, pca.transform(X[own])
        assert_allclose(model.A[place], pca.A[:, :kept], atol=1e-9)
        assert_allclose(model.L[place], pca.L[:kept])
        for name in ("S", "loadings", "tq", "tqj"):
            assert_allclose(getattr(model, name)[place], getattr(pca, name), atol=1e-9)
        assert_allclose(model.principal_components[place], expected, atol=1e-9)
        assert_allclose(rebuilt[own], pca.reconstruct(expected))
        errors = np.average((rebuilt[own] - X[own]) ** 2, 0, X[own, 1])
        variances = np.diag(np.cov(X[own].T, aweights=X[own, 1], ddof=0))
        assert model.R2[place] == pytest.approx(np.mean(1 - errors / variances))


def with_flat_cluster():
    """Label 0 has a nearly constant column, and label 1 a single row."""
    data, idx = X.copy(), np.arange(90) % 4
    idx[5:][idx[5:] == 1] = 2
    data[idx == 0, 1] = 3 + 1e-9 * np.arange(23)
    return data, idx


def test_a_locally_constant_column_keeps_its_place_and_values(on):
    data, idx = with_flat_cluster()
    model = on(ff.LPCA)(data, idx)
    assert [list(own) for own in model.idx_retained_in_clusters][:2] == [[0, 2, 3], []]
    assert [A.shape for A in model.A] == [(3, 3), (0, 0), (4, 4), (4, 4)]
    assert [own.shape for own in model.principal_components][:2] == [(23, 3), (1, 0)]
    assert_allclose(model.X_reconstructed, data)
    assert_array_equal(model.X_reconstructed[idx == 0, 1], data[idx == 0, 1])


@pytest.mark.parametrize(("data", "idx"), [(X, IDX), with_flat_cluster()])
def test_a_new_row_goes_to_the_cluster_that_rebuilds_it_best(on, data, idx):
    model, labels = ff.LPCA(data, idx, "auto", 2), np.unique(idx)
    errors = []
    for label in labels:
        forced = np.full(len(NEW), label)
        rebuilt = model.reconstruct(model.transform(NEW, forced), forced)
        errors.append(np.sum(((rebuilt - NEW) / data.std(0)) ** 2, axis=1))
    best = labels[np.argmin(errors, axis=0)]
    assert_array_equal(on(model.predict)(NEW), best)
    assert_allclose(on(model.transform)(NEW), model.transform(NEW, best))


def test_with_all_components_it_goes_to_the_nearest_centre():
    model = ff.LPCA(X, IDX)
    squares = np.sum(((NEW[:, None] - model.centers) / X.std(0)) ** 2, axis=2)
    assert_array_equal(model.predict(NEW), np.array([-2, 7])[squares.argmin(1)])


def test_source_terms_are_the_rate_of_change_of_the_scores():
    model, sources = ff.LPCA(X, IDX, "auto", 2), X[::-1]
    change = model.transform(X + sources, IDX) - model.transform(X, IDX)
    assert_allclose(model.transform(sources, IDX, nocenter=True), change)
    with pytest.raises(ValueError, match="nocenter=True needs idx"):
        model.transform(sources, nocenter=True)


@pytest.mark.parametrize("metric", ["pearson", "spearman"])
def test_local_correlation(on, metric):
    model, variable = ff.LPCA(X, IDX, "auto", 2), np.round(X[:, 3])
    correlate = getattr(stats, f"{metric}r")
    scores = model.transform(X, IDX)[:, 1]
    expected = [correlate(scores[label == IDX], variable[label == IDX])[0] for label in (-2, 7)]
    r, weighted, plain = on(ff.LPCA)(X, IDX, "auto", 2).local_correlation(variable, 1, metric)
    assert_allclose(r, expected)
    assert_allclose([weighted, plain], np.abs(expected).mean())
    assert_allclose(model.local_correlation(variable, 1, metric, "abs-percent")[0], 100 * abs(r))


def test_reconstruction_quality_takes_local_models(on):
    model = ff.LPCA(X, IDX, "auto", 2)
    for clusters in (None, IDX):
        quality = on(reconstruction_quality)(model, X, clusters=clusters, mass_fractions=[1, 2])
        idx = model.predict(X) if clusters is None else clusters
        for kept in (1, 2):
            rebuilt = model.reconstruct(model.transform(X, idx)[:, :kept], idx)
            assert_allclose(quality.r2[kept - 1], 1 - np.mean((rebuilt - X) ** 2, 0) / X.var(0))
            assert quality.negative[kept - 1] == np.mean((rebuilt[:, 1:3] < -1e-6).any(1))


def test_what_cannot_be_done_is_named():
    data = X.copy()
    model = ff.LPCA(data, IDX, "auto", 2)
    with pytest.raises(ValueError, match=r"idx has the label 0, but .* -2, 7"):
        model.reconstruct(np.ones((3, 2)), [7, 0, 7])
    with pytest.raises(ValueError, match="weights are zero in all the rows of cluster 7"):
        ff.LPCA(X, IDX, weights=IDX < 0)
    with pytest.raises(ValueError, match="nearly so within each cluster"):
        ff.LPCA(X + 1e9, IDX)
    data[3, 2] += 1
    with pytest.raises(ValueError, match="X has changed since this LPCA was fitted"):
        _ = model.X_reconstructed


@pytest.mark.parametrize("option", [1, 2, 3, 4])
def test_sample_pca_counts_a_row_as_often_as_it_is_listed(on, option):
    numbers = np.array([5, 80, 5, 3, 44, 17, 60, 61])
    model, sample = on(ff.SamplePCA)(X, numbers, "auto", 2, option), X[numbers]
    center, scale = (X if option == 2 else sample).mean(0), (X if option == 2 else sample).std(0)
    singular = np.linalg.svd(((X if option == 4 else sample) - center) / scale)[1]
    assert_allclose(model.eigenvalues, singular**2 / np.sum(singular**2))
    assert_allclose(model.C_r, 0 if option == 2 else center)
    assert_allclose(model.D_r, 1 if option == 2 else scale)
    assert_allclose(model.transform(X), model.pc_scores)
    assert model.pc_sources == []


def test_b2_discards_the_heaviest_variable_of_each_weak_component():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 200))
    pca = ff.PCA(np.c_[a, 3 * a + 1e-3 * noise, 2 * b, b + 0.01 * noise[::-1]], "none", 2)
    assert pca.principal_variables().tolist() == [1, 2]
    with pytest.raises(ValueError, match="needs x"):
        pca.principal_variables("M2")


def test_scores_can_be_given_under_pcafolds_name():
    pca = ff.PCA(X, "auto", 2)
    scores = pca.u_scores(X)
    assert_array_equal(pca.reconstruct(principal_components=scores), pca.reconstruct(scores))


def test_wide_clusters_are_decomposed_side_by_side():
    data, idx = np.random.default_rng(0).normal(size=(600, 100)), np.arange(600) % 3
    with ff.use(threads=3):
        model = ff.LPCA(data, idx, "auto", 2)
        with pytest.raises(ValueError, match="zero in all the rows of cluster 1"):
            ff.LPCA(data, idx, weights=1.0 * (idx == 0))
    for label, axes in enumerate(model.A):
        assert_allclose(axes, ff.PCA(data[idx == label], "auto").A[:, :2], atol=1e-9)
