"""Sums of Gaussian kernels at every sample, in linear time: the fast Gauss transform.

The axis is cut into cells. The values in a cell are summarised by the moments of their offsets, the
moments of nearby cells are translated into one Taylor polynomial for each cell, and each value
evaluates its cell's polynomial (Greengard and Strain, 1991). A cell's width is a power of two, so
offsets are exact whatever the ratio of range to bandwidth.
"""

import math

import numpy as np

from flamefold._engine import Array, Rows, Work, device_of, namespace, to_device, to_host
from flamefold._summaries.counts import Counts
from flamefold._summaries.gauss_cells import (
    TERMS,
    WIDEST,
    cells_of,
    evaluate,
    moments_of,
    polynomials,
    translations,
)

CORE = 2**11  # Cells on each side of the mean that get a slot without being looked for.
MOST_CELLS = 2**15  # Beyond this many, sorting the values is quicker than searching the cells.


def _outlying(x: Array, per_unit: float, first: float, last: float) -> Counts:
    x = namespace(x).astype(x, namespace(x).float64, copy=False)
    beyond = x[(x < first / per_unit) | (x > last / per_unit)]
    return Counts.of(cells_of(beyond, per_unit), MOST_CELLS)


def _host_moments(x: Array, per_unit: float, cells: np.ndarray, anchor: float) -> np.ndarray:
    return to_host(moments_of(x, per_unit, to_device(cells, like=x), anchor))


def _sums_in_order(x: Array, per_unit: float, operators: np.ndarray) -> Array:
    """The transform of sorted values, a stretch of occupied cells at a time."""
    device, xp, reach = device_of(x), namespace(x), len(operators) // 2
    each = cells_of(x, per_unit)
    changes = xp.nonzero(each[1:] != each[:-1])[0] + 1
    starts = xp.concat([to_device([0], like=x), changes, to_device([x.shape[0]], like=x)])
    cells, sums = xp.take(each, starts[:-1]), device.empty(x.shape, np.float64)
    count = cells.shape[0]
    stretch = device.block_rows(count, TERMS)

    def transform(first: int) -> None:
        last = min(first + stretch, count)
        low, high = max(first - reach, 0), min(last + reach, count)
        near, anchor = cells[low:high], float(cells[low])
        moments = moments_of(x[int(starts[low]) : int(starts[high])], per_unit, near, anchor)
        own = slice(int(starts[first]), int(starts[last]))
        evaluate(x[own], sums[own], polynomials(moments, near, operators), per_unit, near, anchor)

    for _ in device.each(transform, range(0, count, stretch)):
        pass
    return sums


def _sums_by_sorting(x: Rows, per_unit: float, operators: np.ndarray) -> Array:
    if x.lazy:
        from flamefold._summaries import gauss_on_cluster

        return gauss_on_cluster.kernel_sums(x, per_unit, operators)
    home, x = device_of(x.data), x.resident(Work(searches=30 * len(x), room=64 * len(x)))
    device = x.device_for("sorted kernel sums")
    xp, values = device.xp, x.gather(device)
    order = xp.argsort(values, stable=False)
    sums = device.empty((len(x),), np.float64)
    device.put(sums, order, _sums_in_order(xp.take(values, order), per_unit, operators))
    return home.take(sums)


def kernel_sums(x: Rows, bandwidth: float, low: float, mean: float, high: float) -> Rows:
    """Σⱼ exp(−(xᵢ − xⱼ)² / 2h²) for each value of a vector whose extremes and mean are known."""
    exponent = math.frexp(WIDEST * bandwidth)[1] - 1
    if exponent < -1020 or math.frexp(max(-low, high))[1] - exponent > 1020:
        raise ValueError(f"bandwidth {bandwidth:g} is too small for the values of {x.name}.")
    per_unit = math.ldexp(1.0, -exponent)
    operators = translations(1 / per_unit / bandwidth)
    lowest, middle, highest = np.rint(np.array([low, mean, high]) * per_unit).tolist()
    first, last = max(lowest, middle - CORE), min(highest, middle + CORE)
    occupied = Counts.of(first + np.arange(last - first + 1), MOST_CELLS)
    if first > lowest or last < highest:
        occupied += x.reduce(_outlying, per_unit, first, last)
    if not occupied.complete:
        return x.holding(_sums_by_sorting(x, per_unit, operators))
    cells = occupied.values
    anchor = first - float(np.searchsorted(cells, first))
    taylor = polynomials(x.reduce(_host_moments, per_unit, cells, anchor), cells, operators)
    return x.map(evaluate, taylor, per_unit, cells, anchor, dtype=np.float64)
