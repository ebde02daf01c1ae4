import io
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from flamefold import MahalanobisScorer, NeighborScorer
from samples import correlated

TRAINING, NEW = correlated(90, 3), correlated(41, 3, seed=1)


def test_mahalanobis_distance_of_new_rows(on):
    expected = cdist(NEW, [TRAINING.mean(0)], "mahalanobis", VI=np.linalg.inv(np.cov(TRAINING.T)))
    assert_allclose(on(MahalanobisScorer)(TRAINING).score(NEW), expected[:, 0])


def test_a_row_that_breaks_the_sum_of_fractions_stands_out(flames):
    X = np.delete(flames.X, 9, axis=1)
    scorer = MahalanobisScorer(X)
    assert scorer.score([X[150] * np.r_[1, np.full(9, 1.48)]]) > 20 * scorer.score(X).max()


@pytest.mark.parametrize("k", [1, 7, 90])
def test_distance_to_the_kth_training_row(on, k):
    scorer = on(NeighborScorer)(TRAINING, k)
    assert_allclose(scorer.score(NEW), np.sort(cdist(NEW, TRAINING))[:, k - 1], rtol=1e-13)


def test_rows_of_any_size_and_later_changes_to_the_training_set():
    points = np.array([[3e-150], [4e-150]])
    scorer = NeighborScorer(points)
    points[:] = 1
    for query, expected in ((0, 3e-150), (1e150, 1e150), (4e-150, 0)):
        assert_array_equal(scorer.score([[query]]), [expected])


class _WithoutTrees(pickle.Unpickler):
    def find_class(self, module, name):
        assert name not in ("CpuTree", "GpuTree")
        return super().find_class(module, name)


def travelled(value):
    """A tree's leaves suit one processor's vectors, so none may arrive on another machine."""
    return _WithoutTrees(io.BytesIO(pickle.dumps(value))).load()


def test_a_used_scorer_travels_without_its_tree():
    scorer = NeighborScorer(TRAINING, 3)
    expected = scorer.score(NEW)
    assert_array_equal(travelled(scorer).score(NEW), expected)


def test_a_region_of_a_distributed_search_travels_without_its_tree():
    on_cluster = pytest.importorskip("flamefold._neighbors.on_cluster")
    points, question = (on_cluster._Parcel(0, np.arange(len(X)), X) for X in (TRAINING, NEW))
    region = travelled(on_cluster._search([points], 2, 1.0, False))
    [(_, (_, distances))] = on_cluster._answer(region, [question], 2, False)
    assert_allclose(distances, np.sort(cdist(NEW, TRAINING))[:, :3])
