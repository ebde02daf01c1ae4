import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import naive
from flamefold import MahalanobisScorer, mahalanobis_distance, outlier_detection
from samples import correlated


@pytest.mark.parametrize(("n", "width"), [(30, 1), (131, 6), (110, 100)])
def test_distances_match_the_formula(on, n, width):
    X = correlated(n, width)
    assert_allclose(on(mahalanobis_distance)(X), naive.mahalanobis(X), rtol=1e-9)


def test_trimming_splits_the_rows_at_a_share_of_the_largest_distance(on, capsys):
    X = correlated(150, 4)
    beyond = naive.mahalanobis(X) > 0.6 * naive.mahalanobis(X).max()
    ordinary, outliers = on(outlier_detection)(
        X, "range", "multivariate trimming", 0.6, verbose=True
    )
    assert_array_equal(ordinary, np.flatnonzero(~beyond))
    assert_array_equal(outliers, np.flatnonzero(beyond))
    assert f"{beyond.sum()} of 150" in capsys.readouterr().out


@pytest.mark.parametrize("scaling", ["auto", "none", "0to1"])
def test_pc_classifier(on, scaling):
    X = correlated(140, 6)
    outliers = on(outlier_detection)(X, scaling, "PC CLASSIFIER", quantile_threshold=0.9)[1]
    assert_array_equal(outliers, naive.pc_classifier(X, scaling, 0.9))


@pytest.mark.parametrize("scaling", ["auto", "none"])
def test_pc_classifier_on_fractions_that_sum_to_one(flames, scaling):
    X = np.delete(flames.X, 9, axis=1)
    outliers = outlier_detection(X, scaling, "PC CLASSIFIER")[1]
    assert_array_equal(outliers, naive.pc_classifier(X, scaling, 0.9899))


def test_raw_deviations(on):
    X = correlated(90, 3)
    deviations, S = X - X.mean(0), naive.pca(X, "auto")[1]
    distances = np.sqrt(np.sum(deviations @ np.linalg.pinv(S) * deviations, axis=1))
    outliers = on(outlier_detection)(X, "auto", deviations="raw")[1]
    assert_array_equal(outliers, np.flatnonzero(distances > 0.5 * distances.max()))


def test_units_hide_no_outlier(on):
    X = np.random.default_rng(0).normal(size=(200, 2))
    X[0] = 0, 12
    assert_array_equal(on(outlier_detection)(X * [1e3, 1e-3], "auto")[1], [0])


def test_columns_that_sum_to_one(on):
    t = np.array([0.1, 0.2, 0.3, 0.8])
    assert_allclose(
        on(mahalanobis_distance)(np.c_[t, 1 - t]) ** 2, 0.75 * np.array([25, 9, 1, 81]) / 29
    )


@pytest.mark.parametrize("method", ["MULTIVARIATE TRIMMING", "PC CLASSIFIER"])
@pytest.mark.parametrize("scaling", ["auto", "0to1"])
def test_constant_columns_add_nothing(method, scaling):
    X = correlated(300, 4)
    padded = outlier_detection(np.insert(X, 2, 0.1, axis=1), scaling, method)[1]
    assert_array_equal(padded, outlier_detection(X, scaling, method)[1])
    assert outlier_detection(np.ones((5, 2)), scaling, method)[1].size == 0


def test_a_new_row_that_leaves_a_constant_stands_out():
    X = np.c_[correlated(300, 2), np.full(300, 101325.0), np.zeros(300)]
    scores = MahalanobisScorer(X).score(X[0] + np.diag([0, 0, 1013.25, 0.01]))
    assert_allclose(scores[:2], mahalanobis_distance(X[:, :2])[0])
    assert (scores[2:] > 20).all()


def test_noise_draws_one_warning_at_the_callers_line(flames):
    with pytest.warns(UserWarning, match="nearly constant in column 9,") as caught:
        outlier_detection(flames.X, "auto")
    assert [warning.filename for warning in caught] == [__file__]
