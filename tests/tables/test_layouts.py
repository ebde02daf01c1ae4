"""However a library stores its columns, the result is that of the plain matrix."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flamefold import tables
from flamefold.tables._frames import dataframe
from libraries import blocks_of

STEPS = [
    tables.Standardize(),
    tables.Normalize(-1, 3),
    tables.ClipOutliers(),
    tables.ReplaceMissing(),
    tables.ReplaceMissing("median"),
    tables.PrincipalComponents(2),
    tables.AutoTransform(),
]


def with_gaps(rows, width, dtype=np.float64):
    rng = np.random.default_rng(0)
    X = (1000 + rng.integers(0, 900, (rows, width)) / 8).astype(dtype)
    X[:, 1:][rng.random((rows, width - 1)) < 0.5 / width] = np.nan
    X[rows // 2, 1] = np.nan
    return X


def hiding(x, junk):
    """Arrow keeps some value under each null."""
    return pa.array(np.where(np.isnan(x), junk, x).astype(x.dtype), mask=np.isnan(x))


def arrow(X, column=lambda x: hiding(x, np.inf)):
    return pa.table({f"x{j}": column(x) for j, x in enumerate(X.T)})


def sliced(X):
    return arrow(np.vstack([X[:11] * 9, X, X[:3] * 9]))[11:-3]


def nulls_and_nan(x):
    return pa.array(x, mask=np.isnan(x) & (np.arange(len(x)) % 2 == 0))


LAYOUTS = {
    "one pandas block": lambda X: pd.DataFrame(X).add_prefix("x"),
    "a pandas block in rows": lambda X: pd.DataFrame(X, copy=False).add_prefix("x"),
    "pandas blocks": lambda X: pd.DataFrame({f"x{j}": x for j, x in enumerate(X.T)}, copy=False),
    "nullable pandas": lambda X: pd.DataFrame(X).add_prefix("x").astype(X.dtype.name.title()),
    "Arrow in pandas": lambda X: arrow(X).to_pandas(types_mapper=pd.ArrowDtype),
    "Arrow": arrow,
    "sliced Arrow": sliced,
    "chunked Arrow": lambda X: pa.concat_tables([arrow(X[:13]), arrow(X[:0]), arrow(X[13:])]),
    "Polars": lambda X: pl.DataFrame(sliced(X)),
    "Polars with NaN too": lambda X: pl.DataFrame(arrow(X, nulls_and_nan)),
}


def values(table):
    if isinstance(table, pd.DataFrame):
        return table.to_numpy(na_value=np.nan)
    return pl.DataFrame(table).to_numpy()


@pytest.mark.parametrize("short", [1, 10**6], ids=["long", "short"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout(layout, dtype, short):
    X = with_gaps(203, 18, dtype)
    for step in STEPS:
        expected = step.fit_transform(X)
        with patch.object(dataframe, "SHORT", short), blocks_of(37):
            result = values(step.fit_transform(LAYOUTS[layout](X)))
        assert result.dtype == dtype
        assert_allclose(result, expected, atol=1e4 * np.finfo(dtype).eps, rtol=0)


@pytest.mark.parametrize("short", [1, 10**6], ids=["long", "short"])
@pytest.mark.parametrize(
    "type", [pl.UInt8, pl.Int32, pl.Int64, pl.Int128, pl.Decimal(10, 2)], ids=str
)
def test_integers_with_nulls(type, short):
    X = pl.DataFrame({"a": [1, None, 3, 5], "b": [7, 9, None, 8]}).cast(type)
    with patch.object(dataframe, "SHORT", short):
        assert tables.Normalize().fit_transform(X).rows() == [
            (0, 0),
            (None, 1),
            (0.5, None),
            (1, 0.5),
        ]
        assert tables.ReplaceMissing().fit_transform(X).rows() == [(1, 7), (3, 9), (3, 8), (5, 8)]
        assert tables.Binarize(usage={"a": "transform"}).fit_transform(X).width == 4
        assert tables.Standardize().fit_transform(X[:, :1]).dtypes == [pl.Float64]
        assert tables.ReplaceMissing("remove").fit_transform(X).height == 2


@pytest.mark.parametrize("layout", ["one pandas block", "Polars"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_columns_long_enough_to_be_a_task_each(layout, dtype):
    X = with_gaps(2**20 + 77, 2, dtype)
    table, mean = LAYOUTS[layout](X), np.nanmean(X, axis=0, dtype=np.float64)
    filled = values(tables.ReplaceMissing().fit_transform(table))
    assert_allclose(filled, np.where(np.isnan(X), mean, X), rtol=np.finfo(dtype).eps * 4)
    clipped = values(tables.ClipOutliers().fit_transform(table))
    assert_array_equal(clipped, np.clip(X, *np.nanquantile(X, [0.05, 0.95], axis=0)))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_wide_runs_keep_their_places_among_other_columns(library):
    X = {f"x{j}": [0.0, 2.0 + j] for j in range(40)}
    X = {"first": ["a", "b"], **dict(list(X.items())[:20]), "middle": ["c", "d"], **X}
    result = tables.Normalize(usage={"x30": "copy"}).fit_transform(library(X))
    expected = {name: [0, 1] if name[0] == "x" and name != "x30" else X[name] for name in X}
    assert [(name, list(result[name])) for name in result.columns] == list(expected.items())


def test_a_wide_pandas_result_keeps_a_repeated_index_and_any_labels():
    X = pd.DataFrame(
        np.eye(2, 20), index=[5, 5], columns=pd.MultiIndex.from_product([["Y"], range(20)])
    )
    X["s", 0] = ["a", "b"]
    pd.testing.assert_frame_equal(tables.ReplaceMissing().fit_transform(X), X)


@pytest.mark.parametrize("short", [1, 10**6], ids=["long", "short"])
def test_an_infinity_is_named_and_not_the_gap_before_it(short):
    fitted = tables.AutoTransform().fit(pl.DataFrame({"a": [1.0, 2], "b": [3.0, 5]}))
    with (
        patch.object(dataframe, "SHORT", short),
        pytest.raises(ValueError, match=r"inf at row 1.*'b'"),
    ):
        fitted.transform(pl.DataFrame({"a": [None, 2.0], "b": [3, np.inf]}, strict=False))


@pytest.mark.parametrize("short", [1, 10**6], ids=["long", "short"])
@pytest.mark.parametrize("layout", [*LAYOUTS, "decimals"])
def test_each_unfit_column_is_judged_on_its_own(layout, short):
    X = with_gaps(600, 4)
    X[:, 1], X[:, 2] = np.arange(600) % 3, np.nan
    table = LAYOUTS.get(layout, lambda X: pl.DataFrame(arrow(X)).cast(pl.Decimal(9, 3)))(X)
    with (
        patch.object(dataframe, "SHORT", short),
        pytest.warns(UserWarning, match="x[12]") as caught,
    ):
        fitted = tables.ClipOutliers().fit(table)
    assert ["fewer than" in str(warning.message) for warning in caught] == [True, False]
    assert_allclose(list(fitted.upper_.values()), np.nanquantile(X[:, [0, 3]], 0.95, axis=0))


@pytest.mark.parametrize("short", [1, 10**6], ids=["long", "short"])
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_wide_table_with_odd_names_and_without_rows(library, short):
    names = ["", "*", "^x.*$", *(f"x{j}" for j in range(20))]
    X = library({"s": ["a", "b"], **{name: [0.0, 2.0 + j] for j, name in enumerate(names)}})
    with patch.object(dataframe, "SHORT", short):
        fitted = tables.Normalize().fit(X)
        for rows in (2, 0):
            result = pa.table(fitted.transform(X[:rows])).to_pydict()
            assert result == {"s": ["a", "b"][:rows], **{name: [0, 1][:rows] for name in names}}
