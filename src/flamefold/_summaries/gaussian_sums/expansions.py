"""The sums in crowded boxes: moments of each source, translated into a series for each target.

It is the fast Gauss transform of Greengard and Strain (1991), with Chebyshev polynomials up to a
total degree. Each pair of boxes gets the order that keeps the target's sums right relative to
their own size, so a lone point beside a million others is as exact as they are.
"""

import functools
import math

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from flamefold._engine import Array
from flamefold._engine.devices import HOST, Host
from flamefold._summaries.gaussian_sums.boxes import (
    Level,
    in_tasks,
    pieces_of,
    pieces_of_boxes,
    starts_of,
)

HIGHEST_ORDER = 24
USUAL_ORDER, USUAL_HIGHEST = 11, 18  # Of a pair and of a box, for estimates of time and memory.
PIECE = 2**13  # The most points of one box that are summed in one go.


@functools.cache
def terms_of(axes: int) -> tuple[np.ndarray, ...]:
    """The tables that number the terms, which `cpu/expansions.py` describes."""
    shape = (HIGHEST_ORDER,) * axes
    degrees = np.indices(shape).reshape(axes, -1).T
    degrees = degrees[np.argsort(degrees.sum(axis=1), kind="stable")]
    counts = np.searchsorted(degrees.sum(axis=1), np.arange(HIGHEST_ORDER + 1))
    degrees, everyone = degrees[: counts[-1]], np.arange(counts[-1])
    numbers = np.zeros(shape, np.uint32)
    numbers[*degrees.T] = everyone
    axis, earlier = np.argmax(degrees > 0, axis=1), degrees.copy()
    earlier[everyone, axis] = 0
    recipes = np.column_stack([numbers[*earlier.T], axis, degrees[everyone, axis]])
    others = degrees[degrees[:, 0] == 0, 1:]
    lines = [np.moveaxis(numbers, axis, -1)[*others.T] for axis in range(axes)]
    lines_by_axis = np.reshape(lines, (axes, len(others), HIGHEST_ORDER))
    return counts, recipes.astype(np.uint32), lines_by_axis, others.sum(axis=1)


@functools.cache
def _derivatives() -> np.ndarray:
    """The largest size of each Taylor coefficient of exp(−x²), from each distance on."""
    x = np.arange(10 * HOST.kernels.GAP_STEPS) / HOST.kernels.GAP_STEPS
    series = [np.zeros_like(x), np.exp(-x * x)]
    for degree in range(1, HIGHEST_ORDER):
        series.append(-2 * (x * series[-1] + series[-2]) / degree)
    return np.maximum.accumulate(np.abs(series[1:]).T[::-1])[::-1].copy()


@functools.cache
def _interpolation(order: int) -> tuple[np.ndarray, np.ndarray]:
    """The gaps between Chebyshev nodes in a box of width 1, and the map from values to a series."""
    nodes = chebpts1(order)
    return (nodes - nodes[:, None]) / 2, np.linalg.inv(chebvander(nodes, order - 1))


def _operators(ratios: np.ndarray, reach: int, order: int) -> np.ndarray:
    """For each bandwidth and offset, the kernel as a series in the source and the target."""
    gaps, to_series = _interpolation(order + -order % 4)
    distances = np.multiply.outer(ratios, np.add.outer(np.arange(reach + 1), gaps))
    upward = to_series @ np.exp(-np.minimum(distances**2, 200)) @ to_series.T
    return np.ascontiguousarray(np.concatenate([upward[:, :0:-1].mT, upward], axis=1))


def costs(level: Level, bands: int) -> tuple[np.ndarray, float]:
    """About how many nanoseconds each target's series take, and then each of its points."""
    axes = level.boxes.corners.shape[1]
    per_point = 0.22 * math.comb(USUAL_ORDER - 1 + axes, axes) + 2
    per_pair = 0.45 * axes * math.comb(USUAL_ORDER - 2 + axes, axes + 1) + 60
    return level.lists.lengths * per_pair * bands, per_point * (bands + 2) * (bands > 0)


def bytes_of_box(axes: int) -> int:
    """About what a box's moments take, which reach the highest order that any neighbour asks."""
    return 4 * 8 * math.comb(USUAL_HIGHEST - 1 + axes, axes)


def _orders(level: Level, ratios: np.ndarray, tolerances: np.ndarray) -> tuple[np.ndarray, ...]:
    """The order of each pair of boxes at each bandwidth, and the highest that each box is asked."""
    boxes, lists = level.boxes, level.lists
    orders = np.zeros((len(lists.sources), len(ratios)), np.int8)

    def choose(span: slice) -> np.ndarray:
        given = lists.run(span), tuple(boxes), level.width, ratios, tolerances
        return np.asarray(HOST.run("choose_orders", *given, _derivatives(), orders))

    return orders, functools.reduce(np.maximum, in_tasks(choose, 20 * len(ratios) * lists.lengths))


def _moments(
    device: Host, points: Array, level: Level, orders: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The moments of every box that has an order, and the row where each box's start."""
    boxes, asked = level.boxes, np.flatnonzero(orders)
    terms = terms_of(boxes.corners.shape[1])
    pieces = pieces_of_boxes(boxes, asked, PIECE)
    lengths = terms[0][orders[pieces[:, 0]]]
    starts = starts_of(lengths)
    moments = np.empty((starts[-1], 4))

    def add_up(span: slice) -> None:
        given = points, boxes.corners, level.width, pieces[span], orders, terms
        moments[starts[span.start] : starts[span.stop]] = device.run("box_moments", *given)

    work = (pieces[:, 2] - pieces[:, 1] + 8) * (0.4 * lengths + 10)
    list(in_tasks(add_up, work, device))
    firsts = np.searchsorted(pieces[:, 0], asked)
    counts = np.diff(firsts, append=len(pieces))
    for first, count in zip(firsts[counts > 1], counts[counts > 1], strict=True):
        parts = moments[starts[first] : starts[first + count]].reshape(count, -1, 4)
        parts[0] = parts.sum(axis=0)
    places = np.zeros(len(orders), np.int64)
    places[asked] = starts[firsts]
    return moments, places


def expanded_sums(
    device: Host,
    points: Array,
    out: Array,
    first_band: int,
    level: Level,
    bandwidths: np.ndarray,
    tolerances: np.ndarray,
) -> np.ndarray:
    """Write the sums of the level's targets to `out`, from a band on, or else return errors."""
    boxes, lists, ratios = level.boxes, level.lists, level.width / bandwidths
    orders, highest = _orders(level, ratios, tolerances)
    moments, places = _moments(device, points, level, highest)
    heaviest = level.neighbor_masses.max()
    farthest = math.sqrt(math.log(heaviest / tolerances.min()) + 6) / ratios.min() + 1
    reach = int(min(farthest, level.across - 1))
    operators = _operators(ratios, reach, max(int(highest.max()), 1))
    per_target, per_point = costs(level, len(ratios))
    longest = np.maximum(8 * per_target / per_point, PIECE / 8).astype(np.int64)
    pieces = pieces_of(boxes.spans[lists.targets], longest)
    terms = terms_of(boxes.corners.shape[1])

    def evaluate(span: slice) -> np.ndarray:
        given = tuple(boxes), level.width, tuple(lists), pieces[span], orders, moments, places
        return np.asarray(
            device.run("expanded_sums", points, out, first_band, *given, operators, terms)
        )

    work = per_target[pieces[:, 0]] + per_point * (pieces[:, 2] - pieces[:, 1])
    return np.sum(list(in_tasks(evaluate, work, device)), axis=0)
