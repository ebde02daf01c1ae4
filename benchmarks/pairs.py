"""Every public call beside its best peer, each as a function of one matrix."""

from functools import cache, partial
from io import BytesIO

import cantera
import fpsample
import numpy as np
import pandas as pd
from KDEpy import FFTKDE
from matplotlib.figure import Figure
from scipy.ndimage import map_coordinates
from scipy.spatial import cKDTree, distance
from sklearn import (
    cluster,
    decomposition,
    ensemble,
    impute,
    metrics,
    model_selection,
    pipeline,
    preprocessing,
)

import flamefold as ff
from flamefold import combustion, tables
from inputs import manifold


def column(X, place):
    return X[X.columns[place]] if hasattr(X, "columns") else X[:, place]


first = partial(column, place=0)


def labels(X, k=20):
    return _labels(len(X), k)


@cache
def _labels(rows, k):
    return np.arange(rows) * 7919 % k


def levels(X):
    return labels(X, 5)[:, None]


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


def classifier(X):
    Z = (A := np.asarray(X)) - A.mean(axis=0)
    Z /= Z.std(axis=0)
    values, vectors = (part[..., ::-1] for part in np.linalg.eigh(Z.T @ Z))
    major, minor = np.searchsorted(np.cumsum(values) / values.sum(), [0.5, 0.8])
    squares = (Z @ (vectors / np.sqrt(np.abs(values)))) ** 2
    sums = squares[:, : major + 1].sum(axis=1), squares[:, minor:].sum(axis=1)
    beyond = np.logical_or(*(part > np.quantile(part, 0.9899) for part in sums))
    return np.flatnonzero(~beyond), np.flatnonzero(beyond)


def centroids(X):
    return pd.DataFrame(np.asarray(X)).groupby(labels(X)).mean().to_numpy()


def centroid_distance(X):
    gaps, idx = (A := np.asarray(X)) - centroids(A)[labels(A)], labels(A)
    return np.mean(np.bincount(idx, np.sqrt(np.vecdot(gaps, gaps))) / np.bincount(idx))


def round_trip(X):
    pca = ff.PCA(X, "none", 2)
    return pca.reconstruct(pca.transform(X))


def sklearn_round_trip(X):
    pca = decomposition.PCA(2, svd_solver="covariance_eigh")
    return pca.inverse_transform(pca.fit_transform(X))


def sklearn_r2(X):
    return metrics.r2_score(A := np.asarray(X), sklearn_round_trip(A), multioutput="raw_values")


def quality(X):
    pca = decomposition.PCA(2, svd_solver="covariance_eigh").fit(A := np.asarray(X))
    scores, found = pca.transform(A), []
    for kept in (1, 2):
        errors = scores[:, :kept] @ pca.components_[:kept] + pca.mean_ - A
        found.append(np.einsum("ij,ij->j", errors, errors))
    return 1 - np.array(found) / len(A) / A.var(axis=0)


GAS, STREAMS = cantera.Solution("gri30.yaml"), {"fuel": "CH4:1", "oxidizer": "O2:0.21, N2:0.79"}


def mixture_fraction(X):
    names = GAS.species_names[: X.shape[1]]
    return combustion.mixture_fraction(X, names, GAS, **STREAMS)


def bilger(X):
    """The formula on whole columns. Cantera's own takes one row at a time."""
    demand = {"C": 2, "H": 0.5, "O": -1}
    beta = [sum(demand.get(e, 0) * n for e, n in one.composition.items()) for one in GAS.species()]
    beta, streams = beta / GAS.molecular_weights, []
    for stream in STREAMS.values():
        GAS.X = stream
        streams.append(beta @ GAS.Y)
    return np.clip((np.asarray(X) @ beta[: X.shape[1]] - streams[1]) / -np.diff(streams), 0, 1)


SHARES = [1, 5, 10, 25, 50]


def resampled_means(X):
    x, rng = np.asarray(first(X)), np.random.default_rng(0)
    sizes = (len(x) * share // 100 for share in SHARES)
    return [[rng.choice(x, size, replace=False).mean() for _ in range(10)] for size in sizes]


def scatter(X):
    figure = Figure((7, 7))
    figure.subplots().scatter(*(np.asarray(column(X, j)) for j in (0, 1)), c=labels(X, 5), s=2)
    figure.savefig(BytesIO())


def plot(X):
    ax = Figure((7, 7)).subplots()
    ff.plot_2d_clustering(first(X), column(X, 1), labels(X, 5), ax=ax)
    ax.figure.savefig(BytesIO())


def manifold_plot(X):
    ff.plot_2d_manifold(first(X), column(X, 1), labels(X, 5), save_filename=BytesIO()).close()


def parity_plot(X):
    ff.plot_parity(first(X), column(X, 1), labels(X, 5), save_filename=BytesIO()).close()


def manifold_plot_3d(X):
    axes = (column(X, place) for place in range(3))
    ff.plot_3d_manifold(*axes, labels(X, 5), save_filename=BytesIO()).close()


def colored_scatter(X, axes=2):
    """With a colour bar and at the resolution that flamefold's plots have."""
    figure = Figure((7, 7), layout="constrained")
    ax = figure.add_subplot(projection="3d" if axes == 3 else None)
    points = (np.asarray(column(X, place)) for place in range(axes))
    figure.colorbar(ax.scatter(*points, c=labels(X, 5), s=2))
    figure.savefig(BytesIO(), dpi=150)


def eigenvector_plot(X):
    ff.plot_eigenvectors_comparison([ff.PCA(X).A[:, 0]], save_filename=BytesIO()).close()


def bar_chart(X):
    figure, weights = Figure((7, 4), layout="constrained"), decomposition.PCA(1).fit(X).components_
    figure.subplots().bar(list(map(str, range(X.shape[1]))), weights[0], label="Vector 1")
    figure.legend()
    figure.savefig(BytesIO(), dpi=150)


def heatmap(X):
    ff.plot_heatmap(ff.PCA(X).S, save_filename=BytesIO()).close()


def image(X):
    figure = Figure((5, 5), layout="constrained")
    figure.subplots().imshow(np.corrcoef(np.asarray(X), rowvar=False), aspect="auto")
    figure.savefig(BytesIO(), dpi=150)


def partition(X):
    order = np.argsort(idx := labels(X).astype(np.uint8), kind="stable")
    return np.split(np.asarray(X)[order], np.cumsum(np.bincount(idx))[:-1])


def two_columns(X):
    return X[X.columns[:2]] if hasattr(X, "columns") else X[:, :2]


def cells_by_pandas(X):
    cells = digitize(A := np.asarray(X), 40) * 20 + digitize(A[:, 1:], 20)
    return pd.DataFrame(A).groupby(cells).agg(["mean", "min", "max", "std"])


def equal_populations(X):
    return np.digitize(x := np.asarray(first(X)), np.quantile(x, np.arange(1, 20) / 20))


def joint_kdepy(X, axes=2, side=256):
    """It approximates on a grid of `side` points along each axis, and interpolates from that."""
    points = np.asarray(two_columns(X) if axes == 2 else X, float)
    points = points / points.std(axis=0)
    grid, density = FFTKDE(bw=(4 / 3 / len(X)) ** 0.2).fit(points).evaluate(side)
    places = (points - grid[0]) / (grid[-1] - grid[0]) * (side - 1)
    found = map_coordinates(density.reshape((side,) * axes), places.T, order=1)
    return found.min() / found


def farthest(X):
    """fpsample's tree takes at most eight columns."""
    if (A := np.asarray(X)).shape[1] > 8:
        return fpsample.fps_sampling(A, 200, 0)
    return fpsample.bucket_fps_kdline_sampling(A, 200, 5, 0)


def pca_by_cluster(X):
    return [scaled_pca(np.asarray(X)[labels(X, 4) == label]) for label in range(4)]


def kmeans(X):
    scaled = preprocessing.scale(np.asarray(X))
    return cluster.KMeans(8, n_init=4, max_iter=20, tol=0, random_state=0).fit(scaled)


@cache
def local_models(width):
    X = manifold(1000, width) + 1.5
    return ff.VQPCA(X, 8, 0, "none", "uniform"), cluster.KMeans(8, random_state=0).fit(X)


def cosines(X):
    observed = predicted = np.asarray(X, float)
    lengths = np.sqrt(np.vecdot(observed, observed) * np.vecdot(predicted, predicted))
    found = np.vecdot(observed, predicted) / lengths
    return found, 100 * np.mean(found >= 0.95)


BANDWIDTHS, DIRECT_ROWS = np.logspace(-4, 1, 25), 1000


def variance(X):
    x, y = two_columns(X), column(X, 2)
    return ff.compute_normalized_variance(x, y, ["y"], bandwidth_values=BANDWIDTHS)


def cost(X):
    return ff.cost_function_normalized_variance_derivative(variance(X))


def direct_means(x, y, bandwidths):
    """The sums over all the rows, but at only `DIRECT_ROWS` of them, which flatters the peer."""
    values, found = np.c_[np.ones(len(y)), y], []
    for queries in np.array_split(x[:DIRECT_ROWS], min(len(x) // 50, DIRECT_ROWS)):
        squared = distance.cdist(queries, x, "sqeuclidean")
        found.append([np.exp(np.maximum(squared / -(s**2), -300)) @ values for s in bandwidths])
    sums = np.concatenate(found, axis=1)
    return sums[:, :, 1] / sums[:, :, 0]


def direct_variance(X):
    x, y = preprocessing.minmax_scale(np.asarray(two_columns(X))), np.asarray(column(X, 2))
    return np.mean((direct_means(x, y, BANDWIDTHS) - y[:DIRECT_ROWS]) ** 2, axis=1) / y.var()


def direct_cost(X):
    slopes = np.gradient(direct_variance(X), t := np.log10(BANDWIDTHS))[1:-1]
    return np.trapezoid(slopes / slopes.max(), t[1:-1])


def neighbor_means(X):
    """It leaves out all but the 100 nearest rows, which is about as exact."""
    x, y = np.asarray(two_columns(X)), np.asarray(column(X, 2))
    distances, rows = cKDTree(x, balanced_tree=False).query(x, 100, workers=-1)
    weights = np.exp(-((distances / np.maximum(distances[:, 9:10], 1e-16)) ** 2))
    return np.vecdot(weights, y[rows]) / weights.sum(axis=1)


HYDROGEN, SPECIES = cantera.Solution("h2o2.yaml"), ["H2", "O2", "H2O"]


def temperatures(X):
    return np.linspace(900, 2500, len(X))


def source_terms(X):
    return combustion.source_terms(temperatures(X), X, SPECIES, HYDROGEN, pressure=101325)


def solution_array(X):
    states, Y = cantera.SolutionArray(HYDROGEN, len(X)), np.zeros((len(X), HYDROGEN.n_species))
    Y[:, list(map(HYDROGEN.species_index, SPECIES))] = np.asarray(X)
    states.TPY = temperatures(X), 101325, Y
    rates, density = states.net_production_rates, states.density[:, None]
    heating = -np.vecdot(states.partial_molar_enthalpies, rates) / states.cp_mass
    return np.c_[heating, rates * HYDROGEN.molecular_weights] / density


def assessment(X):
    observed, predicted = (np.asarray(column(X, place)) for place in (0, 1))
    kinds = metrics.r2_score, metrics.mean_absolute_error, metrics.mean_squared_error
    return [kind(observed, predicted) for kind in (*kinds, metrics.max_error)]


def mean_by_label(X):
    errors = np.asarray(first(X)) - np.asarray(column(X, 1))
    return np.bincount(labels(X), errors**2) / np.bincount(labels(X))


def scaled_pca(X):
    solver = decomposition.PCA(2, svd_solver="covariance_eigh")
    return pipeline.make_pipeline(preprocessing.StandardScaler(), solver).fit_transform(X)


def ones(X):
    return np.ones(X.shape[1])


def alike(transformer):
    """Like the table transformations, return a frame for a frame."""
    kinds = {"pandas": "pandas", "polars": "polars"}
    return lambda X: (
        transformer()
        .set_output(transform=kinds.get(type(X).__module__.partition(".")[0]))
        .fit_transform(X)
    )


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
    "invert_zero_pivot_transform": (
        lambda X: ff.invert_zero_pivot_transform(X, ones(X), -ones(X)),
        lambda X: (A := np.asarray(X)) * np.where(A > 0, ones(X), ones(X)),
    ),
    "log_transform, symlog": (
        lambda X: ff.log_transform(X, "continuous-symlog"),
        lambda X: np.sign(A := np.asarray(X)) * np.log10(1 + np.abs(A) / 1e-6),
    ),
    "KernelDensity": (
        lambda X: ff.KernelDensity(X, first(X)).X_weighted,
        lambda X: (A := np.asarray(X)) * kdepy(A)[:, None],
    ),
    "predefined_variable_bins": (
        lambda X: ff.predefined_variable_bins(first(X), [1.2, 1.4, 1.5, 1.9]),
        lambda X: (
            (x := np.asarray(first(X))).min(),
            x.max(),
            np.digitize(x, [1.2, 1.4, 1.5, 1.9]),
        ),
    ),
    "mahalanobis_distance": (ff.mahalanobis_distance, mahalanobis),
    "outlier_detection": (lambda X: ff.outlier_detection(X, "auto"), mahalanobis),
    "outlier_detection, classifier": (
        lambda X: ff.outlier_detection(X, "auto", "pc classifier"),
        classifier,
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
        centroids,
    ),
    "get_partition": (lambda X: ff.get_partition(X, labels(X)), partition),
    "get_average_centroid_distance": (
        lambda X: ff.get_average_centroid_distance(X, labels(X)),
        centroid_distance,
    ),
    "get_populations": (lambda X: ff.get_populations(labels(X)), lambda X: np.bincount(labels(X))),
    "flip_clusters": (
        lambda X: ff.flip_clusters(labels(X), {0: 1, 1: 0}),
        lambda X: np.r_[1, 0, 2 : labels(X).max() + 1][labels(X)],
    ),
    "degrade_clusters": (
        lambda X: ff.degrade_clusters(labels(X) * 3),
        lambda X: np.unique(labels(X) * 3, return_inverse=True),
    ),
    "DataSampler": (
        lambda X: ff.DataSampler(labels(X)).percentage(30),
        lambda X: model_selection.train_test_split(idx := labels(X), stratify=idx),
    ),
    "DataSampler, random": (
        lambda X: ff.DataSampler(labels(X)).random(30),
        lambda X: model_selection.train_test_split(np.arange(len(X))),
    ),
    "DataSampler, groups": (
        lambda X: ff.DataSampler(labels(X)).groups(30),
        lambda X: next(model_selection.GroupShuffleSplit(1).split(idx := labels(X), groups=idx)),
    ),
    "representative_sample_size": (
        lambda X: ff.representative_sample_size(first(X), SHARES, [0.01], method="mean"),
        resampled_means,
    ),
    "mixture_fraction": (mixture_fraction, bilger),
    "plot_2d_clustering": (plot, scatter),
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
    "PCA, reconstruct": (round_trip, sklearn_round_trip),
    "PCA, R²": (lambda X: ff.PCA(X, "none", 2).calculate_r2(X), sklearn_r2),
    "reconstruction_quality": (
        lambda X: combustion.reconstruction_quality(ff.PCA(X, "none"), X, max_components=2),
        quality,
    ),
    "karhunen_loeve": (
        lambda X: ff.karhunen_loeve(np.asarray(X).T, 2),
        fit(partial(decomposition.PCA, 2, svd_solver="covariance_eigh")),
    ),
    "screen": (ff.screen, lambda X: ensemble.IsolationForest().fit_predict(np.asarray(X))),
    "ConditionalStatistics, two variables": (
        lambda X: ff.ConditionalStatistics(X, two_columns(X), (40, 20)),
        cells_by_pandas,
    ),
    "equal_population_bins": (lambda X: ff.equal_population_bins(first(X), 20), equal_populations),
    "kernel_density_weights, joint": (
        lambda X: ff.kernel_density_weights(two_columns(X), bandwidth="silverman", joint=True),
        joint_kdepy,
    ),
    "kernel_density_weights, joint in 3 columns": (
        lambda X: ff.kernel_density_weights(X, bandwidth="silverman", joint=True),
        partial(joint_kdepy, axes=3, side=96),
    ),
    "farthest_point_sample": (lambda X: ff.farthest_point_sample(X, 200, 0), farthest),
    "LPCA": (lambda X: ff.LPCA(X, labels(X, 4), "auto", 2).principal_components, pca_by_cluster),
    "VQPCA": (
        lambda X: ff.VQPCA(X, 8, 0, max_iter=20, random_state=0, n_init=4, progress=False),
        kmeans,
    ),
    "VQPCA, predict": (
        lambda X: local_models(X.shape[1])[0].predict(X),
        lambda X: local_models(X.shape[1])[1].predict(np.asarray(X, float)),
    ),
    "SamplePCA": (lambda X: ff.SamplePCA(X, labels(X) < 5, "auto", 2, 1).pc_scores, scaled_pca),
    "coefficient_of_determination": (
        lambda X: ff.coefficient_of_determination(first(X), column(X, 1)),
        lambda X: metrics.r2_score(np.asarray(first(X)), np.asarray(column(X, 1))),
    ),
    "stratified_mean_squared_error": (
        lambda X: ff.stratified_mean_squared_error(first(X), column(X, 1), labels(X)),
        mean_by_label,
    ),
    "RegressionAssessment": (lambda X: ff.RegressionAssessment(first(X), column(X, 1)), assessment),
    "good_direction_estimate": (lambda X: ff.good_direction_estimate(X, X), cosines),
    "compute_normalized_variance": (variance, direct_variance),
    "cost_function_normalized_variance_derivative": (cost, direct_cost),
    "KReg": (
        lambda X: ff.KReg(two_columns(X), column(X, 2)).predict(two_columns(X), 0.02),
        lambda X: direct_means(np.asarray(two_columns(X)), np.asarray(column(X, 2)), [0.02]),
    ),
    "KReg, neighbours": (
        lambda X: ff.KReg(two_columns(X), column(X, 2)).predict(
            two_columns(X), "nearest_neighbors_isotropic", 10
        ),
        neighbor_means,
    ),
    "source_terms": (source_terms, solution_array),
    "plot_2d_manifold": (manifold_plot, colored_scatter),
    "plot_3d_manifold": (manifold_plot_3d, partial(colored_scatter, axes=3)),
    "plot_parity": (parity_plot, colored_scatter),
    "plot_eigenvectors_comparison": (eigenvector_plot, bar_chart),
    "plot_heatmap": (heatmap, image),
    "Normalize": (fit(tables.Normalize), alike(preprocessing.MinMaxScaler)),
    "PrincipalComponents": (
        fit(tables.PrincipalComponents),
        fit(partial(decomposition.PCA, 1, svd_solver="covariance_eigh")),
    ),
    "AutoTransform": (
        fit(tables.AutoTransform),
        fit(lambda: pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())),
    ),
    "Binarize": (
        lambda X: tables.Binarize(usage={0: "transform"}).fit_transform(levels(X)),
        lambda X: preprocessing.OneHotEncoder(sparse_output=False).fit_transform(levels(X)),
    ),
    "WeightOfEvidence": (
        lambda X: tables.WeightOfEvidence(usage={0: "transform"}).fit_transform(
            levels(X), labels(X, 3) == 0
        ),
        lambda X: (
            preprocessing.TargetEncoder().fit(levels(X), labels(X, 3) == 0).transform(levels(X))
        ),
    ),
    "Standardize": (fit(tables.Standardize), alike(preprocessing.StandardScaler)),
    "ClipOutliers": (
        fit(tables.ClipOutliers),
        lambda X: np.clip(A := np.asarray(X), *np.quantile(A, [0.05, 0.95], axis=0)),
    ),
    "ReplaceMissing": (fit(tables.ReplaceMissing), alike(impute.SimpleImputer)),
}
ONE_COLUMN = (
    "kernel_density",
    "variable_bins",
    "predefined",
    "get_populations",
    "flip",
    "degrade",
    "DataSampler",
    "weighted_sample",
    "representative",
    "plot_2d",
    "plot_3d",
    "plot_parity",
    "equal_population",
    "coefficient_of",
    "stratified",
    "RegressionAssessment",
    "Binarize",
    "WeightOf",
    "compute_normalized",
    "cost_function",
    "KReg",
    "source_terms",
)
#: Calls that take, or whose peers take, too long on more rows than this.
MOST_ROWS = {
    "compute_normalized_variance": 10**5,
    "cost_function_normalized_variance_derivative": 10**5,
    "KReg": 10**5,
    "KReg, neighbours": 10**5,
    "kernel_density_weights, joint in 3 columns": 10**5,
    "source_terms": 10**5,
    "plot_3d_manifold": 10**5,
    "plot_parity": 10**5,
}
