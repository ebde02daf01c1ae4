"""Vector quantization PCA: clusters that are found together with their planes."""

import sys
import time
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from flamefold._core.options import (
    Count,
    Seed,
    as_given,
    either,
    flag,
    integer,
    one_of,
    real,
    whole,
)
from flamefold._engine import (
    Array,
    ArrayLike,
    Rows,
    Work,
    as_integers,
    as_rows,
    as_weights,
    dispatched,
    warn,
)
from flamefold._summaries import spectrum
from flamefold._summaries.draws import as_seed
from flamefold._summaries.elementwise import copy_into
from flamefold._summaries.labels import consecutive
from flamefold._summaries.moments import moments, warn_of_noise
from flamefold._summaries.scales import Scaling, ScalingName, fit_scaling
from flamefold.reduction.components import require_variance
from flamefold.reduction.grouping import require_room
from flamefold.reduction.local import LocalModel
from flamefold.reduction.quantizing import Partition, quantize
from flamefold.reduction.starts import Start
from flamefold.reduction.training import TrainingRows

TOLERANCE = 1e-8
USUAL_PASSES = 50
PROGRESS_SECONDS = 10

start_name = one_of("random", "uniform")


class _Progress:
    """Prints a line for each iteration if `verbose`, or else now and then to standard error."""

    def __init__(self, max_iter: int, verbose: bool, progress: bool) -> None:
        self._max_iter, self._verbose, self._progress = max_iter, verbose, progress
        self._latest = time.monotonic()

    def __call__(self, iteration: int, error: float) -> None:
        is_due = self._progress and time.monotonic() - self._latest >= PROGRESS_SECONDS
        if self._verbose or is_due:
            self._latest = time.monotonic()
            print(
                f"VQPCA, iteration {iteration} of at most {self._max_iter}: error {error:.9g}",
                file=sys.stdout if self._verbose else sys.stderr,
                flush=True,
            )


class VQPCA(LocalModel):
    """Split the rows into the clusters that a few local principal components rebuild best.

    A flame's states lie on a curved surface, which no single plane follows. VQPCA covers it with k
    planes. X is scaled once, to z. Cluster c has a centre m and q orthonormal axes, the columns of
    A, and a row's error there is its squared distance from that plane::

        |(z − m) − A Aᵀ (z − m)|²

    Each iteration gives every row to the cluster with the least error, and then fits each plane to
    its rows by PCA, so the mean error never rises. A cluster that loses all its rows moves to the
    row with the largest error. With no components the planes are points, and this is k-means.

    An iteration reads X at most once, so X can be a file larger than memory. Once the planes move
    little, the CPU keeps only the rows near the clusters' borders, about a tenth at most, and reads
    the others again only when those could change their cluster. A Dask array is persisted during
    the call, and rows that fit on the GPU stay there.

    Args:
        X: Observations in rows and variables in columns, of shape (n, p).
        n_clusters: The number of clusters, k. The limit on k p² is 100,000,000.
        n_components: The number of components in each cluster, q, from 0 to p − 1.
        scaling: As for `center_scale`. It decides how much each variable counts in the error.
        idx_init: The start. "random" tries `n_init` starts on a sample of the rows and goes on from
            the best. "uniform" starts from k evenly spaced rows. A label for each row, such as its
            bin of the mixture fraction, starts from those clusters.
        max_iter: The most iterations on all the rows. Reaching it draws a warning.
        tolerance: Stop once an iteration lowers the error by no more than this share of it. The
            default is 1e-8.
        random_state: The seed of the random starts. None gives other clusters each time.
        verbose: Print a line for each iteration.
        weights: How much each row counts in the scales, the planes and the error.
        n_init: How many random starts to try.
        progress: In a long run, print a line to standard error every ten seconds.

    Attributes:
        converged: Whether the iteration stopped before `max_iter` cut it short.
        n_iterations: How many iterations it made on all the rows.
        global_mean_squared_reconstruction_error: The mean of the rows' errors, in scaled units.
        variable_names: The names of the columns if X had any, and otherwise None.

    References:
        N. Kambhatla and T. K. Leen, "Dimension reduction by local principal component analysis",
        Neural Computation 9 (1997).

        A. Parente, J. C. Sutherland, L. Tognotti and P. J. Smith, "Identification of
        low-dimensional manifolds in turbulent flames", Proceedings of the Combustion Institute 32
        (2009).

    Examples:
        >>> import flamefold as ff
        >>> X = ff.remove_constant_vars(ff.datasets.h2_flamelets().X)[0]
        >>> model = ff.VQPCA(X, n_clusters=8, n_components=2, random_state=0)
        >>> print(f"{model.global_mean_squared_reconstruction_error:.3f}")
        0.023
        >>> idx = model.predict(X[:5])
        >>> model.reconstruct(model.transform(X[:5], idx), idx).shape
        (5, 10)
    """

    converged: Annotated[bool, flag]
    n_iterations: Count
    global_mean_squared_reconstruction_error: Annotated[float, real(0)]

    @dispatched
    def __init__(
        self,
        X: ArrayLike,
        n_clusters: Count,
        n_components: Annotated[int, whole(0)],
        scaling: ScalingName = "std",
        idx_init: Annotated[ArrayLike, either(str, start_name, as_given)] = "random",
        max_iter: Count = 300,
        tolerance: Annotated[float | None, real(0, 1)] = None,
        random_state: Seed = None,
        verbose: bool = False,
        *,
        weights: ArrayLike | None = None,
        n_init: Annotated[int, whole(1, 10_000)] = 24,
        progress: bool = True,
    ) -> None:
        report = _Progress(max_iter, verbose, progress)
        given = as_rows(X)
        weights = as_weights(weights, given)
        spectrum.require_two_rows(given)
        require_room(given, integer("n_clusters", n_clusters, 1, len(given)))
        integer("n_components", n_components, 0, given.width - 1)
        labels = None if isinstance(idx_init, str) else _first_labels(idx_init, given, n_clusters)
        work = work_of_quantizing(given.size, n_clusters, n_components)
        rows = given.resident(work)
        shares = weights and weights.resident(work if rows.visiting or weights.lazy else None)
        summary = moments(rows, shares)
        common = Scaling(summary.mean, fit_scaling(rows, summary, scaling, False, shares).scale)
        require_variance(rows, summary, common)
        warn_of_noise(rows, summary)

        start = Start(common, n_clusters, n_components)
        if labels is not None:
            planes = start.from_labels(rows, shares, labels)
        elif idx_init == "uniform":
            planes = start.evenly_spaced(rows, shares)
        else:
            seed = as_seed(random_state, "random_state")
            planes = start.searched(rows, shares, summary, n_init, seed)
        tolerance = TOLERANCE if tolerance is None else tolerance
        found = quantize(rows, shares, planes, max_iter, tolerance, report)
        error = rows.reduce(found.planes.total_error, found.labels, shares) / summary.weight
        _warn_of_shortfalls(found)

        for axes in found.planes.axes:
            spectrum.with_fixed_signs(axes)
        training = TrainingRows(given, weights, summary)
        self._keep(found.planes, np.arange(n_clusters), training, found.labels)
        self.variable_names, self.scaling = rows.names, scaling
        self.converged, self.n_iterations = found.converged, found.iterations
        self.global_mean_squared_reconstruction_error = error

    @property
    def idx(self) -> Array:
        """The cluster of each training row, from 0 to k − 1, of shape (n,)."""
        if self._training is None:
            raise ValueError("idx is gone: a saved VQPCA does not keep it. predict(X) gives it.")
        return self._idx

    @cached_property
    @dispatched
    def _idx(self) -> Array:
        """A copy, so that the caller may change it."""
        return self._members.map(copy_into).result()

    @property
    def A(self) -> list[Array]:
        """For each cluster, its axes in scaled units, strongest first: (variables, components)."""
        return list(map(self._caller.copy, self._axes))

    def _findings(self) -> dict[str, Any]:
        return {
            "converged": self.converged,
            "iterations": self.n_iterations,
            "fitted_error": self.global_mean_squared_reconstruction_error,
        }


def work_of_quantizing(values: int, clusters: int, components: int) -> Work:
    read = values * USUAL_PASSES
    return Work(values=read, products=read * clusters * (components + 1), passes=USUAL_PASSES)


def _first_labels(idx_init: ArrayLike, rows: Rows, clusters: int) -> Rows:
    labels, found = consecutive(as_integers(idx_init, "idx_init", length=len(rows)))
    if len(found) > clusters:
        raise ValueError(f"idx_init has {len(found)} labels, but n_clusters is only {clusters}.")
    return labels


def _warn_of_shortfalls(found: Partition) -> None:
    if not found.converged:
        warn(
            f"VQPCA has not converged after max_iter={found.iterations} iterations: its error is "
            "still falling. Raise max_iter or tolerance."
        )
    if (filled := np.count_nonzero(found.sums.counts)) < len(found.planes):
        warn(
            f"Only {filled} of the {len(found.planes)} clusters have rows, because that many "
            "rebuild X exactly. Ask for fewer clusters."
        )
