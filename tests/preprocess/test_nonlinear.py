import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_array_max_ulp

from flamefold import (
    invert_zero_pivot_transform,
    log_transform,
    order_variables,
    power_transform,
    zero_pivot_transform,
)
from samples import correlated

SIGNED = np.vstack([correlated(60, 3) - 20, np.zeros(3)])


@pytest.mark.parametrize(("power", "shift", "jump"), [(0.5, 0, 0), (1.7, 0.25, 0.1), (-1, 0.5, 0)])
def test_power_transform_and_back(on, power, shift, jump):
    y = SIGNED + shift
    result = on(power_transform)(SIGNED, power, shift, jump)
    assert_allclose(result, np.abs(y) ** power * np.sign(y) + jump * np.sign(y))
    assert_allclose(
        on(power_transform)(result, power, shift, jump, invert=True), SIGNED, atol=1e-12
    )


def test_logarithms(on):
    X, log = correlated(50, 2), on(log_transform)
    assert_allclose(log(X), np.log10(X))
    assert_allclose(log(X[:, 0], "LN"), np.log(X[:, 0]))
    assert_allclose(
        log(np.array([-100, -1e-3, 0, 0.01, 0.1]), "symlog", 0.01), [-2, -1e-3, 0, 0.01, -1]
    )
    assert_allclose(
        log(np.array([-99, 0, 1e-20, 9]), "continuous-symlog", 1), [-2, 0, 1e-20 / np.log(10), 1]
    )
    assert_allclose(log(np.float32([1e38]), "continuous-symlog"), 44)


@pytest.mark.parametrize("least", [np.finfo(float).tiny, 5e-324])
def test_logarithms_are_right_to_the_last_digits(least):
    rng = np.random.default_rng(0)
    x = np.r_[10 ** rng.uniform(-307, 308, 10**5), rng.uniform(0.5, 2, 10**5), 1 + 1e-15, least]
    assert_array_max_ulp(log_transform(x, "ln"), np.log(x), 2)
    assert_array_max_ulp(log_transform(x), np.log10(x), 3)
    assert_array_max_ulp(log_transform(x, "continuous-symlog", 1), np.log1p(x) / np.log(10), 4)
    assert_array_equal(log_transform([float(f"1e{i}") for i in range(-300, 300)]), range(-300, 300))


@pytest.mark.parametrize("first", [2**23, 1], ids=["normal", "subnormal"])
def test_logarithms_in_float32_are_too(first):
    x = np.arange(first, 0x7F800000, 9973, dtype=np.int32).view(np.float32)  # from end to end
    assert_array_max_ulp(log_transform(x, "ln"), np.log(x, dtype=float).astype(x.dtype), 1)
    assert_array_max_ulp(log_transform(x), np.log10(x, dtype=float).astype(x.dtype), 2)
    assert_array_equal(log_transform(np.float32(10.0 ** np.arange(-37, 39))), range(-37, 39))


def test_a_logarithm_of_zero_names_the_place_and_the_remedy(on):
    X = correlated(50, 2)
    X[41, 1] = 0
    with pytest.raises(ValueError, match=r"X has 0 at row 41, column 1\. .*continuous-symlog"):
        on(log_transform)(X)


def test_zero_pivot(on):
    X = np.array([[1.0, -1, 0, 2], [4, -2, 0, -8], [2, -4, 0, 0], [4, -4, 0, -2]])
    results = on(zero_pivot_transform)(X)
    assert_array_equal(
        results[0], X / [4, 4, 1, 1] / np.where(X[:, 3:] > 0, [1, 1, 1, 2], [1, 1, 1, 8])
    )
    assert_array_equal(results[1:], [X.max(0), X.min(0)])
    assert_array_equal(on(invert_zero_pivot_transform)(*results), X)


def test_order_variables(on):
    X = np.array([[100.0, 1, 10, 1], [300, 3, 30, 3]])
    ordered, order = on(order_variables)(X)
    assert order == [0, 2, 3, 1]
    assert_array_equal(ordered, X[:, order])
    assert on(order_variables)(X, "var", descending=False)[1] == [1, 3, 2, 0]
    assert on(order_variables)(X, [2, 0, 1, 3])[1] == [2, 0, 1, 3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: power_transform([1], 0), "transform_power"),
        (lambda: power_transform([0], -1), "not finite"),
        (lambda: log_transform([1], "log2"), "method must be one of 'log'"),
        (lambda: log_transform([1], "symlog", 0), "threshold must be a finite number above 0"),
        (lambda: invert_zero_pivot_transform([[1, 2]], [1], [1, 2]), "maximum_positive"),
        (lambda: order_variables([[1, 2]], [0, 0]), "each column from 0 to 1 once"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("threshold", [0, None])
def test_only_the_symmetric_logarithms_look_at_the_threshold(threshold):
    assert log_transform([10.0], "log", threshold).tolist() == [1]
    with pytest.raises(ValueError, match="threshold must be a finite number above 0"):
        log_transform([10.0], "symlog", threshold)
