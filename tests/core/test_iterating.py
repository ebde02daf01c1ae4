"""What an iterative algorithm needs of the engine, tried with k-means."""

from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flamefold._engine import Work, as_rows, dispatched, namespace, to_device, to_host
from samples import correlated

X, ROUNDS = correlated(90, 3), 4


def assign(block, labels, centers):
    """Write each row's nearest centre, and return each centre's sums with its count last."""
    xp, centers = namespace(block), to_device(centers, like=block)
    labels[...] = xp.argmin(xp.sum((block[:, None, :] - centers) ** 2, axis=2), axis=1)
    members = xp.astype(labels[:, None] == to_device(np.arange(2), like=block), xp.float64)
    return np.c_[to_host(members.T @ block), to_host(xp.sum(members, axis=0))]


@dispatched
def k_means(data):
    rows, centers = as_rows(data).resident(Work(passes=ROUNDS)), X[:2]
    for _ in range(ROUNDS):
        labels, sums = rows.map_reduce(assign, centers, row=(), dtype=np.int64)
        centers = sums[:, :-1] / sums[:, -1:]
    return labels.result(), rows.caller.copy(centers)


def test_one_pass_both_writes_and_sums(on):
    centers = X[:2]
    for _ in range(ROUNDS):
        labels = np.linalg.norm(X[:, None] - centers, axis=2).argmin(axis=1)
        centers = np.array([X[labels == label].mean(axis=0) for label in range(2)])
    found = on(k_means)(X)
    assert_array_equal(found[0], labels)
    assert_allclose(found[1], centers)


def test_lazy_rows_are_computed_once_for_all_the_passes():
    dask, da = pytest.importorskip("dask"), pytest.importorskip("dask.array")
    load = Mock(return_value=X)
    lazy = da.from_delayed(dask.delayed(lambda: load())(), X.shape, float).rechunk((40, 3))
    assert_array_equal(k_means(lazy)[0], k_means(X)[0])
    assert load.call_count == 1
