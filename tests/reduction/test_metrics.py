from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import flamefold as ff
from samples import correlated

OBSERVED = correlated(100, 2)
PREDICTED = OBSERVED * np.random.default_rng(0).uniform(0.7, 1.2, (100, 2))
IDX = np.arange(100) % 3 * 5 - 5
FORMULAS = {
    "coefficient_of_determination": lambda o, p: 1 - np.mean((o - p) ** 2, 0) / o.var(0),
    "mean_absolute_error": lambda o, p: np.abs(o - p).mean(0),
    "max_absolute_error": lambda o, p: np.abs(o - p).max(0),
    "mean_squared_error": lambda o, p: np.mean((o - p) ** 2, 0),
    "root_mean_squared_error": lambda o, p: np.mean((o - p) ** 2, 0) ** 0.5,
    "mean_squared_logarithmic_error": lambda o, p: np.mean((np.log1p(o) - np.log1p(p)) ** 2, 0),
    "normalized_root_mean_squared_error": lambda o, p: np.mean((o - p) ** 2, 0) ** 0.5 / o.std(0),
}
NORMS = {
    "range": np.ptp,
    "abs_mean": lambda o: abs(o.mean()),
    "root_square_mean": lambda o: np.mean(o**2) ** 0.5,
    "root_square_range": lambda o: np.ptp(o**2) ** 0.5,
    "root_square_std": lambda o: np.std(o**2) ** 0.5,
}


@pytest.mark.parametrize("name", FORMULAS)
def test_each_form_follows_the_formula(on, name):
    formula, o, p = FORMULAS[name], OBSERVED, PREDICTED
    by_bin = np.array([formula(o[label == IDX], p[label == IDX]) for label in (-5, 0, 5)])
    options = {"use_global_mean": False} if "determination" in name else {}
    assert_allclose(on(getattr(ff, name))(o, p), formula(o, p))
    assert_allclose(on(getattr(ff, f"stratified_{name}"))(o, p, IDX, **options), by_bin)
    found = on(ff.RegressionAssessment)(o[:, 0], p[:, :1], IDX)
    assert_allclose(getattr(found, name), [formula(o, p)[:1]])
    assert_allclose(getattr(found, f"stratified_{name}"), by_bin[:, 0])


@pytest.mark.parametrize("norm", NORMS)
def test_norms_of_values_with_both_signs(on, norm):
    o, p = (values[:, 0] - 1.1 * OBSERVED[:, 0].mean() for values in (OBSERVED, PREDICTED))
    bins = [label == IDX for label in (-5, 0, 5)]
    errors = np.array([np.mean((o - p)[own] ** 2) ** 0.5 for own in bins])
    stratified = on(ff.stratified_normalized_root_mean_squared_error)
    assert_allclose(stratified(o, p, IDX, norm), errors / [NORMS[norm](o[own]) for own in bins])
    assert_allclose(stratified(o, p, IDX, norm, True), errors / NORMS[norm](o))


def test_a_large_offset_costs_no_digits(on):
    o, p = np.round(OBSERVED[:, 0]), np.round(PREDICTED[:, 0])
    far, exactly = (o + 1e12, p + 1e12), {"rel": 1e-12, "abs": 0}
    for name, bins in (
        ("coefficient_of_determination", ()),
        ("stratified_coefficient_of_determination", [IDX]),
    ):
        expected = getattr(ff, name)(o, p, *bins)
        assert on(getattr(ff, name))(*far, *bins) == pytest.approx(expected, **exactly)
    logarithmic = np.mean(np.log1p((o - p) / (far[1] + 1)) ** 2)
    assert on(ff.mean_squared_logarithmic_error)(*far) == pytest.approx(logarithmic, **exactly)
    squares = [Fraction(value) ** 2 for value in far[0]]
    variance = sum(square**2 for square in squares) / 100 - (sum(squares) / 100) ** 2
    expected = np.mean((o - p) ** 2) ** 0.5 / float(variance) ** 0.25
    found = on(ff.normalized_root_mean_squared_error)(*far, "root_square_std")
    assert found == pytest.approx(expected, **exactly)


def test_constant_observations():
    assert ff.coefficient_of_determination([0.1] * 7, [0.1] * 7) == 1
    assert ff.coefficient_of_determination([0.1] * 7, [0.2] * 7) == 0
    with pytest.warns(UserWarning, match="'std' norm of observed is zero"):
        assert ff.normalized_root_mean_squared_error([0.1] * 7, [0.2] * 7) == np.inf


def test_directions(on):
    observed = np.array([[1.0, 0], [1e200, 1e200], [0, 0], [0, 0], [3, 4]])
    predicted = np.array([[-2.0, 0], [1e-200, 0], [0, 0], [1, 0], [4, 3]])
    cosines, good = on(ff.good_direction_estimate)(observed, predicted)
    assert_allclose(cosines, [-1, 0.5**0.5, 1, 0, 0.96])
    assert good == 40
    assert on(ff.RegressionAssessment)(
        observed[2:], predicted[2:]
    ).good_direction_estimate == pytest.approx(200 / 3)


@pytest.mark.parametrize("width", [3, 20])
def test_directions_of_ordinary_rows(on, width):
    o, p = np.random.default_rng(0).normal(size=(2, 50, width))
    expected = (o * p).sum(1) / np.linalg.norm(o, axis=1) / np.linalg.norm(p, axis=1)
    assert_allclose(on(ff.good_direction_estimate)(o, p)[0], expected)
    p[7, 1] = np.nan
    with pytest.raises(ValueError, match="predicted has NaN at row 7"):
        on(ff.good_direction_estimate)(o, p)


def test_faults_are_named(on):
    spoilt = PREDICTED[:, 0].copy()
    spoilt[77] = -1
    with pytest.raises(ValueError, match="predicted has -1 at row 77"):
        on(ff.mean_squared_logarithmic_error)(OBSERVED[:, 0], spoilt)
    spoilt[77] = np.nan
    with pytest.raises(ValueError, match="predicted has NaN at row 77"):
        on(ff.stratified_max_absolute_error)(OBSERVED[:, 0], spoilt, IDX)


def test_frames_must_have_their_columns_in_one_order():
    frame = pd.DataFrame(OBSERVED, columns=["T", "Y"])
    with pytest.raises(ValueError, match="predicted has its column 'T' in another place"):
        ff.RegressionAssessment(frame, frame[["Y", "T"]])


def test_tables(capsys):
    found = ff.RegressionAssessment([1, 2, 3, 6], [1, 3, 3, 4], [0, 0, 4, 4], ["Y_H2 & %"])
    found.print_metrics(["tex"], ".1f", ["mae", "GDE"])
    assert r"Y\_H2 \& \% & 0.8 & nan \\" in capsys.readouterr().out
    found.print_stratified_metrics(["raw", "pandas"], ".1f", ["MaxAE"])
    table = ["Rows", "MaxAE", "Bin", "0", "2", "1.0", "Bin", "4", "2", "2.0"]
    assert capsys.readouterr().out.split() == table * 2
    with pytest.raises(ValueError, match="need idx, and a single variable"):
        ff.RegressionAssessment(OBSERVED, PREDICTED, IDX).print_stratified_metrics()
