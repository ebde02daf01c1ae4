"""Local PCA: principal components in each of some given clusters."""

from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np

from flamefold._core.errors import within
from flamefold._core.fitted import finite_floats
from flamefold._core.options import integer, one_of, whole
from flamefold._engine import (
    Array,
    ArrayLike,
    Rows,
    as_integers,
    as_rows,
    as_vector,
    as_weights,
    dispatched,
    extremes,
    in_parallel,
    namespace,
    to_device,
)
from flamefold._summaries import spectrum
from flamefold._summaries.labels import label_counts, relabel
from flamefold._summaries.moments import Moments, matrix_work
from flamefold._summaries.scales import Scaling, ScalingName, fit_scaling
from flamefold._summaries.sums import WIDE
from flamefold.reduction.components import (
    ComponentCount,
    count_components,
    require_variance,
    triangle_of,
)
from flamefold.reduction.correlation import correlations_by_label
from flamefold.reduction.grouping import moments_by_label, require_room
from flamefold.reduction.local import LocalModel, whole_numbers
from flamefold.reduction.planes import Planes
from flamefold.reduction.training import TrainingRows, rows_again

#: The scalings that moments do not give, and that therefore read each cluster's rows again.
SCALINGS_OF_ROWS = ("median", "vast_2", "vast_3", "vast_4")

ByColumn = Annotated[np.ndarray, finite_floats, "clusters", "columns"]


class _Cluster(NamedTuple):
    """One cluster's PCA. Its arrays have zeros for the columns that it leaves out."""

    center: np.ndarray
    scale: np.ndarray
    retained: np.ndarray
    covariance: np.ndarray
    eigenvalues: np.ndarray
    axes: np.ndarray  # square, with zeros for the components that are not kept
    r2: Any


def _only(labels: Array, out: Array, weights: Array, label: int) -> None:
    xp = namespace(labels)
    out[...] = xp.astype(labels == label, xp.float64) * (1.0 if weights is None else weights)


def _decomposed(
    rows: Rows,
    mask: Rows | None,
    summary: Moments,
    scaling: str,
    wanted: int | float | str,
    use_eigendec: bool,
    nocenter: bool,
) -> _Cluster:
    """The PCA of the rows that `mask` weights, whose crossed moments are the `summary`."""
    is_constant, width = summary.nearly_constant(), rows.width
    found = fit_scaling(rows, summary, scaling, nocenter, mask, is_constant)
    scales = Scaling(np.where(is_constant, summary.mean, found.center), found.scale)
    covariance, values, axes = np.zeros((width, width)), np.zeros(width), np.zeros((width, width))
    retained, r2 = np.flatnonzero(~is_constant), 1.0
    if count := len(retained):
        require_variance(rows, summary, scales)
        square = np.ix_(retained, retained)
        covariance[square] = spectrum.scaled_covariance(summary, scales)[square]
        if use_eigendec:
            own, vectors = spectrum.of_matrix(covariance[square])
        else:
            own, vectors = spectrum.of_factor(triangle_of(rows, mask, summary, scales)[:, retained])
        capped = min(wanted, len(own)) if isinstance(wanted, int) else wanted
        kept = min(count_components(capped, own, own.sum() / count), summary.count)
        values[: len(own)], axes[retained, :kept] = own, vectors[:, :kept]
        lost = vectors[:, kept:] ** 2 @ own[kept:]
        r2 = float(np.mean(1 - lost / spectrum.scaled_spread(summary, scales)[0][retained] ** 2))
    return _Cluster(scales.center, scales.scale, 1 * ~is_constant, covariance, values, axes, r2)


def _rebuild(block: Array, out: Array, labels: Array, planes: Planes, retained: np.ndarray) -> None:
    xp, rebuilt = namespace(block), planes.rebuilt_from(planes.scores_of(block, labels), labels)
    is_retained = xp.take(to_device(retained > 0, like=block), labels, axis=0)
    out[...] = xp.where(is_retained, xp.astype(rebuilt, out.dtype, copy=False), block)


def _pair(block: Array, out: Array, labels: Array, variable: Array, planes: Planes) -> None:
    out[:, 0], out[:, 1] = planes.scores_of(block, labels)[:, 0], variable


class LPCA(LocalModel):
    """Find principal components in each of some clusters, such as bins of the mixture fraction.

    Each cluster gets the `PCA` of its own rows, with its own centres and scales. It leaves out the
    columns that `remove_constant_vars` would remove from those rows. Lists have an entry for each
    cluster in the order of the labels, and their arrays cover only the columns that it retains.

    Args:
        X: Observations in rows and variables in columns, of shape (n, p).
        idx: Each row's cluster, as a whole number. For k clusters, k p² is at most 100,000,000.
        scaling: As for `center_scale`.
        n_components: How many components each cluster keeps, as for `PCA`: 0 keeps all. A cluster
            keeps no more than it has rows or retained columns.
        use_eigendec: As for `PCA`. False reads X once more for each cluster.
        nocenter: Only scale.
        verbose: Print a line for each cluster.
        weights: How much each row counts in the centres, the scales and the covariances.

    Attributes:
        variable_names: The names of the columns if X had any, and otherwise None.

    References:
        A. Parente, J. C. Sutherland, L. Tognotti and P. J. Smith, "Identification of
        low-dimensional manifolds in turbulent flames", Proceedings of the Combustion Institute 32
        (2009).

    Examples:
        >>> import flamefold as ff
        >>> flames = ff.datasets.h2_flamelets()
        >>> idx = ff.mixture_fraction_bins(flames.Z, 4, flames.Z_stoich)[0]
        >>> model = ff.LPCA(flames.X, idx, "auto", n_components=2)
        >>> model.A[0].shape  # Argon, the eleventh variable, is constant.
        (10, 2)
        >>> model.reconstruct(model.transform(flames.X[:5], idx[:5]), idx[:5]).shape
        (5, 11)
    """

    _scales: ByColumn
    _retained: Annotated[np.ndarray, whole_numbers, "clusters", "columns"]
    _covariances: Annotated[np.ndarray, finite_floats, "clusters", "columns", "columns"]
    _eigenvalues: ByColumn
    _r2: Annotated[np.ndarray, finite_floats, "clusters"]

    @dispatched
    def __init__(
        self,
        X: ArrayLike,
        idx: ArrayLike,
        scaling: ScalingName = "std",
        n_components: ComponentCount = 0,
        use_eigendec: bool = True,
        nocenter: bool = False,
        verbose: bool = False,
        *,
        weights: ArrayLike | None = None,
    ) -> None:
        rows = as_rows(X)
        weights, labels = as_weights(weights, rows), as_integers(idx, "idx", length=len(rows))
        spectrum.require_two_rows(rows)
        if isinstance(n_components, int):
            integer("n_components", n_components, 0, rows.width)
        found = label_counts(labels).values
        require_room(rows, len(found))
        members = relabel(labels, found, np.arange(len(found)))
        rows = rows.resident(matrix_work(rows.size, rows.width / 2))
        parts, summary = moments_by_label(rows, members, len(found), weights)
        common = fit_scaling(rows, summary, scaling, False, weights, summary.nearly_constant())
        needs_rows = scaling in SCALINGS_OF_ROWS or not use_eigendec

        def decomposed(place: int) -> _Cluster:
            if not parts[place].weight:
                raise ValueError(f"weights are zero in all the rows of cluster {found[place]}.")
            mask = members.map(_only, weights, place, dtype=np.float64) if needs_rows else None
            with within(f"Cluster {found[place]}"):
                options = scaling, n_components, use_eigendec, nocenter
                return _decomposed(rows, mask, parts[place], *options)

        each = map if needs_rows or rows.width < WIDE else in_parallel
        clusters = each(decomposed, range(len(found)))
        stacked = _Cluster._make(map(np.array, zip(*clusters, strict=True)))
        self._scales, self._retained, self._r2 = stacked.scale, stacked.retained, stacked.r2
        self._covariances, self._eigenvalues = stacked.covariance, stacked.eigenvalues
        if not stacked.axes.any():
            raise ValueError(
                f"{rows.name} is constant or nearly so within each cluster, so it has no local "
                "components. Check idx, or subtract any large mean first."
            )
        axes = np.ascontiguousarray(stacked.axes[:, :, stacked.axes.any(axis=(0, 1))])
        planes = Planes(replace(common, center=summary.mean), stacked.center, axes)
        self._keep(planes, found, TrainingRows(rows, weights, summary), members)
        self.variable_names, self.scaling = rows.names, scaling
        if verbose:
            for label, part, own, r2 in zip(found, parts, self._own(axes), self._r2, strict=True):
                print(
                    f"Cluster {label}: {part.count:,} rows, {own.shape[0]} variables, "
                    f"{own.shape[1]} components, mean R² {r2:.4f}"
                )

    def _finish_restoring(self) -> None:
        super()._finish_restoring()
        if not self._scales.all():
            raise ValueError("no scale may be zero")

    @property
    def _planes(self) -> Planes:
        return replace(super()._planes, scales=self._scales)

    def _own(self, matrices: np.ndarray) -> list[np.ndarray]:
        """Of arrays shaped like the axes, each cluster's retained columns and kept components."""
        return [
            matrix[np.ix_(retained > 0, axes.any(axis=0))]
            for matrix, retained, axes in zip(matrices, self._retained, self._axes, strict=True)
        ]

    def _loadings(self) -> list[np.ndarray]:
        variances = np.einsum("cii->ci", self._covariances)[:, :, None]
        sizes = self._axes * np.sqrt(self._eigenvalues[:, None, : self.n_components])
        return self._own(sizes / np.sqrt(np.where(variances > 0, variances, np.inf)))

    @property
    def idx_retained_in_clusters(self) -> list[Array]:
        """The numbers of the columns that vary in each cluster."""
        return [self._caller.copy(np.flatnonzero(retained)) for retained in self._retained]

    @property
    def S(self) -> list[Array]:
        """Each cluster's covariance matrix in its scaled units: (retained, retained)."""
        pairs = zip(self._covariances, self._retained > 0, strict=True)
        return [self._caller.copy(matrix[np.ix_(own, own)]) for matrix, own in pairs]

    @property
    def A(self) -> list[Array]:
        """Each cluster's kept eigenvectors, in columns: (retained, components)."""
        return list(map(self._caller.copy, self._own(self._axes)))

    @property
    def L(self) -> list[Array]:
        """The share of each cluster's variance that each kept component carries: (components,)."""
        pairs = zip(self._eigenvalues, self._own(self._axes), strict=True)
        return [self._caller.copy(values[: own.shape[1]] / values.sum()) for values, own in pairs]

    @property
    def loadings(self) -> list[Array]:
        """In each cluster, the variables' correlations with the scores: (retained, components)."""
        return list(map(self._caller.copy, self._loadings()))

    @property
    def tqj(self) -> list[Array]:
        """The squares of the loadings: the share of a variable's variance that a component has."""
        return [self._caller.copy(loadings**2) for loadings in self._loadings()]

    @property
    def tq(self) -> list[Array]:
        """The share of each variable's variance that the kept components have: (retained,)."""
        return [self._caller.copy(np.sum(loadings**2, axis=1)) for loadings in self._loadings()]

    @property
    def R2(self) -> list[float]:
        """Each cluster's mean R² over its retained columns, or 1 if it retains none."""
        return self._r2.tolist()

    @property
    def X_reconstructed(self) -> Array:
        """X as the kept components rebuild it, of shape (n, p).

        A column keeps its values in the clusters that leave it out. This is computed on first use,
        which raises if X has changed or the object was loaded.
        """
        return self._rebuilt

    @cached_property
    @dispatched
    def _rebuilt(self) -> Array:
        rows = rows_again(self._training, self, "X_reconstructed")
        return rows.map(_rebuild, self._members, self._planes, self._retained).result()

    @dispatched
    def local_correlation(
        self,
        variable: ArrayLike,
        index: Annotated[int, whole(0)] = 0,
        metric: Annotated[str, one_of("pearson", "spearman")] = "pearson",
        display: Annotated[str | None, one_of("abs", "percent", "abs-percent")] = None,
        verbose: bool = False,
    ) -> tuple[Array, float, float]:
        """Correlate one of the scores with a variable, in each cluster.

        This shows what a local component stands for, such as the mixture fraction or a progress
        variable. Where the score or the variable is constant, the correlation is 0.

        Args:
            variable: A value for each training row, of shape (n,).
            index: The number of the component, from 0.
            metric: "pearson", or "spearman" for the correlation of the ranks, which sorts the two
                vectors in this process's memory.
            display: "abs" drops the signs of the correlations, "percent" multiplies all three
                results by 100, and "abs-percent" does both.
            verbose: Print the results.

        Returns:
            The correlation r in each cluster, of shape (clusters,); the mean of `|r|` in which each
            cluster counts by its rows, or by their weights; and the plain mean of `|r|`.
        """
        rows = rows_again(self._training, self, "local_correlation")
        integer("index", index, 0, self.n_components - 1)
        extremes(values := as_vector(variable, "variable", length=len(rows)))  # It refuses NaN.
        planes = replace(self._planes, axes=self._axes[:, :, [index]])
        pairs = rows.map(_pair, self._members, values, planes, row=(2,), dtype=np.float64)
        weights = self._training.weights if self._training else None
        r, shares = correlations_by_label(
            pairs, self._members, self.n_clusters, weights, of_ranks=metric == "spearman"
        )
        r = np.abs(r) if display in ("abs", "abs-percent") else r
        r = 100 * r if display in ("percent", "abs-percent") else r
        weighted, plain = float(np.abs(r) @ shares), float(np.abs(r).mean())
        if verbose:
            for label, value in zip(self._labels, r, strict=True):
                print(f"Cluster {label}: {value:.4g}")
            print(
                f"The mean size is {weighted:.4g} over the rows, and {plain:.4g} over the clusters."
            )
        return self._caller.copy(r), weighted, plain

    def _findings(self) -> dict[str, Any]:
        return {
            "labels": self._labels,
            "fitted_r2": self._r2,
            "explained_variance": [shares.tolist() for shares in self.L],
        }
