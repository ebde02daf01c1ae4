"""Halving the boxes of the Gaussian sums, and finding the boxes that each one must add up.

A row of `points` has a mass and three values, then its coordinates, then the number of its row.
`boxes` holds the span of each box among the points, its lowest corner and its mass. The boxes of a
level have one width, of few bits, so the offsets between corners are exact. In `lists`, the box
`targets[t]` is reached by the boxes `sources[starts[t] : stops[t]]`.
"""

import math

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel, inline

Boxes = tuple[Array, Array, Array]
Lists = tuple[Array, Array, Array, Array]

FIRST_AXIS = 4  # The column of `points` where the coordinates start.
GAP_STEPS = 8  # The rows that a table of derivatives has for each bandwidth of distance.


@cpu_kernel
def cut_spans(spans: Array, longest: Array) -> Array:
    """Each span in equal parts, as rows of the span's number and a part's two ends."""
    counts = -((spans[:, 0] - spans[:, 1]) // longest)
    pieces = np.empty((counts.sum(), 3), np.int64)
    piece = 0
    for span, (first, last) in enumerate(spans):
        for part in range(counts[span]):
            pieces[piece, 0] = span
            pieces[piece, 1] = first + part * (last - first) // counts[span]
            pieces[piece, 2] = first + (part + 1) * (last - first) // counts[span]
            piece += 1
    return pieces


@inline
def _child_of(points: Array, row: int, corner: Array, half: float) -> np.uint64:
    """Each bit of a child's number says that it is the upper half along one axis."""
    child = 0
    for axis in range(len(corner)):
        child |= (points[row, FIRST_AXIS + axis] - corner[axis] >= half) << axis
    return np.uint64(child)


@cpu_kernel
def count_children(
    points: Array, copy: Array, corners: Array, half: float, pieces: Array, tallies: Array
) -> None:
    """Copy the points of some pieces, and add up the count and the mass of each piece by child.

    A piece is a box and then a span of its points.
    """
    for piece, (box, first, last) in enumerate(pieces):
        for row in range(np.uint64(first), np.uint64(last)):
            child = _child_of(points, row, corners[box], half)
            tallies[piece, child, 0] += 1
            tallies[piece, child, 1] += points[row, 0]
            for column in range(np.uint64(points.shape[1])):
                copy[row, column] = points[row, column]


@cpu_kernel
def plan_children(boxes: Boxes, half: float, pieces: Array, tallies: Array) -> tuple[Array, ...]:
    """Where each piece's points of each child go; each child's parent; and the children's boxes."""
    spans, corners, _ = boxes
    places = np.empty(tallies.shape[:2], np.uint64)
    most = np.count_nonzero(tallies[:, :, 0])
    parents, new_spans = np.empty(most, np.int64), np.empty((most, 2), np.int64)
    new_corners, masses = np.empty((most, corners.shape[1])), np.empty(most)
    first = found = 0
    while first < len(pieces):
        box, last = pieces[first, 0], first + 1
        while last < len(pieces) and pieces[last, 0] == box:
            last += 1
        place = spans[box, 0]
        for child in range(tallies.shape[1]):
            start, mass = place, 0.0
            for piece in range(first, last):
                places[piece, child] = place
                place += np.int64(tallies[piece, child, 0])
                mass += tallies[piece, child, 1]
            if place > start:
                parents[found], masses[found] = box, mass
                new_spans[found, 0], new_spans[found, 1] = start, place
                for axis in range(corners.shape[1]):
                    new_corners[found, axis] = corners[box, axis] + (child >> axis & 1) * half
                found += 1
        first = last
    return places, parents[:found], new_spans[:found], new_corners[:found], masses[:found]


@cpu_kernel
def place_children(
    points: Array, copy: Array, corners: Array, half: float, pieces: Array, places: Array
) -> None:
    """Move the points of some pieces back from the copy, each to its child's next free place."""
    for piece, (box, first, last) in enumerate(pieces):
        for row in range(np.uint64(first), np.uint64(last)):
            child = _child_of(copy, row, corners[box], half)
            place = places[piece, child]
            places[piece, child] = place + np.uint64(1)
            for column in range(np.uint64(points.shape[1])):
                points[place, column] = copy[row, column]


@inline
def _squared_gap(corners: Array, target: int, source: int, width: float) -> float:
    """The least squared distance between two boxes, in widths."""
    squared = 0.0
    for axis in range(np.uint64(corners.shape[1])):
        offset = corners[np.uint64(target), axis] - corners[np.uint64(source), axis]
        squared += max(abs(offset) * (1 / width) - 1, 0.0) ** 2
    return squared


@cpu_kernel
def listed_boxes(lists: Lists, count: int) -> Array:
    """The numbers of those among so many boxes that are in any list."""
    _, starts, stops, sources = lists
    is_listed = np.zeros(count, np.bool_)
    for t in range(len(starts)):
        for pair in range(starts[t], stops[t]):
            is_listed[np.uint64(sources[pair])] = True
    return np.flatnonzero(is_listed)


@cpu_kernel
def list_children(
    lists: Lists, children: Array, boxes: Boxes, width: float, reaches: Array
) -> tuple[Array, ...]:
    """The lists of the targets' children, among the children of their sources.

    The children of box b are `children[b]` to `children[b + 1]`, which `boxes` describes. Each
    reaches as far as its squared distance in `reaches`. Returns the new targets, the length of
    each one's list, the number and the mass of its points, and the lists one after another.
    """
    (targets, starts, stops, sources), (spans, corners, masses) = lists, boxes
    most_targets = most_pairs = 0
    for t, target in enumerate(targets):
        own = children[target + 1] - children[target]
        most_targets += own
        for source in sources[starts[t] : stops[t]]:
            most_pairs += own * (children[source + 1] - children[source])
    new_targets, lengths, counts = np.empty((3, most_targets), np.int64)
    list_masses, pairs = np.empty(most_targets), np.empty(most_pairs + 1, np.int32)
    slot = length = 0
    for t, target in enumerate(targets):
        for child in range(children[target], children[target + 1]):
            first = length
            for source in sources[starts[t] : stops[t]]:
                for other in range(np.uint64(children[source]), np.uint64(children[source + 1])):
                    pairs[np.uint64(length)] = other
                    length += _squared_gap(corners, child, other, width) < reaches[other]
            count, mass = 0, 0.0
            for pair in range(np.uint64(first), np.uint64(length)):
                near = np.uint64(pairs[pair])
                count += spans[near, 1] - spans[near, 0]
                mass += masses[near]
            new_targets[slot], lengths[slot] = child, length - first
            counts[slot], list_masses[slot] = count, mass
            slot += 1
    return new_targets, lengths, counts, list_masses, pairs[:length].copy()


@cpu_kernel
def choose_orders(
    lists: Lists,
    boxes: Boxes,
    width: float,
    ratios: Array,
    tolerances: Array,
    derivatives: Array,
    orders: Array,
) -> Array:
    """Write the order of each pair of boxes at each bandwidth. Returns each source's highest.

    An expansion of order n keeps the terms of degree under n, and 0 leaves the pair out. The first
    term that is dropped must be within the tolerance of the least sum that a target can have.
    `ratios` are the width over each bandwidth. `derivatives[g, n]` bounds the Taylor coefficient of
    degree n of exp(−x²) beyond x = g / GAP_STEPS.
    """
    (targets, starts, stops, sources), (_, corners, masses) = lists, boxes
    axes = corners.shape[1]
    allowed, highest = np.empty(len(ratios)), np.zeros(len(masses), np.int8)
    for t, target in enumerate(targets):
        for band, ratio in enumerate(ratios):
            least_sum = max(masses[target] * math.exp(-axes * ratio**2), 1.0)
            allowed[band] = tolerances[band] * least_sum / 2**axes
        for pair in range(starts[t], stops[t]):
            source = sources[pair]
            gap = math.sqrt(_squared_gap(corners, target, source, width))
            for band, ratio in enumerate(ratios):
                row = np.uint64(min(gap * ratio * GAP_STEPS, len(derivatives) - 1))
                radius = ratio * math.sqrt(axes) / 4
                order, size = 0, masses[source]
                while order < derivatives.shape[1]:
                    if size * derivatives[row, np.uint64(order)] <= allowed[band]:
                        break
                    order, size = order + 1, size * radius
                orders[pair, band] = order
                highest[source] = max(highest[source], order)
    return highest
