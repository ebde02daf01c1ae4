import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flamefold import (
    degrade_clusters,
    flip_clusters,
    get_average_centroid_distance,
    get_centroids,
    get_partition,
    get_populations,
)
from samples import correlated

HASHES = np.array([7, 2**63, 2**64 - 1], np.uint64)


@pytest.mark.parametrize("labels", [[0, 1, 2], [1.0, 4.0, 9.0], [-5, 7, 2**60], HASHES])
def test_clusters_are_listed_in_the_order_of_their_labels(on, labels):
    X, order = correlated(100, 3), np.random.default_rng(0).integers(0, 3, 100)
    idx, members = np.array(labels)[order, None], [np.flatnonzero(order == i) for i in range(3)]
    degraded, count = on(degrade_clusters)(idx)
    assert (degraded.tolist(), count) == (order.tolist(), 3)
    assert on(get_populations)(idx) == list(map(len, members))
    assert_allclose(on(get_centroids)(X, idx), [X[rows].mean(0) for rows in members])
    for part, numbers, rows in zip(*on(get_partition)(X, idx), members, strict=True):
        assert_array_equal(numbers, rows)
        assert_array_equal(part, X[rows])
    distances = [np.linalg.norm(X[rows] - X[rows].mean(0), axis=1) for rows in members]
    assert_allclose(
        on(get_average_centroid_distance)(X, idx), np.mean([d.mean() for d in distances])
    )
    assert_allclose(
        on(get_average_centroid_distance)(X, idx, True), np.concatenate(distances).mean()
    )


def test_weighted_centroids(on):
    centroids = on(get_centroids)(
        np.array([1.0, 2, 5]), np.array([0, 1, 1]), weights=np.array([1, 2, 1])
    )
    assert_array_equal(centroids, [[1], [3]])


def test_a_cluster_without_weight_has_no_centroid():
    with pytest.warns(UserWarning, match=r"all zero in clusters \[3\]"):
        assert_array_equal(get_centroids([1, 2], [3, 5], weights=[0, 1]), [[np.nan], [2]])


def test_flipping_swaps_and_merges(on):
    idx = np.array([0, 1, 1, 2])
    assert_array_equal(on(flip_clusters)(idx, {1: 2, 2: 1}), [0, 2, 2, 1])
    assert_array_equal(on(flip_clusters)(idx, {2: 1}), [0, 1, 1, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: get_populations([0, 1.5]), "idx must hold whole numbers, but has 1.5 at row 1"),
        (lambda: get_populations([0, np.nan]), "nan at row 1"),
        (lambda: get_centroids([[1], [2]], [0]), "idx must have 2 rows"),
        (lambda: flip_clusters([0, 1], {3: 0}), "key 3"),
        (lambda: flip_clusters([0, 1], [0]), "must be a dict"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_long_rows_are_partitioned_like_short_ones(dtype):
    X, idx = correlated(9000, 130).astype(dtype), np.arange(9000) ** 2 % 11
    parts, numbers = get_partition(X, idx)
    for label, part, own in zip(np.unique(idx), parts, numbers, strict=True):
        assert_array_equal(own, np.flatnonzero(idx == label))
        assert_array_equal(part, X[idx == label])
    X[8000, 129] = X[8999, 0] = np.inf
    with pytest.raises(ValueError, match="infinite value at row 8000, column 129"):
        get_partition(X, idx)


@pytest.mark.parametrize("keys", [[0, 1], [0, 77], list(range(12))], ids=["few", "rare", "many"])
def test_flipping_leaves_the_other_labels(keys):
    idx = np.arange(5000) % 13 - 1
    idx[1234] = 77
    changes = dict(zip(keys, [*keys[1:], -(2**63)], strict=True))
    assert flip_clusters(idx, changes).tolist() == [changes.get(i, i) for i in idx.tolist()]


def test_labels_beyond_int64_keep_their_values(on):
    idx = np.repeat(HASHES, [50, 40, 10])  # Some blocks hold only the small label.
    assert on(get_populations)(idx) == [50, 40, 10]
    flipped = on(flip_clusters)(idx, {7: 2**63 + 1, 2**63: 0})
    assert flipped.tolist() == [2**63 + 1] * 50 + [0] * 40 + [2**64 - 1] * 10
