"""Every public call on arrays as a function of one matrix, for the tests that hold for all."""

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import flamefold as ff
from flamefold.combustion import reconstruction_quality
from samples import correlated


class Call(NamedTuple):
    run: Callable  # of a matrix with positive values in three columns
    unit_power: int | None  # The result scales with this power of the unit, if with any.
    rows: str  # "each": a result for each row; "all": for all rows in any order; "numbered"


def labels(X):
    return X[:, 0] > X[:, 2] * 5


def dies_once(chunk, marker):
    """Kills the first Dask worker that runs it. Workers can import this module, and no test's."""
    with suppress(FileExistsError):
        marker.touch(exist_ok=False)
        os.kill(os.getpid(), signal.SIGKILL)
    return chunk


def fitted():
    return ff.PCA(correlated(50, 3), "auto", 2)


CALLS = {
    "center_scale": Call(lambda X: ff.center_scale(X, "auto")[0], 0, "each"),
    "center_scale median": Call(lambda X: ff.center_scale(X, "median")[2], 1, "all"),
    "center_scale vast_2": Call(lambda X: ff.center_scale(X, "vast_2")[2], 1, "all"),
    "center_scale l2-norm": Call(lambda X: ff.center_scale(X, "l2-norm")[2], 1, "all"),
    "invert_center_scale": Call(lambda X: ff.invert_center_scale(X, [0] * 3, [2, 3, 4]), 1, "each"),
    "remove_constant_vars": Call(lambda X: ff.remove_constant_vars(X, 0)[0], 1, "each"),
    "PreProcessing": Call(lambda X: ff.PreProcessing(X, "range").X_cs, None, "each"),
    "order_variables": Call(lambda X: ff.order_variables(X, "var")[0], 1, "each"),
    "power_transform": Call(lambda X: ff.power_transform(X, -1), -1, "each"),
    "log_transform": Call(ff.log_transform, None, "each"),
    "log_transform symlog": Call(lambda X: ff.log_transform(X, "symlog"), None, "each"),
    "log_transform continuous": Call(
        lambda X: ff.log_transform(X, "continuous-symlog"), None, "each"
    ),
    "zero_pivot_transform": Call(lambda X: ff.zero_pivot_transform(X)[0], 0, "each"),
    "invert_zero_pivot_transform": Call(
        lambda X: ff.invert_zero_pivot_transform(X, [2] * 3, [-1] * 3), 1, "each"
    ),
    "mahalanobis_distance": Call(ff.mahalanobis_distance, 0, "each"),
    "MahalanobisScorer": Call(
        lambda X: ff.MahalanobisScorer(correlated(50, 3)).score(X), None, "each"
    ),
    "NeighborScorer": Call(lambda X: ff.NeighborScorer(X, 3).score(X), 1, "each"),
    "outlier_detection": Call(lambda X: ff.outlier_detection(X, "auto")[1], 0, "numbered"),
    "outlier_detection classifier": Call(
        lambda X: ff.outlier_detection(X, "none", "pc classifier")[1], 0, "numbered"
    ),
    "kernel_density_weights": Call(
        lambda X: ff.kernel_density_weights(X, bandwidth="silverman"), 0, "each"
    ),
    "kernel_density_weights sparse": Call(
        lambda X: ff.kernel_density_weights(X, bandwidth=1e-5), None, "each"
    ),
    "KernelDensity": Call(
        lambda X: ff.KernelDensity(X, X[:, 0], bandwidth="silverman").X_weighted, 1, "each"
    ),
    "DensityEstimation": Call(
        lambda X: ff.DensityEstimation(X, 4).average_knn_distance(), 1, "each"
    ),
    "variable_bins": Call(lambda X: ff.variable_bins(X[:, 1], 2)[0], 0, "each"),
    "predefined_variable_bins": Call(
        lambda X: ff.predefined_variable_bins(X[:, 1], [])[1], 1, "all"
    ),
    "mixture_fraction_bins": Call(lambda X: ff.mixture_fraction_bins(X[:, 1], 1, 0.5)[1], 1, "all"),
    "ConditionalStatistics": Call(
        lambda X: ff.ConditionalStatistics(X, X[:, 0], 2).conditional_standard_deviation, 1, "all"
    ),
    "get_centroids": Call(lambda X: ff.get_centroids(X, labels(X)), 1, "all"),
    "get_partition": Call(lambda X: ff.get_partition(X, labels(X))[0][0], 1, "numbered"),
    "get_average_centroid_distance": Call(
        lambda X: ff.get_average_centroid_distance(X, labels(X)), 1, "all"
    ),
    "weighted_sample": Call(lambda X: ff.weighted_sample(X[:, 1], 9, 0), 0, "numbered"),
    "representative_sample_size": Call(
        lambda X: ff.representative_sample_size(X, [50], [0] * 3, None, "std", "max", 2, 0)[2],
        1,
        "numbered",
    ),
    "PCA": Call(lambda X: ff.PCA(X, "auto", 2).transform(X), 0, "each"),
    "PCA unscaled": Call(lambda X: ff.PCA(X, "none").eigenvalues, 2, "all"),
    "PCA by QR": Call(lambda X: ff.PCA(X, "range", 2, False).calculate_r2(X), 0, "all"),
    "PCA.transform": Call(lambda X: fitted().transform(X, nocenter=True), 1, "each"),
    "PCA.reconstruct": Call(lambda X: fitted().reconstruct(X, nocenter=True), 1, "each"),
    "karhunen_loeve": Call(lambda X: ff.karhunen_loeve(X, 2).result, 1, "all"),
    "reconstruction_quality": Call(lambda X: reconstruction_quality(ff.PCA(X), X).r2, 0, "all"),
}

#: The calls that take labels alone, for which a matrix's hard cases have no meaning.
LABEL_CALLS = {
    "degrade_clusters": lambda X: ff.degrade_clusters(labels(X) * 7)[0],
    "flip_clusters": lambda X: ff.flip_clusters(labels(X), {0: 5}),
    "get_populations": lambda X: ff.get_populations(labels(X)),
    "DataSampler": lambda X: ff.DataSampler(labels(X), [3, 1], 0).percentage(30)[0],
    "zero_neighborhood_bins": lambda X: ff.zero_neighborhood_bins(X[:, 0] - 30, 3, 5)[0],
}
