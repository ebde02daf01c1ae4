"""The boxes of one level, the lists of those that reach each other, and tasks made of them."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import NamedTuple

import numpy as np

from flamefold._core.threads import Result, abandoned
from flamefold._engine.devices import HOST, Host

#: Costs are nanoseconds on one core. A task repays Python's part, and is short enough for Ctrl-C.
SHORTEST_TASK, LONGEST_TASK, TASKS = 3e6, 1e8, 256
CARD_SPEED = 1000  # A launch on a card takes so many times the work of a thread's task.
SORTING_COST, LISTING_COST = 40, 4  # For a point, and for a pair of boxes.
SORTED_PIECE = 2**15  # Threads share the sorting of a box that has more points.


class Boxes(NamedTuple):
    spans: np.ndarray  # Each box's first point, and the one after its last.
    corners: np.ndarray
    masses: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return self.spans[:, 1] - self.spans[:, 0]


class Lists(NamedTuple):
    """The box `targets[t]` adds up the boxes `sources[starts[t] : stops[t]]`."""

    targets: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    sources: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return self.stops - self.starts

    def run(self, span: slice) -> tuple[np.ndarray, ...]:
        """The lists of a run of targets, as the loops take them."""
        return self.targets[span], self.starts[span], self.stops[span], self.sources


class Level(NamedTuple):
    boxes: Boxes
    width: float
    across: float  # So many widths span all the boxes.
    lists: Lists
    neighbors: np.ndarray  # The number of points in each target's list,
    neighbor_masses: np.ndarray  # and their mass.

    def only(self, chosen: np.ndarray) -> "Level":
        """The level with some of its targets, in ascending order. No source is copied."""
        targets, starts, stops, sources = self.lists
        starts, stops = starts[chosen], stops[chosen]
        first, last = starts[0], stops[-1]
        lists = Lists(targets[chosen], starts - first, stops - first, sources[first:last])
        neighbors, masses = self.neighbors[chosen], self.neighbor_masses[chosen]
        return Level(self.boxes, self.width, self.across, lists, neighbors, masses)


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Where each of some runs starts, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def in_tasks(
    function: Callable[[slice], Result], costs: np.ndarray, device: Host = HOST
) -> Iterator[Result]:
    """The function's results for runs of items. The runs depend on the costs alone."""
    ends = np.cumsum(costs)
    share = min(max(ends[-1] / TASKS, SHORTEST_TASK), LONGEST_TASK)
    share = share if device is HOST else LONGEST_TASK * CARD_SPEED
    borders = [0, *(np.flatnonzero(np.diff((ends - costs) // share)) + 1).tolist(), len(costs)]
    for result in device.each(function, list(map(slice, borders, borders[1:]))):
        if abandoned():
            raise CancelledError
        yield result


def pieces_of(spans: np.ndarray, longest: np.ndarray | int) -> np.ndarray:
    """Spans cut to a length. Each row has the number of a span, and then a part of it."""
    return np.asarray(HOST.run("cut_spans", spans, np.broadcast_to(longest, len(spans)).copy()))


def pieces_of_boxes(boxes: Boxes, chosen: np.ndarray, longest: int) -> np.ndarray:
    """The same for some boxes, with the number of a box in each row."""
    pieces = pieces_of(boxes.spans[chosen], longest)
    pieces[:, 0] = chosen[pieces[:, 0]]
    return pieces


def _unit_for(wanted: float, low: np.ndarray, high: np.ndarray) -> float:
    """Nearly the wanted width, in five bits, or else 1 if its multiples would not be exact."""
    if min(wanted, (high - low).max()) <= 1e-12 * np.abs([low, high]).max():
        return 1.0
    return math.floor(32 * math.frexp(wanted)[0]) / 32


def root_of(
    count: int, mass: np.ndarray, low: np.ndarray, high: np.ndarray, wanted: float
) -> Level:
    """One box around all the points, whose children have corners on multiples of their width.

    Unless `wanted` is 0, some level's width is just under that.
    """
    unit = _unit_for(wanted, low, high)
    half = math.ldexp(unit, math.frexp(np.nextafter((high - low).max() / unit, 0))[1])
    only = np.zeros(1, np.int64)
    boxes = Boxes(np.array([[0, count]]), np.floor(low[None] / half) * half, mass)
    lists = Lists(only, only, only + 1, only.astype(np.int32))
    return Level(boxes, 2 * half, 1.0, lists, only + count, mass)


def _halved(points: np.ndarray, copy: np.ndarray, level: Level) -> tuple[np.ndarray, Boxes]:
    """Sort the points of the listed boxes by child. Returns the children's parents and boxes."""
    old, half = level.boxes, level.width / 2
    listed = HOST.run("listed_boxes", tuple(level.lists), len(old.spans))
    pieces = pieces_of_boxes(old, listed, SORTED_PIECE)
    tallies = np.zeros((len(pieces), 2 ** old.corners.shape[1], 2))

    def each_piece(kernel: str, table: np.ndarray) -> None:
        def run(span: slice) -> None:
            HOST.run(kernel, points, copy, old.corners, half, pieces[span], table[span])

        list(in_tasks(run, SORTING_COST * (pieces[:, 2] - pieces[:, 1])))

    each_piece("count_children", tallies)
    places, parents, *children = HOST.run("plan_children", tuple(old), half, pieces, tallies)
    each_piece("place_children", places)
    return parents, Boxes(*children)


def _joined(results: Sequence[tuple[np.ndarray, ...]]) -> list[np.ndarray]:
    """Each of the vectors that the tasks returned, end to end. All threads share the copying."""
    lengths = np.array([list(map(len, vectors)) for vectors in results])
    stops = np.cumsum(lengths, axis=0)
    wholes = [np.empty(n, part.dtype) for n, part in zip(stops[-1], results[0], strict=True)]

    def copy(task: int) -> None:
        for whole, part, stop in zip(wholes, results[task], stops[task], strict=True):
            whole[stop - len(part) : stop] = part

    list(HOST.each(copy, range(len(results))))
    return wholes


def next_level(
    points: np.ndarray, copy: np.ndarray, level: Level, bandwidth: float, tolerance: float
) -> Level:
    """Halve the boxes that are in the lists, which sorts their points by way of the `copy`.

    A new list leaves out the boxes that weigh less than the tolerance at this bandwidth.
    """
    lists, width, axes = level.lists, level.width / 2, level.boxes.corners.shape[1]
    parents, boxes = _halved(points, copy, level)
    children = starts_of(np.bincount(parents, minlength=len(level.boxes.spans)))
    reaches = np.log(2 + boxes.masses / tolerance) * (bandwidth / width) ** 2

    def find(span: slice) -> tuple[np.ndarray, ...]:
        given = lists.run(span), children, tuple(boxes), width, reaches
        return tuple(HOST.run("list_children", *given))

    found = in_tasks(find, LISTING_COST * 4**axes * lists.lengths)
    targets, lengths, neighbors, masses, sources = _joined(list(found))
    stops = np.cumsum(lengths)
    lists = Lists(targets, stops - lengths, stops, sources)
    return Level(boxes, width, 2 * level.across, lists, neighbors, masses)
