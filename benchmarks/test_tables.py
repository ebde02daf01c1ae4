"""Fit and transform of 1e6 rows, beside scikit-learn, feature-engine and Polars expressions."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from feature_engine import encoding, imputation, outliers
from numpy.testing import assert_allclose
from sklearn import compose, decomposition, impute, pipeline, preprocessing

from flamefold import tables
from inputs import correlated

ROWS = 10**6
FUELS = np.array(["C2H4", "CH4", "CO", "H2", "NH3"])
GOOD = np.random.default_rng(1).random(ROWS) < 0.4


def columns(kind):
    rng = np.random.default_rng(0)
    if kind == "levels":
        return {f"s{j}": FUELS[rng.integers(5, size=ROWS)] for j in range(4)}
    X = correlated(ROWS, 10)
    X[rng.random(X.shape) < 0.05 * (kind != "numbers")] = np.nan
    numbers = {f"x{j}": X[:, j].copy() for j in range(10)}
    return numbers | columns("levels") if kind == "mixed" else numbers


def agree(ours, theirs):
    """Whatever the order and the signs of the columns."""
    sizes = (np.sort(np.abs(np.asarray(result[:1000], float))) for result in (ours, theirs))
    assert_allclose(*sizes, rtol=1e-6, atol=1e-9)


def one_hot():
    return preprocessing.OneHotEncoder(sparse_output=False)


def automatic():
    levels = pipeline.make_pipeline(impute.SimpleImputer(strategy="most_frequent"), one_hot())
    split = compose.make_column_transformer(
        (impute.SimpleImputer(), slice(10)), (levels, slice(10, None))
    )
    return pipeline.make_pipeline(split, preprocessing.StandardScaler())


def polars_evidence(X):
    good, bad = pl.col("y").sum(), (~pl.col("y")).sum()
    X, made = X.with_columns(y=GOOD), []
    for name in X.columns[:-1]:
        counts = X.group_by(name).agg(good=good, bad=bad)
        odds = counts["good"] / counts["good"].sum() / (counts["bad"] / counts["bad"].sum())
        made.append(pl.col(name).replace_strict(counts[name], odds.log()))
    return X.select(made)


EACH = pl.all()
LIMITS = (EACH.quantile(share, "linear") for share in (0.05, 0.95))
CASES = {
    "Standardize": (
        "numbers",
        {"scikit-learn": preprocessing.StandardScaler()},
        (EACH - EACH.mean()) / EACH.std(ddof=0),
    ),
    "Normalize": (
        "numbers",
        {"scikit-learn": preprocessing.MinMaxScaler()},
        (EACH - EACH.min()) / (EACH.max() - EACH.min()),
    ),
    "ClipOutliers": (
        "numbers",
        {"feature-engine": outliers.Winsorizer("quantiles", "both", 0.05)},
        EACH.clip(*LIMITS),
    ),
    "ReplaceMissing": (
        "gaps",
        {
            "scikit-learn": impute.SimpleImputer(),
            "feature-engine": imputation.MeanMedianImputer("mean"),
        },
        EACH.fill_null(EACH.mean()),
    ),
    "Binarize": (
        "levels",
        {"scikit-learn": one_hot(), "feature-engine": encoding.OneHotEncoder()},
        lambda X: X.to_dummies().cast(pl.Float64),
    ),
    "WeightOfEvidence": ("levels", {"feature-engine": encoding.WoEEncoder()}, polars_evidence),
    "PrincipalComponents": ("numbers", {"scikit-learn": decomposition.PCA(1)}, None),
    "AutoTransform": ("mixed", {"scikit-learn": automatic()}, None),
}


@pytest.mark.parametrize("name", CASES)
def test_from_pandas(race, name):
    kind, peers, _ = CASES[name]
    X, y = pd.DataFrame(columns(kind)), pd.Series(GOOD)
    race(
        f"`{name}`, pandas, 1e6 × {X.shape[1]}",
        lambda: getattr(tables, name)().fit_transform(X, y),
        {label: lambda peer=peer: peer.fit_transform(X, y) for label, peer in peers.items()},
        target=3,
        agree=agree,
    )


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case[2] is not None])
def test_from_polars(race, name):
    kind, _, peer = CASES[name]
    X = pl.DataFrame(columns(kind), nan_to_null=True)
    race(
        f"`{name}`, Polars, 1e6 × {X.width}",
        lambda: getattr(tables, name)().fit_transform(X, GOOD),
        {"Polars": lambda: peer(X) if callable(peer) else X.select(peer)},
        target=0.67,
        agree=agree,
    )
