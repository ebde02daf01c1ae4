"""Data frames go in and come out, and a table says what it holds."""

import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from flamefold import io, jobs
from flamefold._columns.matrix import by_row_slices

COLUMNS = {
    "T": [300.5, 1200.0, 2100.0, 900.0],
    "Y": [0.1, None, 0.4, 0.3],
    "n": [1, 2, 3, 5],
    "fuel": ["H2", None, "=CH4", "H2"],
}
TABLE = io.Table.from_columns(COLUMNS)
FRAMES = {
    "pandas": pd.DataFrame(COLUMNS),
    "pandas categories": pd.DataFrame(COLUMNS).astype({"fuel": "category"}),
    "Polars": pl.DataFrame(COLUMNS),
    "Polars categories": pl.DataFrame(COLUMNS, schema_overrides={"fuel": pl.Categorical}),
    "Arrow": pa.table(COLUMNS),
    "Arrow batch": pa.record_batch(COLUMNS),
}
frames = pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)


@frames
@pytest.mark.parametrize("suffix", io.FORMATS.values())
def test_a_frame_is_written(tmp_path, frame, suffix):
    io.write(frame, path := tmp_path / f"a{suffix}", mask=[True, True, True, False])
    table = io.read(path)
    assert table.batch().to_pydict() == {name: values[:3] for name, values in COLUMNS.items()}
    assert table.analysed == ("T", "Y", "n")


@frames
def test_a_job_on_a_frame_is_the_job_on_its_file(tmp_path, frame):
    steps = [{"do": "AutoTransform"}]
    io.write(TABLE, tmp_path / "a.parquet")
    jobs.run(tmp_path / "a.parquet", tmp_path / "file", steps)
    jobs.run(frame, tmp_path / "run", steps)
    jobs.apply(tmp_path / "file/model.npz", frame, tmp_path / "apply")
    expected, *results = (
        io.read(tmp_path / name / "data.parquet").batch().to_pydict()
        for name in ("file", "run", "apply")
    )
    assert "auto_T" in expected
    assert results == [expected, expected]
    assert [column["missing"] for column in jobs.inspect(frame)] == [0, 1, 0, 1]


def test_neighbouring_categories_are_written_as_csv(tmp_path):
    columns = {name: [f"{name}{number}" for number in range(100)] for name in "ab"}
    io.write(pd.DataFrame(columns).astype("category").assign(T=1.0), tmp_path / "a.csv")
    assert io.read(tmp_path / "a.csv").batch().to_pydict() == {**columns, "T": [1.0] * 100}


def test_a_pandas_index_is_carried_and_not_analysed(tmp_path):
    io.write(FRAMES["pandas"].set_index("n"), tmp_path / "a.parquet")
    table = io.read(tmp_path / "a.parquet")
    assert (table["n"].tolist(), table.analysed) == (COLUMNS["n"], ("T", "Y"))


def test_lists_of_text_from_polars_are_written(tmp_path):
    frame = pl.DataFrame({"T": [1.5, 2.5], "tags": [["a"], ["b", "c"]]})
    io.write(frame, tmp_path / "a.parquet", mask=[False, True])
    assert io.read(tmp_path / "a.parquet").to_polars().equals(frame[1:])


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"T": [1.5, "hot"]}), "column T"),
        (pd.DataFrame([[1, 2]], columns=["T", "T"]), "Duplicate.*'T'"),
        (pa.table([[1], [2]], names=["T", "T"]), "more than one column is named 'T'"),
        (pl.DataFrame({"T": [object()]}), "'T' holds Object"),
        (pl.DataFrame({"T": [1]}, {"T": pl.Int128}), "'T' holds Int128"),
        (pl.LazyFrame(COLUMNS), "collect it"),
        (np.ones((2, 2)), "not ndarray"),
    ],
)
def test_what_is_no_table_is_refused(tmp_path, frame, message):
    with pytest.raises(ValueError, match=message):
        io.write(frame, tmp_path / "a.parquet")


@pytest.mark.parametrize("rows", [4, 0])
def test_a_table_becomes_a_frame(monkeypatch, rows):
    monkeypatch.setattr("flamefold._columns.table.BATCH_VALUES", 12)
    table = TABLE.slice(0, rows)
    assert table.to_arrow().equals(FRAMES["Arrow"][:rows])
    assert pa.table(table).equals(FRAMES["Arrow"][:rows])
    assert table.to_polars().equals(FRAMES["Polars"][:rows])
    assert pl.DataFrame(table).equals(FRAMES["Polars"][:rows])
    pd.testing.assert_frame_equal(table.to_pandas(), FRAMES["pandas"][:rows])


def test_a_pandas_frame_can_be_changed_and_leaves_its_table_alone():
    table = io.Table.from_columns({"T": np.arange(3.0)})
    frame = table.to_pandas()
    frame.loc[0, "T"] = 9
    assert (frame["T"].tolist(), table["T"].tolist()) == ([9, 1, 2], [0, 1, 2])


@pytest.mark.parametrize("convert", [pd.DataFrame, np.asarray])
def test_a_table_is_never_taken_for_its_names(convert):
    with pytest.raises(TypeError, match="to_pandas"):
        convert(TABLE)


def test_a_table_and_its_matrix_say_what_they_hold():
    assert repr(TABLE) == (
        "<Table of 4 rows and 4 columns, 3 of them analysed: "
        "T (double), Y (double), n (int64), fuel (string)>"
    )
    assert repr(TABLE.matrix()) == (
        "<Matrix of shape (4, 3) and type float64, read on demand: T, Y, n>"
    )
    assert dir(io) == ["FORMATS", "Matrix", "Table", "read", "write"]


def test_a_matrix_is_sliced_like_an_array(tmp_path):
    X = np.array([COLUMNS[name] for name in TABLE.analysed], float).T
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for matrix in (TABLE.matrix(), by_row_slices(file.create_dataset("X", data=X))):
            for index in (np.s_[1:3], np.s_[:, 1], np.s_[1:, [2, 0]], np.s_[3:1, 1:]):
                assert_array_equal(np.asarray(matrix[index]), X[index], strict=True)
            for index in (0, np.s_[::2]):
                with pytest.raises(TypeError, match="by row range"):
                    matrix[index]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int16])
def test_nulls_become_nan_wherever_the_rows_start(dtype):
    x, gaps = np.arange(40).astype(dtype), np.arange(40) % 3 == 0
    matrix = io.Table.from_columns({"x": pa.array(x, mask=gaps)}).matrix()
    for start in range(17):
        for stop in (start + 3, 32, 40):
            assert_array_equal(matrix[start:stop, 0], np.where(gaps, np.nan, x)[start:stop])
