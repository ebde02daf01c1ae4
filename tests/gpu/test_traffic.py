"""What crosses the bus.

The simulator takes only a few rows, beside which the kernels' tables are large. So these tests
count what more rows add.
"""

import numpy as np
import pytest

import flamefold as ff
from flamefold import jobs, tables
from libraries import SIMULATED
from samples import correlated

ROWS = 16 if SIMULATED else 100_000

#: Each call, and the bytes of its result for one row of three float64 columns.
CALLS = {
    "center_scale": (lambda X: ff.center_scale(X, "vast_2"), 24),
    "PreProcessing": (lambda X: ff.PreProcessing(X, "auto"), 48),
    "outlier_detection": (lambda X: ff.outlier_detection(X, "auto"), 8),
    "mahalanobis_distance": (ff.mahalanobis_distance, 8),
    "PCA": (lambda X: ff.PCA(X, "auto", 2), 0),
    "kernel_density_weights": (lambda X: ff.kernel_density_weights(X, bandwidth=99.0), 8),
    "DensityEstimation": (lambda X: ff.DensityEstimation(X, 3).average_knn_distance(), 16),
    "zero_pivot_transform": (ff.zero_pivot_transform, 24),
    "Standardize": (lambda X: tables.Standardize().fit_transform(X), 24),
}


def added_by_more_rows(traffic, call, X):
    """The bytes sent and fetched for each row, when every row is there twice."""
    few, many = traffic(call(X)), traffic(call(np.vstack([X, X])))
    return (many.sent - few.sent) / len(X), (many.fetched - few.fetched) / len(X)


@pytest.mark.parametrize("name", CALLS)
def test_a_call_sends_its_rows_once_and_fetches_only_its_result(traffic, name):
    call, result_bytes = CALLS[name]
    with ff.use(backend="gpu"):
        sent, fetched = added_by_more_rows(traffic, lambda X: lambda: call(X), correlated(ROWS, 3))
    assert (sent, fetched) == pytest.approx((24, result_bytes), abs=0.5)


@pytest.mark.parametrize("name", CALLS)
def test_no_rows_on_the_card_reach_the_host(gpu, traffic, name):
    def prepared(X):
        on_card = gpu.take(X)
        return lambda: CALLS[name][0](on_card)

    added = added_by_more_rows(traffic, prepared, correlated(ROWS, 3))
    assert added == pytest.approx((0, 0), abs=0.5)


def test_the_default_job_sends_its_input_once(traffic, flames, tmp_path):
    def prepared(X):
        np.save(tmp_path / "in.npy", X)
        return lambda: jobs.run(tmp_path / "in.npy", tmp_path / "o", backend="gpu", overwrite=True)

    if SIMULATED:
        X = flames.X[:: len(flames.X) // ROWS][:ROWS]
        assert added_by_more_rows(traffic, prepared, X)[0] <= 1.2 * X[0].nbytes
    else:
        X = np.tile(flames.X, (50, 1))
        assert X.nbytes <= traffic(prepared(X)).sent <= 1.2 * X.nbytes
