"""Mistakes in a recipe are found before any work."""

from unittest.mock import Mock, patch

import numpy as np
import pytest

from flamefold import io, jobs, use
from flamefold.jobs.job import Job
from flamefold.jobs.memory import default_memory, most_threads, parse_size

MISTAKES = [
    ({"do": "center_scales"}, r"step 2: do: .*'center_scales'; did you mean 'center_scale'"),
    ({"scaling": "auto"}, "step 2: it must say what to do"),
    (
        {"do": "PCA", "components": 2},
        r"step 2 \(PCA\): .*'components'; did you mean 'n_components'",
    ),
    ({"do": "PCA", "scaling": "paretto"}, "scaling must .* 'paretto'; did you mean 'pareto'"),
    ({"do": "PCA", "n_components": 2.5}, "n_components must be a whole number"),
    ({"do": "PCA", "nocenter": "no"}, "nocenter must be true or false"),
    ({"do": "PCA", "columns": "T,H2o"}, "columns: no column matches 'H2o'; did you mean 'H2O'"),
    ({"do": "PCA", "columns": []}, "at least one column"),
    ({"do": "PCA", "columns": "@outliers"}, "did you mean '@outlier_detection'"),
    ({"do": "PCA", "weights": "weight"}, "weights: no column matches 'weight'"),
    ({"do": "variable_bins", "var": "T"}, "'k' is missing"),
    ({"do": "variable_bins", "var": "H*", "k": 2}, "only one column"),
    ({"do": "variable_bins", "var": "T", "k": 0}, "k must be a whole number at least 1"),
    ({"do": "variable_bins", "var": "T", "k": 2, "name": "Z"}, "already has a column 'Z'"),
    ({"do": "mahalanobis_distance"}, "'mahalanobis' is already made"),
    ({"do": "zero_neighborhood_bins", "var": "T", "k": 2}, "at least 3"),
    ({"do": "power_transform", "transform_power": 0}, "other than 0"),
    ({"do": "drop_rows", "where": "T", "minimum": 2, "maximum": 1}, "minimum is above maximum"),
    ({"do": "variable_bins", "var": "T", "k": 10**6}, "at most 100,?000"),
    ({"do": "project_sources"}, "needs an earlier PCA"),
    ({"do": "VQPCA", "n_clusters": 1e308, "n_components": 1}, "far too large"),
    ({"do": "DataSampler"}, "needs the option 'perc'"),
    ({"do": "DataSampler", "method": "number", "perc": 1}, "needs the option 'idx'"),
    ({"do": "ReplaceMissing", "numerical": "medain"}, "did you mean 'median'"),
    ({"do": "Standardize", "usage": {"t": "copy"}}, "usage: no column matches 't'"),
    ({"do": "ClipOutliers", "lower": 1}, "did you mean 'lower_percent'"),
    ({"do": "WeightOfEvidence"}, "'target' is missing"),
]


@pytest.mark.parametrize(("step", "message"), MISTAKES)
def test_mistakes(source, tmp_path, monkeypatch, step, message):
    monkeypatch.delattr(Job, "rows")
    with pytest.raises(ValueError, match=message):
        jobs.run(source, tmp_path / "out", [{"do": "outlier_detection"}, step])
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[step]]\ndo = PCA", r"recipe.toml: .*line 2"),
        ('[[steps]]\ndo = "PCA"', "no key 'steps'; did you mean 'step'"),
        ('[step]\ndo = "PCA"', r"\[\[step\]\]"),
        ('seed = -1\n[[step]]\ndo = "PCA"', "seed must be"),
        pytest.param("a = " + "[" * 10**5, "nest", id="deep"),
        pytest.param("a." * 10**5 + "a = 1", "nested too deeply", id="dotted"),
        pytest.param("#" * 10**6, "over the limit of 1 MB", id="long"),
        pytest.param('[[step]]\ndo = "PCA"\n' * 1001, "over the limit of 1,000", id="many"),
    ],
)
def test_recipe_files_are_checked_before_the_input_is_opened(tmp_path, text, message):
    (tmp_path / "recipe.toml").write_text(text, "utf-8-sig")
    with pytest.raises(ValueError, match=message):
        jobs.run(tmp_path / "absent.csv", tmp_path / "out", tmp_path / "recipe.toml")


def test_sizes():
    assert [parse_size(x) for x in ("1GB", "1.5 gib", "2G", 10**8)] == [
        1e9,
        1.5 * 2**30,
        2**31,
        1e8,
    ]
    for size in ("4", "lots", "1e9GB", "-1GB", "9" * 400):
        with pytest.raises(ValueError, match="--memory"):
            parse_size(size)


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("0::/job/step", "job/memory.max"),
        ("3:memory:/job/step", "memory/job/memory.limit_in_bytes"),
    ],
)
def test_the_default_memory_honours_an_enclosing_cgroup(tmp_path, line, file):
    files = {
        "proc/self/cgroup": f"2:cpu:/\n{line}\n",
        "sys/fs/cgroup/job/step/memory.max": "max\n",
        f"sys/fs/cgroup/{file}": "400000000\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert default_memory(tmp_path) == 200_000_000


@pytest.mark.parametrize(
    ("variables", "mebibytes"),
    [
        ({}, 8000),
        ({"SLURM_MEM_PER_NODE": "1000"}, 500),
        ({"SLURM_MEM_PER_NODE": "0"}, 8000),
        ({"SLURM_MEM_PER_CPU": "300", "SLURM_CPUS_ON_NODE": "4"}, 600),
    ],
)
def test_the_default_memory_honours_slurm(tmp_path, monkeypatch, variables, mebibytes):
    monkeypatch.setattr("psutil.virtual_memory", lambda: Mock(total=16_000 * 2**20))
    monkeypatch.delattr("os.sysconf", raising=False)  # as on Windows
    with patch.dict("os.environ", variables, clear=True):
        assert default_memory(tmp_path) == mebibytes * 2**20


def test_text_in_place_of_numbers_is_refused_before_any_step(tmp_path, monkeypatch):
    monkeypatch.delattr(Job, "rows")
    table = io.Table.from_columns({"x": [1.0, 2.0], "fuel": ["H2", "CH4"]})
    with pytest.raises(ValueError, match=r"step 5 .*variables: column 'fuel' holds string"):
        jobs.run(table, tmp_path / "out", weight_on="fuel")


def test_a_format_that_cannot_hold_a_column_is_refused_before_any_step(tmp_path, monkeypatch):
    monkeypatch.delattr(Job, "rows")
    table = io.Table.from_columns({"x": [1.0, 2.0], "lists": [[1], [2]]})
    with pytest.raises(ValueError, match=r"'lists'.*needs --format parquet"):
        jobs.run(table, tmp_path / "out", format="csv")


@pytest.mark.parametrize(
    "do", ["outlier_detection", "mahalanobis_distance", "PCA", "PrincipalComponents"]
)
def test_a_covariance_beyond_the_memory_is_refused_at_once(tmp_path, monkeypatch, do):
    monkeypatch.delattr(Job, "rows")
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", "f4", (5000, 4000))
    with pytest.raises(ValueError, match=r"step 1 .*4,000 columns need about .* --memory \d{4}MB"):
        jobs.run(tmp_path / "a.npy", tmp_path / "out", [{"do": do}], memory="128MB")


def test_the_components_of_few_wide_rows_fit_in_little_memory(job, tmp_path):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).random((20, 4000)))
    result = job({"do": "PCA", "n_components": 2}, on=tmp_path / "a.npy", memory="64MB")
    assert result.summary["added"] == ["PC1", "PC2"]


@pytest.mark.parametrize(("rows", "threads"), [(10**4, 62), (10**7, 62), (10**8, 14), (10**10, 14)])
def test_large_blocks_leave_room_for_fewer_threads(rows, threads):
    with use(threads=128):
        assert most_threads(4 * 10**9, rows, 14) == threads
        assert most_threads(64 * 10**6, rows, 14) == 1
