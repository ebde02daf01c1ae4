"""The derivative of the normalized variance, its peaks, and the cost that sums it up."""

import math
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from numpy.polynomial import Polynomial

from flamefold._core.options import Number, of_type, one_of, real
from flamefold._engine import ArrayLike, as_small, dispatched
from flamefold.analysis.variance_data import VarianceData

ROUND_OFF = 1e-12  # A change of N between bandwidths that is smaller than this is no peak.
NORMS: dict[str, Callable[[list[float]], Any]] = {
    "cumulative": sum,
    "average": np.mean,
    "L2": lambda areas: math.hypot(*areas),
    "normalized-L2": lambda areas: math.hypot(*areas) / len(areas),
    "max": max,
    "min": min,
    "median": np.median,
}

is_variance_data = of_type(VarianceData, "what compute_normalized_variance returns")
Variance = Annotated[VarianceData, is_variance_data]
Penalty = Annotated[str | None, one_of("peak", "sigma", "log-sigma", "log-sigma-over-peak")]
Norm = Annotated[str | None, one_of(*NORMS)]
Power = Annotated[float, real(0)]


@dispatched
def normalized_variance_derivative(
    variance_data: Variance,
) -> tuple[dict[str, np.ndarray], np.ndarray, dict[str, float]]:
    """Find the length scales at which the normalized variance rises.

    At each bandwidth but the least and the largest, with + and − for its two neighbours::

        D = (N₊ − N₋) / (log₁₀ σ₊ − log₁₀ σ₋) + N(1e-16)

    Each peak of D is the size of a feature. One peak at a large σ is best, and a further peak at a
    much smaller σ is a sign of overlap.

    Args:
        variance_data: The result of `compute_normalized_variance`, at B ≥ 3 bandwidths.

    Returns:
        Each variable's D / max D by name, with the shape (B − 2,); the bandwidths that these belong
        to, in ascending order; and each variable's max D by name.

    References:
        E. Armstrong and J. C. Sutherland, "A technique for characterising feature size and quality
        of manifolds", Combustion Theory and Modelling 25 (2021).

    Examples:
        >>> import flamefold as ff
        >>> x = [0.0, 0.25, 0.5, 0.75, 1.0]
        >>> found = ff.compute_normalized_variance(x, x, ["y"], 9, 0.01, 100)
        >>> derivative, sigma, _ = ff.normalized_variance_derivative(found)
        >>> float(sigma[derivative["y"].argmax()])
        1.0
    """
    sigma, order = np.unique(variance_data.bandwidth_values, return_index=True)
    if len(sigma) < 3:
        raise ValueError(f"A derivative needs at least 3 different bandwidths, not {len(sigma)}.")
    t, limits = np.log10(sigma), variance_data.normalized_variance_limit
    curves, largest = {}, {}
    for name, curve in variance_data.normalized_variance.items():
        slope = (curve[order[2:]] - curve[order[:-2]]) / (t[2:] - t[:-2]) + limits[name]
        largest[name] = float(slope.max())
        if not largest[name] > 0:
            raise ValueError(
                f"The normalized variance of {name!r} does not rise between the bandwidths "
                f"{sigma[0]:g} and {sigma[-1]:g}. Choose a wider range of them."
            )
        curves[name] = slope / largest[name]
    return curves, sigma[1:-1], largest


def peaks_of(values: np.ndarray) -> np.ndarray:
    """The places of the values that stand above both neighbours. A flat top has its middle."""
    steps = np.diff(values)
    changes = np.flatnonzero(steps)
    tops = np.flatnonzero((steps[changes[:-1]] > 0) & (steps[changes[1:]] < 0))
    return (changes[tops] + 1 + changes[tops + 1]) // 2


def _last_peak(name: str, curve: np.ndarray, largest: float, sigma: np.ndarray) -> float:
    peaks = peaks_of(curve)
    rises = curve[peaks] * largest * np.log10(sigma[peaks + 1] / sigma[peaks - 1])
    peaks = peaks[rises > ROUND_OFF]
    if not len(peaks):
        raise ValueError(
            f"The derivative of {name!r} has no peak between the bandwidths {sigma[0]:g} and "
            f"{sigma[-1]:g}, which this cost needs. Choose more bandwidths, or a wider range."
        )
    return float(sigma[peaks[-1]])


@dispatched
def cost_function_normalized_variance_derivative(
    variance_data: VarianceData,
    penalty_function: Penalty = None,
    power: Power = 1,
    vertical_shift: Number = 1,
    norm: Norm = None,
    integrate_to_peak: bool = False,
    rightmost_peak_shift: Annotated[float | None, real(0, 100)] = None,
) -> list[float] | float:
    """Sum up the quality of a manifold in one number for each variable. Lower is better.

    The cost is the area under P × D / max D over t = log₁₀ σ, by the trapezoid rule, where D comes
    from `normalized_variance_derivative`. The penalty P makes variation at small scales cost more::

        None                   P = 1
        "peak"                 P = 1 / σ*
        "sigma"                P = σ^(−r)
        "log-sigma"            P = |t|^r + b / a
        "log-sigma-over-peak"  P = |t − log₁₀ σ*|^r + b / a

    σ* is the bandwidth of the last peak of D, and a is its place from 0 to 1 along the range of t.
    Costs can be compared only if they come from the same bandwidths and options.

    Args:
        variance_data: The result of `compute_normalized_variance`.
        penalty_function: The name of P. "log-sigma-over-peak" is the usual choice.
        power: r.
        vertical_shift: b.
        norm: How to join the variables' costs: "cumulative" (their sum), "average", "L2",
            "normalized-L2" (that over their number), "max", "min" or "median".
        integrate_to_peak: Whether the area ends at σ*.
        rightmost_peak_shift: Moves σ* this percentage of the way to the largest bandwidth. It does
            not change a.

    Returns:
        A list with each variable's cost, or one number if there is a `norm`.

    References:
        K. Zdybał, E. Armstrong, J. C. Sutherland and A. Parente, "Cost function for low-dimensional
        manifold topology assessment", Scientific Reports 12 (2022).

    Examples:
        A parabola is a good function of x, but x is no function of the parabola.

        >>> import flamefold as ff
        >>> import numpy as np
        >>> x, sigma = np.linspace(-1, 0.9, 500), np.logspace(-7, 3, 200)
        >>> for on, of in (x, x**2), (x**2, x):
        ...     found = ff.compute_normalized_variance(on, of, ["y"], bandwidth_values=sigma)
        ...     cost = ff.cost_function_normalized_variance_derivative(found, "log-sigma-over-peak")
        ...     print(round(cost[0], 1))
        1.0
        2.2
    """
    curves, sigma, largest = normalized_variance_derivative(variance_data)
    t, areas = np.log10(sigma), []
    for name, curve in curves.items():
        penalty: Any = sigma**-power if penalty_function == "sigma" else 1.0
        end = sigma[-1]
        if integrate_to_peak or penalty_function not in (None, "sigma"):
            peak = _last_peak(name, curve, largest[name], sigma)
            shifted = peak + (rightmost_peak_shift or 0) / 100 * (sigma[-1] - peak)
            end = shifted if integrate_to_peak else end
            floor = vertical_shift * (t[-1] - t[0]) / (math.log10(peak) - t[0])
            if penalty_function == "peak":
                penalty = 1 / shifted
            elif penalty_function == "log-sigma":
                penalty = np.abs(t) ** power + floor
            elif penalty_function == "log-sigma-over-peak":
                penalty = np.abs(t - math.log10(shifted)) ** power + floor
        areas.append(float(np.trapezoid((penalty * curve)[sigma <= end], t[sigma <= end])))
    return areas if norm is None else float(NORMS[norm](areas))


@dispatched
def find_local_maxima(
    dependent_values: ArrayLike,
    independent_values: ArrayLike,
    logscaling: bool = True,
    threshold: Number = 1e-2,
) -> tuple[np.ndarray, np.ndarray]:
    """Find the peaks of a curve, between the points at which it is known.

    Each point that stands above both its neighbours is refined to the top of the cubic through four
    points around it.

    Args:
        dependent_values: The curve's heights, with the shape (B,).
        independent_values: Their ascending locations, with the shape (B,).
        logscaling: Whether the cubic is one of log₁₀ of the locations, as suits bandwidths.
        threshold: Lower points than this are no peaks.

    Returns:
        The locations of the peaks, and their heights.

    Examples:
        >>> import flamefold as ff
        >>> where, height = ff.find_local_maxima([0, 3, 3, 0], [0, 1, 2, 3], logscaling=False)
        >>> where.round(3), height.round(3)
        (array([1.5]), array([3.375]))
    """
    y = as_small(dependent_values, "dependent_values")
    x = as_small(independent_values, "independent_values", len(y))
    if (np.diff(x) <= 0).any() or (logscaling and (x <= 0).any()):
        rule = "ascend, and be above 0" if logscaling else "ascend"
        raise ValueError(f"independent_values must {rule}.")
    t = np.log10(x) if logscaling else x
    peaks, found = peaks_of(y), []
    for peak in peaks[y[peaks] > threshold]:
        first = max(min(peak - 1 - int(y[peak - 1] > y[peak + 1]), len(y) - 4), 0)
        near = slice(first, first + 4)
        cubic = Polynomial.fit(t[near], y[near], len(y[near]) - 1)
        slope = cubic.deriv()
        turns = slope.trim(1e-12 * np.abs(slope.coef).max()).roots().real
        tried = np.append(np.clip(turns, t[peak - 1], t[peak + 1]), t[peak])
        found.append((tried[np.argmax(cubic(tried))], cubic(tried).max()))
    places, heights = np.reshape(found, (-1, 2)).T
    return 10**places if logscaling else places, heights
