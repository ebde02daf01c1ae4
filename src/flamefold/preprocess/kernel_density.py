"""Weights that make rare states count as much as common ones."""

from typing import Annotated

import numpy as np

from flamefold._core.options import either, one_of, real
from flamefold._engine import (
    Array,
    ArrayLike,
    ReadOnly,
    Rows,
    accelerated,
    as_rows,
    dispatched,
    extremes,
    namespace,
    require_finite,
    tiled,
)
from flamefold._summaries.elementwise import divide_into
from flamefold._summaries.gauss import kernel_sums
from flamefold._summaries.moments import moments

Bandwidth = Annotated[str | float | None, either(str, one_of("silverman"), real(0, strict=True))]


def _bandwidths(bandwidth: str | float | None, std: np.ndarray, count: int) -> np.ndarray:
    if bandwidth is None:
        return np.asarray((4 / (3 * count)) ** 0.2 * std**0.2)
    if bandwidth == "silverman":
        return np.asarray((4 / (3 * count)) ** 0.2 * std)
    return np.full_like(std, bandwidth)


def _ones(block: Array, out: Array) -> None:
    out[...] = 1.0


def _add_logarithm(sums: Array, out: Array, earlier: Array) -> None:
    logarithm = namespace(sums).log(sums)
    out[...] = logarithm if earlier is None else logarithm + earlier


@tiled
def _from_logarithm(logarithm: Array, out: Array, least: float) -> None:
    out[...] = namespace(logarithm).exp(least - logarithm)


def _weights(rows: Rows, bandwidth: str | float | None) -> Rows:
    summary = moments(rows)
    widths = _bandwidths(bandwidth, summary.std, len(rows))
    varying = np.flatnonzero(summary.range > 0).tolist()
    logarithmic, density = len(varying) > 1, None  # A product of many densities would overflow.
    for j in varying:
        places = (float(place[j]) for place in (summary.minimum, summary.mean, summary.maximum))
        sums = kernel_sums(rows.column(j), float(widths[j]), *places)
        density = sums.map(_add_logarithm, density, out=sums.data) if logarithmic else sums
    if density is None:
        return rows.map(_ones, row=(), dtype=np.float64)
    inverse = _from_logarithm if logarithmic else divide_into
    return density.map(inverse, extremes(density).minimum, out=density.data)


@dispatched
def kernel_density_weights(variables: ArrayLike, *, bandwidth: Bandwidth = None) -> Array:
    """One weight for each row: the inverse of its Gaussian kernel density, with the largest 1.

    The density of several variables is the product of theirs. The time is linear in the number of
    rows, and each weight is within 1e-10 (relative) of what the direct sum gives.

    Args:
        variables: A vector, or a matrix with one variable in each column.
        bandwidth: The default, (4σ / 3n)^(1/5), depends on units and is meant for scaled variables.
            "silverman" takes σ (4 / 3n)^(1/5), which does not. A number is the bandwidth itself.
    """
    return _weights(as_rows(variables, "variables"), bandwidth).result()


@accelerated(cpu="multiply_rows")
def multiply_rows(block: Array, out: Array, factors: Array) -> None:
    xp = namespace(block)
    out[...] = xp.astype(block * factors[:, None], out.dtype, copy=False)
    require_finite(out)


class KernelDensity(ReadOnly):
    """Rows weighted by `kernel_density_weights` of the conditioning variable or variables.

    The default bandwidth depends on units, so scale the conditioning variables first.

    Attributes:
        weights: Shape (n, 1).
        X_weighted: Each row of X times its weight.
        variable_names: The names of the columns of X, if it had any.
    """

    @dispatched
    def __init__(
        self,
        X: ArrayLike,
        conditioning_variable: ArrayLike,
        verbose: bool = False,
        *,
        bandwidth: Bandwidth = None,
    ) -> None:
        rows = as_rows(X)
        variables = as_rows(conditioning_variable, "conditioning_variable", length=len(rows))
        weights = _weights(variables, bandwidth)
        weighted = rows.map(multiply_rows, weights)
        self.X_weighted, self.weights = weighted.result(), rows.caller.export(weights.data[:, None])
        self.variable_names = rows.names
        if verbose:
            least = extremes(weights).minimum
            print(f"Weights from {variables.width} variable(s) range from {least:.4g} to 1.")
