"""Many columns, which have their own loops and, in Fortran order, their own blocks."""

from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import flamefold
from flamefold._engine.devices import Host

MAPS = {
    "center_scale": lambda X: flamefold.center_scale(X, "range", nocenter=True)[0],
    "log_transform": flamefold.log_transform,
    "symlog": lambda X: flamefold.log_transform(X, "symlog"),
    "power_transform": lambda X: flamefold.power_transform(X, 0.3),
    "zero_pivot_transform": lambda X: flamefold.zero_pivot_transform(X)[0],
    "order_variables": lambda X: flamefold.order_variables(X, "max")[0],
    "remove_constant_vars": lambda X: flamefold.remove_constant_vars(X)[0],
}


@pytest.mark.parametrize("shape", [(30_001, 37), (300_001, 5)])
@pytest.mark.parametrize("name", MAPS)
def test_fortran_order_gives_what_c_order_does(name, shape):
    X = np.random.default_rng(0).lognormal(size=shape)
    assert_array_equal(MAPS[name](columns := np.asfortranarray(X)), MAPS[name](X))
    columns[-1, 0] = columns[7, 4] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 4"):
        MAPS[name](columns)


@pytest.mark.parametrize("blas_width", [96, Host.blas_width])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("width", [19, 21, 95, 97, 131])
def test_covariance_and_scores_match_the_formula(width, order, blas_width):
    rng = np.random.default_rng(width)
    X = np.asarray(rng.normal(1e3, 1 + np.arange(width), (333, width)), order=order)
    weights = rng.integers(0, 3, len(X))
    with patch.object(Host, "blas_width", blas_width):
        pca = flamefold.PCA(X, "none", weights=weights)
        scores, distances = pca.transform(X), flamefold.mahalanobis_distance(X)
    expected = np.cov(X.T, aweights=weights, ddof=0) * len(X) / (len(X) - 1)
    assert_allclose(pca.S, expected, rtol=1e-9, atol=1e-9)
    assert_allclose(scores, (X - pca.X_center) @ pca.A, atol=1e-9)
    deviations = X - X.mean(axis=0)
    squares = np.sum(deviations * np.linalg.solve(np.cov(X.T), deviations.T).T, axis=1)
    assert_allclose(distances, np.sqrt(squares), rtol=1e-8)


def test_a_column_that_varies_only_in_one_row_is_kept_and_a_nearly_constant_one_is_not():
    X = np.column_stack([np.arange(999.0), np.ones(999), 1 + np.arange(999) * 1e-8])
    X[500, 1] = 2
    assert flamefold.remove_constant_vars(X)[1:] == ([2], [0, 1])
    kept, *columns = flamefold.remove_constant_vars(X, rangetol=1e-6)
    assert columns == [[], [0, 1, 2]]
    assert_array_equal(kept, X)
    assert not np.shares_memory(flamefold.remove_constant_vars(X[:, :1])[0], X)


def test_tiles_of_columns_do_not_depend_on_the_threads():
    X = np.asfortranarray(np.random.default_rng(0).gamma(2, size=(300_001, 9)), np.float32)
    X[150_000, 1] = 1e-42  # Its tile takes the plain formula, which rounds in another way.
    results = []
    for threads in (1, 3):
        with flamefold.use(threads=threads):
            results.append(flamefold.log_transform(X))
    assert_array_equal(*results)
