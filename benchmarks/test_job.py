"""The default job from file to file, beside the same job written with the usual libraries."""

import shutil

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from KDEpy import FFTKDE
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from pykdtree.kdtree import KDTree
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from flamefold import jobs
from inputs import manifold, size

NAMES = [f"v{index}" for index in range(14)]


def by_hand(frame, folder):
    """It draws a sample of the rows, approximates the weights, and writes no report or model."""
    span, largest = frame.max() - frame.min(), frame.abs().max()
    varying = frame.loc[:, (largest >= 1e-12) & (span / largest >= 1e-4)]
    scaled, n = StandardScaler().fit_transform(varying), len(frame)
    squares = EmpiricalCovariance().fit(scaled).mahalanobis(scaled) * (n - 1) / n
    frame["mahalanobis"] = np.sqrt(squares)
    frame["outlier"] = frame["mahalanobis"] > frame["mahalanobis"].max() / 2
    scores = np.ascontiguousarray(PCA(3, svd_solver="covariance_eigh").fit_transform(scaled))
    frame[["PC1", "PC2", "PC3"]] = scores
    z = scores[:, 0] / scores[:, 0].std()
    density = np.interp(z, *FFTKDE(bw=(4 / (3 * n)) ** 0.2).fit(z).evaluate(1024))
    frame["weight"] = density.min() / density
    frame["codensity"] = KDTree(scores).query(scores, k=11)[0][:, -1]
    varying.groupby(pd.cut(frame["PC1"], 20), observed=True).agg(["mean", "min", "max", "std"])
    folder.mkdir()
    frame.to_parquet(folder / "data.parquet")
    figure, some = Figure((13, 4)), frame.iloc[:: max(n // 20_000, 1)]
    for ax, name in zip(figure.subplots(1, 3), ("weight", "codensity", "outlier"), strict=True):
        ax.scatter(some["PC1"], some["PC2"], c=some[name], s=2)
    figure.savefig(folder / "manifold.png")


def agree(*folders):
    ours, theirs = (pd.read_parquet(folder / "data.parquet").abs() for folder in folders)
    for name in ("mahalanobis", "PC1", "PC2", "PC3", "codensity"):
        assert_allclose(ours[name], theirs[name], rtol=1e-6, atol=1e-8)
    assert (ours["outlier"] == theirs["outlier"]).all()
    assert_allclose(*(f["weight"] / f["weight"].median() for f in (ours, theirs)), rtol=0.05)


def save_input(folder, rows, format):
    X, path = manifold(rows, len(NAMES)), folder / f"X.{format}"
    X += np.random.default_rng(1).normal(0, 0.01, X.shape)
    X[:, 9] = 0.0  # an absent species
    if format == "npy":
        np.save(path, X)
    else:
        pd.DataFrame(X, columns=NAMES).to_parquet(path)
    return path


def read(path):
    is_array = path.suffix == ".npy"
    return pd.DataFrame(np.load(path), columns=NAMES) if is_array else pd.read_parquet(path)


def into(folder, job):
    def call():
        shutil.rmtree(folder, ignore_errors=True)
        job(folder)
        return folder

    return call


@pytest.fixture
def room(tmp_path):
    """The files are gigabytes, which pytest would keep."""
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize(
    ("rows", "format", "target"),
    [(10**5, "npy", None), (5 * 10**6, "npy", 4), (5 * 10**6, "parquet", 4)],
)
def test_default_job(race, room, rows, format, target):
    path = save_input(room, rows, format)
    theirs = into(room / "theirs", lambda folder: by_hand(read(path), folder))
    race(
        f"The default job, {size(rows, len(NAMES))} from .{format}",
        into(room / "ours", lambda folder: jobs.run(path, folder)),
        {"pandas, scikit-learn, KDEpy and pykdtree": theirs},
        target=target,
        agree=agree,
    )


def test_default_job_on_workers(race, room):
    """The cluster is running before the clock starts."""
    path = save_input(room, rows := 5 * 10**6, "npy")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=2, threads_per_worker=1, set_as_default=False, **local) as client:
        race(
            f"The default job on two single-threaded workers, {size(rows, len(NAMES))}",
            into(room / "ours", lambda folder: jobs.run(path, folder, scheduler=client)),
            {"two threads": into(room / "one", lambda folder: jobs.run(path, folder, threads=2))},
            target=0.5,
            agree=agree,
        )
