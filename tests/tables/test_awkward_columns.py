from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from flamefold import save, tables


def test_a_column_that_is_mostly_at_its_minimum_keeps_its_evidence():
    x = np.r_[np.zeros(80), np.ones(20)]
    low, high = (tables.WeightOfEvidence(bins=4).fit(v, x).information_value_ for v in (x, 1 - x))
    assert low == pytest.approx(high)
    assert low["x0"] > 8


def test_a_masked_target_is_no_target():
    X, y = pd.DataFrame({"a": list("aabba")}), [1, 0, 0, 0]
    expected = tables.WeightOfEvidence().fit(X[:4], y).evidence_
    for target in (np.ma.masked_equal([*y, 9], 9), pd.Categorical([*y, None])):
        assert tables.WeightOfEvidence().fit(X, target).evidence_ == expected


def test_intervals_are_levels():
    X = pd.DataFrame({"a": pd.cut([1, 2, 3, np.nan], [0, 2, 4])})
    assert list(tables.Binarize().fit_transform(X)) == ["a_(0, 2]", "a_(2, 4]"]
    assert tables.ReplaceMissing().fit_transform(X).a.tolist()[-1] == "(0, 2]"


def test_string_views_are_filled():
    X = pa.table({"a": pa.array(["x", None], pa.string_view())})
    assert tables.ReplaceMissing().fit_transform(X)["a"].to_pylist() == ["x", "x"]


def test_a_sparse_column_is_refused():
    with pytest.raises(ValueError, match="'a' must be dense"):
        tables.Standardize().fit(pd.DataFrame({"a": pd.arrays.SparseArray([1.0, 2.0])}))


@pytest.mark.parametrize("value", [np.ma.masked_equal([1, 2], 2), np.datetime64(1, "ns")])
def test_what_would_come_back_changed_is_not_saved(value, tmp_path):
    with pytest.raises(ValueError, match="cannot be saved"):
        save(value, tmp_path / "a.npz")


@pytest.mark.parametrize("kind", [int, float, Decimal])
def test_numbers_that_are_python_objects(kind):
    X = pd.DataFrame({"a": [kind(1), pd.NA, kind(3)], "b": [None, kind(4), kind(2)]}, dtype=object)
    assert tables.ReplaceMissing().fit_transform(X).to_dict("list") == {
        "a": [1, 2, 3],
        "b": [3, 4, 2],
    }


def test_clipping_never_makes_a_column_constant():
    frame = pd.DataFrame({"OH": np.r_[np.zeros(970), 1:31], "T": np.arange(1000.0)})
    with pytest.warns(UserWarning, match="'OH': both percentiles are 0"):
        clipped = tables.ClipOutliers().fit_transform(frame)
    assert clipped["OH"].equals(frame["OH"])
    assert clipped["T"].max() == pytest.approx(949.05)
    with pytest.raises(ValueError, match="would become constant"):
        tables.ClipOutliers(liberal=False).fit(frame)


@pytest.mark.parametrize(
    ("type", "values"),
    [
        (pa.string_view(), ["a", "b", "c", "d"]),
        (pa.binary_view(), [b"a", b"b", b"c", b"d"]),
        (pa.list_(pa.string_view()), [["a"], ["b"], [], ["d", "e"]]),
    ],
)
def test_rows_are_removed_beside_a_column_of_views(type, values):
    table = pa.table({"T": [1.0, None, 3.0, 4.0], "case": pa.array(values, type)})
    kept = tables.ReplaceMissing("remove").fit_transform(table)
    assert kept.to_pydict() == {"T": [1, 3, 4], "case": [values[0], *values[2:]]}
    assert kept.schema == table.schema
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    kept = tables.ReplaceMissing("remove").fit_transform(frame)
    assert kept["T"].to_dict() == {0: 1, 2: 3, 3: 4}
    assert pa.array(kept["case"]).to_pylist() == [values[0], *values[2:]]


def test_gaps_in_binary_views_are_filled():
    table = pa.table({"case": pa.array([b"a", None], pa.binary_view())})
    assert tables.ReplaceMissing().fit_transform(table).to_pydict() == {"case": [b"a", b"a"]}
