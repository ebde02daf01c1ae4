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

import dask
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
from KDEpy import FFTKDE
from scipy.spatial import cKDTree
from sklearn import covariance, decomposition, impute, model_selection, pipeline, preprocessing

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
    return covariance.EmpiricalCovariance().fit(X).mahalanobis(X)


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


def seconds(call, X):
    """The best of as many rounds as fit in a tenth of a second, after one that may compile."""
    times = []
    while len(times) < 2 or sum(times[1:]) < 0.1:
        start = time.perf_counter()
        result = call(X)
        if isinstance(X, da.Array):
            dask.persist(result)
        times.append(time.perf_counter() - start)
        if times[0] > 0.5 and call not in OURS:
            break
    return min(times)


OURS = [ours for ours, _ in CALLS.values()]


def cases():
    for rows, width in SHAPES:
        X = manifold(rows, width) + 1.5
        X += np.random.default_rng(1).normal(0, 1e-3, X.shape)
        for case, convert in INTERFACES.items():
            yield rows, width, case, convert(X)
        for case, change in KINDS.items():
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


def sweep_calls(names, verbose):
    results = {name: [] for name in names}
    for rows, width, case, X in cases():
        for name in filter(lambda name: is_swept(name, rows, width, case), names):
            ours, peer = CALLS[name]
            mine = seconds(ours, X)
            theirs = seconds(
                (peer if case != "Dask" else None) or (lambda X: np.array(X, copy=True)), X
            )
            results[name].append((rows, mine, theirs, case, f"{size(rows, width)}, {case}"))
            if verbose:
                print(
                    f"{name}; {results[name][-1][4]}; {mine * 1e3:.2f} ms; {theirs / mine:.2f}×",
                    flush=True,
                )
    print("| Call | Median ratio | Worst ratio | Worst at 1e3 rows | Dask | Growth: time, memory |")
    print("|---|---|---|---|---|---|")
    for name, found in results.items():
        local = [result for result in found if result[3] != "Dask"]
        ratios = [(theirs / mine, where) for rows, mine, theirs, _, where in local if rows > 10**3]
        small = [
            (mine / max(2e-3, 2 * theirs), mine, where)
            for rows, mine, theirs, _, where in local
            if rows == 10**3
        ]
        (worst, where), (excess, taken, small_where) = min(ratios), max(small)
        on_dask, plain = (
            max((r[0], r[1]) for r in found if r[3] == case and r[4].split(",")[0].endswith(" 3"))[
                1
            ]
            for case in ("Dask", "C order")
        )
        print(
            f"| `{name}`{'' if CALLS[name][1] else ' (beside a copy)'} | {np.median([r for r, _ in ratios]):.1f}× | {worst:.2f}× ({where}) "
            f"| {taken * 1e3:.2g} ms{f' (over: {small_where})' * (excess > 1)} | {on_dask / plain:.1f} "
            "| {:.0f}, {:.0f} |".format(*growth(CALLS[name][0])),
            flush=True,
        )


def sweep_formats():
    print(
        "\n| The default job, reading and writing | 1e3 × 14 | 1e5 × 14 | 1e6 × 14 |\n|---|---|---|---|"
    )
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
