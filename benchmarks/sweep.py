"""Every call, through every interface, on inputs that nothing was tuned on: `make sweep`.

Prints each call's worst case beside its peer, or beside a copy of its input where it has none.
Arguments choose calls by part of their name; `--all` also prints every case.
"""

import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple

import dask
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
from KDEpy import FFTKDE
from scipy.spatial import cKDTree
from sklearn import decomposition, impute, model_selection, pipeline, preprocessing

import flamefold as ff
from flamefold import tables
from inputs import manifold, size

SHAPES = [(10**3, 3), (10**3, 50), (10**3, 500), (10**5, 3), (10**5, 50), (10**5, 500), (10**7, 3)]
INTERFACES = {
    "C order": lambda X: X,
    "Fortran order": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "pandas": pd.DataFrame,
    "Polars": lambda X: pl.DataFrame(np.asfortranarray(X), orient="row"),
    "Dask": lambda X: da.from_array(X, (max(len(X) // 4, 10**5), -1), name=False).persist(),
}
KINDS = {
    "heavy tails": lambda X, rng: X * (1 + rng.pareto(1.5, (len(X), 1))),
    "sorted": lambda X, _: X[np.argsort(X[:, 0])],
    "90% duplicates": lambda X, rng: np.where(rng.random((len(X), 1)) < 0.9, X[0], X),
}


def first(X):
    return X[X.columns[0]] if hasattr(X, "columns") else X[:, 0]


def labels(X, k=20):
    return np.arange(len(X)) * 7919 % k


def kdepy(X):
    x = np.asarray(first(X), float)
    density = np.interp(x, *FFTKDE(bw=(4 * x.std() / (3 * len(x))) ** 0.2).fit(x).evaluate(1024))
    return density.min() / density


def digitize(X, k):
    x = np.asarray(first(X))
    return np.digitize(x, np.linspace(x.min(), x.max(), k + 1)[1:-1])


def by_pandas(X, k):
    return pd.DataFrame(np.asarray(X)).groupby(digitize(X, k)).agg(["mean", "min", "max", "std"])


def by_scipy(X, k):
    return cKDTree(X := np.asarray(X), balanced_tree=False).query(X, [k + 1], workers=-1)[0]


def mahalanobis(X):
    deviations = np.asarray(X) - np.mean(np.asarray(X), axis=0)
    values, vectors = np.linalg.eigh(deviations.T @ deviations)
    white = deviations @ (vectors / np.sqrt(np.abs(values)))
    return np.sqrt(np.einsum("ij,ij->i", white, white))


def partition(X):
    order = np.argsort(idx := labels(X).astype(np.uint8), kind="stable")
    return np.split(np.asarray(X)[order], np.cumsum(np.bincount(idx))[:-1])


def scaled_pca(X):
    solver = decomposition.PCA(2, svd_solver="covariance_eigh")
    return pipeline.make_pipeline(preprocessing.StandardScaler(), solver).fit_transform(X)


def ones(X):
    return np.ones(X.shape[1])


def fit(transformer):
    return lambda X: transformer().fit_transform(X)


# Each call, and its peer.
CALLS = {
    "center_scale": (lambda X: ff.center_scale(X, "auto"), fit(preprocessing.StandardScaler)),
    "center_scale, median": (
        lambda X: ff.center_scale(X, "median"),
        lambda X: (A := np.asarray(X)) / np.median(A, axis=0),
    ),
    "center_scale, vast_2": (
        lambda X: ff.center_scale(X, "vast_2"),
        fit(preprocessing.StandardScaler),
    ),
    "invert_center_scale": (
        lambda X: ff.invert_center_scale(X, ones(X), ones(X)),
        lambda X: np.asarray(X) * ones(X) + ones(X),
    ),
    "remove_constant_vars": (
        ff.remove_constant_vars,
        lambda X: (A := np.asarray(X))[:, np.ptp(A, axis=0) > 0],
    ),
    "PreProcessing": (
        lambda X: ff.PreProcessing(X, "auto").X_cs,
        fit(preprocessing.StandardScaler),
    ),
    "order_variables": (
        ff.order_variables,
        lambda X: (A := np.asarray(X))[:, np.argsort(A.mean(0))],
    ),
    "power_transform": (
        lambda X: ff.power_transform(X, 0.3),
        lambda X: np.abs(A := np.asarray(X)) ** 0.3 * np.sign(A),
    ),
    "log_transform": (ff.log_transform, lambda X: np.log10(np.asarray(X))),
    "zero_pivot_transform": (ff.zero_pivot_transform, fit(preprocessing.MaxAbsScaler)),
    "mahalanobis_distance": (ff.mahalanobis_distance, mahalanobis),
    "outlier_detection": (lambda X: ff.outlier_detection(X, "auto"), mahalanobis),
    "outlier_detection, classifier": (
        lambda X: ff.outlier_detection(X, "auto", "pc classifier"),
        mahalanobis,
    ),
    "kernel_density_weights": (lambda X: ff.kernel_density_weights(first(X)), kdepy),
    **{
        f"DensityEstimation, k = {k}": (
            lambda X, k=k: ff.DensityEstimation(X, k).kth_nearest_neighbor_codensity(),
            partial(by_scipy, k=k),
        )
        for k in (1, 30, 500)
    },
    "NeighborScorer": (lambda X: ff.NeighborScorer(X).score(X), partial(by_scipy, k=0)),
    **{
        f"variable_bins, k = {k}": (
            lambda X, k=k: ff.variable_bins(first(X), k),
            partial(digitize, k=k),
        )
        for k in (2, 10**4)
    },
    **{
        f"ConditionalStatistics, k = {k}": (
            lambda X, k=k: ff.ConditionalStatistics(X, first(X), k),
            partial(by_pandas, k=k),
        )
        for k in (2, 10**4)
    },
    "get_centroids": (
        lambda X: ff.get_centroids(X, labels(X)),
        lambda X: pd.DataFrame(np.asarray(X)).groupby(labels(X)).mean(),
    ),
    "get_partition": (lambda X: ff.get_partition(X, labels(X)), partition),
    "get_average_centroid_distance": (
        lambda X: ff.get_average_centroid_distance(X, labels(X)),
        None,
    ),
    "degrade_clusters": (
        lambda X: ff.degrade_clusters(labels(X) * 3),
        lambda X: np.unique(labels(X) * 3, return_inverse=True),
    ),
    "DataSampler": (
        lambda X: ff.DataSampler(labels(X)).percentage(30),
        lambda X: model_selection.train_test_split(idx := labels(X), stratify=idx),
    ),
    "weighted_sample": (
        lambda X: ff.weighted_sample(first(X), len(X) // 20),
        lambda X: np.random.default_rng().choice(
            len(X), len(X) // 20, False, (w := np.asarray(first(X), float)) / w.sum()
        ),
    ),
    "PCA": (lambda X: ff.PCA(X, "auto", 2).transform(X), scaled_pca),
    "PCA, QR": (
        lambda X: ff.PCA(X, "auto", 2, False).transform(X),
        fit(partial(decomposition.PCA, 2, svd_solver="full")),
    ),
    "Standardize": (fit(tables.Standardize), fit(preprocessing.StandardScaler)),
    "ClipOutliers": (
        fit(tables.ClipOutliers),
        lambda X: np.clip(A := np.asarray(X), *np.quantile(A, [0.05, 0.95], axis=0)),
    ),
    "ReplaceMissing": (fit(tables.ReplaceMissing), fit(impute.SimpleImputer)),
}
ONE_COLUMN = ("kernel_density", "variable_bins", "degrade", "DataSampler", "weighted_sample")


def is_swept(name, rows, width, case):
    """The neighbour searches' peer would take hours on the rest."""
    if name.startswith(("DensityEstimation", "NeighborScorer")):
        return rows * width <= 5 * 10**5 or (
            rows * width <= 5 * 10**6 and case == "C order" and "500" not in name
        )
    return width == 3 or not name.startswith(ONE_COLUMN)


def seconds(call, X, patience=np.inf):
    """The best round. The first may compile, so there is a second unless it tried the patience."""
    times = []
    while not times or (times[0] < patience and sum(times[1:]) < 0.01):
        start = time.perf_counter()
        result = call(X)
        if isinstance(X, da.Array):
            dask.persist(result)
        times.append(time.perf_counter() - start)
    return min(times)


def cases():
    for rows, width in SHAPES:
        X = manifold(rows, width) + 1.5
        X += np.random.default_rng(1).normal(0, 1e-3, X.shape)
        for case, convert in INTERFACES.items():
            yield rows, width, case, convert(X)
        for case, change in KINDS.items() if rows * width < 5 * 10**7 else ():
            yield rows, width, case, change(X, np.random.default_rng(2))


def growth(call):
    """How much the time and the peak memory grow from 3e5 rows to 3e6."""
    found = []
    for rows in (3 * 10**5, 3 * 10**6):
        X = manifold(rows, 3) + 1.5
        taken = seconds(call, X)
        tracemalloc.start()
        call(X)
        found.append((taken, tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
    return np.divide(*found[::-1])


class Timing(NamedTuple):
    rows: int
    width: int
    case: str
    ours: float
    theirs: float

    @property
    def ratio(self):
        return self.theirs / self.ours

    @property
    def where(self):
        return f"{size(self.rows, self.width)}, {self.case}"


def time_calls(names, verbose):
    """Array functions' peers get a plain array for a frame, which spares them converting it."""
    timings, plain = {name: [] for name in names}, {}
    for rows, width, case, X in cases():
        for name in (name for name in names if is_swept(name, rows, width, case)):
            ours, peer = CALLS[name]
            mine = seconds(ours, X)
            if case == "Dask" or (case in ("pandas", "Polars") and not hasattr(tables, name)):
                theirs = plain[name]
            else:
                theirs = seconds(peer or np.copy, X, patience=0.2)
            if case == "Fortran order":
                plain[name] = theirs
            timings[name].append(timing := Timing(rows, width, case, mine, theirs))
            if verbose:
                print(
                    f"{name}; {timing.where}; {mine * 1e3:.2f} ms; {timing.ratio:.2f}×", flush=True
                )
    return timings


def sweep_calls(names, verbose):
    timings = time_calls(names, verbose)
    print("| Call | Median ratio | Worst ratio | Worst on Dask | Worst at 1e3 rows | Growth |")
    print("|---|---|---|---|---|---|")
    for name, found in timings.items():
        large = [timing for timing in found if timing.rows > 10**3 and timing.case != "Dask"]
        lazy = [timing.ratio for timing in found if timing.rows > 10**3 and timing.case == "Dask"]
        small = [timing for timing in found if timing.rows == 10**3 and timing.case != "Dask"]
        worst, slow = min(large, key=lambda timing: timing.ratio), max(small, key=excess)
        cells = (
            f"`{name}`" + ("" if CALLS[name][1] else ", beside a copy"),
            f"{np.median([timing.ratio for timing in large]):.1f}×",
            f"{worst.ratio:.2f}× ({worst.where})",
            f"{min(lazy):.2f}×",
            f"{slow.ours * 1e3:.3g} ms" + f" (over: {slow.where})" * (excess(slow) > 1),
            "{:.0f}×, {:.0f}×".format(*growth(CALLS[name][0])),
        )
        print(f"| {' | '.join(cells)} |", flush=True)


def excess(timing):
    """A small call may take 2 ms or twice its peer's time, whichever is more."""
    return timing.ours / max(2e-3, 2 * timing.theirs)


def sweep_formats():
    print("\n| The default job | 1e3 × 14 | 1e5 × 14 | 1e6 × 14 |\n|---|---|---|---|")
    for format, suffix in ff.io.FORMATS.items():
        taken = []
        for rows in (10**3, 10**5, 10**6):
            with tempfile.TemporaryDirectory() as folder:
                columns = {f"v{j}": column for j, column in enumerate(manifold(rows, 14).T)}
                ff.io.write(
                    ff.io.Table.from_columns(columns), path := Path(folder, f"X{suffix}"), format
                )
                run = partial(
                    ff.jobs.run, path, Path(folder, "result"), format=format, overwrite=True
                )
                taken.append(min(seconds(lambda _, run=run: run(), None) for _ in range(2)))
        print(f"| {format} |", *(f"{time:.2f} s |" for time in taken))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    wanted = [word for word in sys.argv[1:] if word != "--all"]
    sweep_calls(
        [name for name in CALLS if not wanted or any(w in name for w in wanted)],
        "--all" in sys.argv,
    )
    if not wanted:
        sweep_formats()
