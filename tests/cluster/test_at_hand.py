"""Dask arrays that need no scheduler: small ones, and single chunks in memory."""

from unittest.mock import Mock, patch

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import flamefold
from calls import CALLS, RUNS
from flamefold._summaries import gauss
from libraries import in_awkward_chunks, on_scheduler
from samples import correlated

X = correlated(150, 3)
FORMS = {
    "one chunk": da.from_array,
    "several chunks": lambda X: da.from_array(X, (40, -1)),
    "still to compute": in_awkward_chunks,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", RUNS)
def test_every_call_agrees_with_numpy(name, form):
    result = RUNS[name](FORMS[form](X))
    assert isinstance(result, da.Array) or name not in CALLS or CALLS[name].rows != "each"
    assert_allclose(result, RUNS[name](X), rtol=1e-11, atol=1e-12)


def test_a_fit_computes_its_input_once_and_a_map_not_at_all():
    load = Mock(return_value=X)
    lazy = da.from_delayed(dask.delayed(lambda: load())(), X.shape, float)
    flamefold.power_transform(lazy, 0.5)
    assert load.call_count == 0
    assert_array_equal(
        flamefold.outlier_detection(lazy, "auto")[1], flamefold.outlier_detection(X, "auto")[1]
    )
    assert load.call_count == 1


def test_one_chunk_in_memory_needs_no_scheduler_at_any_size():
    with on_scheduler(), dask.config.set(scheduler=Mock(side_effect=AssertionError)):
        scaled = flamefold.center_scale(da.from_array(X), "median")[0]
    assert_array_equal(scaled, flamefold.center_scale(X, "median")[0])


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


def test_a_large_result_of_a_small_input_stays_lazy():
    pca, scores = flamefold.PCA(correlated(50, 40), "auto", 1), np.ones((20_000, 1))
    rebuilt = pca.reconstruct(da.from_array(scores, (5000, 1)))
    assert not all(isinstance(task, np.ndarray) for task in rebuilt.dask.values())
    assert_array_equal(rebuilt, pca.reconstruct(scores))
