"""Gaussian sums over pairs of points, at a cost per pair that no bandwidth adds to.

`boxes.py` describes the points and their lists. Around a target, the sources fall into shells of
s = 1 + (distance / least bandwidth)², which the leading bits of that float number. Within a shell
every Gaussian is a short polynomial in the remaining bits, so the shell keeps only the moments of
those. `table[group, shell × TERMS + power, lane]` has the polynomials, one bandwidth in each lane.
"""

import math

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel, inline
from flamefold_kernels.cpu.boxes import FIRST_AXIS, Lists
from flamefold_kernels.cpu.memory import aligned_zeros, load, store
from flamefold_kernels.cpu.quads import (
    Quad,
    add_multiple,
    add_products,
    divide,
    load_quad,
    no_sums,
    store_quad,
    zero_quad,
)
from flamefold_kernels.cpu.simd import LANES, fma, splat

TERMS = 8
_ONE = 1023 << 52  # The bits of 1.0.
_STRETCH = 512  # Sources whose distances are found at a time.


@inline
def _shell_of(s: float, bits: int) -> int:
    """Each doubling of s has 2 ** bits shells."""
    return int((np.float64(s).view(np.int64) - _ONE) >> (52 - bits))


@inline
def _gather(points: Array, spans: Array, sources: Array, x: Array, values: Array) -> float:
    """Copy the points of some boxes, with each axis in a row of `x`. Returns their mass."""
    place, mass = np.uint64(0), 0.0
    for source in sources:
        for row in range(np.uint64(spans[source, 0]), np.uint64(spans[source, 1])):
            store_quad(values, place, load_quad(points[np.uint64(row)], 0))
            for axis in range(len(x)):
                x[axis, place] = points[row, FIRST_AXIS + axis]
            place, mass = place + np.uint64(1), mass + points[row, 0]
    return mass


@inline
def _add_moments(moments: Array, row: int, offset: float, values: Quad) -> None:
    """Add the values times each power of the offset to eight rows."""
    squared = offset * offset
    powers = 1.0, offset, squared, squared * offset
    higher = add_multiple(zero_quad(), squared * squared, values)
    for term in range(4):
        low, high = row + term, row + term + 4
        store_quad(moments, low, add_multiple(load_quad(moments, low), powers[term], values))
        store_quad(moments, high, add_multiple(load_quad(moments, high), powers[term], higher))


@inline
def _fill_shells(
    point: Array,
    own: int,
    sources: tuple[Array, Array, int],
    scale: float,
    limit: float,
    bits: int,
    room: tuple[Array, Array],
    moments: Array,
) -> int:
    """Add the sources with s under the limit, but for the point itself. Returns the least shell."""
    (x, values, count), (found, kept) = sources, room
    least, rest, step = len(moments), (1 << 52 - bits) - 1, 2.0 ** (bits - 51)
    for start in range(0, count, _STRETCH):
        length = min(count - start, _STRETCH)
        for first in range(0, length, LANES):
            s = splat(1.0)
            for axis in range(len(x)):
                gap = (load(x, (axis, start + first)) - point[FIRST_AXIS + axis]) * scale
                s = fma(gap, gap, s)
            store(found, (first,), s)
        if start <= own < start + length:
            found[own - start] = np.inf
        near = np.uint64(0)
        for place in range(np.uint64(length)):
            kept[near] = place
            near += np.uint64(found[place] < limit)
        for slot in range(near):
            place = kept[slot]
            pattern = int(np.float64(found[place]).view(np.int64)) - _ONE
            shell, offset = pattern >> 52 - bits, (pattern & rest) * step - 1
            _add_moments(moments, shell * TERMS, offset, load_quad(values, start + place))
            least = min(least, shell)
    return least


@inline
def _weigh_shells(
    point: Array,
    moments: Array,
    shells: Array,
    table: Array,
    last_shells: Array,
    errors: Array,
    spare: Array,
    out: Array,
) -> None:
    """Write one point's sums to `out`, or else add its squared errors, for every bandwidth."""
    for group in range(len(last_shells) - 1, -1, -1):
        if not len(out) and not (len(shells) and shells[0] <= last_shells[group]):
            return  # The point is alone at this bandwidth and below, so its errors are zero.
        sums = no_sums()
        for shell in shells:
            if shell > last_shells[group]:
                break
            sums = add_products(sums, table[group], moments, shell * TERMS, TERMS)
        if len(out):
            for value in range(4):  # A fixed count keeps the sums in registers.
                if value == out.shape[2]:
                    break
                store(spare, (0,), sums[value] + point[value])
                for lane in range(min(LANES, out.shape[1] - group * LANES)):
                    out[np.uint64(point[-1]), group * LANES + lane, value] = spare[lane]
            continue
        inverse, at = divide(splat(1.0), sums[0] + point[0]), group * LANES
        for value in range(1, 4):
            error = (sums[0] * (point[value] / point[0]) - sums[value]) * inverse
            store(errors, (value, at), fma(error * point[0], error, load(errors, (value, at))))


@cpu_kernel
def paired_sums(
    points: Array,
    out: Array,
    spans: Array,
    lists: Lists,
    pieces: Array,
    bandwidths: Array,
    tolerance: float,
    table: Array,
    bits: int,
) -> Array:
    """The sums at the points of some pieces, for each of the ascending bandwidths.

    The sources that are left out weigh less than the tolerance together. The sums go to
    `out[row, band]`. If that is empty, the result has each bandwidth's three squared errors.
    """
    targets, starts, stops, sources = lists
    groups = -(-len(bandwidths) // LANES)
    axes = points.shape[1] - FIRST_AXIS - 1
    scale = 1 / bandwidths[0]
    count = table.shape[1] // TERMS
    moments, errors = aligned_zeros(table.shape[1], 4), aligned_zeros(4, groups * LANES)
    room = aligned_zeros(1, _STRETCH)[0], np.empty(_STRETCH, np.uint32)
    shells, last_shells = np.empty(count, np.int64), np.empty(groups, np.int64)
    own_out = out[:, : len(bandwidths)]
    x, values, spare = np.zeros((axes, 0)), np.zeros((0, 4)), np.empty(LANES)
    for t, first, last in pieces:
        near, length, shift = sources[starts[t] : stops[t]], 0, 0
        for source in near:
            shift = length - spans[source, 0] if source == targets[t] else shift
            length += spans[source, 1] - spans[source, 0]
        if len(values) < length:
            x, values = np.zeros((axes, length + LANES)), aligned_zeros(length, 4)
        cutoff, limit = math.log(1 + _gather(points, spans, near, x, values) / tolerance), 0.0
        for group in range(groups):
            limit = 1 + cutoff * (bandwidths[: (group + 1) * LANES][-1] * scale) ** 2
            last_shells[group] = min(_shell_of(limit, bits), count - 1)
        for row in range(first, last):
            given = points[row], row + shift, (x, values, length)
            least, filled = _fill_shells(*given, scale, limit, bits, room, moments), 0
            for shell in range(least, last_shells[-1] + 1):
                shells[np.uint64(filled)] = shell
                filled += moments[np.uint64(shell * TERMS), 0] != 0
            _weigh_shells(
                points[row], moments, shells[:filled], table, last_shells, errors, spare, own_out
            )
            for shell in shells[:filled]:
                for term in range(TERMS):
                    store_quad(moments, shell * TERMS + term, zero_quad())
    return errors[1:, : len(bandwidths)].T
