import csv
import datetime
import decimal
import errno
import pickle
import tracemalloc

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import flamefold
from flamefold import datasets
from flamefold.io import FORMATS, Table, read, write

formats = pytest.mark.parametrize("suffix", FORMATS.values())
binary_formats = pytest.mark.parametrize("suffix", [".parquet", ".h5", ".npz"])
NOON = datetime.datetime(2024, 1, 5, 12)
COMMON = {
    "T [K]": [300.0, None, 1200.0],
    "kg/m3 %": [0.1 + 0.2, np.inf, -5e-324],
    "X": [2**62 + 1, None, -1],
    "names": ['é, "x"\n', None, "=1+1"],
    "lit": [True, None, False],
    "day": [NOON.date(), None, NOON.date()],
    "at": [NOON, None, NOON],
    "utc": pa.array([NOON, None, NOON], pa.timestamp("us", "UTC")),
    "empty": [None] * 3,
}
BINARY = {
    "": np.float32([0.1, 2, 3]),
    "half": np.float16([0.1, 2, 3]),
    "small": np.uint8([0, 1, 255]),
    "zone": pa.array(["a", None, "b"]).dictionary_encode(),
    "price": [decimal.Decimal("0.10"), None, decimal.Decimal("2.25")],
    "wait": np.array([1, "NaT", 3], "m8[ms]"),
    "blank": pa.array(["", None, " "], pa.large_string()),
}


@formats
def test_what_is_written_reads_back(tmp_path, suffix):
    table = Table.from_columns(COMMON if suffix == ".csv" else COMMON | BINARY)
    write(table, path := tmp_path / f"a{suffix}")
    again = read(path)
    assert again.schema == table.schema
    assert again.batch().to_pydict() == table.batch().to_pydict()
    assert again.analysed == table.analysed


@binary_formats
def test_the_analysed_columns_and_attributes_are_recorded(tmp_path, suffix):
    table = read(datasets.H2_FLAMELETS_PATH)
    write(table, path := tmp_path / f"a{suffix}")
    again = read(path)
    assert again.batch().equals(table.batch())
    assert (again.analysed, again.attributes) == (table.analysed, table.attributes)


@formats
def test_only_masked_rows_are_written_across_batches(tmp_path, suffix):
    n = 34_000  # with 64 columns, more than one batch
    rows = np.arange(n)
    late = np.ma.masked_equal(rows, n - 1)
    table = Table.from_columns({"late": late} | {f"c{i}": rows / 2 for i in range(63)})
    mask, shares = (rows % 1000 != 0), []
    write(table, path := tmp_path / f"a{suffix}", mask=mask, progress=shares.append)
    assert read(path).batch().equals(table.batch().filter(mask))
    assert shares == sorted(shares)
    assert (len(shares) > 1, shares[-1]) == (True, 1)


@formats
def test_a_table_without_rows_reads_back(tmp_path, suffix):
    table = Table.from_columns(COMMON)
    write(table, path := tmp_path / f"a{suffix}", mask=np.zeros(3, bool))
    again = read(path)
    assert (again.names, len(again), len(again["X"])) == (table.names, 0, 0)
    assert f"no rows in {str(path)!r}" in again.notes
    write(table, whole := tmp_path / f"b{suffix}")
    assert read([path, whole]).drop("source").batch().equals(table.batch())


def test_view_types_can_be_picked_from(tmp_path):
    columns = {
        "a": pa.array(["x", None], pa.string_view()),
        "b": pa.array([b"", b"y"], pa.binary_view()),
    }
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet")
    for table in (read(path), Table.from_columns(columns)):
        assert table.take(np.array([1])).batch().to_pydict() == {"a": [None], "b": [b"y"]}


def test_other_programs_read_the_files(tmp_path):
    table = Table.from_columns({"T": [1.5, 2.5], "case": ["a", "bé"]})
    for suffix in FORMATS.values():
        write(table, tmp_path / f"a{suffix}")
    assert pq.read_table(tmp_path / "a.parquet").to_pydict() == table.batch().to_pydict()
    assert (tmp_path / "a.csv").read_text("utf-8") == "T,case\n1.5,a\n2.5,bé\n"
    with np.load(tmp_path / "a.npz") as npz, h5py.File(tmp_path / "a.h5") as hdf5:
        assert npz["T"].tolist() == hdf5["T"][:].tolist() == [1.5, 2.5]
        assert npz["case"].tolist() == hdf5["case"].asstr()[:].tolist() == ["a", "bé"]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_any_float_survives_csv(tmp_path, dtype):
    X = np.frombuffer(np.random.default_rng(0).bytes(24_000), dtype).reshape(-1, 3).copy()
    X[0], X[1] = [np.inf, -np.inf, np.nan], [-0.0, 1, 2048]
    columns = {"a": X[:, 0], "row": np.arange(len(X)), "b": X[:, 1], "c": X[:, 2]}
    write(Table.from_columns(columns), path := tmp_path / "a.csv")
    assert path.read_text().splitlines()[1:3] == ["inf,0,-inf,nan", "-0.0,1,1.0,2048.0"]
    np.testing.assert_array_equal(read(path).matrix("a,b,c")[:].astype(dtype), X)


@pytest.mark.parametrize("empty", [None, ""])
def test_a_row_of_nothing_survives_csv(tmp_path, empty):
    write(Table.from_columns({"T": [1.5, None], "case": ["a", empty]}), path := tmp_path / "a.csv")
    assert read(path).batch().to_pydict() == {"T": [1.5, None], "case": ["a", None]}


def test_no_spreadsheet_runs_text_as_a_formula(tmp_path):
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "12"]
    table = Table.from_columns({"=A1": texts, "T": [-1.5] * 7})
    write(table, path := tmp_path / "a.csv")
    with path.open(newline="") as file:
        assert list(csv.reader(file)) == [["'=A1", "T"], *([f"'{t}", "-1.5"] for t in texts)]
    assert read(path).batch().equals(table.batch())


@formats
def test_an_input_is_never_replaced(tmp_path, suffix):
    write(Table.from_columns({"T": [1.5]}), path := tmp_path / f"a{suffix}")
    (link := tmp_path / f"link{suffix}").symlink_to(path)
    with pytest.raises(ValueError, match="is an input"):
        write(read(link).with_columns({"T": [2.5]}), path)
    assert read(path)["T"].tolist() == [1.5]


@formats
def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path, suffix):
    def fail(share):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / f"a{suffix}").write_text("earlier")
    with pytest.raises(OSError, match="No space"):
        write(Table.from_columns({"T": [1.5]}), path, progress=fail)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@binary_formats
@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.99])
def test_a_truncated_file_is_named(tmp_path, suffix, share):
    write(Table.from_columns({"T": np.arange(1000.0)}), path := tmp_path / f"a{suffix}")
    np.save(matrix := tmp_path / "a.npy", np.ones((1000, 2)))
    for file in (path, matrix):
        file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
        with pytest.raises(ValueError, match=rf"{file.name}: .*(cut short|not a NumPy array)"):
            read(file)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.csv", {}, "'pairs' holds list.*--format parquet"),
        ("a.h5", {}, "'pairs' holds list.*--format parquet"),
        ("a", {"format": "xlsx"}, "--format must be one of parquet, hdf5, npz, csv"),
        ("a.csv", {"format": "npz"}, r"end its name with \.npz"),
        ("a.parquet", {"mask": [0]}, "mask must be 1 booleans"),
    ],
)
def test_what_cannot_be_written(tmp_path, name, options, message):
    with pytest.raises(ValueError, match=message):
        write(Table.from_columns({"pairs": [[1, 2]]}), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def with_fletcher32(path, T):
    with h5py.File(path, "w") as file:
        file.create_dataset("T", data=T, fletcher32=True)


def with_page_checksums(path, T):
    options = {"compression": "none", "use_dictionary": False, "write_page_checksum": True}
    pq.write_table(pa.table({"T": T}), path, **options)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.npz", lambda path, T: np.savez(path, X=T[:, None], names=["T"])),
        ("b.npz", lambda path, T: write(Table.from_columns({"T": T}), path)),
        ("a.h5", with_fletcher32),
        ("a.parquet", with_page_checksums),
    ],
)
def test_a_flipped_bit_is_refused_if_the_file_has_checksums(tmp_path, name, save):
    save(path := tmp_path / name, T := np.arange(2000.0))
    np.testing.assert_array_equal(read(path)["T"], T)
    path.write_bytes(path.read_bytes().replace(T[1333].tobytes(), (T[1333] / 2).tobytes()))
    with pytest.raises(ValueError, match=rf"{name}: .* damaged"):
        read(path).matrix()[:10]


def test_carriage_returns_and_blanks_around_names_survive_csv(tmp_path):
    table = Table.from_columns({"a\nb": ["x\ry", "x\r\ny"], " T ": [1.5, 2.5], "T": [1, 2]})
    write(table, path := tmp_path / "a.csv")
    assert read(path).batch().equals(table.batch())
    path.write_bytes(b'T , "Y",case\r\n1.5,2,"x\r\ny"\r\n')
    assert read(path).batch().to_pylist() == [{"T": 1.5, "Y": 2, "case": "x\ny"}]


def test_a_name_too_long_for_npz_is_refused(tmp_path):
    with pytest.raises(ValueError, match="65,000 bytes"):
        write(Table.from_columns({"T" * 70_000: [1.5]}), tmp_path / "a.npz")
    assert not list(tmp_path.iterdir())


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("suffix", [".h5", ".npz"])
@pytest.mark.parametrize("memory", [0, 2**28])
def test_one_long_value_does_not_pad_the_others(tmp_path, suffix, memory):
    notes = ["é" * 500, None, "", *map(str, range(140_000))]  # Padded, they would take 280 MB.
    table, path = Table.from_columns({"note": notes}), tmp_path / f"a{suffix}"
    write(table, path)
    assert path.stat().st_size < 10**7
    again = read(path, memory=memory, scratch=tmp_path)
    assert peak_bytes(lambda: again.batch(0, 10)) < 5 * 10**7
    assert again.batch().equals(table.batch())
    assert pickle.loads(pickle.dumps(again)).batch(1, 5).equals(table.batch(1, 5))


def test_a_wide_table_is_written_as_csv_in_small_batches(tmp_path):
    np.save(tmp_path / "a.npy", X := np.random.default_rng(0).random((1100, 2000)))
    with flamefold.use(threads=1):
        peak = peak_bytes(lambda: write(read(tmp_path / "a.npy"), tmp_path / "a.csv"))
    assert peak < 5 * 10**7
    np.testing.assert_array_equal(read(tmp_path / "a.csv").matrix(), X)
