"""How well, and how physically, a few principal components rebuild the states."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np

from flamefold._core.options import Tolerance, whole
from flamefold._core.results import brief_repr
from flamefold._engine import (
    Array,
    ArrayLike,
    Work,
    as_integers,
    as_new_rows,
    dispatched,
    integer,
    namespace,
    to_device,
    to_host,
)
from flamefold._summaries.binned import binned_moments
from flamefold._summaries.labels import as_row_numbers, consecutive
from flamefold._summaries.moments import moments
from flamefold.reduction import LPCA, PCA, VQPCA
from flamefold.reduction.errors import projected, r_squared, squared_errors, unit_of
from flamefold.reduction.planes import Planes


class ReconstructionQuality(NamedTuple):
    """What `reconstruction_quality` returns. Row m − 1 of each array is for m components.

    What was not asked for is None.

    Attributes:
        r2: Each variable's R², of shape (components, variables).
        error: Its root-mean-square error over its range in all of X, of the same shape.
        r2_by_bin: The R² within each bin of `idx`, of shape (components, bins, variables).
        error_by_bin: The error within each bin, still over the range in all of X.
        negative: The share of the rows that get a negative mass fraction, of shape (components,).
        not_summing: The share of the rows whose mass fractions do not sum to one.
    """

    r2: Array
    error: Array
    r2_by_bin: Array | None
    error_by_bin: Array | None
    negative: Array | None
    not_summing: Array | None

    def __repr__(self) -> str:
        return brief_repr(self, **self._asdict())


@dataclass(frozen=True)
class _Tally:
    squares: np.ndarray  # of errors, by components, bin and variable
    faults: np.ndarray  # rows with a negative fraction and with a wrong sum, by components

    def __add__(self, other: "_Tally") -> "_Tally":
        return _Tally(self.squares + other.squares, self.faults + other.faults)


def _rebuilt_by_pca(
    center: np.ndarray, forth: np.ndarray, back: np.ndarray, block: Array, _: Array
) -> Iterator[Array]:
    origin = np.zeros(len(forth))
    scores = projected(block, center, forth, origin)
    for kept in range(1, len(origin) + 1):
        yield projected(scores[:, :kept], origin[:kept], back[:, :kept], center)


def _rebuilt_locally(planes: Planes, most: int, block: Array, members: Array) -> Iterator[Array]:
    members = planes.labels_of(block) if members is None else members
    scores = planes.scores_of(block, members)
    for kept in range(1, most + 1):
        yield planes.rebuilt_from(scores[:, :kept], members)


@dataclass(frozen=True)
class _Rebuilding:
    #: Takes a block and its rows' clusters, and rebuilds it from 1, 2, … components.
    rebuild: Callable[[Array, Array], Iterator[Array]]
    unit: np.ndarray
    bins: int
    is_fraction: np.ndarray
    tolerance: float

    def tally(self, block: Array, labels: Array, members: Array) -> _Tally:
        xp, squares, faults = namespace(block), [], []
        mask = to_device(self.is_fraction, like=block)
        for rebuilt in self.rebuild(block, members):
            if self.is_fraction.any():
                negative = xp.astype(rebuilt < -self.tolerance, xp.float64) @ mask > 0
                wrong_sum = xp.abs(rebuilt @ mask - 1) > self.tolerance
                faults.append([int(xp.count_nonzero(rows)) for rows in (negative, wrong_sum)])
            squares.append(squared_errors(rebuilt, block, self.unit, labels, self.bins))
        return _Tally(np.array(squares), np.array(faults))


@dispatched
def reconstruction_quality(
    pca: PCA | LPCA | VQPCA,
    X: ArrayLike,
    *,
    mass_fractions: ArrayLike | None = None,
    idx: ArrayLike | None = None,
    max_components: Annotated[int | None, whole(1)] = None,
    tolerance: Tolerance = 1e-6,
    clusters: ArrayLike | None = None,
) -> ReconstructionQuality:
    """Rebuild X from 1, 2, … components, and measure the errors and the unphysical rows.

    A high share of the variance does not make a reconstruction physical: it may still give most
    rows a negative mass fraction. `plot_reconstruction_quality` draws the result.

    Args:
        pca: A fitted `PCA`, of which all the components are tried, however many it keeps. Or an
            `LPCA` or a `VQPCA`, of which those that it keeps are tried.
        X: The rows to rebuild, such as test data, of shape (n, variables).
        mass_fractions: The columns that hold mass fractions and together sum to one, as numbers or
            as a mask.
        idx: Each row's bin, for the errors by bin.
        max_components: Where to stop; by default at all of them.
        tolerance: How far under 0 a fraction, and how far from 1 their sum, may be.
        clusters: For a local model, the label of the cluster that rebuilds each row, whatever the
            number of components. By default it is what the model's `predict` gives.

    Returns:
        The R², the errors and the shares of unphysical rows for each number of components.

    Examples:
        >>> import flamefold as ff
        >>> X = ff.remove_constant_vars(ff.datasets.h2_flamelets().X)[0]
        >>> found = ff.combustion.reconstruction_quality(ff.PCA(X), X, mass_fractions=range(1, 10))
        >>> found.r2.shape, found.negative.shape
        ((10, 10), (10,))
    """
    if not isinstance(pca, PCA | LPCA | VQPCA):
        raise ValueError(f"pca must be a flamefold.PCA, LPCA or VQPCA, not a {type(pca).__name__}.")
    center = pca._center if isinstance(pca, PCA) else pca._mean
    rows = as_new_rows(X, pca.n_variables, pca.variable_names, center)
    members = None
    if not (most := pca.L.shape[0] if isinstance(pca, PCA) else pca.n_components):
        raise ValueError("pca has no components to rebuild the rows from.")
    most = most if max_components is None else integer("max_components", max_components, 1, most)
    if isinstance(pca, PCA):
        if clusters is not None:
            raise ValueError("clusters is for an LPCA or a VQPCA; idx gives the errors by bin.")
        rebuild = partial(_rebuilt_by_pca, center, *(m.T.copy() for m in pca.linear_maps(most)))
    else:
        rebuild = partial(_rebuilt_locally, pca._planes, most)
        members = None if clusters is None else pca._places(clusters, len(rows), "clusters")
    is_fraction = np.zeros(rows.width)
    if mass_fractions is not None:
        is_fraction[to_host(as_row_numbers(mass_fractions, "mass_fractions", rows.width))] = 1
    labels, bins = None, 1
    if idx is not None:
        labels, found = consecutive(as_integers(idx, "idx", length=len(rows)))
        bins = len(found)
    rows = rows.resident(Work(values=4 * rows.size * most))
    overall = moments(rows)
    size = np.where(overall.range > 0, overall.range, overall.magnitude)
    unit = unit_of(np.where(size > 0, size, 1))
    rebuilding = _Rebuilding(rebuild, unit, bins, is_fraction, tolerance)
    tally = rows.reduce(rebuilding.tally, labels, members)
    by_bin: Any = None, None
    if labels is not None:
        by_bin = r_squared(tally.squares, binned_moments(rows, labels, bins), unit)
    shares = tally.faults.T / len(rows) if is_fraction.any() else (None, None)
    results = (*r_squared(tally.squares.sum(axis=1), overall, unit), *by_bin, *shares)
    return ReconstructionQuality(
        *(None if array is None else rows.caller.copy(array) for array in results)
    )
