"""Jobs on worker processes give what one process gives."""

import json
import os
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import distributed
import numpy as np
import pytest
import pyvista as pv
import xarray as xr
from numpy.testing import assert_allclose

from flamefold import io, jobs
from flamefold.jobs import cluster
from flamefold.jobs.cluster_data import ClusterData
from simulations import write_foam_fields, write_plotfile


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=str(tmp_path_factory.mktemp("workers")),
        ) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr("flamefold.jobs.cluster.SMALLEST_PART", 1)
    monkeypatch.setattr("flamefold.jobs.cluster.LARGEST_PART", 80_000)


def assert_same(found, expected):
    assert (found.table.schema, len(found.table)) == (expected.table.schema, len(expected.table))
    assert found.table.analysed == expected.table.analysed
    for name in expected.table:
        if name in expected.table.numeric:
            assert_allclose(found.table[name], expected.table[name], 1e-6, 1e-9, err_msg=name)
        else:
            assert found.table[name].tolist() == expected.table[name].tolist(), name


def test_the_default_job(job, client, few, tmp_path, figure):
    X = few.X.copy()
    X[3], X[600, 0], X[990, 5] = 1e30, -9999, 0.5
    np.save(path := tmp_path / "X.npy", X)
    found = job(on=path, scheduler=client)
    assert np.flatnonzero(found.table["outlier"]).tolist() == [3, 600, 990]
    assert_same(found, job(on=path))
    assert len(list((found.folder / "data.parquet").iterdir())) == 2
    assert found.summary["workers"] == 2
    assert (found.folder / "manifold.png").exists()
    assert_same(job(on=path, model=found, scheduler=client.scheduler.address), found)


def test_a_training_set(job, client, source, few):
    T = np.where(np.arange(1001) % 200, few.X[:, 0], -9999)
    table = io.read(source).keep([*few.names[1:], "Z"]).with_columns({"T": T})
    text = jobs.training_recipe("h2o2.yaml", pressure=101325, samples=50)
    steps = [
        *tomllib.loads(text)["step"],
        {"do": "derive", "formula": "c = sqrt(T) * H2O"},
        {"do": "ConditionalStatistics", "conditioning_variable": "Z,c", "k": 4, "name": "cell"},
    ]
    options = {"on": table.with_analysed(few.names), "seed": 1}
    with pytest.warns(UserWarning, match="split by runs"):
        found, expected = job(*steps, scheduler=client, **options), job(*steps, **options)
    assert_same(found, expected)
    for name in ("sets/train_inputs.npy", "sets/test_targets.npy"):
        assert_allclose(np.load(found.folder / name), np.load(expected.folder / name), atol=1e-5)


def test_steps_that_drop_rows_draw_samples_and_transform_text(job, client, source, few):
    text = {"side": np.where(few.Z_stoich < few.Z, "rich", "lean"), "hot": few.X[:, 0] > 1500}
    gaps = {"gaps": np.where(np.arange(len(few.Z)) % 7, few.Z, np.nan), "row": np.arange(1001)}
    table = io.read(source).with_columns(text | gaps).with_analysed("T,H2O,OH,gaps")
    steps = [
        {"do": "drop_rows", "where": "row", "minimum": 200, "maximum": 600},
        {"do": "ReplaceMissing", "columns": "gaps", "numerical": "distribution"},
        {"do": "WeightOfEvidence", "columns": "side,N2", "target": "hot", "bins": 3},
        {"do": "Binarize", "columns": "side"},
        {"do": "center_scale", "columns": "T,H2O", "scaling": "median", "weights": "T"},
        {"do": "variable_bins", "var": "T", "k": 3},
        {"do": "DataSampler", "idx": "side", "method": "percentage", "perc": 50},
        {"do": "keep_rows", "where": "train"},
        {"do": "weighted_sample", "weights": "T", "n_samples": 20},
        {"do": "NeighborScorer", "columns": "@center_scale", "n_neighbors": 2},
        {"do": "DataSampler", "perc": 1, "idx_test": "hot", "prefix": "few_"},
        {"do": "ReplaceMissing", "columns": "gaps", "numerical": "remove", "prefix": "again_"},
    ]
    assert_same(job(*steps, on=table, seed=3, scheduler=client), job(*steps, on=table, seed=3))


@pytest.mark.parametrize("format", ["binary", "ASCII", "AMReX", "NetCDF", "VTK"])
def test_simulations(job, client, few, tmp_path, format):
    fields, path = {name: few.X[:1000, j] for j, name in enumerate(few.names[:5])}, tmp_path / "in"
    if format == "AMReX":
        levels = [[((0, 0), (29, 29))], [((10, 10), (29, 29))]]
        write_plotfile(path, {"temp": np.hypot, "Y(O2)": np.multiply}, (30, 30), levels)
    elif format == "NetCDF":
        xr.Dataset({name: ("x", values) for name, values in fields.items()}).to_netcdf(path)
    elif format == "VTK":
        (mesh := pv.ImageData(dimensions=(11, 11, 11))).cell_data.update(fields)
        mesh.save(path := path.with_suffix(".vti"))
    else:
        write_foam_fields(path / "1", fields, binary=format == "binary")
    assert cluster._reads_in_parts(io.read(path)) == (format not in ("ASCII", "VTK"))
    steps = {"do": "drop_rows", "where": "source_row", "maximum": 9}, {"do": "PCA"}
    options = {"on": path, "keep": "PC*", "row_numbers": True}
    assert_same(job(*steps, scheduler=client, **options), job(*steps, **options))


def test_text_labels_after_screening(job, client, source, few):
    table = io.read(source).with_columns({"side": np.where(few.Z_stoich < few.Z, "rich", "lean")})
    steps = {"do": "screen"}, {"do": "degrade_clusters", "idx": "side"}
    found = job(*steps, on=table, scheduler=client).table
    assert found["cluster"].tolist() == (few.Z_stoich < few.Z).tolist()


def test_a_large_fit_draws_no_note(job, client, monkeypatch):
    monkeypatch.setattr("flamefold.jobs.cluster.LARGEST_PART", 2**29)
    table = io.Table.from_columns({"x": np.linspace(0, 1, 1_500_000)})
    step = {"do": "NeighborScorer", "n_neighbors": 1}
    assert job(step, on=table, scheduler=client).summary["notes"] == []


def test_workers_warnings_reach_the_summary(job, client):
    def fuels(*names):
        return io.Table.from_columns({"T": np.arange(2.0), "fuel": list(names)})

    fitted = job({"do": "Binarize"}, on=fuels("H2", "CH4"))
    with pytest.warns(UserWarning, match="did not see"):
        [note] = job(model=fitted, on=fuels("H2", "NH3"), scheduler=client).summary["notes"]
    assert note.startswith("step 1 (Binarize): Column 'fuel' has a level that fit did not see in 1")
    assert not job(model=fitted, on=fuels("H2", "H2"), scheduler=client).summary["notes"]


def test_a_fault_is_named_with_its_line(job, client, tmp_path):
    rows = "".join(f"{i},{'' if i == 90 else i}\n" for i in range(100))
    (path := tmp_path / "gap.csv").write_text(f"a,b\n{rows}")
    for step in ({"do": "PCA"}, {"do": "log_transform"}):
        with pytest.raises(ValueError, match=r"gap\.csv, line 92: column 'b' is missing"):
            job({"do": "keep_rows", "where": "a", "minimum": 60}, step, on=path, scheduler=client)


def test_a_folder_of_parts_is_replaced_only_if_it_is_as_written(client, source, tmp_path):
    (tmp_path / "scheduler.json").write_text(json.dumps({"address": client.scheduler.address}))
    out, steps = tmp_path / "out", [{"do": "select_columns"}]
    for _ in range(2):
        jobs.run(source, out, steps, scheduler_file=tmp_path / "scheduler.json", overwrite=True)
    with pytest.raises(ValueError, match="is an input"):
        jobs.run(out / "data.parquet", out, steps, overwrite=True)
    (out / "data.parquet/notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="not as flamefold wrote it"):
        jobs.run(source, out, steps, overwrite=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_worker_killed_in_mid_job(job, client, monkeypatch):
    add, victims = ClusterData.add, list(client.run(os.getpid).values())[:1]

    def add_and_kill(data, new, matrix):
        add(data, new, matrix)
        if "PC1" in new:
            os.kill(victims.pop(), signal.SIGKILL)

    monkeypatch.setattr(ClusterData, "add", add_and_kill)
    assert_same(job(scheduler=client), job())
    assert not victims


def test_local_workers_listen_on_loopback_only(source, tmp_path):
    script = f"""
import psutil
from flamefold import cli
from flamefold.jobs.report import manifold

def listening(job):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [socket for process in processes for socket in process.net_connections()]
    print({{socket.laddr.ip for socket in sockets if socket.status == "LISTEN"}})

manifold.gather = listening
cli.main(["run", {str(source)!r}, "-qo", "out", "--workers", "1", "--recipe", "quick.toml"])
"""
    Path(tmp_path, "quick.toml").write_text('[[step]]\ndo = "select_columns"')
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("{'127.0.0.1'}\n", "")
    assert len(io.read(tmp_path / "out/data.parquet")) == 1001
    assert not list((tmp_path / "out").glob(".*"))
