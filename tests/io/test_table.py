import dataclasses
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from flamefold.io import Table, read

NAMES = ["T", "T [K]", "Y_H2", "Y_CH2(S)", "Y_CH2*", "Y_1,3-C4H6", "y_max"]
WIDE = Table.from_columns({name: np.arange(3.0) for name in NAMES})


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        ("T,Y_*", ["T", *NAMES[2:6]]),
        ("y_max, T [K],", ["y_max", "T [K]"]),
        ("Y_CH2(S)", ["Y_CH2(S)"]),
        ("Y_CH2*", ["Y_CH2*"]),
        ("T,Y_1,3-C4H6,Y_H?", ["T", "Y_1,3-C4H6", "Y_H2"]),
        ("Y_*,T", [*NAMES[2:6], "T"]),
        (["*[K]", "T*"], ["T [K]", "T"]),
    ],
)
def test_selection(patterns, expected):
    assert WIDE.select(patterns) == tuple(expected)


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(ValueError, match="'y_h2'; did you mean 'Y_H2'"):
        WIDE.select("T,y_h2")
    with pytest.raises(ValueError, match="'rho'; choose from 'T', "):
        WIDE["rho"]


def test_missing_values_are_nan_in_a_matrix_and_null_in_a_batch():
    masked = np.ma.masked_equal([1.5, -9999], -9999)
    table = Table.from_columns(
        {"n": [1, None], "T": masked, "lit": [True, None], "case": ["a", None]}
    )
    assert table.analysed == ("n", "T")
    np.testing.assert_array_equal(table.matrix("n,T,lit")[:], [[1, 1.5, 1], [np.nan] * 3])
    assert table.batch(1).to_pylist() == [dict.fromkeys(table.names)]
    assert table.schema.field("n").type == pa.int64()
    with pytest.raises(ValueError, match=r"'case' holds string.*--columns"):
        table.matrix("*")


def test_changes_make_new_tables():
    scores = np.arange(6.0).reshape(3, 2)
    table = WIDE.keep("Y_H2,T").with_columns({"T": scores[:, 0], "PC1": scores[:, 1]})
    assert table.batch().to_pydict() == {"Y_H2": [0, 1, 2], "T": [0, 2, 4], "PC1": [1, 3, 5]}
    assert table.analysed == ("T", "Y_H2")
    assert table.drop("Y_*").analysed == ("T",)
    assert table.with_analysed("PC*").matrix().shape == (3, 1)
    assert np.shares_memory(table["PC1"], scores)
    assert scores.flags.writeable
    assert not table["PC1"].flags.writeable
    assert WIDE["T"].tolist() == [0, 1, 2]
    with pytest.raises(dataclasses.FrozenInstanceError):
        table.analysed = ()
    with pytest.raises(ValueError, match="'Z' has 2 rows, but the table has 3"):
        table.with_columns({"Z": [1, 2]})


def files(folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text)
    return [folder / f"{name}.csv" for name in texts]


def test_inputs_are_matched_by_name(tmp_path):
    a, b = files(tmp_path, a="T,Y,note,source\n1,2,,x\n", b="source,note,Y,T\ny,hot,4,3.5\n")
    np.savez(c := tmp_path / "c.npz", T=np.float32([5]), Y=[6], note=["cold"], source=["z"], p=2)
    table = read([a, b, c])
    assert table.batch().to_pydict() == {
        "T": [1, 3.5, 5],
        "Y": [2, 4, 6],
        "note": [None, "hot", "cold"],
        "source": ["x", "y", "z"],
        "source_2": [str(a), str(b), str(c)],
    }
    assert (table.analysed, table.files) == (("T", "Y"), (a, b, c))
    assert table.attributes == {"p": {str(c): 2}}
    assert [table.place(row) for row in (1, 2)] == [f"{b}, line 2", f"{c}, row 0"]
    assert [len(table.batch(row, row)) for row in range(4)] == [0] * 4
    assert table.matrix()[3:].shape == (0, 2)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("T\n1\n", r"b\.csv: has no column 'Y', which .*a\.csv has"),
        ("T,Y,Z\n1,2,3\n", r"a\.csv: has no column 'Z'"),
        ("T,Y\n1,x\n", r"b\.csv: column 'Y' holds string, but double in .*a\.csv"),
        ("T,Y\n1,9007199254740993\n", "would change its values"),
    ],
)
def test_inputs_that_do_not_match(tmp_path, other, message):
    with pytest.raises(ValueError, match=message):
        read(files(tmp_path, a="T,Y\n1,2.5\n", b=other)).batch()


def test_an_input_given_twice(tmp_path):
    with pytest.raises(ValueError, match="given twice"):
        read(files(tmp_path, a="T\n1\n") * 2)


def test_a_plain_job_imports_neither_pandas_nor_h5py(tmp_path):
    inputs = files(tmp_path, a="T,n,case\n1.5,1,a\n", b="T,n,case\n2.5,2,b\n")
    script = (
        "import sys; from flamefold import io; table = io.read(sys.argv[2:]); table.matrix()[:];"
        "io.write(table, sys.argv[1]); print({'pandas', 'h5py'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, tmp_path / "out.parquet", *inputs]
    assert subprocess.check_output(command, text=True) == "set()\n"


def test_take_chooses_rows_and_remembers_their_places(tmp_path, monkeypatch):
    monkeypatch.setattr("flamefold._columns.combined.SPAN_VALUES", 1)
    X = np.arange(15000.0).reshape(-1, 3)
    np.save(tmp_path / "X.npy", X)
    rows = np.flatnonzero(np.random.default_rng(0).random(len(X)) < 0.1)
    table = read(tmp_path / "X.npy").take(rows).take(np.arange(1, len(rows), 2))
    assert table.matrix()[3:].tolist() == X[rows[1::2]][3:].tolist()
    assert table.place(4).endswith(f"X.npy, row {rows[9]}")
    for wrong in ([2, 1], [0, len(table)], [0.0]):
        with pytest.raises(ValueError, match="ascending whole numbers"):
            table.take(wrong)


def test_a_matrix_is_added_without_a_copy_and_read_less_some_columns():
    X = np.arange(20.0).reshape(4, 5)
    table = Table.from_columns({"n": np.arange(4)}).with_matrix(list("abcde"), X)
    assert np.shares_memory(table.matrix("b,c,d"), X)
    assert table.matrix("e,b,c")[1:3].tolist() == X[1:3, [4, 1, 2]].tolist()
    assert np.shares_memory(table.slice(1, 3).matrix("b,c"), X)
    assert table.slice(1, 9).slice(1, 2).batch().equals(table.batch(2, 3))
