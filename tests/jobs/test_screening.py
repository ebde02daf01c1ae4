"""Corrupt rows in a job: they are reported, get scores, and change nothing for the others."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import flamefold as ff
from flamefold import io
from flamefold._drawing import points
from flamefold.jobs.report import manifold

ROWS = [40, 300, 500, 700]
SCORES = ["mahalanobis", "PC1", "PC2", "PC3", "weight", "codensity"]


def table_of(X, names):
    return io.Table.from_columns(dict(zip(names, X.T, strict=True)))


@pytest.fixture
def spoilt(few):
    X = few.X.copy()
    X[40, few.names.index("AR")], X[300, 0], X[700] = 0.3, -9999, 1e30
    X[500, 0] += 1200
    return X


def test_flagged_rows_change_nothing_for_the_others(job, few, spoilt):
    table, summary, _ = job(on=table_of(spoilt, few.names))
    clean = job(on=table_of(np.delete(spoilt, ROWS, axis=0), few.names))
    assert np.flatnonzero(table["outlier"]).tolist() == ROWS
    assert table["outlier_reason"][ROWS[:3]].tolist() == ["mass sum", "temperature", "off manifold"]
    assert_allclose(
        np.delete(table.matrix(SCORES)[:], ROWS, 0), clean.table.matrix(SCORES)[:], atol=1e-8
    )
    assert summary["steps"][1]["set_aside"] == ["AR"]
    for step, key in ((-1, "conditional_mean"), (3, "eigenvalues")):
        assert_allclose(summary["steps"][step][key], clean.summary["steps"][step][key], atol=1e-9)
    assert_array_equal(table["weight"][ROWS], 0)
    scores = table.matrix("PC?")[:]
    distances = np.sort(cdist(scores[ROWS], np.delete(scores, ROWS, axis=0)))
    assert_allclose(table["codensity"][ROWS], distances[:, 9])


@pytest.mark.parametrize(("dtype", "fill"), [(np.float32, 9.97e36), (np.float64, -1.7e308)])
def test_the_largest_fill_values_get_finite_scores(job, few, dtype, fill, figure):
    X = few.X.astype(dtype)
    X[7], X[90, 8] = fill, fill
    table = job(on=table_of(X, few.names)).table
    assert np.flatnonzero(table["outlier"]).tolist() == [7, 90]
    assert np.isfinite(table.matrix(SCORES)[:]).all()
    assert_array_equal(table.matrix(few.names)[:], X)


def test_scratch_files_change_nothing(job, few, spoilt, monkeypatch):
    expected = job(on=table_of(spoilt, few.names))
    monkeypatch.setattr("flamefold._engine.devices.SCRATCH_BYTES", 1000)
    monkeypatch.setattr("flamefold.jobs.memory.SMALLEST", 1)
    table, summary, _ = job(on=table_of(spoilt, few.names), memory="100kB")
    assert summary["scratch_used"]
    assert table.batch().equals(expected.table.batch())


def test_other_steps_fit_on_the_sound_rows_too(job, few, spoilt):
    steps = [
        {"do": "screen"},
        {"do": "Standardize", "columns": "T"},
        {"do": "keep_rows", "where": "H2", "minimum": 1e-4},
        {"do": "center_scale", "columns": "H2", "scaling": "range"},
        {"do": "outlier_detection", "columns": "T,H2", "name": "far"},
        {
            "do": "DensityEstimation",
            "columns": "T",
            "n_neighbors": 2,
            "method": "average_knn_distance",
        },
    ]
    table = job(*steps, on=table_of(spoilt, few.names)).table
    T, sound = np.delete(spoilt[:, 0], ROWS), ~table["outlier"]
    assert_allclose(table["standardized_T"], (table["T"] - T.mean()) / T.std())
    assert np.ptp(table["scaled_H2"][sound]) == pytest.approx(1)
    expected = ff.MahalanobisScorer(table.matrix("T,H2")[:][sound]).score(
        table.matrix("T,H2")[:][sound]
    )
    assert_allclose(table["far_distance"][sound], expected)


def test_a_model_screens_new_rows_by_themselves(job, few, spoilt):
    fitted = job(on=table_of(few.X[few.X[:, 0] < 1500], few.names))
    table = job(model=fitted, on=table_of(spoilt, few.names)).table
    assert np.flatnonzero(table["outlier"]).tolist() == ROWS


def test_the_terminal_and_the_report_show_the_worst_rows(
    command, few, spoilt, save, tmp_path, figure
):
    status, output, _ = command("run", save(few._replace(X=spoilt)), "-o", "out")
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert status == 0
    assert "flagged 4 of 1,001 rows (0.40%): 1 wild value, 1 temperature" in output
    assert "flames.npz, row 300: T = -9999 (temperature)" in output
    for part in ("flames.npz, row 40", "mass sum", "Ranges of the sound rows"):
        assert part in page


def test_an_error_names_its_row_among_all(job, few, spoilt):
    given = table_of(spoilt, few.names).with_columns(
        {"Z": np.where(np.arange(1001) == 900, np.nan, few.Z)}
    )
    with pytest.raises(ValueError, match="row 900: column 'Z' is missing"):
        job(on=given, weight_on="Z")


def test_a_wild_row_does_not_crowd_the_others_out_of_the_figure(job, flames, figure, monkeypatch):
    X, pictures = flames.X.copy(), []
    X[::400, 0], X[1] = -np.arange(51), 1e30
    monkeypatch.setattr(manifold.Picture, "draw", lambda picture, path: pictures.append(picture))
    monkeypatch.setattr(points, "ALL", 10)
    job(on=table_of(X, flames.names))
    assert len(np.unique(pictures[0].corrupt.values, axis=1).T) > 30


def test_a_job_may_keep_the_corrupt_rows_alone(job, few, spoilt, figure):
    steps = {"do": "screen"}, {"do": "keep_rows", "where": "outlier"}
    table = table_of(spoilt, few.names)
    assert_array_equal(job(*steps, on=table).table["T"], spoilt[ROWS, 0])
    with pytest.raises(ValueError, match=r"step 3 \(PCA\): it needs sound rows"):
        job(*steps, {"do": "PCA"}, on=table)
