import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from flamefold import (
    ConditionalStatistics,
    mixture_fraction_bins,
    predefined_variable_bins,
    variable_bins,
    zero_neighborhood_bins,
)
from flamefold._engine import as_vector
from flamefold._summaries.bins import bin_labels
from samples import correlated


def test_a_value_on_a_border_starts_a_bin(on):
    idx, borders = on(variable_bins)(np.arange(37.0), 28)
    assert (idx[27], idx[36], borders[21]) == (21, 27, 27)
    assert_array_equal(on(predefined_variable_bins)(np.arange(4.0), [3, 1])[0], [0, 1, 1, 2])


@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=50), st.integers(1, 200))
def test_labels_follow_from_the_borders(values, k):
    with warnings.catch_warnings(action="ignore"):
        borders = variable_bins(values, k)[1]
        x = np.clip([*borders, *np.nextafter(borders, -np.inf), *values], min(values), max(values))
        equal, given_splits = variable_bins(x, k)[0], predefined_variable_bins(x, values)[0]
    assert (np.diff(borders) >= 0).all()
    for idx, splits in ((equal, borders[1:-1]), (given_splits, sorted(values))):
        assert_array_equal(idx, np.unique(np.digitize(x, splits), return_inverse=True)[1])


@pytest.mark.parametrize(
    ("k", "stoichiometric", "borders"),
    [(1, 0.2, [0, 1]), (3, 0.5, [0, 0.5, 0.75, 1]), (3, 0.8, [0, 0.4, 0.8, 1])],
)
def test_mixture_fraction_borders(on, k, stoichiometric, borders):
    assert on(mixture_fraction_bins)(np.linspace(0, 1, 30), k, stoichiometric)[1] == borders


def test_zero_neighborhood_borders(on, capsys):
    x = np.linspace(-70, 30, 101)
    assert on(zero_neighborhood_bins)(x, 4, 10)[1] == [-70, -40, -10, 10, 30]
    assert on(zero_neighborhood_bins)(-x, 5, 10, True, True)[1] == [-30, -10, 0, 10, 40, 70]
    assert "Bin 1: 10 rows from -10 to 0" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: variable_bins([1, 2], 0), "k must be a whole number at least 1"),
        (lambda: variable_bins([1, 2], 10**12), "at most 10000000"),
        (lambda: variable_bins([[1, 2]], 1), r"var must have the shape \(n,\)"),
        (lambda: variable_bins([-1e308, 1e308], 2), "overflows"),
        (lambda: predefined_variable_bins([1, 2], [3]), "split_values puts a border at 3"),
        (lambda: mixture_fraction_bins([0.5, 1], 2, 0.1), "Z_stoich puts a border at 0.1"),
        (lambda: zero_neighborhood_bins([0, 1], 3), "zero_offset_percentage puts"),
        (
            lambda: zero_neighborhood_bins([-1, 1], 3, 1, True),
            "k must be a whole number at least 4",
        ),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def four_statistics(found):
    names = "mean", "minimum", "maximum", "standard_deviation"
    return np.array([getattr(found, f"conditional_{name}") for name in names])


@pytest.mark.parametrize(("width", "dtype"), [(1, np.float32), (19, np.float64)])
def test_conditional_statistics(on, width, dtype):
    X, z = correlated(120, width).astype(dtype), np.random.default_rng(0).random(120)
    found = on(ConditionalStatistics)(X, z, k=5)
    groups = [X[found.idx == i].astype(np.float64) for i in range(5)]
    assert_array_equal(found.idx, np.digitize(z, found.borders[1:-1]))
    assert_array_equal(found.counts, list(map(len, groups)))
    expected = [
        [statistic(group, axis=0) for group in groups]
        for statistic in (np.mean, np.min, np.max, np.std)
    ]
    assert_allclose(four_statistics(found), expected, rtol=1e-12)


def test_whole_weights_repeat_rows(on):
    X, z, weights = correlated(90, 2), np.arange(90.0) % 7, np.arange(90) % 4
    X[0] = 1e30
    weighted = on(ConditionalStatistics)(X, z, split_values=[2, 3.5], weights=weights / 7)
    repeated = ConditionalStatistics(X.repeat(weights, 0), z.repeat(weights), split_values=[2, 3.5])
    assert_allclose(four_statistics(weighted), four_statistics(repeated), rtol=1e-12)


def test_rows_of_weight_zero_set_no_border_and_occupy_no_bin(on):
    x, weights = np.array([-9999, 0, 1, 4.5, 8, 9]), np.array([0, 1, 0, 0, 1, 3])
    with pytest.warns(UserWarning, match="1 of 3 bins are empty"):
        found = on(ConditionalStatistics)(x, x, 3, weights=weights)
    assert (found.borders, found.counts.tolist()) == ([0, 3, 6, 9], [1, 2])
    assert_array_equal(found.idx, [-1, 0, 0, -1, 1, 1])
    assert_array_equal(found.conditional_mean, [[0], [8.75]])


def test_empty_bins_are_left_out(on):
    x = np.array([0.0, 1, 9, 10])
    with pytest.warns(UserWarning, match="3 of 5 bins are empty"):
        found = on(ConditionalStatistics)(x, x, k=5)
    assert (found.centroids, len(found.borders)) == ([1, 9], 6)
    assert_array_equal(found.idx, [0, 0, 1, 1])


def test_spread_does_not_come_from_raw_squares(on):
    found = on(ConditionalStatistics)(1e9 + np.arange(3.0), np.arange(3.0), k=1)
    assert_allclose(found.conditional_standard_deviation, (2 / 3) ** 0.5, rtol=1e-14)


def test_a_far_first_row_costs_no_digits():
    x = np.r_[1e9, np.random.default_rng(0).normal(size=200_000)]
    found = ConditionalStatistics(x, x, k=1).conditional_standard_deviation
    assert_allclose(found, x.astype(np.longdouble).std(), rtol=1e-11)


@pytest.mark.parametrize("bins", [1, 2, 7, 1000])
@pytest.mark.parametrize("jitter", [0, 0.3, 0.5, 1, 2.5, 40])
def test_borders_that_stray_from_equal_steps_by_any_amount(bins, jitter):
    rng = np.random.default_rng(bins)
    borders = np.sort(np.arange(bins + 1) + rng.uniform(-jitter, jitter, bins + 1)) / 10
    beside = [np.nextafter(borders, side) for side in (-np.inf, np.inf)]
    x = np.concatenate([borders, *beside, rng.uniform(-5, bins / 10 + 5, 999), [-1e308, 1e308]])
    expected = np.where(x <= borders[-1], np.searchsorted(borders[:-1], x, side="right") - 1, -1)
    assert_array_equal(bin_labels(as_vector(x, "x"), borders).data, expected)
