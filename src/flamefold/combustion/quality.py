"""How well, and how physically, a few principal components rebuild the states."""

from dataclasses import dataclass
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
    as_small,
    dispatched,
    integer,
    namespace,
    to_device,
    to_host,
)
from flamefold._summaries.binned import binned_moments
from flamefold._summaries.labels import as_row_numbers, consecutive
from flamefold._summaries.moments import moments
from flamefold.reduction import PCA
from flamefold.reduction.errors import projected, r_squared, squared_errors, unit_of


class ReconstructionQuality(NamedTuple):
    """Row m − 1 of each array is for m components. What was not asked for is None."""

    #: R² of each variable, with the shape (components, variables).
    r2: Array
    #: The root-mean-square error over the variable's range in X, with the same shape.
    error: Array
    #: The same within each bin, with the shape (components, bins, variables).
    r2_by_bin: Array | None
    error_by_bin: Array | None
    #: The share of rows that get a negative mass fraction, with the shape (components,).
    negative: Array | None
    #: The share of rows whose mass fractions do not sum to one.
    not_summing: Array | None

    def __repr__(self) -> str:
        return brief_repr(self, **self._asdict())


@dataclass(frozen=True)
class _Tally:
    squares: np.ndarray  # of errors, by components, bin and variable
    faults: np.ndarray  # rows with a negative fraction and with a wrong sum, by components

    def __add__(self, other: "_Tally") -> "_Tally":
        return _Tally(self.squares + other.squares, self.faults + other.faults)


@dataclass(frozen=True)
class _Rebuilding:
    center: np.ndarray
    forth: np.ndarray
    back: np.ndarray
    unit: np.ndarray
    bins: int
    is_fraction: np.ndarray
    tolerance: float

    def tally(self, block: Array, labels: Array) -> _Tally:
        xp, origin = namespace(block), np.zeros(len(self.forth))
        scores = projected(block, self.center, self.forth, origin)
        squares, faults, mask = [], [], to_device(self.is_fraction, like=block)
        for kept in range(1, len(origin) + 1):
            rebuilt = projected(scores[:, :kept], origin[:kept], self.back[:, :kept], self.center)
            if self.is_fraction.any():
                negative = xp.astype(rebuilt < -self.tolerance, xp.float64) @ mask > 0
                wrong_sum = xp.abs(rebuilt @ mask - 1) > self.tolerance
                faults.append([int(xp.count_nonzero(rows)) for rows in (negative, wrong_sum)])
            squares.append(squared_errors(rebuilt, block, self.unit, labels, self.bins))
        return _Tally(np.array(squares), np.array(faults))


@dispatched
def reconstruction_quality(
    pca: PCA,
    X: ArrayLike,
    *,
    mass_fractions: ArrayLike | None = None,
    idx: ArrayLike | None = None,
    max_components: Annotated[int | None, whole(1)] = None,
    tolerance: Tolerance = 1e-6,
) -> ReconstructionQuality:
    """Rebuild X from 1, 2, … components, and measure the errors and the unphysical rows.

    Args:
        pca: A fitted `PCA`; how many components it keeps does not matter.
        X: The rows to rebuild, such as test data.
        mass_fractions: The columns that hold mass fractions, as numbers or as a mask.
        idx: Each row's bin, for the errors by bin.
        max_components: Where to stop; by default at all of them.
        tolerance: How far under 0 a fraction, and how far from 1 their sum, may be.
    """
    if not isinstance(pca, PCA):
        raise ValueError(f"pca must be a flamefold.PCA, not a {type(pca).__name__}.")
    center = as_small(pca.X_center, "X_center")
    rows, most = as_new_rows(X, pca.n_variables, pca.variable_names, center), pca.L.shape[0]
    most = most if max_components is None else integer("max_components", max_components, 1, most)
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
    forth, back = (matrix.T.copy() for matrix in pca.linear_maps(most))
    rebuilding = _Rebuilding(center, forth, back, unit, bins, is_fraction, tolerance)
    tally = rows.reduce(rebuilding.tally, labels)
    by_bin: Any = None, None
    if labels is not None:
        by_bin = r_squared(tally.squares, binned_moments(rows, labels, bins), unit)
    shares = tally.faults.T / len(rows) if is_fraction.any() else (None, None)
    results = (*r_squared(tally.squares.sum(axis=1), overall, unit), *by_bin, *shares)
    return ReconstructionQuality(
        *(None if array is None else rows.caller.copy(array) for array in results)
    )
