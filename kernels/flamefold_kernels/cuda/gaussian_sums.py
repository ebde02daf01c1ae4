"""The arithmetic of the Gaussian sums. The CPU lays out the boxes, their lists and their orders.

The arguments and results are those of `cpu/expansions.py` and `cpu/shells.py`. A card has threads
to spare, so here each pair's weight is a plain exponential for each bandwidth.
"""

import math

import numpy as np
from numba import cuda

from flamefold_kernels.compiling import Array, inline
from flamefold_kernels.cuda import launching
from flamefold_kernels.cuda.launching import (
    device_function,
    download,
    kernel,
    launch,
    scratch,
    upload,
)
from flamefold_kernels.cuda.sharing import blocks_for

FIRST_AXIS = 4  # The column of `points` where the coordinates start.
POLYNOMIALS = (4, 24)  # The most axes and degrees of a series.
NEGLIGIBLE = 45.0  # A weight under exp(−45) counts for nothing, whatever the mass.
COPIES = 32  # So many tables of errors share the atomic updates.
SERIES_VALUES = 2**24  # of all blocks together


@device_function
def _report(point: Array, sums: Array, band: int, out: Array, errors: Array) -> None:
    """Write a point's sums if there is room for them, and otherwise add its squared errors."""
    for value in range(out.shape[2]):
        if len(out):
            out[np.int64(point[len(point) - 1]), band, value] = sums[value]
        elif value:
            error = point[value] / point[0] - sums[value] / sums[0]
            place = cuda.grid(1) % COPIES, band, value - 1
            cuda.atomic.add(errors, place, point[0] * error * error)


@kernel
def _paired_sums(
    points: Array,
    out: Array,
    spans: Array,
    starts: Array,
    stops: Array,
    sources: Array,
    pieces: Array,
    rates: Array,
    team: int,
    errors: Array,
) -> None:
    """A team of threads shares a piece's points for one bandwidth."""
    bands, sums = len(rates), cuda.local.array(4, np.float64)
    for task in range(cuda.grid(1), len(pieces) * team * bands, cuda.gridsize(1)):
        band, member, piece = task % bands, task // bands % team, task // (bands * team)
        t, rate = pieces[piece, 0], rates[band]
        for row in range(pieces[piece, 1] + member, pieces[piece, 2], team):
            for value in range(4):
                sums[value] = 0.0
            for pair in range(starts[t], stops[t]):
                for other in range(spans[sources[pair], 0], spans[sources[pair], 1]):
                    exponent = 0.0
                    for column in range(FIRST_AXIS, points.shape[1] - 1):
                        gap = (points[row, column] - points[other, column]) * rate
                        exponent += gap * gap
                    if exponent < NEGLIGIBLE:
                        weight = math.exp(-exponent)
                        for value in range(4):
                            sums[value] += weight * points[other, value]
            _report(points[row], sums, band, out, errors)


def paired_sums(
    points: Array,
    out: Array,
    spans: np.ndarray,
    lists: tuple[np.ndarray, ...],
    pieces: np.ndarray,
    bandwidths: np.ndarray,
    *of_shells: object,
) -> np.ndarray:
    bands, threads = len(bandwidths), launching.THREADS
    team, errors = -(-2 * threads // bands), upload(np.zeros((COPIES, bands, 3)))
    given = points, out, spans, *lists[1:], pieces, 1 / bandwidths, team, errors
    launch(_paired_sums, blocks_for(len(pieces) * team * bands, threads), threads, *given)
    return download(errors).sum(axis=0)


@inline
def _place(point: Array, corner: Array, width: float, axis: int) -> float:
    """Where a point lies in its box along an axis, from −1 to 1."""
    return float((point[FIRST_AXIS + axis] - corner[axis]) * (2 / width) - 1)


@inline
def _chebyshev(x: float, degree: int) -> float:
    before, last = x, 1.0
    for _ in range(degree):
        before, last = last, 2 * x * last - before
    return last


@kernel
def _box_moments(
    points: Array,
    corners: Array,
    width: float,
    pieces: Array,
    starts: Array,
    recipes: Array,
    moments: Array,
) -> None:
    """A block takes a piece, and each of its threads some terms."""
    sums = cuda.local.array(4, np.float64)
    for piece in range(cuda.blockIdx.x, len(pieces), cuda.gridDim.x):
        corner = corners[pieces[piece, 0]]
        for term in range(cuda.threadIdx.x, starts[piece + 1] - starts[piece], cuda.blockDim.x):
            for value in range(4):
                sums[value] = 0.0
            for row in range(pieces[piece, 1], pieces[piece, 2]):
                product, rest = 1.0, term
                while rest:
                    x = _place(points[row], corner, width, recipes[rest, 1])
                    product, rest = product * _chebyshev(x, recipes[rest, 2]), recipes[rest, 0]
                for value in range(4):
                    sums[value] += product * points[row, value]
            for value in range(4):
                moments[starts[piece] + term, value] = sums[value]


def box_moments(
    points: Array,
    corners: np.ndarray,
    width: float,
    pieces: np.ndarray,
    orders: np.ndarray,
    terms: tuple[np.ndarray, ...],
) -> np.ndarray:
    starts = np.r_[0, np.cumsum(terms[0][orders[pieces[:, 0]]])]
    moments = scratch((int(starts[-1]), 4))
    given = points, corners, width, pieces, starts, terms[1].astype(np.int64), moments
    launch(_box_moments, blocks_for(len(pieces), 1), launching.THREADS, *given)
    return download(moments)


@device_function
def _translate_axis(
    given: Array,
    result: Array,
    operator: Array,
    lines: Array,
    degrees: Array,
    order: int,
    add: bool,
) -> None:
    """The block's threads apply one axis's operator to a series, and wait for each other."""
    for task in range(cuda.threadIdx.x, len(degrees) * order, cuda.blockDim.x):
        line, own = task // order, task % order
        if degrees[line] >= order:
            break
        for value in range(4 if own < order - degrees[line] else 0):
            total = result[lines[line, own], value] if add else 0.0
            for degree in range(order - degrees[line]):
                total += operator[degree, own] * given[lines[line, degree], value]
            result[lines[line, own], value] = total
    cuda.syncthreads()


@device_function
def _evaluate(
    point: Array,
    corner: Array,
    width: float,
    series: Array,
    recipes: Array,
    order: int,
    sums: Array,
) -> None:
    polynomials = cuda.local.array(POLYNOMIALS, np.float64)
    for axis in range(len(corner)):
        x = _place(point, corner, width, axis)
        polynomials[axis, 0], polynomials[axis, 1] = 1.0, x
        for degree in range(2, order):
            polynomials[axis, degree] = (
                2 * x * polynomials[axis, degree - 1] - polynomials[axis, degree - 2]
            )
    for value in range(4):
        sums[value] = 0.0
    for term in range(len(series)):
        product, rest = 1.0, term
        while rest:
            product *= polynomials[recipes[rest, 1], recipes[rest, 2]]
            rest = recipes[rest, 0]
        for value in range(4):
            sums[value] += product * series[term, value]


@kernel
def _translations(
    corners: Array,
    width: float,
    targets: Array,
    pieces: Array,
    series: Array,
    starts: Array,
    stops: Array,
    sources: Array,
    orders: Array,
    moments: Array,
    places: Array,
    operators: Array,
    lines: Array,
    degrees: Array,
) -> None:
    """A block fills `series[piece, band, 0]`, by way of the two series that follow it."""
    bands, last = len(operators), corners.shape[1] - 1
    for task in range(cuda.blockIdx.x, len(pieces) * bands, cuda.gridDim.x):
        t, band, own = pieces[task // bands, 0], task % bands, series[task // bands, task % bands]
        for term in range(cuda.threadIdx.x, own.shape[1], cuda.blockDim.x):
            for value in range(4):
                own[0, term, value] = 0.0
        cuda.syncthreads()
        for pair in range(starts[t], stops[t]):
            order, source = np.int64(orders[pair, band]), sources[pair]
            given = moments[places[source] :]
            for axis in range(last + 1 if order else 0):
                offset = np.int64((corners[targets[t], axis] - corners[source, axis]) / width)
                operator = operators[band, operators.shape[1] // 2 + offset]
                result = own[0 if axis == last else 1 + axis % 2]
                _translate_axis(given, result, operator, lines[axis], degrees, order, axis == last)
                given = result


@kernel
def _evaluations(
    corners: Array,
    width: float,
    targets: Array,
    pieces: Array,
    series: Array,
    points: Array,
    out: Array,
    first_band: int,
    orders: Array,
    counts: Array,
    recipes: Array,
    errors: Array,
) -> None:
    """A block takes a piece and a bandwidth. `orders[t, band]` is that of a target's series."""
    bands, sums = orders.shape[1], cuda.local.array(4, np.float64)
    for task in range(cuda.blockIdx.x, len(pieces) * bands, cuda.gridDim.x):
        piece, band = task // bands, task % bands
        t = pieces[piece, 0]
        own, corner = series[piece, band, 0, : counts[orders[t, band]]], corners[targets[t]]
        for row in range(pieces[piece, 1] + cuda.threadIdx.x, pieces[piece, 2], cuda.blockDim.x):
            _evaluate(points[row], corner, width, own, recipes, orders[t, band], sums)
            _report(points[row], sums, first_band + band, out, errors)


def expanded_sums(
    points: Array,
    out: Array,
    first_band: int,
    boxes: tuple[np.ndarray, ...],
    width: float,
    lists: tuple[np.ndarray, ...],
    pieces: np.ndarray,
    orders: np.ndarray,
    moments: np.ndarray,
    places: np.ndarray,
    operators: np.ndarray,
    terms: tuple[np.ndarray, ...],
) -> np.ndarray:
    """The pieces go in batches, so that their series take little of the card."""
    bands, threads = len(operators), launching.THREADS
    size = int(terms[0][max(orders.max(), 1)])
    highest = upload(np.maximum.reduceat(orders, lists[1]).astype(np.int64))
    counts, recipes, lines, degrees = (upload(table.astype(np.int64)) for table in terms)
    corners, targets, *runs = map(upload, (boxes[1], *lists))
    batch = min(max(SERIES_VALUES // (bands * 3 * size * 4), 1), len(pieces))
    series = scratch((batch, bands, 3, size, 4))
    errors = upload(np.zeros((COPIES, first_band + bands, 3)))
    translating = *runs, *map(upload, (orders, moments, places, operators)), lines, degrees
    evaluating = points, out, first_band, highest, counts, recipes, errors
    blocks = blocks_for(batch * bands, 1)
    for first in range(0, len(pieces), batch):
        shared = corners, width, targets, upload(pieces[first : first + batch]), series
        launch(_translations, blocks, threads, *shared, *translating)
        launch(_evaluations, blocks, threads, *shared, *evaluating)
    return download(errors).sum(axis=0)[first_band:]
