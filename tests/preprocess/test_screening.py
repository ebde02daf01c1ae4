"""`screen`, on flames with known faults and on data that has none."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import flamefold as ff
from corruption import corrupted, enlarged
from flamefold import Reason
from flamefold._engine import as_rows
from flamefold.preprocess.screening import manifold
from flamefold.preprocess.screening.sample import distinct_sample, finite_magnitudes

NAMED = {"temperature": 0, "mass_fractions": slice(1, None)}
either_way = pytest.mark.parametrize("names", [{}, NAMED], ids=["unnamed", "named"])


def assert_on_target(flags, corrupt):
    assert flags[corrupt].mean() >= 0.95
    assert flags[~corrupt].mean() <= 0.001


@either_way
@pytest.mark.parametrize("rows", [np.s_[:], np.s_[:219], np.s_[::7]], ids=["all", "one", "thin"])
def test_faults_are_found_and_sound_rows_left_alone(flames, rows, names):
    assert ff.screen(flames.X[rows], **names).outlier.mean() <= 0.001
    spoilt = [corrupted(flames.X[rows], seed) for seed in range(3)]
    flags = [ff.screen(X, **names).outlier for X, _ in spoilt]
    assert_on_target(np.concatenate(flags), np.concatenate([mask for _, mask in spoilt]))


def test_more_rows_than_the_sample_in_any_order_and_units(flames):
    X, corrupt = corrupted(enlarged(flames.X, 60_000))
    rng, found = np.random.default_rng(0), ff.screen(X)
    assert_on_target(found.outlier, corrupt)
    order, units = rng.permutation(len(X)), 10 ** rng.uniform(-6, 6, X.shape[1])
    assert_array_equal(ff.screen(X[order] * units).reason, found.reason[order])


def test_gross_faults_that_are_alike_do_not_vouch_for_each_other(flames):
    X, rows = flames.X.copy(), [9000, 9001, 9002, 9003]
    X[rows] = flames.X[0]
    X[rows, 1], X[rows, 2] = [0.9, 0.8, 0.75, 0.7], [0.1, 0.2, 0.25, 0.3]
    assert np.flatnonzero(ff.screen(X, **NAMED).outlier).tolist() == rows


@pytest.mark.filterwarnings("ignore:invalid value")  # The simulator computes with NumPy.
def test_back_ends_agree(on, flames):
    X = corrupted(flames.X[:219])[0]
    X[5, 3], X[6, 0] = np.nan, np.inf
    expected, found = ff.screen(X, **NAMED), on(ff.screen)(X, **NAMED)
    assert expected.counts[Reason.NOT_FINITE] == 2
    assert expected.counts[Reason.OFF_MANIFOLD] > 0
    assert_array_equal(found.reason, expected.reason)
    assert_array_equal(found.outlier, expected.reason > 0)
    assert [fault[::2] for fault in found.worst] == [fault[::2] for fault in expected.worst]


def test_back_ends_draw_the_same_sample(on, flames):
    X = np.repeat(flames.X[:100], 3, axis=0)

    def sample(X):
        rows = as_rows(X)
        return distinct_sample(rows, finite_magnitudes(rows), 20).tolist()

    assert on(sample)(X) == sample(X[::-1])
    assert len(np.unique(sample(X), axis=0)) == 20


@either_way
@pytest.mark.parametrize("fill", [-9999, 1e30, -1.7e308])
@pytest.mark.parametrize("columns", [0, 4, slice(None)], ids=str)
@pytest.mark.parametrize("share", [0.002, 0.6])
def test_fill_values_hide_no_other_fault(flames, names, fill, columns, share):
    X, corrupt = corrupted(flames.X[::4], share=0.01)
    filled = np.random.default_rng(0).random(len(X)) < share
    X[filled, columns] = fill
    flags = ff.screen(X, **names).outlier
    assert flags[filled].all()
    assert flags[corrupt & ~filled].mean() >= 0.9
    assert flags[~corrupt & ~filled].mean() <= 0.001


@pytest.mark.parametrize(
    ("columns", "change", "reason"),
    [
        (0, lambda T: T + 7000, Reason.TEMPERATURE),
        (0, lambda T: -T, Reason.TEMPERATURE),
        (5, lambda Y: Y - 0.1, Reason.MASS_FRACTION),
        (slice(1, None), lambda Y: Y * 0.97, Reason.MASS_SUM),
    ],
)
def test_physics_catches_a_block_that_is_wrong_alike(flames, columns, change, reason):
    X, expected = flames.X[::4].copy(), np.zeros(5005)
    X[1000:2000, columns], expected[1000:2000] = change(X[1000:2000, columns]), reason
    assert_array_equal(ff.screen(X, **NAMED).reason, expected)


@pytest.mark.parametrize(
    "altered",
    [
        lambda X, noise: X + 0.05 * X.std(axis=0) * noise,
        lambda X, noise: X * (1 + 0.03 * noise),
        lambda X, noise: X.astype(np.float32),
        lambda X, noise: X.round(4),
        lambda X, noise: X[:, :5],
        lambda X, noise: X - np.eye(11)[0] * 273.15,
        lambda X, noise: X * np.r_[1 / 300, [100] * 10],
    ],
    ids=["noise", "relative noise", "float32", "rounded", "subset", "Celsius", "percent"],
)
def test_sound_data_as_people_keep_it(flames, altered):
    X = flames.X[::4]
    X = altered(X, np.random.default_rng(0).normal(size=X.shape))
    assert ff.screen(X, **NAMED).outlier.mean() <= 0.001


@pytest.mark.parametrize("width", [1, 2, 4, 10, 60])
@pytest.mark.parametrize("kind", ["normal", "lognormal"])
def test_clouds_are_sound(kind, width):
    found = ff.screen(getattr(np.random.default_rng(0), kind)(size=(5000, width)))
    assert found.outlier.mean() <= 0.001
    assert width < 60 or Reason.OFF_MANIFOLD not in found.counts


@either_way
@pytest.mark.parametrize("burning", [100, 1000])
def test_a_small_flame_in_unburnt_gas_is_sound(flames, names, burning):
    """The unburnt rows keep many laws that the flame breaks."""
    flame = flames.X[:219]
    share = np.random.default_rng(0).random((20_000, 1))
    X = np.vstack([share * flame[0] + (1 - share) * flame[-1], enlarged(flame, burning)])
    assert ff.screen(X, **names).outlier.sum() <= burning / 20


def test_cases_at_other_pressures_are_sound(flames):
    pressure = np.repeat([1e5, 1e5, 1e5, 1e5, 6e6], 1001)
    pressure[:4004] += np.random.default_rng(0).normal(0, 0.1, 4004)
    assert not ff.screen(np.column_stack([flames.X[::4], pressure])).outlier.any()


def test_the_worst_rows_name_their_columns(flames):
    frame = pd.DataFrame(flames.X[::4], columns=flames.names, copy=True)
    frame.loc[100, "T"] += 900
    frame.loc[200, "H2O"] += 0.08
    frame.loc[300, "OH"] = -0.2
    found = ff.screen(frame, temperature="T", mass_fractions=frame.columns[1:])
    assert [(row, reason, frame.columns[column]) for row, reason, column, _ in found.worst] == [
        (300, Reason.MASS_FRACTION, "OH"),
        (200, Reason.MASS_SUM, "H2O"),
        (100, Reason.OFF_MANIFOLD, "T"),
    ]


@pytest.mark.parametrize("count", [1, 2, 9, 31])
def test_few_rows_or_equal_ones(flames, count):
    for X in (flames.X[: 7 * count : 7], np.ones((count, 11)) / 10, np.full((count, 3), np.nan)):
        assert_array_equal(ff.screen(X, **NAMED).outlier, np.isnan(X[:, 0]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"temperature": 11}, "temperature must be a whole number"),
        ({"temperature": "T"}, "X has no names"),
        ({"mass_fractions": [1, 11]}, "numbers from 0 to 10"),
        ({"mass_fractions": [0, 1], "temperature": 0}, "cannot be both"),
    ],
)
def test_wrong_columns_are_refused(flames, options, message):
    with pytest.raises(ValueError, match=message):
        ff.screen(flames.X[:50], **options)


def test_nearest_points_and_their_planes_against_plain_numpy():
    rng = np.random.default_rng(0)
    points, Z = manifold.Points(rng.integers(0, 5, (300, 4)) * 1.0), rng.normal(2, 1, (20, 4))
    for queries in (Z, Z.round()):  # The second has ties.
        gaps, numbers = points.nearest(queries, 12)
        assert_array_equal(numbers, np.argsort(cdist(queries, points.Z), kind="stable")[:, :12])
        assert_allclose(gaps, np.sort(cdist(queries, points.Z))[:, :12])

    def error(row, neighbours, ridge):
        spans, offset = neighbours - neighbours.mean(axis=0), row - neighbours.mean(axis=0)
        products = spans.T @ spans
        return offset - products @ np.linalg.solve(products + ridge * np.eye(4), offset)

    fit = manifold._patches(points, Z, numbers)
    for row, near, errors, lengths in zip(
        Z, points.Z[numbers], fit.errors, fit.lengths, strict=True
    ):
        ridge = 3e-3 * 12 * near.var(axis=0).sum() + 1e-4
        assert_allclose(errors, error(row, near, ridge), atol=1e-9)
        left_out = [error(near[i], np.delete(near, i, axis=0), ridge) for i in range(12)]
        assert_allclose(lengths, np.linalg.norm(left_out, axis=1), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("atmospheres", [0.9, 1, 2, 5])
def test_partial_densities_are_sound(flames, atmospheres):
    X = flames.X[::4].copy()
    X[:, 1:] *= atmospheres * 350 / X[:, :1]
    found = ff.screen(X, **NAMED)
    assert found.counts[Reason.MASS_SUM] == 0
    assert found.outlier.mean() <= 0.001


@pytest.mark.parametrize("storage", ["numpy_nullable", "pyarrow"])
def test_missing_values_of_pandas_are_flagged(flames, storage):
    frame = pd.DataFrame(flames.X[:2000], columns=flames.names)
    frame = frame.convert_dtypes(dtype_backend=storage)
    frame.loc[7, "OH"] = pd.NA
    assert_array_equal(ff.screen(frame).reason, np.where(frame.index == 7, Reason.NOT_FINITE, 0))
