"""Each step gives what its library call gives, and the same again from its model."""

import inspect
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import flamefold as ff
from flamefold import io, tables
from flamefold._core.fitted import Fitted, PerColumn
from flamefold._core.options import real
from flamefold._engine import as_rows, dispatched
from flamefold.jobs.steps import STEPS
from flamefold.jobs.steps.generic import score

COLUMNS = "T,H2,O2,H2O"


@pytest.fixture
def X(source):
    return io.read(source).matrix(COLUMNS)[:]


def flags(numbers, length):
    return np.isin(np.arange(length), numbers)


def classified(X, few):
    return flags(ff.outlier_detection(X, "range", "PC CLASSIFIER")[1], len(X))


# The step, the columns to compare, and their values.
FITTED = [
    (
        {"do": "center_scale", "scaling": "Median"},
        "scaled_*",
        lambda X, few: ff.center_scale(X, "median")[0],
    ),
    (
        {"do": "center_scale", "scaling": "auto", "weights": "T"},
        "scaled_*",
        lambda X, few: ff.center_scale(X, "auto", weights=X[:, 0])[0],
    ),
    (
        {"do": "PreProcessing", "columns": f"AR,{COLUMNS}", "scaling": "range"},
        "scaled_*",
        lambda X, few: ff.center_scale(X, "range")[0],
    ),
    ({"do": "log_transform", "columns": "T"}, "log_*", lambda X, few: np.log10(X[:, 0])),
    (
        {"do": "power_transform", "transform_power": 0.5, "prefix": "root_"},
        "root_*",
        lambda X, few: ff.power_transform(X, 0.5),
    ),
    ({"do": "zero_pivot_transform"}, "pivoted_*", lambda X, few: ff.zero_pivot_transform(X)[0]),
    (
        {"do": "PCA", "scaling": "range", "n_components": 0.99, "weights": "T"},
        "PC*",
        lambda X, few: ff.PCA(X, "range", 0.99, weights=X[:, 0]).transform(X),
    ),
    ({"do": "mahalanobis_distance"}, "mahalanobis", lambda X, few: ff.mahalanobis_distance(X)),
    (
        {"do": "outlier_detection", "scaling": "range", "method": "pc classifier"},
        "outlier",
        classified,
    ),
    (
        {"do": "variable_bins", "var": "T", "k": 5},
        "bin",
        lambda X, _: ff.variable_bins(X[:, 0], 5)[0],
    ),
    (
        {"do": "predefined_variable_bins", "var": "T", "split_values": [1000, 2000]},
        "bin",
        lambda X, few: np.digitize(X[:, 0], [1000, 2000]),
    ),
    (
        {"do": "mixture_fraction_bins", "Z": "Z", "k": 4},
        "bin",
        lambda X, few: ff.mixture_fraction_bins(few.Z, 4, few.Z_stoich)[0],
    ),
    (
        {"do": "zero_neighborhood_bins", "var": "S_OH", "k": 3},
        "bin",
        lambda X, few: ff.zero_neighborhood_bins(few.S[:, few.names.index("OH")], 3)[0],
    ),
    ({"do": "Standardize"}, "standardized_*", lambda X, _: tables.Standardize().fit_transform(X)),
    (
        {"do": "Normalize", "min_value": -1},
        "normalized_*",
        lambda X, few: tables.Normalize(-1).fit_transform(X),
    ),
    ({"do": "ClipOutliers"}, "clipped_*", lambda X, few: tables.ClipOutliers().fit_transform(X)),
    (
        {"do": "PrincipalComponents", "n_components": 2, "standardize": True},
        "PC*",
        lambda X, few: ff.PCA(X, "std", 2).transform(X),
    ),
]


@pytest.mark.parametrize(("step", "names", "expected"), FITTED, ids=[c[0]["do"] for c in FITTED])
def test_fitted_steps(job, source, X, few, step, names, expected):
    fitted, values = job(step, columns=COLUMNS), np.reshape(expected(X, few), (len(X), -1))
    assert_allclose(fitted.table.matrix(names)[:], values, rtol=1e-9, atol=1e-10)
    new = io.read(source).take(np.arange(100, 300, 3))
    applied = job(model=fitted, on=new, prefix="x_").table
    assert_allclose(applied.matrix(f"x_{names}")[:], values[100:300:3], rtol=1e-9, atol=1e-10)


def test_every_library_call_is_a_step_with_its_own_option_names():
    names = {*ff.preprocess.__all__, *ff.combustion.__all__, "PCA", *tables.__all__}
    names -= {"get_partition", "Screening", "Reason", "Fault"}
    for name in (name for name in names if not name.startswith(("plot_", "invert_", "Recon"))):
        call = getattr(ff, name, None) or getattr(tables, name, None)
        call = call or getattr(ff.combustion, name)
        options = set(inspect.signature(call).parameters)
        given = {"X", "Y", "T", "pca", "clusters", "depvars", "variable_names", "verbose"}
        assert options - given <= set(STEPS[name].options)


def test_a_step_has_the_defaults_of_its_call():
    differences = set()
    for step in STEPS.values():
        for call in step.library_calls():
            for key, parameter in inspect.signature(call).parameters.items():
                if key in step.options and step.options[key].default != parameter.default:
                    differences.add(f"{step.name}.{key}")
    on_purpose = "outlier_detection.scaling mixture_fraction_bins.Z_stoich mixture_fraction.species"
    assert differences == {
        *on_purpose.split(),
        "compute_normalized_variance.norm",
        "compute_normalized_variance.penalty_function",
        "DataSampler.idx",
        "DataSampler.sampling_dictionary",
    }


class Excess(Fitted):
    """How far the first column is above a share of its fitted maximum."""

    _limits: PerColumn

    @dispatched
    def __init__(self, X, share: Annotated[float, real(0, 1)] = 0.5):
        self._limits = share * as_rows(X).on_host().max(axis=0)

    def score(self, X):
        return as_rows(X).on_host()[:, 0] - self._limits[0]


def test_one_line_makes_a_step_of_a_fitted_class(job, source, X, monkeypatch):
    monkeypatch.setitem(STEPS, "Excess", None)  # so that it is removed afterwards
    score(Excess, "excess")
    fitted = job({"do": "Excess"}, columns=COLUMNS)
    assert fitted.summary["recipe"]["step"] == [{"do": "Excess", "share": 0.5, "name": "excess"}]
    applied = job(model=fitted, on=io.read(source).slice(0, 9)).table
    assert_allclose(applied["excess"], X[:9, 0] - X[:, 0].max() / 2)
    for refused in (lambda: job({"do": "Excess", "share": 2}), lambda: Excess(X, 2)):
        with pytest.raises(ValueError, match="share must be a finite number at least 0 and"):
            refused()


@pytest.mark.parametrize(
    ("step", "key"),
    [
        ({"do": "center_scale", "scaling": "auto"}, "scale"),
        ({"do": "zero_pivot_transform"}, "minimum"),
        ({"do": "MahalanobisScorer"}, "whitening"),
        ({"do": "NeighborScorer"}, "points"),
        ({"do": "PCA"}, "eigenvectors"),
        ({"do": "outlier_detection"}, "center"),
    ],
)
def test_a_model_with_an_array_of_the_wrong_shape_is_refused(job, step, key):
    fitted = job(step, columns=COLUMNS)
    model = ff.load(path := fitted.folder / "model.npz")
    model["fitted"][0][key] = model["fitted"][0][key][..., :-1]
    ff.save(model, path)
    with pytest.raises(ValueError, match=f"fit it again: {key} has the wrong shape"):
        job(model=fitted)


def test_scores_of_float32_columns_have_their_released_types(job, X):
    narrow = io.Table.from_columns({"a": np.float32(X[:, 0]), "b": np.float32(X[:, 1])})
    table = job({"do": "MahalanobisScorer"}, {"do": "NeighborScorer"}, on=narrow).table
    assert (table["mahalanobis"].dtype, table["training_distance"].dtype) == ("f8", "f4")


def test_a_value_that_a_step_cannot_take_is_named_with_its_line(job, tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y\n1,2\n0,2.5\n")
    with pytest.raises(ValueError, match=r"has 0 at .*a.csv, line 3, column 0 \('x'\)\. It has no"):
        job({"do": "log_transform"}, on=path)
    with pytest.raises(ValueError, match=r"whole numbers, but has 2.5 at .*a.csv, line 3\.$"):
        job({"do": "get_populations", "idx": "y"}, on=path)


def test_every_step_is_documented():
    page = (Path(__file__).parents[2] / "docs/jobs.md").read_text("utf-8")
    assert [name for name in STEPS if f"`{name}`" not in page] == []


def test_transforms_chain_and_can_be_undone(job, X):
    table, summary, _ = job(
        {"do": "log_transform", "columns": "T"},
        {"do": "center_scale", "scaling": "auto"},
        {"do": "zero_pivot_transform"},
        {"do": "invert_zero_pivot_transform", "prefix": "u_"},
        {"do": "invert_center_scale"},
        {"do": "drop_columns", "columns": "S_*,@center_scale"},
        columns=COLUMNS,
    )
    assert summary["steps"][1]["added"] == ["scaled_log_T", "scaled_H2", "scaled_O2", "scaled_H2O"]
    assert_allclose(table.matrix()[:], np.c_[np.log10(X[:, 0]), X[:, 1:]], atol=1e-12)
    assert_array_equal(table["T"], X[:, 0])
    assert not {"S_T", "scaled_H2"} & set(table.names)


def test_choosing_and_ordering_columns(job):
    steps = {"do": "select_columns", "columns": ["H2", "T", "N2"]}, {"do": "order_variables"}
    assert job(*steps).table.analysed == ("T", "N2", "H2")


def test_what_follows_pca(job, X, source):
    steps = [{"do": name} for name in ("project_sources", "reconstruct", "calculate_r2")]
    table, summary, _ = job({"do": "PCA", "n_components": 2}, *steps, columns=COLUMNS)
    pca, S = ff.PCA(X, n_components=2), io.read(source).matrix("S_T,S_H2,S_O2,S_H2O")[:]
    assert_allclose(table.matrix("S_PC*")[:], S / pca.X_scale @ pca.A[:, :2], atol=1e-6)
    assert_allclose(table.matrix("recon*")[:], pca.reconstruct(pca.transform(X)), atol=1e-9)
    assert_allclose(list(summary["steps"][-1]["r2"].values()), pca.calculate_r2(X))


def test_densities(job, X):
    methods = "kth_nearest_neighbor_density", "average_knn_distance"
    table = job(
        *({"do": "DensityEstimation", "n_neighbors": 90, "method": name} for name in methods),
        {"do": "KernelDensity", "conditioning_variable": "H2,O2", "standardize": False},
        columns=COLUMNS,
    ).table
    neighbors, kernel = ff.DensityEstimation(X, 90), ff.KernelDensity(X, X[:, 1:3])
    assert_allclose(table["knn_density"], neighbors.kth_nearest_neighbor_density())
    assert_allclose(table["knn_distance"], neighbors.average_knn_distance())
    assert_allclose(table.matrix("weighted_*")[:], kernel.X_weighted)


def test_bins_are_never_renumbered(job):
    def of(*values):
        return io.Table.from_columns({"x": np.array(values, float)})

    fitted = job({"do": "variable_bins", "var": "x", "k": 5}, on=of(0, 1, 9, 10))
    assert fitted.table["bin"].tolist() == [0, 0, 4, 4]
    assert job(model=fitted, on=of(-1, 5, 10, 11)).table["bin"].tolist() == [-1, 2, 4, -1]


def test_clusters_and_statistics(job, X, few):
    table, summary, _ = job(
        {"do": "variable_bins", "var": "T", "k": 4},
        {"do": "flip_clusters", "idx": "bin", "dictionary": {"0": 7}, "name": "flipped"},
        {"do": "degrade_clusters", "idx": "flipped"},
        {"do": "get_populations", "idx": "flipped"},
        {"do": "get_centroids", "idx": "cluster", "weights": "T"},
        {"do": "get_average_centroid_distance", "idx": "cluster"},
        {"do": "ConditionalStatistics", "conditioning_variable": "Z", "k": 500, "weights": "T"},
        columns=COLUMNS,
    )
    populations, centroids, distance, conditional = summary["steps"][3:]
    idx = (ff.variable_bins(X[:, 0], 4)[0] - 1) % 4
    assert_array_equal(table["cluster"], idx)
    assert populations["populations"] == dict(zip("1237", np.bincount(idx).tolist(), strict=True))
    assert_allclose(centroids["centroids"], ff.get_centroids(X, idx, weights=X[:, 0]))
    assert distance["distance"] == pytest.approx(ff.get_average_centroid_distance(X, idx))
    with pytest.warns(UserWarning, match="empty"):
        expected = ff.ConditionalStatistics(X, few.Z, 500, weights=X[:, 0])
    assert_allclose(conditional["conditional_mean"], expected.conditional_mean)


@pytest.mark.parametrize("method", ["random", "percentage", "number", "manual"])
def test_samples_are_the_librarys(job, X, method):
    amount = {"sampling_dictionary": {0: 5, 1: 20}} if method == "manual" else {"perc": 10}
    sampler = {"do": "DataSampler", "idx": "bin", "method": method, "test_selection_option": 2}
    table = job({"do": "variable_bins", "var": "T", "k": 2}, sampler | amount, seed=5).table
    draw = getattr(ff.DataSampler(table["bin"], random_seed=5), method)
    for name, rows in zip(
        ("train", "test"), draw(*amount.values(), test_selection_option=2), strict=True
    ):
        assert_array_equal(np.flatnonzero(table[name]), rows)


def test_given_test_rows_and_sample_sizes(job, X):
    sizes = {"percentages": [10, 50, 100], "thresholds": 20, "method": "mean", "random_seed": 1}
    table, summary, _ = job(
        {"do": "outlier_detection"},
        {"do": "DataSampler", "perc": 20, "idx_test": "outlier"},
        {"do": "representative_sample_size", **sizes},
        columns=COLUMNS,
    )
    assert_array_equal(table["test"], table["outlier"])
    assert table["train"].sum() == 200
    expected = ff.representative_sample_size(X, **sizes | {"thresholds": [20] * 4})[1][0]
    assert list(summary["steps"][2]["sample_sizes"].values()) == expected.tolist()


def test_later_steps_see_only_the_rows_that_were_kept(job, X):
    table, summary, _ = job(
        {"do": "outlier_detection"},
        {"do": "drop_rows", "where": "outlier"},
        {"do": "keep_rows", "where": "T", "minimum": 500},
        {"do": "PCA"},
        columns=COLUMNS,
    )
    kept = X[ff.outlier_detection(X, "auto")[0]]
    kept = kept[kept[:, 0] >= 500]
    assert_allclose(table.matrix("PC*")[:], ff.PCA(kept).transform(kept), atol=1e-9)
    assert (summary["rows"], summary["rows_written"]) == (len(X), len(kept))


@pytest.fixture
def gaps(tmp_path):
    (path := tmp_path / "gaps.csv").write_text(
        "a,b,fuel,lit\n1.5,1,H2,1\n,2,H2,0\n2.5,inf,CH4,1\n5,4,,0\n3,,CH4,1\n"
    )
    return path


def test_missing_values(job, gaps):
    assert job({"do": "drop_missing"}, on=gaps).table["a"].tolist() == [1.5, 5]
    table = job({"do": "ReplaceMissing", "methods": {"b": "remove"}}, on=gaps).table
    assert table["filled_a"].tolist() == [1.5, 3, 2.5, 5]
    assert table["filled_fuel"].tolist() == ["H2", "H2", "CH4", "CH4"]
    assert np.isnan(table["a"][1])
    assert table.analysed[:2] == ("filled_a", "filled_lit")
    with pytest.raises(ValueError, match=r"gaps.csv, line 4: column 'b' has an infinite value"):
        job({"do": "drop_missing", "columns": "a"}, {"do": "PCA"}, on=gaps)


def test_text_columns(job, gaps):
    steps = {"do": "Binarize"}, {"do": "get_populations", "idx": "lit"}
    table = job(*steps, {"do": "drop_missing", "columns": "fuel_*"}, on=gaps).table
    assert table.matrix("fuel_CH4,fuel_H2")[:].tolist() == [[0, 1], [0, 1], [1, 0], [1, 0]]

    fitted = job({"do": "WeightOfEvidence", "target": "lit"}, on=gaps)
    given = pa.Table.from_batches([io.read(gaps).batch()])
    expected = tables.WeightOfEvidence("lit").fit_transform(given)["fuel"].to_numpy()
    assert_allclose(fitted.table["woe_fuel"], expected)
    new = io.read(gaps).drop("lit")
    assert_allclose(job(model=fitted, on=new).table["woe_fuel"], expected)

    automatic = {"do": "AutoTransform", "usage": {"b": "drop"}}
    table = job(automatic, {"do": "PCA", "n_components": 1}, on=gaps).table
    assert set(table.analysed) == {"auto_a", "auto_lit", "fuel_CH4", "fuel_H2"}
    assert "b" not in table


def test_text_serves_as_labels(job, gaps):
    count = {"do": "get_populations", "idx": "fuel"}
    with pytest.raises(ValueError, match="line 5: column 'fuel' is missing"):
        job(count, on=gaps)
    whole = io.read(gaps).take(np.array([0, 1, 2])).keep("fuel")
    table, summary, _ = job(count, {"do": "DataSampler", "perc": 100}, on=whole)
    assert summary["steps"][0]["populations"] == {"CH4": 1, "H2": 2}
    assert table.names == ("fuel", "train", "test")
    with pytest.raises(ValueError, match="over 15 digits"):
        job(count, on=io.Table.from_columns({"fuel": 2**60 + np.arange(3)}))


def test_filled_integers_have_one_type_in_every_batch_and_snapshot(job, monkeypatch):
    monkeypatch.setattr("flamefold.jobs.data.BATCH_VALUES", 1)
    counts, codes = np.arange(3000) % 2, np.arange(3000) + 2**62
    whole = io.Table.from_columns({"count": counts, "code": codes})
    fitted = job({"do": "ReplaceMissing"}, on=whole)
    gapped = whole.with_columns({"count": np.ma.masked_where(np.arange(3000) == 2999, counts)})
    applied = job(model=fitted, on=gapped).table
    assert applied.schema == fitted.table.schema
    assert applied["filled_count"][-3:].tolist() == [1, 0, 0.5]
    assert applied["filled_code"].tolist() == codes.tolist()


def test_table_transformations_carry_dates_and_lists(job):
    columns = {"x": [1.0, 2.0], "day": np.array([1, 2], "M8[D]"), "list": [[1], [2]]}
    summary = job({"do": "AutoTransform"}, on=io.Table.from_columns(columns)).summary
    assert (summary["added"], summary["carried"]) == (["auto_x"], ["day", "list"])


@pytest.mark.parametrize("step", ["Binarize", "AutoTransform", "ReplaceMissing"])
def test_a_model_refuses_numbers_where_it_saw_text(job, gaps, step):
    fitted = job({"do": step, "columns": "fuel"}, on=gaps)
    with pytest.raises(
        ValueError, match="'fuel' holds numbers, but the model was fitted with text"
    ):
        job(model=fitted, on=io.read(gaps).with_columns({"fuel": np.arange(5)}))


def test_batches_on_threads_give_the_same_columns_and_notes(job, monkeypatch):
    monkeypatch.setattr("flamefold.jobs.data.BATCH_VALUES", 1)
    rows = np.arange(9000)
    table = io.Table.from_columns({"T": np.where(rows % 7, rows, np.nan), "fuel": ["H2"] * 9000})
    fill = {"do": "ReplaceMissing", "columns": "T", "numerical": "distribution"}
    fitted = job(fill, {"do": "Binarize", "columns": "fuel"}, on=table, seed=1)
    later = table.with_columns({"fuel": np.where(np.sqrt(rows) % 1, "H2", "NH3")})
    with pytest.warns(UserWarning, match="did not see"):
        alone, shared = (job(model=fitted, on=later, threads=count) for count in (1, 5))
    assert shared.table.drop("T").batch().equals(alone.table.drop("T").batch())
    assert shared.summary["notes"] == alone.summary["notes"]
