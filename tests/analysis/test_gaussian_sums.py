"""The sums against the direct ones, where series take over from pairs."""

from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import flamefold as ff
from flamefold._engine.devices import HOST
from flamefold._summaries.gaussian_sums import (
    boxes,
    descent,
    gaussian_sums,
    regression_errors,
    shells,
    sums,
)
from flamefold.analysis.variance import TOLERANCE
from naive_manifolds import SHAPES, normalized_variance, shape

GRID = np.logspace(-7, 3, 41)


@pytest.fixture
def eager_series():
    """Series serve boxes of a few points, so that small data takes the paths of large data."""
    fewest = dict.fromkeys([1, 2, 3, 4], 0)
    with (
        patch.multiple(descent, FEWEST_POINTS=fewest, LEVEL_COST=0),
        patch.object(shells, "PAIR_COST", 150),
    ):
        yield


@pytest.mark.parametrize("axes", [1, 2, 3, 4, 7])
@pytest.mark.parametrize("kind", SHAPES)
def test_every_bandwidth_on_awkward_shapes(eager_series, kind, axes):
    x, y = shape(kind, 300, axes)
    found = ff.compute_normalized_variance(x, y, list("abc"), bandwidth_values=GRID)
    curves, expected = found.normalized_variance.values(), normalized_variance(x, y, [1e-16, *GRID])
    assert_allclose(np.transpose(list(curves)), expected[1:], rtol=0, atol=5e-7)
    assert_allclose(np.transpose(list(curves))[-6:], expected[-6:], rtol=0, atol=2e-14)
    assert_allclose(list(found.normalized_variance_limit.values()), expected[0], atol=1e-12)


@pytest.mark.parametrize("axes", [1, 2, 3, 5])
def test_lone_rows_beside_a_million_duplicates(axes):
    """Each variable is 1 in one lone row, so its N is that row's error alone."""
    x = np.r_[np.zeros((1, axes)), 0.1 ** np.arange(0, 6, 2.5)[:, None] * np.ones(axes)]
    counts, y = np.array([10**6, 1, 1, 1]), np.eye(4)[:, 1:]
    grid, rows = np.logspace(-7, 3, 200), np.repeat(range(4), counts)
    found = ff.compute_normalized_variance(x[rows], y[rows], list("abc"), bandwidth_values=grid)
    curves = np.transpose(list(found.normalized_variance.values()))
    assert_allclose(curves, normalized_variance(x, y, grid, counts), rtol=0, atol=5e-7)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_lone_rows_in_the_tail_of_a_clump_that_goes_through_series(eager_series, axes):
    """The clump lies in a corner of its boxes, where a series is at its worst."""
    rng = np.random.default_rng(axes)
    x = np.r_[np.full((1, axes), 0.5 - 1e-9), 0.5 + rng.normal(size=(60, axes)) / 20]
    counts, y, grid = (
        np.r_[10**6, np.ones(60, int)],
        np.eye(61)[:, 1:4],
        np.geomspace(2e-3, 0.1, 40),
    )
    points = np.c_[counts, y, x, np.arange(61)]
    errors = descent.descend(HOST, points, grid, TOLERANCE, np.empty((0, 40, 4)))
    assert_allclose(errors * (1 + 1e-6), normalized_variance(x, y, grid, counts), rtol=0, atol=5e-7)


@pytest.mark.parametrize("axes", [2, 3])
def test_each_row_of_large_flames(flames, axes):
    x = ff.center_scale(
        ff.PCA(np.delete(flames.X, 9, 1), "auto", axes).transform(np.delete(flames.X, 9, 1)), "0to1"
    )[0]
    y, grid, some = flames.Z[:, None], np.geomspace(1e-6, 10, 15), slice(None, None, 400)
    found = gaussian_sums(HOST, x, y, grid, 1e-7)[some]
    squared = ((x[some, None] - x) ** 2).sum(axis=2)
    for band, sigma in enumerate(grid):
        expected = np.exp(-np.minimum(squared / sigma**2, 200)) @ np.c_[np.ones(len(y)), y]
        assert_allclose(found[:, band] / expected[:, :1], expected / expected[:, :1], atol=2e-7)


@pytest.mark.parametrize("offset", [0, -1e9, 2.0**40])
def test_coordinates_of_any_sign_and_size(eager_series, offset):
    x, y = shape("sheet", 200, 2)
    x = (x - 0.3) * [50, 3] + offset
    found = ff.compute_normalized_variance(x, y, list("abc"), 30, 1e-5, 1e3, scale_unit_box=False)
    expected = normalized_variance(x, y, found.bandwidth_values)
    assert_allclose(np.transpose(list(found.normalized_variance.values())), expected, atol=5e-7)


@pytest.mark.parametrize("offset", [0, -1e9, 2.0**48])
@pytest.mark.parametrize("axes", [1, 2, 3, 4])
def test_a_single_bandwidth_at_any_offset(eager_series, axes, offset):
    x, y = shape("cloud", 400, axes)
    x = x * 30 + offset
    squared = ((x[:, None] - x) ** 2).sum(axis=2)
    for sigma in (0.7, 2.9, 5.1, 1e4):
        expected = np.exp(-np.minimum(squared / sigma**2, 200)) @ np.c_[np.ones(400), y[:, :1]]
        found = gaussian_sums(HOST, x, y[:, :1], np.array([sigma]), 1e-7)[:, 0]
        assert_allclose(found / expected[:, :1], expected / expected[:, :1], atol=2e-7)


def test_duplicates_that_are_not_merged_go_down_to_the_last_bit(eager_series):
    x, y = shape("lattice", 400, 2)
    with patch.object(sums, "FEW_DUPLICATES", 1):
        found = regression_errors(HOST, x * 1e3 - 77.7, y[:, :1], np.array([1e-16, 1]), 1e-6)
    assert_allclose(found, normalized_variance(x, y[:, :1], [1e-9] * 2) * y[:, 0].var() * 400)


@pytest.mark.parametrize(("kind", "axes"), [("lattice", 2), ("sheet", 2), ("cloud", 6)])
def test_parts_add_up_and_threads_change_nothing(kind, axes):
    x, y = shape(kind, 1500, axes)
    y = np.c_[y - y.mean(0), x]
    whole = regression_errors(HOST, x, y, GRID, 1e-7)
    parts = [regression_errors(HOST, x, y, GRID, 1e-7, part, 3) for part in range(3)]
    assert_allclose(sum(parts), whole, rtol=1e-7, atol=1e-9)
    with ff.use(threads=5):
        assert_array_equal(regression_errors(HOST, x, y, GRID, 1e-7), whole)


def test_parts_and_pieces_change_no_sum():
    x, y = shape("curve", 20_000, 2)
    given = HOST, x, y - y.mean(axis=0), np.geomspace(1e-3, 1, 7), 1e-7
    expected = gaussian_sums(*given)
    many_parts = patch.multiple(descent, PART_SHARE=0, LEAST_PART_BYTES=1)
    with many_parts, patch.object(boxes, "SORTED_PIECE", 100):
        assert_allclose(gaussian_sums(*given), expected, rtol=1e-11, atol=1e-9)
