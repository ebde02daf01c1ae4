"""What someone sees who explores the library: names, signatures, reprs, and columns' names."""

import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import flamefold as ff
from samples import correlated

PACKAGES = ["combustion", "datasets", "io", "jobs", "preprocess", "reduction", "tables"]
FRAME = pd.DataFrame(correlated(40, 3), columns=["T", "H2", "O2"])
WITH_CONSTANT = FRAME.assign(AR=0.01)[["T", "AR", "H2", "O2"]]
NAMES = "variable_names=['T', 'H2', 'O2']"


def test_dir_has_the_public_names_and_no_others():
    assert set(dir(ff)) == {*ff.__all__, *PACKAGES, "load", "save"}
    for package in (getattr(ff, name) for name in PACKAGES):
        assert dir(package) == sorted(package.__all__)
    assert all(hasattr(ff, name) for name in dir(ff))


def test_listing_and_importing_the_names_loads_no_large_library():
    code = (
        "import sys, flamefold; dir(flamefold); from flamefold import *; "
        "print({'matplotlib', 'numba', 'pyarrow', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("call", "part"),
    [
        (ff.outlier_detection, "quantile_threshold: float = 0.9899"),
        (ff.PCA, "scaling: str = 'std', n_components: int | float | str = 0"),
        (ff.tables.Normalize, "(min_value: float = 0.0, max_value: float = 1.0, *, usage: "),
    ],
)
def test_a_signature_shows_plain_types_and_defaults(call, part):
    assert part in str(inspect.signature(call))


def test_a_wrong_argument_is_a_type_error_that_names_the_call():
    with pytest.raises(TypeError, match=r"center_scale.*'scalings'"):
        ff.center_scale(FRAME, "auto", scalings="range")
    with pytest.raises(TypeError, match=r"center_scale.*'scaling'"):
        ff.center_scale(FRAME)


SHOWN = {
    "PCA": (lambda: ff.PCA(FRAME, "range", 2), [NAMES, "scaling='range'", "n_components=2"]),
    "PreProcessing": (lambda: ff.PreProcessing(WITH_CONSTANT), ["'AR'", "idx_removed=[1]"]),
    "MahalanobisScorer": (lambda: ff.MahalanobisScorer(FRAME), [NAMES, "n_variables=3"]),
    "NeighborScorer": (lambda: ff.NeighborScorer(FRAME, 2), [NAMES, "n_points=40"]),
    "DensityEstimation": (lambda: ff.DensityEstimation(FRAME, 3), [NAMES, "n_neighbors=3"]),
    "KernelDensity": (
        lambda: ff.KernelDensity(FRAME, FRAME["T"]),
        [NAMES, "weights=<array of shape (40, 1)>"],
    ),
    "ConditionalStatistics": (
        lambda: ff.ConditionalStatistics(FRAME, FRAME["T"], 2),
        [NAMES, "conditional_mean=<array of shape (2, 3)>"],
    ),
    "DataSampler": (
        lambda: ff.DataSampler([5, 5, 7], random_seed=1),
        ["populations=[2, 1]", "random_seed=1"],
    ),
    "KarhunenLoeve": (lambda: ff.karhunen_loeve(FRAME.T, 2), ["result=<array of shape (2, 40)>"]),
    "ReconstructionQuality": (
        lambda: ff.combustion.reconstruction_quality(ff.PCA(FRAME), FRAME),
        ["r2=<array of shape (3, 3)>"],
    ),
    "Flames": (lambda: ff.datasets.h2_flamelets(), ["X=<array of shape (20020, 11)>", "3 more"]),
    "Normalize": (lambda: ff.tables.Normalize(-1).fit(FRAME), ["min_value=-1"]),
}


@pytest.mark.parametrize("kind", SHOWN)
def test_a_repr_says_what_the_object_holds(kind):
    build, parts = SHOWN[kind]
    text = repr(build())
    assert text.startswith(f"{kind}(")
    assert [part for part in parts if part not in text] == []


@pytest.mark.parametrize("kind", ["PCA", "PreProcessing", "MahalanobisScorer", "NeighborScorer"])
def test_a_loaded_object_looks_as_it_did(kind, tmp_path):
    ff.save(fitted := SHOWN[kind][0](), tmp_path / "fitted.npz")
    loaded = ff.load(tmp_path / "fitted.npz")
    assert sorted(repr(loaded)) == sorted(repr(fitted))


@pytest.mark.parametrize(
    "choose",
    [
        lambda: ff.remove_constant_vars(WITH_CONSTANT)[0],
        lambda: ff.remove_constant_vars(FRAME)[0],
        lambda: ff.remove_constant_vars(pd.concat([FRAME] * 999))[0],
        lambda: ff.remove_constant_vars(WITH_CONSTANT)[0][::2],
        lambda: ff.remove_constant_vars(WITH_CONSTANT)[0][np.arange(40) < 30, :],
        lambda: ff.order_variables(FRAME[["O2", "T", "H2"]], [1, 2, 0])[0],
        lambda: ff.PreProcessing(WITH_CONSTANT).X_removed,
    ],
)
def test_columns_chosen_from_a_frame_keep_the_guard_on_their_order(choose):
    pca = ff.PCA(choose())
    assert pca.variable_names == ["T", "H2", "O2"]
    with pytest.raises(ValueError, match="in another place"):
        pca.transform(FRAME[["H2", "T", "O2"]])


def test_those_columns_are_an_array_whose_names_never_go_stale():
    kept, plain = ff.remove_constant_vars(WITH_CONSTANT)[0], FRAME.to_numpy()
    assert type(ff.remove_constant_vars(plain)[0]) is np.ndarray
    assert (kept[3, 1], kept.max(), kept.sum(axis=0).shape) == (plain[3, 1], plain.max(), (3,))
    assert type(kept.max()) is np.float64
    assert repr(kept) == f"{plain!r}\nColumns: 'T', 'H2', 'O2'"
    for change in (
        lambda X: X[:, ::-1],
        lambda X: X[..., [2, 0, 1]],
        lambda X: X[np.arange(27).reshape(9, 3) % 2, 1],
        lambda X: X[:3].T,
        lambda X: X[:, ::-1] - X,
        lambda X: np.roll(X, 1, axis=1),
        lambda X: pickle.loads(pickle.dumps(X)),
    ):
        assert_array_equal(change(kept), change(plain))
        assert ff.PCA(change(kept), "none").variable_names is None
