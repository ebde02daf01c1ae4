import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import naive
from flamefold import PreProcessing, center_scale, invert_center_scale, remove_constant_vars
from flamefold._summaries.scales import SCALES
from samples import correlated


@pytest.mark.parametrize("scaling", SCALES)
def test_every_scaling_matches_its_formula(on, scaling):
    X = correlated(102, 3)
    results = on(center_scale)(X, scaling.upper())
    for got, expected in zip(results, naive.center_scale(X, scaling), strict=True):
        assert_allclose(got, expected, rtol=1e-11, atol=1e-13)
    assert_allclose(on(invert_center_scale)(*results), X, rtol=1e-12)


@pytest.mark.parametrize("scaling", ["auto", "0to1", "-1to1"])
def test_nocenter_gives_zero_centres(on, scaling):
    X = correlated(50, 2)
    X_cs, center, scale = on(center_scale)(X, scaling, nocenter=True)
    assert_array_equal(center, 0)
    assert_array_equal(X_cs, X / scale)


@pytest.mark.parametrize("scaling", [name for name in SCALES if name != "l2-norm"])
def test_whole_weights_repeat_rows(on, scaling):
    X, weights = correlated(90, 2), np.random.default_rng(1).integers(0, 4, 90)
    weights[:40], X[0] = 0, 1e12
    expected = naive.center_scale(np.repeat(X, weights, axis=0), scaling)
    for factor in (1, 0.1, 1e-200):
        assert_allclose(
            on(center_scale)(X, scaling, weights=weights * factor)[1:], expected[1:], rtol=1e-11
        )


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1, 1], "negative"),
        ([0, 0, 0], "all be zero"),
        ([1, np.nan, 1], "NaN at row 1"),
        ([1], "3 rows"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=f"weights .*{message}"):
        center_scale(correlated(3, 2), "auto", weights=weights)


def test_rounding_does_not_make_a_constant_vary(on):
    with pytest.raises(ValueError, match="constant in column 0"):
        on(center_scale)(np.full((7, 1), 0.1), "auto")


def test_a_scale_of_zero_or_nan_names_its_column():
    with pytest.raises(ValueError, match="divide X by 0 in column 1"):
        center_scale([[1, -1], [2, 1]], "level")
    with pytest.raises(ValueError, match="divide X by nan in column 0"):
        center_scale([[-1], [-2]], "poisson")


def test_a_small_column_is_not_constant(on):
    X = np.array([[1.0], [2], [3]]) * 1e-20
    assert_allclose(on(center_scale)(X, "0to1")[0], [[0], [0.5], [1]], rtol=1e-15)
    assert_allclose(on(center_scale)(X, "vast")[2], 1e-20 / 3)


def test_float32_is_summed_in_float64():
    X_cs, center, _ = center_scale(
        np.tile(np.float32([[300, 300], [301, 301]]), (10**6, 1)), "auto"
    )
    assert_array_equal(center, 300.5)
    assert X_cs.dtype == np.float32


def test_integers_do_not_wrap(on):
    assert_allclose(
        on(center_scale)(np.int8([-100, 0, 100]), "range")[0], [-0.5, 0, 0.5], atol=2e-16, rtol=0
    )


@pytest.mark.parametrize("place", [0, 50, 99])
def test_one_far_row_costs_no_digits(on, place):
    X, weights = 1e9 + np.arange(100.0)[:, None] % 3, np.ones(100)
    X[place], weights[place] = 0, 1e-40
    expected = np.delete(X - 1e9, place).std()
    assert_allclose(on(center_scale)(X, "auto", weights=weights)[2], expected, rtol=1e-13)


def test_an_outlier_as_the_origin_costs_no_digits():
    X = np.random.default_rng(0).normal(size=(200_001, 1))
    X[100_000] = 1e9
    assert_allclose(center_scale(X, "auto")[2], X.astype(np.longdouble).std(), rtol=1e-14)


def test_constant_columns_are_removed(on):
    X = np.column_stack(
        [correlated(60, 2), np.ones(60), 1e-13 * np.arange(60) / 60, 1e6 + np.arange(60)]
    )
    kept, removed, retained = on(remove_constant_vars)(X)
    assert (removed, retained) == ([2, 3, 4], [0, 1])
    assert_array_equal(kept, X[:, :2])
    assert on(remove_constant_vars)(X, 1e-14, 1e-6)[1] == [2]
    assert on(remove_constant_vars)(X[:, 2:])[0].shape == (60, 0)


def test_preprocessing_removes_and_then_scales(on):
    X = np.insert(correlated(60, 2), 1, 0.0, axis=1)
    done = on(PreProcessing)(X, "range")
    assert (done.idx_removed, done.idx_retained) == ([1], [0, 2])
    assert_array_equal(done.X_removed, X[:, ::2])
    expected = naive.center_scale(X[:, ::2], "range")
    for got, wanted in zip((done.X_cs, done.X_center, done.X_scale), expected, strict=True):
        assert_allclose(got, wanted, atol=1e-13)
    assert_array_equal(done.transform(X[:5]), done.X_cs[:5])
    with pytest.raises(AttributeError, match="read-only"):
        done.idx_removed = []
