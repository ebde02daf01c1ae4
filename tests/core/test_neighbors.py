import platform
import subprocess
import sys
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

import naive
from flamefold import DensityEstimation, NeighborScorer
from flamefold._engine.devices import HOST
from flamefold._neighbors import on_cpu
from samples import correlated


@pytest.mark.parametrize(("n", "width", "k"), [(2, 1, 1), (33, 2, 32), (97, 3, 10), (70, 20, 3)])
def test_matches_brute_force(on, n, width, k):
    X = correlated(n, width)
    estimate, expected = on(DensityEstimation)(X, k), naive.neighbor_distances(X, k)
    assert_allclose(estimate.average_knn_distance(), expected.mean(1), rtol=1e-13)
    assert_allclose(estimate.kth_nearest_neighbor_codensity(), expected[:, -1], rtol=1e-13)
    assert_allclose(estimate.kth_nearest_neighbor_density(), 1 / expected[:, -1], rtol=1e-13)


@given(st.integers(2, 600), st.integers(1, 5), st.integers(1, 40), st.integers(1, 30))
def test_ties_and_duplicates(n, width, k, levels):
    X, k = np.random.default_rng(n).integers(0, levels, (n, width)), min(k, n - 1)
    expected = naive.neighbor_distances(X, k).mean(1)
    assert_allclose(DensityEstimation(X, k).average_knn_distance(), expected, rtol=1e-13)


def test_a_tree_grown_by_many_tasks(flames):
    X = np.vstack([flames.X[:, 1:4], flames.X[:, 4:7], np.zeros((90_000, 3))])
    expected = KDTree(X[:40_051]).query(X[:40_051], [11])[0][:, 0]
    got = DensityEstimation(X, 10).kth_nearest_neighbor_codensity()
    assert_allclose(got[:40_051], expected, rtol=1e-13)
    assert_array_equal(got[40_040:], 0)


def test_duplicates_are_neighbours(on):
    estimate = on(DensityEstimation)(np.array([2.0, 2, 2, 2, 7]), 2)
    assert_array_equal(estimate.average_knn_distance(), [0, 0, 0, 0, 5])
    with pytest.warns(UserWarning, match="4 rows"):
        assert_array_equal(estimate.kth_nearest_neighbor_density(), [np.inf] * 4 + [0.2])


def test_distances_do_not_cancel(on):
    estimate = on(DensityEstimation)(1e9 + np.array([0.0, 1, 3]), 1)
    assert_array_equal(estimate.kth_nearest_neighbor_codensity(), [1, 1, 2])


def test_changing_a_result_changes_no_other():
    estimate = DensityEstimation([0, 1, 3], 1)
    estimate.kth_nearest_neighbor_codensity()[:] = 9
    assert_array_equal(estimate.kth_nearest_neighbor_density(), [1, 1, 0.5])


def test_verbose(capsys):
    DensityEstimation([0, 1, 4], 1).average_knn_distance(verbose=True)
    assert "smallest 1, median 1, mean 1.66667, largest 3" in capsys.readouterr().out


@pytest.mark.parametrize("k", [0, 3, 1.5, "2", None])
def test_bad_k(k):
    with pytest.raises(
        ValueError, match="n_neighbors must be a whole number at least 1 and at most 2"
    ):
        DensityEstimation([0, 1, 3], k)


AWKWARD = {
    "sorted over 260 decades": lambda rng, n: np.exp(np.linspace(-300, 300, n))[:, None],
    "heavy tails": lambda rng, n: rng.standard_cauchy((n, 2)) ** 3,
    "half at the minimum": lambda rng, n: np.maximum(rng.normal(size=(n, 2)), 0),
    "half at the maximum": lambda rng, n: np.minimum(rng.normal(size=(n, 2)), 0),
    "neighbouring floats": lambda rng, n: 1 + rng.integers(0, 40, (n, 2)) * 2.0**-52,
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_distributions_that_defeat_an_interpolated_cut(kind):
    X = AWKWARD[kind](np.random.default_rng(0), 2500)
    expected = np.sort(np.hypot.reduce(np.abs(X[:, None] - X), axis=2))[:, 5]
    assert_allclose(DensityEstimation(X, 5).kth_nearest_neighbor_codensity(), expected, rtol=1e-14)


@pytest.mark.skipif(platform.machine() != "x86_64" or sys.platform != "linux", reason="MXCSR")
def test_ties_at_zero_in_a_process_that_flushes_subnormals():
    script = """
import ctypes, numpy as np, flamefold
X = np.random.default_rng(0).normal(size=(200, 1)).clip(0)
expected = flamefold.DensityEstimation(X, 3).average_knn_distance()
libm, environment = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
libm.fegetenv(environment)
environment[7] |= 0x8040
libm.fesetenv(environment)
print((flamefold.DensityEstimation(X, 3).average_knn_distance() == expected).all())
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=120).strip() == b"True"


def test_a_long_search_pauses_often_and_loses_nothing():
    X, spans = np.random.default_rng(0).normal(size=(24_000, 53)), []
    usual = HOST.kernels.search

    def watched(*arguments):
        reached = usual(*arguments)
        spans.append((reached - arguments[3][0]) * HOST.kernels.LEAF)
        return reached

    with patch.object(HOST.kernels, "search", watched), patch.object(on_cpu, "TASKS", 2):
        found = NeighborScorer(X).score(X[:900] + 1)
    assert max(spans) * X.size < 2**31  # Each query meets nearly every value.
    assert_allclose(found, [np.linalg.norm(X - x, axis=1).min() for x in X[:900] + 1])
