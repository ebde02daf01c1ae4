import pickle
import zipfile
from unittest.mock import Mock

import numpy as np
import pytest

from flamefold._core import scratch
from flamefold.io import Matrix, _numpy, read

X = np.arange(60.0).reshape(20, 3)
NAMES = np.array(["T", "H2", "CH2(S)"])
savers = pytest.mark.parametrize("save", [np.savez, np.savez_compressed])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f8", "f4", ">f8", "f2", "i1", ">u2"])
def test_a_matrix_in_any_layout(tmp_path, dtype, order):
    np.save(tmp_path / "a.npy", X.astype(dtype, order=order))
    table = read(tmp_path / "a.npy")
    matrix = table.matrix()
    assert table.names == table.analysed == ("X1", "X2", "X3")
    assert isinstance(matrix, np.ndarray if dtype in ("f8", "f4") else Matrix)
    assert matrix[:].dtype == matrix.dtype == ("f4" if dtype in ("f4", "f2") else "f8")
    np.testing.assert_array_equal(matrix[3:11], X[3:11])
    np.testing.assert_array_equal(table.matrix("X3,X1")[5:], X[5:, [2, 0]])
    assert table["X2"].dtype == np.dtype(dtype).newbyteorder("=")


def test_a_large_matrix_is_mapped_and_pickles_as_its_path(tmp_path):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", "f4", (2**26, 4))[-1] = 7
    table = read(tmp_path / "a.npy", names=["a", "b", "c", "d"])
    assert np.shares_memory(table.matrix("a,c")[:2], table.matrix()[:2])
    assert not table.matrix().flags.writeable
    assert len(pickled := pickle.dumps(table)) < 2000
    assert pickle.loads(pickled).matrix("d,a,b")[-1:].tolist() == [[7, 7, 7]]


def test_vectors_and_records(tmp_path):
    np.save(tmp_path / "a.npy", X[:, 0])
    assert read(tmp_path / "a.npy", names=["T"])["T"].tolist() == X[:, 0].tolist()
    np.save(tmp_path / "b.npy", np.array([(1.5, [1, 2], "a")], "f8,2i4,U1"))
    rows = read(tmp_path / "b.npy").batch().to_pylist()
    assert rows == [{"f0": 1.5, "f1_1": 1, "f1_2": 2, "f2": "a"}]


@savers
@pytest.mark.parametrize("memory", [0, 2**20])
def test_all_that_lies_beside_X_is_carried(tmp_path, save, memory):
    days = np.arange(20).astype("datetime64[D]")
    ids = 2**60 + np.arange(20)
    beside = {"S": -X, "u": X[:, :2], "day": days, "id": ids, "case": np.array(["é"] * 20)}
    save(tmp_path / "a.npz", X=X, names=NAMES, Z_stoich=0.03, W=[2.0, 1, 14], **beside)
    table = read(tmp_path / "a.npz", memory=memory, scratch=tmp_path)
    assert table.analysed == tuple(NAMES)
    assert table.names[3:] == ("S_T", "S_H2", "S_CH2(S)", "u_1", "u_2", "day", "id", "case")
    assert table.attributes == {"Z_stoich": 0.03, "W": [2, 1, 14]}
    assert table.notes[0].endswith("not columns: 'W'")
    np.testing.assert_array_equal(table.matrix("S_*")[:], -X)
    assert table.matrix()[:].flags.aligned
    for name in ("day", "id", "case"):
        np.testing.assert_array_equal(table[name], beside[name])
    assert [path.name for path in tmp_path.iterdir()] == ["a.npz"]


@savers
def test_fields_on_a_grid_are_flattened_in_c_order(tmp_path, save):
    field = np.arange(60.0).reshape(5, 4, 3)
    save(
        tmp_path / "a.npz", T=np.asfortranarray(field), Y=np.stack([field, -field], -1), x=X[:5, 0]
    )
    table = read(tmp_path / "a.npz")
    assert table.analysed == ("T", "Y_1", "Y_2")
    np.testing.assert_array_equal(table.matrix()[7:31], np.outer(np.arange(7, 31), [1, 1, -1]))
    np.testing.assert_array_equal(table.matrix("T")[:], np.arange(60.0)[:, None])
    assert table.attributes == {"x": [0, 3, 6, 9, 12]}


def test_a_compressed_array_is_inflated_once(tmp_path, monkeypatch):
    calls, inflate = [], _numpy._inflate
    monkeypatch.setattr(_numpy, "_inflate", lambda *a: calls.append(a[1]) or inflate(*a))
    np.savez_compressed(tmp_path / "a.npz", X=X, S=X)
    table = read(tmp_path / "a.npz")
    for _ in range(3):
        table.matrix("X3,X1")[:]
    assert calls == ["X.npy"]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": X, "names": NAMES.astype(object)}, "'names': holds pickled"),
        ({"X": X, "names": NAMES[:2]}, "2 names for 3 columns.*--names"),
        ({"X": X, "Z": X[1:, 0]}, r"'Z' has shape \(19,\)"),
        ({"X": X, "names": NAMES, "T": X[:, 0]}, "more than one column is named 'T'"),
        ({"X": X * 1j}, "'X' holds complex128"),
        ({"X": X[:, :0]}, "holds no columns"),
        ({"p": 1.0}, "holds no array"),
    ],
)
def test_bad_archives(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(ValueError, match=r"a\.npz: .*" + message):
        read(tmp_path / "a.npz")


def test_other_bad_files(tmp_path):
    np.save(tmp_path / "cube.npy", np.zeros((2, 2, 2)))
    with pytest.raises(ValueError, match="reshape"):
        read(tmp_path / "cube.npy")
    (tmp_path / "pickle.npy").write_bytes(pickle.dumps(X))
    with pytest.raises(ValueError, match="not a NumPy array"):
        read(tmp_path / "pickle.npy")
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("readme.txt", "hello")
    with pytest.raises(ValueError, match=r"'readme\.txt': is not a NumPy array"):
        read(tmp_path / "a.npz")
    with pytest.raises(FileNotFoundError, match=r"absent\.npy"):
        read(tmp_path / "absent.npy")


def test_scratch_files_are_not_opened_twice_on_windows(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "a.npz", X=X)
    monkeypatch.setattr(scratch, "sys", Mock(platform="win32"))
    monkeypatch.setattr(scratch, "map_file", Mock(side_effect=PermissionError))
    np.testing.assert_array_equal(read(tmp_path / "a.npz", memory=0, scratch=tmp_path).matrix(), X)
    assert [path.name for path in tmp_path.iterdir()] == ["a.npz"]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_npz_is_known_without_its_suffix(tmp_path, save):
    with (tmp_path / "flame.dat").open("wb") as file:
        save(file, T=[300.5, 900.5])
    assert read(tmp_path / "flame.dat")["T"].tolist() == [300.5, 900.5]
