"""The normalized variance: how much of a variable is lost when a manifold is smoothed."""

import math
from dataclasses import replace
from typing import Annotated

import numpy as np

from flamefold._core import settings
from flamefold._core.options import Count, real, whole
from flamefold._engine import ArrayLike, Rows, as_rows, dispatched
from flamefold._engine.devices import Host
from flamefold._neighbors import neighbor_distances
from flamefold._summaries.gaussian_sums import (
    gaussian_sums,
    regression_errors,
    sums_work,
)
from flamefold._summaries.moments import Moments, moments
from flamefold._summaries.scales import Scaling
from flamefold.analysis.variance_data import VarianceData, different_names, positive_values

LIMIT = 1e-16  # The bandwidth at which only rows that coincide see each other.
TOLERANCE = 5e-7  # For each row. N is that far off only if one row has all of the variance.
PARTS = 16  # The tasks on Dask.

Bandwidth = Annotated[float | None, real(0, strict=True)]
Bandwidths = Annotated[ArrayLike | None, positive_values]
Threads = Annotated[int | None, whole(1)]
Names = Annotated[list[str], different_names]


def in_float64(rows: Rows) -> Rows:
    """The same rows, with blocks and results in float64."""
    return rows if rows.dtype == np.float64 else replace(rows, dtype=np.dtype(np.float64))


def varying_moments(rows: Rows) -> Moments:
    """The moments of columns that must all vary."""
    summary = moments(rows)
    if len(constant := np.flatnonzero(summary.range == 0)):
        raise ValueError(
            f"{rows.name} is constant in {rows.name_columns(constant)}, which has no normalized "
            "variance. remove_constant_vars drops such columns."
        )
    return summary


def coordinates_of(rows: Rows, scale_unit_box: bool) -> Rows:
    summary = varying_moments(rows := in_float64(rows))
    return Scaling(summary.minimum, summary.range).apply(rows) if scale_unit_box else rows


def standardized(rows: Rows) -> tuple[Rows, np.ndarray]:
    """The columns with a mean of 0 and a variance of 1, and their standard deviations."""
    summary = varying_moments(rows := in_float64(rows))
    return Scaling(summary.mean, summary.std).apply(rows), summary.std


def _least_distance(x: Rows) -> float:
    distances = neighbor_distances(x, 1).column(0).on_host()
    if (distances <= LIMIT).all():  # Every row has a duplicate.
        distinct = as_rows(np.unique(x.on_host(), axis=0))
        return float(neighbor_distances(distinct, 1).column(0).on_host().min())
    return float(distances[distances > LIMIT].min())


def choose_bandwidths(
    x: Rows, count: int, least: float | None, largest: float | None, given: np.ndarray | None
) -> np.ndarray:
    """Those that are given, or else some that are even in the logarithm."""
    if given is not None:
        return given
    least, largest = least or _least_distance(x), largest or 10 * math.hypot(*moments(x).range)
    if least > largest:
        raise ValueError(f"min_bandwidth, {least:g}, must not exceed max_bandwidth, {largest:g}.")
    return np.geomspace(least, largest, count)


def _device_for(x: Rows, bandwidths: np.ndarray) -> Host:
    work = sums_work(len(x), x.width, len(bandwidths))
    return x.resident(work).device_for("Gaussian sums")


def _errors(x: ArrayLike, y: ArrayLike, bandwidths: np.ndarray, *part: int) -> np.ndarray:
    x, y = as_rows(x), as_rows(y)
    given = x.on_host(), y.on_host(), bandwidths, TOLERANCE
    return regression_errors(_device_for(x, bandwidths), *given, *part)


def row_errors(x: Rows, y: Rows, bandwidths: np.ndarray) -> np.ndarray:
    """(yᵢ − ŷᵢ)² at ascending bandwidths, with the shape (rows, bandwidths, variables)."""
    values = y.on_host()
    sums = gaussian_sums(_device_for(x, bandwidths), x.on_host(), values, bandwidths, TOLERANCE)
    errors = sums[:, :, 1:] / sums[:, :, :1]
    errors -= values[:, None]
    return np.square(errors, out=errors)


def variance_of(
    x: Rows, variables: Rows, names: list[str], bandwidths: np.ndarray, by_row: bool = False
) -> VarianceData:
    """The normalized variance on coordinates as they are."""
    y, std = standardized(variables)
    samples = None
    ascending, places = np.unique(np.append(bandwidths, LIMIT), return_inverse=True)
    if by_row:
        errors = row_errors(x, y, ascending)
        errors /= len(x)
        curves, samples = errors.sum(axis=0), errors[:, places[:-1]].transpose(2, 0, 1)
    elif x.lazy or y.lazy:
        from flamefold._summaries.gaussian_sums import on_cluster

        given = on_cluster.whole(x), on_cluster.whole(y), ascending
        parts = on_cluster.each(_errors, [(*given, part, PARTS) for part in range(PARTS)])
        curves = np.sum(parts, axis=0) / len(x)
    else:
        curves = _errors(x, y, ascending) / len(x)
    found = {"curves": curves[places[:-1]].T, "limits": curves[places[-1]], "samples": samples}
    return VarianceData._of(names=names, n_rows=len(x), bandwidths=bandwidths, std=std, **found)


def checked_pair(indepvars: ArrayLike, depvars: ArrayLike, names: list[str]) -> tuple[Rows, Rows]:
    x = as_rows(indepvars, "indepvars")
    y = as_rows(depvars, "depvars", length=len(x))
    if len(names) != y.width:
        raise ValueError(f"depvar_names must have {y.width} names, not {len(names)}.")
    return x, y


@dispatched
def compute_normalized_variance(
    indepvars: ArrayLike,
    depvars: ArrayLike,
    depvar_names: Names,
    npts_bandwidth: Count = 25,
    min_bandwidth: Bandwidth = None,
    max_bandwidth: Bandwidth = None,
    bandwidth_values: Bandwidths = None,
    scale_unit_box: bool = True,
    n_threads: Threads = None,
    compute_sample_norm_var: bool = False,
) -> VarianceData:
    """Measure at which length scales some variables vary over a manifold.

    Each variable y is smoothed with a Gaussian of bandwidth σ, as by `KReg` with the row itself
    included. The normalized variance is the share of its variance that the smoothing takes away::

        N(σ) = Σᵢ (yᵢ − ŷᵢ)² / Σᵢ (yᵢ − ȳ)²

    N rises from 0 to 1 as σ grows. On a good manifold it rises once, at a large σ. An early rise
    means that rows which lie close together have different values: the manifold overlaps itself.

    N is within 1e-6 of the direct sum. With up to four coordinates the time is linear in the
    number of rows. With more it is quadratic, but it hardly depends on the number of bandwidths.

    Args:
        indepvars: The manifold's coordinates, with the shape (n, d). None may be constant.
        depvars: The variables, with the shape (n, p). None may be constant.
        depvar_names: A different name for each variable.
        npts_bandwidth: The number of bandwidths, which are evenly spaced in log₁₀ σ.
        min_bandwidth: The least of them. By default it is the least distance above 1e-16 from a row
            to its nearest neighbour.
        max_bandwidth: The largest. By default it is ten times the diagonal of the bounding box.
        bandwidth_values: The bandwidths themselves, in place of the three options above. Give the
            same ones to manifolds that you compare, such as `numpy.logspace(-7, 3, 200)`.
        scale_unit_box: Whether to map each coordinate onto [0, 1] first.
        n_threads: The number of threads, if not the one that `flamefold.use` sets.
        compute_sample_norm_var: Whether to keep each row's part of N too, which takes memory for
            n × p values at each bandwidth.

    Returns:
        A `VarianceData`, whose `normalized_variance` has each variable's curve.

    References:
        E. Armstrong and J. C. Sutherland, "A technique for characterising feature size and quality
        of manifolds", Combustion Theory and Modelling 25 (2021).

    Examples:
        >>> import flamefold as ff
        >>> x = [0.0, 0.25, 0.5, 0.75, 1.0]
        >>> found = ff.compute_normalized_variance(x, x, ["y"], bandwidth_values=[0.01, 0.5, 100])
        >>> found.normalized_variance["y"].round(3)
        array([0.   , 0.165, 1.   ])
    """
    x, y = checked_pair(indepvars, depvars, depvar_names)
    with settings.use(threads=n_threads):
        x = coordinates_of(x, scale_unit_box)
        sigmas = choose_bandwidths(
            x, npts_bandwidth, min_bandwidth, max_bandwidth, bandwidth_values
        )
        return variance_of(x, y, depvar_names, sigmas, compute_sample_norm_var)
