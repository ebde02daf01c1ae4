"""Dask arrays in this process."""

from unittest.mock import Mock, patch

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import flamefold
from flamefold._summaries import gauss
from samples import correlated

X = correlated(150, 3)


def test_a_map_computes_nothing():
    load = Mock(return_value=X)
    lazy = da.from_delayed(dask.delayed(lambda: load())(), X.shape, float)
    roots = flamefold.power_transform(lazy, 0.5)
    assert load.call_count == 0
    assert_allclose(roots, X**0.5)


def test_results_keep_the_chunks_of_rows():
    lazy = da.from_array(X, ((100, 20, 30), 2))
    assert flamefold.center_scale(lazy, "auto")[0].chunks == ((100, 20, 30), (3,))
    with patch.object(gauss, "MOST_CELLS", 4):
        weights = flamefold.kernel_density_weights(lazy[:, 0], bandwidth=1e-4)
        assert_array_equal(weights, flamefold.kernel_density_weights(X[:, 0], bandwidth=1e-4))
    assert weights.chunks == ((100, 20, 30),)


def test_a_result_that_is_edited_is_read_as_it_now_is():
    scaled = flamefold.center_scale(da.from_array(X), "none", nocenter=True)[0]
    scaled[:, 0] = 7.0
    assert flamefold.remove_constant_vars(scaled)[1] == [0]


def test_masked_values_are_refused():
    lazy = da.from_array(X, (40, -1))
    hidden = lazy.map_blocks(np.ma.masked_equal, X[77, 1], meta=np.empty((0, 0)))
    for masked in (hidden, da.from_array(np.ma.masked_equal(X, X[77, 1]))):
        with pytest.raises(ValueError, match="at row 77, column 1"):
            flamefold.PCA(masked)
