"""Gaussian sums between crowded boxes, through Chebyshev series in each box.

`boxes.py` describes the points, the boxes and their lists. A term is a product of one Chebyshev
polynomial for each axis, and the terms are numbered by total degree, so a lower order is a shorter
series. `terms` holds:

- `counts[n]`, the number of terms of degree under n;
- `recipes[term]`: the earlier term, and the axis and degree of the polynomial, whose product it is;
- `lines[axis, line, degree]`, the terms that differ only in their degree along one axis;
- `line_degrees[line]`, their degree along the other axes, which never falls.

A piece is a box, or a target's place in the lists, and then a span of its points.
"""

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel, inline
from flamefold_kernels.cpu.boxes import FIRST_AXIS, Boxes, Lists
from flamefold_kernels.cpu.memory import aligned_zeros, load, store
from flamefold_kernels.cpu.quads import (
    add_multiple,
    add_products,
    divide,
    load_quad,
    no_sums,
    store_quad,
    zero_quad,
)
from flamefold_kernels.cpu.simd import LANES, fma, splat, total

Terms = tuple[Array, Array, Array, Array]


@inline
def _fill_basis(
    points: Array,
    corner: Array,
    width: float,
    order: int,
    terms: Terms,
    polynomials: Array,
    basis: Array,
) -> None:
    """Write every term at the first few points, one in each lane. The last point fills the rest."""
    counts, recipes, _, _ = terms
    for axis in range(len(corner)):
        for lane in range(LANES):
            x = points[np.uint64(min(lane, len(points) - 1)), np.uint64(FIRST_AXIS + axis)]
            polynomials[axis, 1, lane] = (x - corner[axis]) * (2 / width) - 1
        before, last = splat(1.0), load(polynomials, (axis, 1, 0))
        twice = last + last
        for degree in range(2, order):
            before, last = last, twice * last - before
            store(polynomials, (axis, degree, 0), last)
    store(basis, (0, 0), splat(1.0))
    for term in range(np.uint64(1), np.uint64(counts[order])):
        factor = load(polynomials, (recipes[term, 1], recipes[term, 2], 0))
        store(basis, (term, 0), load(basis, (recipes[term, 0], 0)) * factor)


@inline
def _add_moments(moments: Array, basis: Array, values: Array) -> None:
    for term in range(np.uint64(len(moments))):
        sums = load_quad(moments, term)
        for lane in range(LANES):
            sums = add_multiple(sums, basis[term, lane], load_quad(values, lane))
        store_quad(moments, term, sums)


@cpu_kernel
def box_moments(
    points: Array, corners: Array, width: float, pieces: Array, orders: Array, terms: Terms
) -> Array:
    """For each piece in turn, the sums of its values times each term, up to its box's order."""
    counts, length, highest = terms[0], 0, 2
    for box in pieces[:, 0]:
        length, highest = length + counts[orders[box]], max(highest, orders[box])
    moments, values = np.zeros((length, 4)), aligned_zeros(LANES, 4)
    polynomials = aligned_zeros(corners.shape[1] * highest, LANES).reshape(-1, highest, LANES)
    basis, start = aligned_zeros(counts[highest], LANES), 0
    for box, first, last in pieces:
        own = moments[start : start + counts[orders[box]]]
        for row in range(first, last, LANES):
            _fill_basis(
                points[row:last], corners[box], width, orders[box], terms, polynomials, basis
            )
            for lane in range(LANES):
                is_point = row + lane < last
                quad = load_quad(points[np.uint64(row + lane)], 0) if is_point else zero_quad()
                store_quad(values, lane, quad)
            _add_moments(own, basis, values)
        start += len(own)
    return moments


@inline
def _translate_axis(
    given: Array,
    result: Array,
    operator: Array,
    lines: Array,
    degrees: Array,
    order: int,
    add: bool,
) -> None:
    """Apply one axis's operator to a series, four results at a time.

    Those beyond the order go to the result's last row, which nobody reads.
    """
    spare = np.uint32(len(result) - 1)
    for line in range(np.uint64(len(degrees))):
        length = order - degrees[line]
        if length <= 0:
            break
        for first in range(0, length, 4):
            i = np.uint64(first)
            j, k, m = i + np.uint64(1), i + np.uint64(2), i + np.uint64(3)
            at_a = lines[line, i]
            at_b = lines[line, j] if first + 1 < length else spare
            at_c = lines[line, k] if first + 2 < length else spare
            at_d = lines[line, m] if first + 3 < length else spare
            a = b = c = d = zero_quad()
            if add:
                a, b = load_quad(result, at_a), load_quad(result, at_b)
                c, d = load_quad(result, at_c), load_quad(result, at_d)
            for degree in range(np.uint64(length)):
                moment = load_quad(given, lines[line, degree])
                a = add_multiple(a, operator[degree, i], moment)
                b = add_multiple(b, operator[degree, j], moment)
                c = add_multiple(c, operator[degree, k], moment)
                d = add_multiple(d, operator[degree, m], moment)
            store_quad(result, at_a, a)
            store_quad(result, at_b, b)
            store_quad(result, at_c, c)
            store_quad(result, at_d, d)


@inline
def _sort_sources(
    corner: Array,
    corners: Array,
    sources: Array,
    width: float,
    middle: int,
    offsets: Array,
    ranks: Array,
) -> None:
    """Write the number of each source's operator for each axis, and rank them by the last one."""
    for pair in range(len(sources)):
        for axis in range(len(corner)):
            offsets[pair, axis] = middle + (corner[axis] - corners[sources[pair], axis]) / width
        place = pair
        while place and offsets[ranks[place - 1], -1] > offsets[pair, -1]:
            ranks[place], place = ranks[place - 1], place - 1
        ranks[place] = pair


@inline
def _translate(
    moments: tuple[Array, Array],
    sources: tuple[Array, Array, Array],
    orders: Array,
    operators: Array,
    terms: Terms,
    room: Array,
    series: Array,
) -> int:
    """Add the sources' moments to a target's series, at one bandwidth. Returns its order.

    Sources that are level along the last axis are added up in `room[0]`, which starts and ends
    with zeros, and take that axis's operator together. The two other series are scratch.
    """
    (values, places), (boxes, offsets, ranks), (counts, _, lines, degrees) = moments, sources, terms
    last, shared, highest = offsets.shape[1] - 1, 0, 0
    for place in range(len(boxes)):
        pair = ranks[place]
        order, given = int(np.int64(orders[pair])), values[places[boxes[pair]] :]
        for axis in range(last if order else 0):
            is_last = axis == last - 1
            result, operator = room[0 if is_last else 1 + axis % 2], operators[offsets[pair, axis]]
            _translate_axis(given, result, operator, lines[axis], degrees, order, is_last)
            given = result
        shared, own = max(shared, order), offsets[pair, last]
        if shared and (place + 1 == len(boxes) or offsets[ranks[place + 1], last] != own):
            given = room[0] if last else given
            _translate_axis(given, series, operators[own], lines[last], degrees, shared, True)
            _clear(room[0], counts[shared])
            shared, highest = 0, max(highest, shared)
    return highest


@inline
def _clear(series: Array, length: int) -> None:
    for term in range(length):
        store_quad(series, term, zero_quad())


@inline
def _evaluate(
    points: Array,
    series: Array,
    lengths: Array,
    basis: Array,
    own: Array,
    errors: Array,
    out: Array,
) -> None:
    """Write the sums of the first few points to `out`, or else add up their squared errors."""
    for lane in range(LANES):
        row = np.uint64(min(lane, len(points) - 1))
        own[0, lane] = points[row, 0] if lane < len(points) else 0.0
        for value in range(1, 4):
            own[value, lane] = points[row, value] / points[row, 0]
    for band in range(np.uint64(len(lengths))):
        sums = add_products(no_sums(), basis, series[band], 0, lengths[band])
        if len(out):
            for value in range(4):  # A fixed count keeps the sums in registers.
                if value == out.shape[2]:
                    break
                store(own, (value, 0), sums[value])
                for lane in range(min(LANES, len(points))):
                    out[np.uint64(points[lane, -1]), band, value] = own[value, lane]
            continue
        inverse, masses = divide(splat(1.0), sums[0]), load(own, (0, 0))
        for value in range(1, 4):
            error = load(own, (value, 0)) - sums[value] * inverse
            place = band, value, 0
            store(errors, place, fma(error * masses, error, load(errors, place)))


@cpu_kernel
def expanded_sums(
    points: Array,
    out: Array,
    first_band: int,
    boxes: Boxes,
    width: float,
    lists: Lists,
    pieces: Array,
    orders: Array,
    moments: Array,
    places: Array,
    operators: Array,
    terms: Terms,
) -> Array:
    """The sums at the points of some pieces, for each bandwidth of the level.

    A box's moments start at its entry in `places`. `operators[band, middle + offset]` turns them
    into coefficients along one axis, for a target so many widths above. The sums go to
    `out[row, first_band + band]`, as many as it has room for. If it is empty, the result has each
    bandwidth's three sums of squared errors.
    """
    targets, starts, stops, sources = lists
    corners, counts = boxes[1], terms[0]
    bands, axes, middle = len(operators), corners.shape[1], operators.shape[1] // 2
    highest, most = 2, 0
    for t in range(pieces[0, 0], pieces[-1, 0] + 1):
        most = max(most, stops[t] - starts[t])
        for order in orders[starts[t] : stops[t]].flat:
            highest = max(highest, order)
    size = counts[highest] + 1
    series = aligned_zeros((bands + 3) * size, 4).reshape(bands + 3, size, 4)
    room, basis = series[bands:], aligned_zeros(size, LANES)
    polynomials = aligned_zeros(axes * highest, LANES).reshape(axes, highest, LANES)
    errors, own = aligned_zeros(bands * 4, LANES).reshape(bands, 4, LANES), aligned_zeros(4, LANES)
    lengths, own_out = np.zeros(bands, np.int64), out[:, first_band:]
    offsets, ranks = np.zeros((most, axes), np.int64), np.zeros(most, np.int64)
    for t, first, last in pieces:
        corner, near, longest = corners[targets[t]], sources[starts[t] : stops[t]], 1
        _sort_sources(corner, corners, near, width, middle, offsets, ranks)
        for band in range(bands):
            _clear(series[band], lengths[band])
            given = (moments, places), (near, offsets, ranks), orders[starts[t] :, band]
            order = _translate(*given, operators[band], terms, room, series[band])
            lengths[band], longest = counts[order], max(longest, order)
        for row in range(first, last, LANES):
            _fill_basis(points[row:last], corner, width, longest, terms, polynomials, basis)
            _evaluate(points[row:last], series, lengths, basis, own, errors, own_out)
    totals = np.zeros((bands, 3))
    for band in range(bands):
        for value in range(3):
            totals[band, value] = total(load(errors, (band, value + 1, 0)))
    return totals
