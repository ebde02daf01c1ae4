"""From Cantera's output to a training set, and scoring new rows against it."""

import sys
from pathlib import Path

import cantera
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import flamefold as ff
from flamefold import io

FLAMES = Path(__file__).parents[1] / "data/cantera_flames.h5"
BILGER = {"do": "mixture_fraction", "mechanism": "h2o2.yaml", "fuel": "H2:1"}
AIR = {"oxidizer": {"O2": 0.21, "N2": 0.79}}


def test_mixture_fraction_and_its_bins(job, few):
    species = {"species": few.names[1:], "name": "bilger"}
    table = job(BILGER | AIR | species).table
    assert_allclose(table["bilger"], few.Z, atol=1e-7)
    bins = job(BILGER | AIR, {"do": "mixture_fraction_bins", "Z": "Z", "k": 2}, on=FLAMES)
    assert bins.summary["steps"][1]["borders"][1] == pytest.approx(few.Z_stoich)


@pytest.mark.parametrize(
    ("spelling", "others", "options"),
    [
        ("X({})", [], {}),
        ("molefraction-{}", [], {}),
        ("{}", ["z (m)", "V (1/s)"], {}),  # Cantera's old CSV
        ("{}", [], {"fractions": "mole"}),
    ],
)
def test_mole_fractions_give_the_same_mixture_fraction(job, few, spelling, others, options):
    moles = few.X[:, 1:] / cantera.ThermoPhase("h2o2.yaml").molecular_weights
    moles /= moles.sum(axis=1, keepdims=True)
    columns = dict(zip(map(spelling.format, few.names[1:]), moles.T, strict=True))
    table = io.Table.from_columns(columns | dict.fromkeys(others, few.Z))
    assert_allclose(job(BILGER | AIR | options, on=table).table["Z"], few.Z, atol=1e-7)


def test_bare_species_are_found_and_said_to_be_taken_by_mass(job, few):
    table, summary, _ = job(BILGER | AIR | {"name": "bilger"})
    assert_allclose(table["bilger"], few.Z, atol=1e-7)
    assert "took H2, H, O and 7 more for mass fractions" in summary["steps"][0]["message"]


def test_a_wrong_stream_is_found_before_any_step(job, monkeypatch):
    monkeypatch.delattr("flamefold.jobs.job.Job.rows")
    with pytest.raises(ValueError, match=r"step 2 \(mixture_fraction\): oxidizer is not"):
        job({"do": "PCA"}, BILGER | {"oxidizer": "air"}, on=FLAMES)


def test_reconstruction_quality(job):
    table, summary, folder = job(
        {"do": "remove_constant_vars"},
        {"do": "PCA", "n_components": 2},
        {"do": "reconstruction_quality", "idx": "source", "max_components": 3},
        on=FLAMES,
    )
    X, idx = table.matrix()[:], np.unique(table["source"], return_inverse=True)[1]
    expected = ff.combustion.reconstruction_quality(
        ff.PCA(X), X, mass_fractions=range(1, X.shape[1]), idx=idx, max_components=3
    )
    for name, values in expected._asdict().items():
        assert_allclose(summary["steps"][2][name], values, atol=1e-6)
    page = (folder / "report.html").read_text("utf-8")
    assert "Is the reconstruction physical?" in page
    assert f">{expected.negative[1]:.1%}<" in page


def test_splits_and_even_samples(job):
    table = job(
        {"do": "DataSampler", "idx": "source", "method": "groups", "perc": 60},
        {"do": "variable_bins", "var": "T", "k": 5},
        {"do": "DataSampler", "idx": "bin", "method": "balanced", "perc": 80, "prefix": "even_"},
        {"do": "weighted_sample", "weights": "D", "n_samples": 30},
        on=FLAMES,
        seed=10,
    ).table
    trained, tested = (set(table["source"][table[name]]) for name in ("train", "test"))
    assert trained
    assert tested - trained == tested != set()
    even = ff.DataSampler(table["bin"], random_seed=11).balanced(80)[0]
    assert_array_equal(np.flatnonzero(table["even_train"]), even)
    assert_array_equal(np.flatnonzero(table["sampled"]), ff.weighted_sample(table["D"], 30, 12))


def test_new_rows_are_scored_against_the_fitted_ones(job, source):
    whole = io.read(source).with_analysed("H2,O2,H2O")
    old, new = whole.slice(0, 600), whole.slice(600, 1001)
    fitted = job({"do": "MahalanobisScorer"}, {"do": "NeighborScorer", "n_neighbors": 3}, on=old)
    table, X, Y = job(model=fitted, on=new).table, old.matrix()[:], new.matrix()[:]
    assert_allclose(table["mahalanobis"], ff.MahalanobisScorer(X).score(Y))
    assert_allclose(table["training_distance"], np.sort(cdist(Y, X))[:, 2], atol=1e-14)


def test_a_skipped_physical_check_is_noted(job, few):
    steps = {"do": "PCA", "columns": "T,H2,O2"}, {"do": "reconstruction_quality"}
    assert len(job(*steps).summary["steps"][1]["negative"]) == 3
    molar = io.Table.from_columns(dict(zip(["T", "X_H2", "X_O2"], few.X.T[[0, 1, 4]], strict=True)))
    with pytest.warns(UserWarning, match="mass_fractions"):
        [note] = job({"do": "PCA"}, steps[1], on=molar).summary["notes"]
    assert "not checked for unphysical mass fractions" in note
    named = job({"do": "PCA"}, steps[1] | {"mass_fractions": "X_*"}, on=molar).summary
    assert (named["notes"], len(named["steps"][1]["negative"])) == ([], 3)


def test_a_step_without_cantera_names_the_extra(job, monkeypatch):
    monkeypatch.setitem(sys.modules, "cantera", None)
    with pytest.raises(ValueError, match=r"step 1 \(source_terms\): .*flamefold\[combustion\]"):
        job({"do": "source_terms", "mechanism": "h2o2.yaml", "pressure": 101325})
