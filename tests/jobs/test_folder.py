"""Whatever stops a job, the inputs and an earlier result stay whole."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from flamefold import io, jobs
from flamefold.jobs.folder import PARTIAL, output_folder

QUICK = [{"do": "select_columns", "columns": "T"}]
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and locks")


def content(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def hidden(folder):
    return list(folder.glob(f"{PARTIAL}*"))


@pytest.fixture
def out(source, tmp_path):
    """An earlier result, with a file of the user's beside it."""
    jobs.run(source, tmp_path / "out", QUICK, format="csv")
    (tmp_path / "out/notes.txt").write_text("mine")
    (tmp_path / "quick.toml").write_text('[[step]]\ndo = "select_columns"')
    return tmp_path / "out"


def test_overwrite_replaces_the_result_and_nothing_else(source, out):
    before = content(out)
    with pytest.raises(ValueError, match="earlier result; add --overwrite"):
        jobs.run(source, out, QUICK)
    assert content(out) == before
    jobs.run(source, out, QUICK, overwrite=True)
    assert {file.name for file in out.iterdir()} == {*before, "data.parquet"} - {"data.csv"}


@pytest.mark.parametrize("name", ["data.parquet", "report.html", "summary.json"])
def test_a_users_file_is_never_replaced(source, out, name):
    (out / name).write_text('{"files": {"notes.txt": 4}}')
    before = content(out)
    with pytest.raises(ValueError, match="not as flamefold wrote it"):
        jobs.run(source, out, QUICK, overwrite=True)
    assert content(out) == before


def test_an_input_is_never_replaced(source, out, tmp_path):
    before = content(out)
    os.link(out / "data.csv", tmp_path / "link.csv")
    for given in (out / "data.csv", tmp_path / "link.csv", io.read(out / "data.csv")):
        with pytest.raises(ValueError, match="is an input"):
            jobs.run(given, out, QUICK, overwrite=True)
    with pytest.raises(ValueError, match=r"model\.npz: is an input"):
        jobs.apply(out / "model.npz", source, out, overwrite=True)
    with pytest.raises(ValueError, match="part of the input"):
        jobs.run(out, out / "deeper", QUICK)
    assert content(out) == before


NO_LOCKS = Mock(side_effect=OSError(errno.ENOSYS, "Function not implemented"))


@posix
@pytest.mark.parametrize("has_locks", [True, False])
def test_one_job_at_a_time(source, out, monkeypatch, has_locks):
    if not has_locks:
        monkeypatch.setattr("fcntl.flock", NO_LOCKS)
    with output_folder(out, [], True), pytest.raises(ValueError, match="another job is writing"):
        jobs.run(source, out, QUICK, overwrite=True)
    assert jobs.run(source, out, QUICK, overwrite=True)["rows"] == 1001


@posix
@pytest.mark.parametrize("flock", [NO_LOCKS, Mock()], ids=["no locks", "locks on each node"])
@pytest.mark.parametrize("moment", range(1, 10))
def test_jobs_on_two_nodes_never_mix_their_files(source, out, monkeypatch, flock, moment):
    calls, rename = [], Path.rename

    def interrupted(path, target):
        calls.append(path)
        if len(calls) == moment:
            monkeypatch.setattr("socket.gethostname", lambda: "another node")
            jobs.run(io.Table.from_columns({"T": [1.5, 2.5]}), out, QUICK, overwrite=True)
        return rename(path, target)

    monkeypatch.setattr("fcntl.flock", flock)
    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(ValueError, match="another job has taken the folder over"):
        jobs.run(source, out, QUICK, overwrite=True)
    assert json.loads((out / "summary.json").read_text())["rows"] == 2
    assert io.read(out / "data.parquet")["T"].tolist() == [1.5, 2.5]
    assert not hidden(out)


@posix
def test_a_killed_job_is_cleared_away_without_locks(source, out, monkeypatch):
    stopped(source, out, "from flamefold import io; io.write = lambda *_: os._exit(9)")
    assert len(hidden(out)) == 1
    monkeypatch.setattr("fcntl.flock", NO_LOCKS)
    jobs.run(source, out, QUICK, overwrite=True)
    assert not hidden(out)


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full"), "kill"])
def test_a_stop_at_any_point_of_the_exchange_is_undone(source, out, tmp_path, monkeypatch, fault):
    before, rename = content(out), Path.rename
    for stop in range(1, 10):
        calls = []

        def failing(path, target, stop=stop, calls=calls):
            calls.append(path)
            if len(calls) == stop:
                shutil.copytree(out, tmp_path / f"killed{stop}")
                raise KeyboardInterrupt if fault == "kill" else fault
            return rename(path, target)

        monkeypatch.setattr(Path, "rename", failing)
        with pytest.raises((KeyboardInterrupt, OSError)):
            jobs.run(source, out, QUICK, overwrite=True)
        assert content(out) == before
        assert not hidden(out)
        if fault == "kill":
            killed = tmp_path / f"killed{stop}"
            assert content(killed) == before or not (killed / "summary.json").exists()
            with pytest.raises(ValueError, match="earlier result"):
                jobs.run(source, killed, QUICK)
            assert content(killed) == before


def stopped(source, out, setup):
    code = f"import os, sys; from flamefold import cli; {setup}; sys.exit(cli.main())"
    arguments = [
        "run",
        source,
        "-o",
        out,
        "--overwrite",
        "-q",
        "--recipe",
        out.parent / "quick.toml",
    ]
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_while_writing(source, out, name):
    before, given, number = content(out), source.read_bytes(), getattr(signal, name)
    done = stopped(
        source,
        out,
        "import signal, pyarrow.parquet as pq; from flamefold.jobs.report import manifold; "
        "manifold.gather = lambda job: None; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"pq.ParquetWriter.write_batch = lambda *_: signal.raise_signal({number})",
    )
    expected = (-number, "") if name == "SIGKILL" else (128 + number, "flamefold: interrupted\n")
    assert (done.returncode, done.stderr) == expected
    assert (content(out), source.read_bytes()) == (before, given)
    assert len(hidden(out)) == (name == "SIGKILL")
    jobs.run(source, out, QUICK, overwrite=True)
    assert not hidden(out)


@posix
@pytest.mark.parametrize("format", io.FORMATS)
@pytest.mark.parametrize("parts", [[], ["--parts"]], ids=["one file", "parts"])
def test_a_full_disk(source, out, command, format, parts):
    import resource

    before, limits = content(out), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        options = "--overwrite", "--recipe", "quick.toml", "--format", format, *parts
        status, _, errors = command("run", source, "-qo", out, *options)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, errors.count("\n")) == (1, 1)
    assert "free some space" in errors
    assert content(out) == before
    assert not hidden(out)
