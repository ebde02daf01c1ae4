"""One process writes a folder of parts on all its threads."""

import errno
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest

from flamefold import io, jobs
from flamefold._core.threads import abandoned
from flamefold.io._write import WRITERS

STEPS = [{"do": "screen"}, {"do": "drop_rows", "where": "T", "maximum": 400}]


@pytest.fixture
def source(flames, save):
    return save(flames)


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr("flamefold.jobs.data.BATCH_VALUES", 2**16)
    monkeypatch.setattr("flamefold.jobs.data.MOST_PARTS", 5)


@pytest.mark.parametrize("format", io.FORMATS)
def test_the_parts_hold_the_rows_of_the_one_file(job, source, tmp_path, format):
    expected = job(*STEPS, format=format).table
    jobs.run(source, tmp_path / "out", STEPS, format=format, parts=True)
    suffix = io.FORMATS[format]
    parts = sorted((tmp_path / f"out/data{suffix}").iterdir())
    assert [part.name for part in parts] == [f"part-0000{i}{suffix}" for i in range(5)]
    found = io.read(parts).drop("source")
    assert found.batch().to_pydict() == expected.batch().to_pydict()
    assert found.analysed == expected.analysed


def test_other_programs_read_the_folder_as_one_table(job):
    whole, in_parts = (job(*STEPS, parts=parts).folder / "data.parquet" for parts in (False, True))
    pd.testing.assert_frame_equal(pd.read_parquet(in_parts), pd.read_parquet(whole))
    assert pl.read_parquet(in_parts).equals(pl.read_parquet(whole))


def test_the_bytes_do_not_depend_on_the_threads(job):
    def content(threads):
        folder = job(*STEPS, parts=True, threads=threads).folder / "data.parquet"
        return {part.name: part.read_bytes() for part in folder.iterdir()}

    assert content(1) == content(7)


def test_a_file_and_a_folder_replace_each_other(command, source, tmp_path):
    (tmp_path / "quick.toml").write_text('[[step]]\ndo = "select_columns"')
    for options in ([], ["--parts"], ["--parts"], []):
        arguments = "-qo", "out", "--recipe", "quick.toml", "--overwrite", *options
        assert command("run", source, *arguments) == (0, "", "")
        assert (tmp_path / "out/data.parquet").is_dir() == bool(options)
        np.testing.assert_array_equal(io.read("out/data.parquet")["T"], io.read(source)["T"])


def test_a_failure_stops_the_other_threads_in_mid_file(source, tmp_path, monkeypatch):
    other_began, went_on = threading.Event(), []

    def write(table, path, progress):
        if path.parent.name != "data.parquet":  # The job first tries the format without rows.
            path.touch()
        elif table.place(0).endswith("row 0"):
            other_began.wait(60)
            raise OSError(errno.ENOSPC, "No space left on device")
        else:
            other_began.set()
            while not abandoned():
                other_began.wait()
            progress(0.5)
            went_on.append(path)

    monkeypatch.setitem(WRITERS, "parquet", write)
    with pytest.raises(OSError, match="No space"):
        jobs.run(source, tmp_path / "out", [{"do": "select_columns"}], parts=True, threads=2)
    assert other_began.is_set()
    assert not went_on
    assert not (tmp_path / "out").exists()
