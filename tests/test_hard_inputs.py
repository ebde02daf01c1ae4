"""Small inputs with a known answer, through every call that computes that answer."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import flamefold as ff
from flamefold import tables


def each_of(**calls):
    return pytest.mark.parametrize("call", calls.values(), ids=calls)


def components(X, **options):
    return tables.PrincipalComponents(0, **options).fit(X)


@each_of(
    center_scale=lambda X: ff.center_scale(X, "auto"),
    PreProcessing=lambda X: ff.PreProcessing(X, "auto"),
    PCA=ff.PCA,
    karhunen_loeve=lambda X: ff.karhunen_loeve(X.T, 1),
    Standardize=tables.Standardize(liberal=False).fit,
    PrincipalComponents=lambda X: components(X, standardize=True, liberal=False),
)
def test_a_constant_is_found_despite_rounding(call):
    with pytest.raises(ValueError, match="constant"):
        call(np.full((7, 1), 0.1))


@each_of(
    center_scale=lambda X: ff.center_scale(X, "auto")[1],
    PreProcessing=lambda X: ff.PreProcessing(X).X_center,
    PCA=lambda X: ff.PCA(X).X_center,
    get_centroids=lambda X: ff.get_centroids(X, np.zeros(len(X), int)),
    ConditionalStatistics=lambda X: ff.ConditionalStatistics(X, X[:, 0], 1).conditional_mean,
    Standardize=lambda X: tables.Standardize().fit(X).mean_["x1"],
    ReplaceMissing=lambda X: tables.ReplaceMissing().fit(X).fill_["x1"],
    AutoTransform=lambda X: tables.AutoTransform().fit(X).mean_["x1"],
)
def test_the_mean_of_millions_of_float32(call):
    assert_array_equal(call(np.tile(np.float32([[300, 300], [301, 301]]), (10**6, 1))), 300.5)


@pytest.mark.filterwarnings("ignore:.*nearly constant")
@each_of(
    PCA=lambda X: ff.PCA(X, "none").eigenvalues,
    by_qr=lambda X: ff.PCA(X, "none", use_eigendec=False).eigenvalues,
    karhunen_loeve=lambda X: ff.karhunen_loeve(X.T, 1).eigenvalues[::-1] / 19,
    PrincipalComponents=lambda X: components(X).eigenvalues_,
)
def test_eigenvalues_beside_a_large_mean(call):
    assert_allclose(call(1e9 + np.tile([[1.0, -1], [-1, 1]], (10, 1))), [40 / 19, 0], atol=1e-14)


@each_of(
    by_qr=lambda X: ff.PCA(X, use_eigendec=False).A[:, 0],
    karhunen_loeve=lambda X: ff.karhunen_loeve(X.T, 1).eigenvectors[:, -1],
    PrincipalComponents=lambda X: components(X).components_[0],
)
def test_signs_on_a_tie(call):
    for rows in itertools.permutations([[1, -1], [-1, 1], [3, -3], [-3, 3]]):
        assert_array_equal(np.sign(call(np.array(rows))), [1, -1])


def test_a_scorer_of_columns_that_sum_to_one():
    t = np.array([0.1, 0.2, 0.3, 0.8])
    distances = ff.MahalanobisScorer(X := np.c_[t, 1 - t]).score(X)
    assert_allclose(distances**2, 0.75 * np.array([25, 9, 1, 81]) / 29)


def test_a_scorer_of_distances_that_cancel():
    x = 1e9 + np.array([0.0, 1, 3])
    assert_array_equal(ff.NeighborScorer(x, 2).score(x), [1, 1, 2])


@each_of(
    variable_bins=lambda x: ff.variable_bins(x, 28)[0],
    predefined_variable_bins=lambda x: ff.predefined_variable_bins(x, range(7, 28))[0],
    mixture_fraction_bins=lambda x: ff.mixture_fraction_bins(x / 64, 28, 18 / 64)[0],
    zero_neighborhood_bins=lambda x: ff.zero_neighborhood_bins(x - 18, 15, 25)[0] + 13,
    ConditionalStatistics=lambda x: ff.ConditionalStatistics(x, x, 28).idx,
)
def test_a_value_on_a_border_starts_a_bin(call):
    assert_array_equal(call(np.arange(37.0))[26:28], [20, 21])


def test_a_value_on_a_quantile_starts_a_bin():
    evidence = tables.WeightOfEvidence(bins=4).fit_transform(np.arange(37), np.arange(37) >= 27)
    assert_array_equal(evidence > 0, np.arange(37) >= 27)


@each_of(
    center_scale=lambda x: ff.center_scale(x, "0to1")[0],
    Normalize=tables.Normalize().fit_transform,
)
@pytest.mark.parametrize("x", [np.int8([-100, 0, 100]), np.array([1, 2, 3]) * 1e-20], ids=str)
def test_a_range_too_wide_for_its_type_or_tiny(call, x):
    assert_allclose(call(x), [0, 0.5, 1], atol=1e-15)


@each_of(
    percentage=lambda sampler: sampler.percentage(20),
    manual=lambda sampler: sampler.manual({0: 20, 1: 20}),
    number=lambda sampler: sampler.number(2),
    balanced=lambda sampler: sampler.balanced(2),
)
def test_a_cluster_without_a_training_row_is_named(call):
    with pytest.warns(UserWarning, match=r"No training row comes from cluster (0, )?1\."):
        call(ff.DataSampler([0] * 48 + [1] * 2))


@each_of(
    levels=tables.WeightOfEvidence(usage={0: "transform"}).fit_transform,
    bins=tables.WeightOfEvidence(bins=2).fit_transform,
)
def test_evidence_with_a_zero_count(call):
    evidence = call([0, 0, 0, 1, 1], [1, 0, 0, 1, 1])
    assert_allclose(evidence, np.log([1 / 3] * 3 + [2.5 / 3 / 0.25] * 2))


@pytest.mark.parametrize(
    "step",
    [
        tables.Standardize(),
        tables.Normalize(),
        tables.ClipOutliers(min_values=0),
        tables.Binarize(usage={1: "transform"}),
        tables.WeightOfEvidence(bins=2),
        tables.PrincipalComponents(),
        *map(tables.ReplaceMissing, ["mean", "median", "modal", "distribution", "remove"]),
    ],
    ids=repr,
)
@pytest.mark.parametrize("gap", [np.nan, None])
def test_an_all_missing_column_stays(step, gap):
    with pytest.warns(UserWarning, match="'x1': all its values are missing"):
        result = step.fit_transform([[1, gap], [3, gap]], [0, 1])
    assert (result.shape, np.isnan(result).sum()) == ((2, 2), 2)


def test_a_model_gets_no_all_missing_column():
    with pytest.raises(ValueError, match=r"'x1' numerical and complete: all its values"):
        tables.AutoTransform().fit([[1, np.nan], [3, np.nan]])


@each_of(
    degrade_clusters=ff.degrade_clusters,
    flip_clusters=lambda idx: ff.flip_clusters(idx, {}),
    get_populations=ff.get_populations,
    get_centroids=lambda idx: ff.get_centroids([1, 2, 3], idx),
    get_partition=lambda idx: ff.get_partition([1, 2, 3], idx),
    DataSampler=ff.DataSampler,
    idx_test=lambda idx: ff.DataSampler([0, 0, 0], idx),
    plot_2d_clustering=lambda idx: ff.plot_2d_clustering([1, 2, 3], [1, 2, 3], idx),
)
@pytest.mark.parametrize("idx", [[0, np.nan, 1], np.ma.masked_equal([0, -9999, 1], -9999)], ids=str)
def test_a_missing_label_is_named_with_its_row(call, idx):
    with pytest.raises(ValueError, match=r"idx.* at row 1\b"):
        call(idx)


def test_editing_a_samplers_labels_in_place_changes_no_draw():
    sampler = ff.DataSampler([0, 0, 1, 1], random_seed=0)
    expected = sampler.percentage(50)
    sampler.idx[:] = 0
    assert_array_equal(sampler.percentage(50), expected)


def test_eigenvalues_that_overflow_only_as_sums_are_refused():
    with pytest.raises(ValueError, match="leave the range of float64"):
        ff.karhunen_loeve(np.tile([[1e153, -1e153]], 1000), 1)


@pytest.mark.parametrize(("constant", "new"), [(101325, 101325 * 1.01), (0, 0.01)])
def test_a_scorer_notices_a_departure_from_a_constant(constant, new):
    scorer = ff.MahalanobisScorer([[1, constant], [3, constant]])
    assert_allclose(scorer.score([[2, constant], [2, new]]), [0, 0.01 / 1e-7**0.5])
