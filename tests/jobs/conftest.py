"""Small flame files, and jobs run on them."""

import itertools
from typing import NamedTuple

import numpy as np
import pytest

from flamefold import cli, io, jobs
from flamefold.jobs.report import manifold


class Result(NamedTuple):
    table: io.Table
    summary: dict
    folder: object


@pytest.fixture(autouse=True)
def no_figure(request, monkeypatch):
    """Drawing takes longer than all the rest, so only the tests that ask for `figure` draw."""
    if "figure" not in request.fixturenames:
        monkeypatch.setattr(manifold, "gather", lambda job: None)


@pytest.fixture
def figure():
    pass


@pytest.fixture
def few(flames):
    """Every twentieth row of the flames."""
    rows = {name: getattr(flames, name)[::20] for name in ("X", "S", "Z", "heat_release")}
    return flames._replace(**rows)


@pytest.fixture
def save(tmp_path):
    def write(flames, name="flames.npz"):
        np.savez(tmp_path / name, **flames._asdict())
        return tmp_path / name

    return write


@pytest.fixture
def source(few, save):
    return save(few)


@pytest.fixture
def job(tmp_path, source):
    """`job(step, step, ...)` runs a recipe, by default on the few flames, or applies a `model`."""
    folders = (tmp_path / f"result{number}" for number in itertools.count())

    def run(*steps, on=source, model=None, **options):
        folder = next(folders)
        if model is None:
            summary = jobs.run(on, folder, list(steps) or None, **options)
        else:
            summary = jobs.apply(model.folder / "model.npz", on, folder, **options)
        return Result(io.read(next(folder.glob("data.*"))), summary, folder)

    return run


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs the command line in the test's folder. Returns the status, the output and the errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        return cli.main(list(map(str, arguments))), *capsys.readouterr()

    return run
