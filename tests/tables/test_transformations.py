"""Each transformation's values, on each kind of table."""

import math

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from flamefold import PCA, tables
from flamefold.tables import Binarize, ReplaceMissing, WeightOfEvidence


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame, pa.table], ids=["pandas", "polars", "arrow"])
def table(request):
    return request.param


def plain(result):
    columns = nw.from_native(result).to_dict(as_series=False)
    return {name: [None if pd.isna(v) else v for v in values] for name, values in columns.items()}


def test_binarize_with_each_usage(table):
    X = table({"a": [2, 10], "b": ["a5", "abcde5"], "c": [-4, 8]})
    result = Binarize(usage={"a": "drop", "b": "copy", "c": "transform"}).fit_transform(X)
    assert type(result) is type(X)
    assert list(plain(result).items()) == [
        ("b", ["a5", "abcde5"]),
        ("c_-4", [1, 0]),
        ("c_8", [0, 1]),
    ]


def test_binarize_settings_gaps_and_clashing_names(table):
    X = table({"f": ["b", None, "a", "c"], "f_a": [1, 2, 3, 4], "g": ["x", "y", "x", "x"]})
    fitted = Binarize({"g": "bipolar"}, redundant={"f": "c"}).fit(X)
    assert plain(fitted.transform(X)) == {
        "f_a_2": [0, None, 1, 0],
        "f_b": [1, None, 0, 0],
        "f_a": [1, 2, 3, 4],
        "g_x": [1, -1, 1, 1],
        "g_y": [-1, 1, -1, -1],
    }
    assert plain(fitted.inverse_transform(fitted.transform(X))) == plain(X)
    with pytest.warns(UserWarning, match="did not see"):
        new = fitted.transform(table({"f": ["z"], "f_a": [0], "g": ["z"]}))
    assert plain(new)["g_x"] == plain(new)["g_y"] == [-1]
    assert plain(fitted.inverse_transform(new)) == {"f": [None], "f_a": [0], "g": [None]}


def test_weight_of_evidence(table):
    sex = ["woman", "man", "man", "woman", "man", "woman", "woman"]
    target = ["good", "bad", "good", "good", "good", "good", "bad"]
    fitted = WeightOfEvidence("target", "good")
    result = plain(fitted.fit_transform(table({"id": range(7), "sex": sex, "target": target})))
    weights = {"woman": 0.1823215567939546, "man": -0.2231435513142097}
    assert_allclose(result["sex"], [weights[level] for level in sex], rtol=1e-14)
    assert result["target"] == target
    assert_allclose(fitted.information_value_["sex"], 0.1 * (weights["woman"] - weights["man"]))
    assert plain(fitted.transform(table({"id": [0], "sex": ["new"]})))["sex"] == [0]


@pytest.mark.parametrize("second", ["b", None])
@pytest.mark.parametrize(
    "vector", [list, np.array, pa.array, lambda y: pd.Series(y, range(5, 0, -1))]
)
def test_evidence_with_a_zero_count(table, second, vector):
    X = table({"x": ["a"] * 3 + [second] * 2})
    result = plain(WeightOfEvidence().fit_transform(X, vector([1, 0, 0, 1, 1])))
    assert_allclose(result["x"], [math.log(1 / 3)] * 3 + [math.log(2.5 / 3 / 0.25)] * 2)


def test_evidence_of_bins(table):
    X = table({"x": [1.0, 2, 3, 4, 5, 6, None, None], "y": [1, 0, 0, 1, 1, 0, 1, 0]})
    fitted = WeightOfEvidence("y", bins=2).fit(X)
    result = plain(fitted.transform(table({"x": [-np.inf, 3.5, np.inf, None]})))
    assert_allclose(result["x"], np.log([0.5, 2, 2, 1]))


def test_scalings_keep_gaps_and_invert(table):
    X = table({"x": [1.0, None, 3.0, np.nan], "n": [5, 5, 5, 5], "s": list("abcd")})
    fitted = tables.Normalize(-1, 3).fit(X)
    assert plain(fitted.transform(X)) == {"x": [-1, None, 3, None], "n": [1] * 4, "s": list("abcd")}
    assert plain(fitted.inverse_transform(fitted.transform(X))) == plain(X)
    with pytest.warns(UserWarning, match="'n': it is constant"):
        fitted = tables.Standardize().fit(X)
    assert plain(fitted.transform(X)) == {"x": [-1, None, 1, None], "n": [5] * 4, "s": list("abcd")}
    assert plain(fitted.inverse_transform(fitted.transform(X))) == plain(X)


@pytest.mark.parametrize(
    ("method", "number", "level"), [("mean", 4, "mid"), ("median", 2, "mid"), ("modal", 1, "low")]
)
@pytest.mark.parametrize("convert", [lambda X: X, pa.Table.from_pandas, "polars"])
def test_replace_missing(method, number, level, convert):
    order, grades = ["low", "mid", "high"], ["high", "high", "low", "low", "mid", None]
    X = {"x": [1, 1, 2, 8, 8, None], "s": ["b", "a", "b", "a", "c", None]}
    if convert == "polars":
        X = pl.DataFrame({**X, "o": pl.Series(grades, dtype=pl.Enum(order))})
    else:
        X = convert(pd.DataFrame({**X, "o": pd.Categorical(grades, order, ordered=True)}))
    result = ReplaceMissing(method, ordinal=method).fit_transform(X)
    assert [values[-1] for values in plain(result).values()] == [number, "a", level]
    assert nw.from_native(result).schema == nw.from_native(X).schema or method != "modal"


def test_custom_values_and_removal(table):
    X = table(
        {"x": [None, 1.5, 2], "s": [None, "a", "a"], "b": [None, True, True], "r": ["u", None, "v"]}
    )
    fitted = ReplaceMissing(methods={"r": "remove"}, custom={"x": 0, "s": "?"}).fit(X)
    assert plain(fitted.transform(X)) == {
        "x": [0, 2],
        "s": ["?", "a"],
        "b": [True] * 2,
        "r": ["u", "v"],
    }
    assert fitted.kept_rows(X).tolist() == [True, False, True]
    assert len(fitted.transform_batch(X, 0)) == 3


def test_draws_follow_the_values_seen(table):
    X = table({"x": [1.0, 1, 1, 5] + [None] * 4000, "s": list("aaab") + [None] * 4000})
    result = plain(ReplaceMissing("distribution", "distribution", seed=1).fit_transform(X))
    assert (set(result["x"]), set(result["s"])) == ({1, 5}, {"a", "b"})
    both = np.mean((np.array(result["x"]) == 1) & (np.array(result["s"]) == "a"))
    assert abs(both - 0.75**2) < 0.03


def test_cut_tails_are_intervals():
    x = np.r_[np.arange(100.0), 1000, np.full(20_000, np.nan)]
    drawn = ReplaceMissing("distribution", cut_upper_percent=90, seed=0).fit_transform(x)[101:]
    assert set(drawn[drawn <= 90]) == set(range(91))
    assert_allclose([np.mean(drawn > 90), drawn[drawn > 90].mean()], [0.1, 545], rtol=0.06)


def test_components_leave_incomplete_rows_out(table):
    X = np.random.default_rng(0).normal(size=(30, 3)) @ [[3, 1, 0], [0, 1, 0], [1, 0, 0.2]]
    X[4, 1] = np.nan
    data = table({"s": ["a"] * 30, **dict(zip("xyz", X.T, strict=True))})
    fitted = tables.PrincipalComponents(3, standardize=True).fit(data)
    result, complete = plain(fitted.transform(data)), np.delete(X, 4, axis=0)
    pca = PCA(complete)
    assert list(result) == ["s", "PC1", "PC2", "PC3"]
    assert result["PC2"].pop(4) is None
    assert_allclose(result["PC2"], pca.transform(complete)[:, 1])
    assert_allclose(fitted.eigenvalues_, pca.eigenvalues)
    assert_allclose(plain(fitted.inverse_transform(fitted.transform(data)))["x"][5:], X[5:, 0])
    kaiser = tables.PrincipalComponents(criterion="Kaiser", standardize=True).fit(complete)
    assert len(kaiser.components_) == np.sum(np.linalg.eigvalsh(np.corrcoef(complete.T)) > 1)


def test_auto_transform_equals_its_three_steps(table):
    X = table({"x": [1.0, None, 4, 9], "s": ["b", "a", None, "b"], "n": [1, 2, 3, 5]})
    steps = make_pipeline(ReplaceMissing(), Binarize(), tables.Standardize())
    fitted, expected = tables.AutoTransform().fit(X), plain(steps.fit_transform(X))
    result = plain(fitted.transform(X))
    assert list(result) == list(expected) == list(steps.get_feature_names_out())
    assert_allclose(list(result.values()), list(expected.values()), atol=1e-15)
    assert plain(fitted.inverse_transform(fitted.transform(X)))["s"] == list("babb")
    with pytest.raises(ValueError, match="'id' numerical and complete"):
        tables.AutoTransform().fit(table({"id": [f"r{i}" for i in range(101)]}))


def test_columns_are_matched_by_name(table):
    fitted = tables.Standardize().fit(table({"T": [0, 2], "p": [0, 4]}))
    result = fitted.transform(table({"note": ["a"], "p": [4], "T": [0]}))
    assert list(plain(result).items()) == [("T", [-1]), ("p", [1]), ("note", ["a"])]
    assert plain(fitted.transform(table({"p": [None], "T": [0]})))["p"] == [None]
    with pytest.raises(ValueError, match=r"lacks .* 'p'"):
        fitted.transform(table({"T": [0]}))
    with pytest.raises(ValueError, match="'p' must hold numbers"):
        fitted.transform(table({"T": [0], "p": ["4"]}))


def test_a_pandas_index_and_labels_are_kept():
    X = pd.DataFrame({0: [1.0, None, 3], 1: pd.Categorical(["a", "a", None])}, index=[7, 7, 2])
    result = ReplaceMissing(usage={0: "transform"}).fit_transform(X)
    expected = pd.DataFrame({0: [1.0, 2, 3], 1: pd.Categorical(list("aaa"))}, index=X.index)
    pd.testing.assert_frame_equal(result, expected)
    assert ReplaceMissing("remove").fit_transform(X).index.tolist() == [7, 2]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (tables.Standardize(liberal=False), "'far': it has an infinite"),
        (tables.Standardize(usage={"s": "transform"}, liberal=False), "'s': it is categorical"),
        (tables.Standardize(usage={"fat": "copy"}), "did you mean 'far'"),
        (tables.Normalize(1, 1), "max_value"),
        (tables.ClipOutliers(liberal=False), "fewer than min_values"),
        (Binarize(max_values=1, liberal=False), "more than max_values"),
        (Binarize(redundant={"s": "z"}), "one of 'a', 'b'"),
        (ReplaceMissing("modal", custom={"s": 1}), "same type"),
        (WeightOfEvidence("s"), "positive must name"),
        (WeightOfEvidence("s", ["a"]), "positive must be one value"),
        (WeightOfEvidence("s", "z"), "it has 'a', 'b'"),
    ],
)
def test_errors_name_their_cause(step, message):
    with pytest.raises(ValueError, match=message):
        step.fit(pd.DataFrame({"x": [1, 2, 3], "far": [0, 1, np.inf], "s": list("aab")}))


def test_a_custom_value_fills_a_column_without_a_type(table):
    result = ReplaceMissing(custom={"s": "?"}).fit_transform(table({"s": [None, None]}))
    assert plain(result) == {"s": ["?", "?"]}


@pytest.mark.parametrize("options", [{"numerical": "modal"}, {"custom": {"id": 2**60 + 1}}])
def test_large_integers_keep_their_digits(options):
    X = pa.table({"id": [2**60, 2**60 + 1, 2**60 + 1, None]})
    assert plain(ReplaceMissing(**options).fit_transform(X))["id"] == [2**60] + [2**60 + 1] * 3


def test_a_pandas_result_is_the_callers_own():
    X = pd.DataFrame({"x": [1.0, 3], "y": [5.0, 6]})
    result = tables.Standardize(usage={"y": "copy"}).fit_transform(X)
    result.iloc[0, :] = 9.0
    assert (X.iloc[0].tolist(), result.iloc[0].tolist()) == ([1, 5], [9, 9])
