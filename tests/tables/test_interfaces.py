"""The transformations on each array library, in batches, and in scikit-learn."""

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.utils.estimator_checks import estimator_checks_generator

from flamefold import io, tables
from flamefold.tables._frames import batched
from libraries import blocks_of

RNG = np.random.default_rng(0)
X = np.where(RNG.random((200, 3)) < 0.1, np.nan, RNG.gamma(2, size=(200, 3)) + 1e3)
MEAN, LOW, HIGH = np.nanmean(X, 0), np.nanmin(X, 0), np.nanmax(X, 0)
FILLED = np.where(np.isnan(X), MEAN, X)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (tables.Standardize(), (X - MEAN) / np.nanstd(X, 0)),
        (tables.Normalize(2, 5), (X - LOW) / (HIGH - LOW) * 3 + 2),
        (tables.Normalize(usage={1: "drop"}), ((X - LOW) / (HIGH - LOW))[:, [0, 2]]),
        (tables.ClipOutliers(), np.clip(X, *np.nanpercentile(X, [5, 95], axis=0))),
        (tables.ReplaceMissing(usage={1: "copy"}), np.where([1, 0, 1], FILLED, X)),
        (tables.ReplaceMissing("median"), np.where(np.isnan(X), np.nanmedian(X, 0), X)),
        (tables.ReplaceMissing("remove"), X[~np.isnan(X).any(axis=1)]),
        (tables.AutoTransform(), (FILLED - MEAN) / FILLED.std(0)),
    ],
)
def test_matrices_against_numpy(on, step, expected):
    assert_allclose(on(clone(step).fit_transform)(X), expected, atol=1e-10)


@pytest.mark.parametrize(
    "step",
    [
        tables.PrincipalComponents(2),
        tables.ReplaceMissing("distribution", cut_lower_percent=10, seed=3),
        tables.Binarize(usage={0: "transform"}),
        tables.WeightOfEvidence(bins=3),
    ],
)
def test_libraries_agree(on, step):
    data, y = np.floor(X), np.arange(200) % 3 == 0
    assert_allclose(on(clone(step).fit_transform)(data, y), clone(step).fit_transform(data, y))


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_extreme_sizes_beside_gaps(size):
    result = tables.Standardize().fit_transform(np.array([1, np.nan, 3]) * size)
    assert_allclose(result, [-1, np.nan, 1])


@pytest.mark.parametrize(
    "step",
    [
        tables.AutoTransform(),
        tables.Binarize(),
        tables.ClipOutliers(),
        tables.PrincipalComponents(2),
        tables.ReplaceMissing(),
        tables.ReplaceMissing("distribution", "distribution", seed=0),
        tables.WeightOfEvidence("ok", bins=4),
    ],
)
def test_batches_give_the_result_of_one_call(step, monkeypatch):
    rng, count = np.random.default_rng(1), 6000
    columns = {
        "x": pa.array(rng.normal(size=count), mask=rng.random(count) < 0.1),
        "n": pa.array(rng.integers(50, size=count), mask=np.arange(count) == 7),
        "s": pa.array(np.repeat(list("cab"), count // 3), mask=rng.random(count) < 0.1),
        "ok": pa.array(rng.random(count) < 0.5),
    }
    whole, lazy = clone(step).fit_transform(pa.table(columns)), io.Table.from_columns(columns)
    monkeypatch.setattr(batched, "BATCH_ROWS", 700)
    with blocks_of(900):
        fitted = clone(step).fit(lazy)
    parts = [fitted.transform_batch(lazy.batch(i, i + 1100), i) for i in range(0, count, 1100)]
    result = pa.Table.from_batches([*parts, fitted.transform_batch(lazy.batch(0, 0), count)])
    assert result.schema == whole.schema
    for ours, theirs in zip(result.columns, whole.columns, strict=True):
        if pa.types.is_floating(ours.type):
            assert_allclose(np.asarray(ours), np.asarray(theirs), atol=1e-11)
        else:
            assert ours.equals(theirs)


WORDING = "It raises ValueError too, in flamefold's words."
EXEMPT = {
    "check_complex_data": WORDING,
    "check_dtype_object": WORDING,
    "check_estimators_empty_data_messages": WORDING,
    "check_estimator_sparse_array": WORDING,
    "check_estimator_sparse_matrix": WORDING,
    "check_estimator_sparse_tag": WORDING,
    "check_fit1d": "A vector is one column.",
}


CHECKS = [
    pytest.param(estimator, check, id=f"{name}-{check.func.__name__}")
    for name in tables.__all__
    for options in [{"positive": 1, "bins": 2} if name == "WeightOfEvidence" else {}]
    for estimator, check in estimator_checks_generator(getattr(tables, name)(**options))
    if check.func.__name__ not in EXEMPT
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
