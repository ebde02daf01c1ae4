"""Sums of Gaussian kernels at every sample, in linear time: the fast Gauss transform.

The axis is cut into cells. The values in a cell are summarised by the moments of their offsets, the
moments of nearby cells are translated into one Taylor polynomial for each cell, and each value
evaluates its cell's polynomial (Greengard and Strain, 1991). A cell's width is a power of two, so
offsets are exact whatever the ratio of range to bandwidth.
"""

import math
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flamefold._engine import Array, Rows, Work, beside, device_of, kernel, namespace, to_host
from flamefold._engine.devices import aligned
from flamefold._summaries.counts import Counts

TERMS = 16  # With cells at most WIDEST bandwidths wide, these leave a relative error under 1e-12.
WIDEST = 0.4
CUTOFF = 10  # Bandwidths; the kernel is 2e-22 there.
CORE = 2**11  # Cells on each side of the mean that get a slot without being looked for.
MOST_CELLS = 2**15  # Beyond this many, sorting the values is quicker than searching the cells.

_cell_moments, _translate, evaluate = map(kernel, ("cell_moments", "translate", "evaluate"))


def cells_of(x: Array, per_unit: float) -> Array:
    xp = namespace(x)
    return xp.round(xp.astype(x, xp.float64, copy=False) * per_unit)


def _outlying(x: Array, per_unit: float, first: float, last: float) -> Counts:
    x = namespace(x).astype(x, namespace(x).float64, copy=False)
    beyond = x[(x < first / per_unit) | (x > last / per_unit)]
    return Counts.of(cells_of(beyond, per_unit), MOST_CELLS)


def _operators(ratio: float) -> np.ndarray:
    """For each gap between cells `ratio` bandwidths wide, the map from moments to coefficients."""
    reach = math.ceil(CUTOFF / ratio) + 1
    gap = np.arange(-reach, reach + 1) * ratio
    derivatives = np.empty((2 * TERMS - 1, len(gap)))
    derivatives[0] = np.exp(-0.5 * gap**2)
    derivatives[1] = -gap * derivatives[0]
    for order in range(1, 2 * TERMS - 2):
        derivatives[order + 1] = -gap * derivatives[order] - order * derivatives[order - 1]
    term = np.arange(TERMS)
    factor = ratio**term / np.cumprod(np.maximum(term, 1.0))
    signed = np.outer((-1.0) ** term * factor, factor)
    hankel = sliding_window_view(derivatives.T.copy(), TERMS, axis=1)
    return np.multiply(hankel, signed, out=aligned(hankel.shape))


def moments_of(x: Array, per_unit: float, cells: Array, anchor: float) -> Array:
    xp = namespace(x)
    moments = xp.zeros((cells.shape[0], TERMS), dtype=xp.float64, device=x.device)
    _cell_moments(x, moments, per_unit, cells, anchor)
    return moments


def _host_moments(x: Array, per_unit: float, cells: np.ndarray, anchor: float) -> np.ndarray:
    return to_host(moments_of(x, per_unit, beside(x, cells), anchor))


def polynomials(moments: Array, cells: Array, operators: np.ndarray) -> Array:
    device, taylor, count = (
        device_of(moments),
        namespace(moments).zeros_like(moments),
        cells.shape[0],
    )
    stretch = device.block_rows(count, TERMS * len(operators), 256)
    spans = [(first, min(first + stretch, count)) for first in range(0, count, stretch)]
    for _ in device.each(partial(_translate, moments, taylor, cells, operators), spans):
        pass
    return taylor


def _sums_in_order(x: Array, per_unit: float, operators: np.ndarray) -> Array:
    """The transform of sorted values, a stretch of occupied cells at a time."""
    device, xp, reach = device_of(x), namespace(x), len(operators) // 2
    each = cells_of(x, per_unit)
    changes = xp.nonzero(each[1:] != each[:-1])[0] + 1
    starts = xp.concat([beside(x, [0]), changes, beside(x, [x.shape[0]])])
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
        from flamefold._engine.at_hand import run_here
        from flamefold._summaries import gauss_on_cluster

        sums = run_here(_sums_by_sorting, x, per_unit, operators)
        return gauss_on_cluster.kernel_sums(x, per_unit, operators) if sums is None else sums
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
    operators = _operators(1 / per_unit / bandwidth)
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
