"""Inputs beyond the limits are refused at once, and wide ones within them are read."""

import gzip
import zipfile

import h5py
import numpy as np
import pytest

from flamefold.io import Table, read


def test_too_many_columns(tmp_path):
    np.save(tmp_path / "a.npy", np.empty((0, 10**12)))
    np.savez(tmp_path / "a.npz", X=np.ones((2, 100_001), bool))
    (tmp_path / "a.csv").write_text("1," * 100_001)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("X", (2, 10**12), float, chunks=(1, 100))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=f"{path.name}.*limit of 100,000; .*transpose"):
            read(path)


def test_an_endless_line(tmp_path):
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1" * 2**20) * 10_000)
    with pytest.raises(ValueError, match="a line over the limit of 16,000,000"):
        read(path)


def test_an_archive_that_unpacks_to_too_much(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("X.npy", b"")
        archive.getinfo("X.npy").file_size = 10**12
    with pytest.raises(ValueError, match="unpack to 1,000 GB, over the limit of 100 GB"):
        read(path)


def test_long_lists_and_patterns_are_matched():
    names = (*(f"Y_{number}" for number in range(5000)), "1,3-C4H6", "a" * 100, "T [K]")
    table = Table.from_columns({name: np.zeros(1) for name in names})
    assert table.select(",".join(names)) == names
    assert table.select("* [K],1,3-*") == ("T [K]", "1,3-C4H6")
    with pytest.raises(ValueError, match="no column matches"):
        table.select("*a" * 30 + "b")


def test_a_names_file_as_a_spreadsheet_saves_it(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((2, 3)))
    (tmp_path / "names").write_bytes(
        b'\xef\xbb\xbf# state\r\nT,\r\n,\r\n"1,3-C4H6",\r\n"a ""b"""\r\n'
    )
    assert read(tmp_path / "a.npy", names=tmp_path / "names").names == ("T", "1,3-C4H6", 'a "b"')
