"""Weights that make rare states count as much as common ones."""

from typing import Annotated

import numpy as np

from flamefold._core.options import either, one_of, real
from flamefold._core.settings import use
from flamefold._engine import (
    Array,
    ArrayLike,
    ReadOnly,
    Rows,
    accelerated,
    as_rows,
    device_of,
    dispatched,
    extremes,
    namespace,
    require_finite,
    tiled,
)
from flamefold._summaries.elementwise import divide_into
from flamefold._summaries.gauss import kernel_sums
from flamefold._summaries.gaussian_sums import gaussian_sums, sums_work
from flamefold._summaries.moments import moments
from flamefold._summaries.scales import Scaling

MOST_JOINT = 3
JOINT_TOLERANCE = 1e-6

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


def _joint_sums(data: ArrayLike, varying: list[int], widths: np.ndarray) -> np.ndarray:
    rows = as_rows(data)
    x = rows.on_host()
    if len(varying) < rows.width:
        x = x[:, varying]
    if np.ptp(widths):  # The sums have one bandwidth. Centring keeps the digits of large offsets.
        center = np.median(x[:: len(x) // 999 + 1], axis=0).astype(np.float64)
        with use(backend="cpu"):  # The sums start from the host, so a card would add two trips.
            x = Scaling(center, widths / widths.min()).apply(Rows(x)).on_host()
    x = np.asarray(x, np.float64)
    device = rows.resident(sums_work(len(x), len(varying), 1)).device_for("Gaussian sums")
    bandwidth = np.sqrt(2) * widths.min(keepdims=True)
    return gaussian_sums(device, x, x[:, :0], bandwidth, JOINT_TOLERANCE)[:, 0, 0]


def _joint_density(rows: Rows, varying: list[int], widths: np.ndarray) -> Rows:
    if len(varying) > MOST_JOINT:
        raise ValueError(
            f"A joint density takes up to {MOST_JOINT} variables, but {rows.name} has "
            f"{len(varying)}. Choose fewer, such as the first principal components, or take the "
            "product of their densities with joint=False."
        )
    if rows.lazy:
        from flamefold._summaries.gaussian_sums import on_cluster

        return rows.holding(on_cluster.vector_of(_joint_sums, rows, varying, widths[varying]))
    return rows.holding(device_of(rows.data).take(_joint_sums(rows, varying, widths[varying])))


def _weights(rows: Rows, bandwidth: str | float | None, joint: bool) -> Rows:
    summary = moments(rows)
    widths = _bandwidths(bandwidth, summary.std, len(rows))
    varying = np.flatnonzero(summary.range > 0).tolist()
    if joint and len(varying) > 1:
        sums = _joint_density(rows, varying, widths)
        return sums.map(divide_into, extremes(sums).minimum)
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
def kernel_density_weights(
    variables: ArrayLike, *, bandwidth: Bandwidth = None, joint: bool = False
) -> Array:
    """Give each row the inverse of its Gaussian kernel density as a weight, with the largest 1.

    Rare states then count as much as common ones. With a bandwidth hₗ for each variable l, and each
    row's own term included, the density at row i is proportional to::

        Πₗ Σⱼ exp(−(xᵢₗ − xⱼₗ)² / 2hₗ²)     by default: the product of the variables' densities
        Σⱼ exp(−Σₗ (xᵢₗ − xⱼₗ)² / 2hₗ²)     with joint=True: the density of the rows themselves

    The two agree for one variable. For the coordinates of a manifold, take the joint density: the
    product treats them as independent, and gives nearly all the weight to a few rows. A constant
    variable changes nothing.

    The time is linear in the number of rows. Each weight is within 1e-10 (relative) of what the
    direct sum gives, or within 1e-5 for a joint density.

    Args:
        variables: A vector, or a matrix with the shape (n, d) that has one variable in each column.
        bandwidth: The default for a variable whose standard deviation is σ is (4σ / 3n)^(1/5). It
            depends on units, and is meant for scaled variables. "silverman" takes σ (4 / 3n)^(1/5),
            which does not. A number is the bandwidth of every variable.
        joint: Whether to use the joint density, of up to three variables.

    Returns:
        The weights in float64, with the shape (n,).

    References:
        A. Coussement, O. Gicquel and A. Parente, "Kernel density weighted principal component
        analysis of combustion processes", Combustion and Flame 159 (2012).

    Examples:
        >>> import flamefold as ff
        >>> ff.kernel_density_weights([0, 1, 2, 9]).round(3)
        array([0.562, 0.444, 0.562, 1.   ])
        >>> ff.kernel_density_weights([[0, 0], [0, 0], [0, 9], [9, 0]], bandwidth=1, joint=True)
        array([0.5, 0.5, 1. , 1. ])
    """
    return _weights(as_rows(variables, "variables"), bandwidth, joint).result()


@accelerated(cpu="multiply_rows")
def multiply_rows(block: Array, out: Array, factors: Array) -> None:
    xp = namespace(block)
    out[...] = xp.astype(block * factors[:, None], out.dtype, copy=False)
    require_finite(out)


class KernelDensity(ReadOnly):
    """Rows weighted by `kernel_density_weights` of the conditioning variable or variables.

    The default bandwidth depends on units, so scale the conditioning variables first.

    Args:
        X: The rows, with the shape (n, p).
        conditioning_variable: A vector, or a matrix with one variable in each column.
        verbose: Whether to print the range of the weights.
        bandwidth, joint: As for `kernel_density_weights`.

    Attributes:
        weights: The weights, of which the largest is 1, with the shape (n, 1).
        X_weighted: Each row of X times its weight, with the shape (n, p).
        variable_names: The names of the columns of X, if it had any.

    References:
        A. Coussement, O. Gicquel and A. Parente, "Kernel density weighted principal component
        analysis of combustion processes", Combustion and Flame 159 (2012).

    Examples:
        >>> import flamefold as ff
        >>> ff.KernelDensity([[10], [20], [30]], [0, 0, 50]).X_weighted.round(6)
        array([[ 5.],
               [10.],
               [30.]])
    """

    @dispatched
    def __init__(
        self,
        X: ArrayLike,
        conditioning_variable: ArrayLike,
        verbose: bool = False,
        *,
        bandwidth: Bandwidth = None,
        joint: bool = False,
    ) -> None:
        rows = as_rows(X)
        variables = as_rows(conditioning_variable, "conditioning_variable", length=len(rows))
        weights = _weights(variables, bandwidth, joint)
        weighted = rows.map(multiply_rows, weights)
        self.X_weighted, self.weights = weighted.result(), rows.caller.export(weights.data[:, None])
        self.variable_names = rows.names
        if verbose:
            least = extremes(weights).minimum
            print(f"Weights from {variables.width} variable(s) range from {least:.4g} to 1.")
