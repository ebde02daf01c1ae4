"""Jobs that release 0.1.0 ran. Nothing in version1/ ever changes.

Each folder has one step's `model.npz` and `summary.json`, from `fitted.parquet`, and the columns
that the step made of those rows and of `new.parquet`.
"""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

from flamefold import jobs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FROZEN = Path(__file__).parent / "version1"
each_job = pytest.mark.parametrize("name", sorted(p.name for p in FROZEN.iterdir() if p.is_dir()))


def assert_columns(folder, frozen):
    found, expected = pq.read_table(folder / "data.parquet"), pq.read_table(frozen)
    inputs = set(pq.read_schema(FROZEN / "new.parquet").names) - {"T"}
    assert [name for name in found.column_names if name not in inputs] == expected.column_names
    for name in expected.column_names:
        assert found[name].type == expected[name].type
        if pa.types.is_floating(expected[name].type):
            assert_allclose(found[name], expected[name], rtol=1e-7, atol=1e-10, err_msg=name)
        else:
            assert found[name].to_pylist() == expected[name].to_pylist()


def assert_still_there(found, expected):
    """Later releases may add keys."""
    if isinstance(expected, dict):
        for key in expected.keys() - {"message"}:
            assert_still_there(found[key], expected[key])
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_still_there(*pair)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-7, abs=1e-10)
    else:
        assert found == expected


@each_job
def test_a_model_gives_what_it_gave(name, tmp_path):
    jobs.apply(FROZEN / name / "model.npz", FROZEN / "new.parquet", tmp_path, seed=1)
    assert_columns(tmp_path, FROZEN / name / "new.parquet")


@each_job
def test_a_summary_repeats_its_job(name, tmp_path):
    summary = jobs.run(FROZEN / "fitted.parquet", tmp_path / "run", FROZEN / name / "summary.json")
    assert_columns(tmp_path / "run", FROZEN / name / "fitted.parquet")
    frozen = json.loads((FROZEN / name / "summary.json").read_text("utf-8"))
    for key in ("steps", "recipe"):
        assert_still_there(summary[key], frozen[key])
    jobs.apply(tmp_path / "run/model.npz", FROZEN / "new.parquet", tmp_path / "later", seed=1)
    assert_columns(tmp_path / "later", FROZEN / name / "new.parquet")


def test_a_model_of_format_version_2(tmp_path):
    """It has the steps whose state that version changed, and never changes either."""
    jobs.apply(FROZEN.with_name("version2.npz"), FROZEN / "new.parquet", tmp_path)
    found = pq.read_table(tmp_path / "data.parquet")
    for name in ("PCA", "NeighborScorer", "MahalanobisScorer"):
        expected = pq.read_table(FROZEN / name / "new.parquet")
        for column in expected.column_names:
            assert_allclose(found[column], expected[column], rtol=1e-7, atol=1e-10)
