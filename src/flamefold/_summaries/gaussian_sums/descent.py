"""Going down the levels of boxes, from the widest bandwidths to the narrowest."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from flamefold._engine import Array, Rows, Work, warn
from flamefold._engine.devices import HOST, Host
from flamefold._summaries.gaussian_sums import expansions, shells
from flamefold._summaries.gaussian_sums.boxes import LISTING_COST, Level, next_level, root_of
from flamefold._summaries.moments import moments

#: By the number of axes, the fewest points that repay series. More axes always go pair by pair.
FEWEST_POINTS = {1: 300, 2: 600, 3: 3000, 4: 30_000}
#: By the same, the most bandwidths that a box is wide. Wider ones are fewer, with longer series.
WIDEST_BOX = {1: 2.0, 2: 2.0, 3: 1.3, 4: 1.0}
#: A single bandwidth gets boxes so wide. In three dimensions, half of it can take thrice as long.
BEST_BOX = 1.25
LEFT_OUT = 0.1  # The share of the tolerance for the sources that a list or a cutoff leaves out.
SAVING = 0.75  # About the share of a box's pairs that one more level of series saves.
LEVEL_COST = 1e6  # The nanoseconds that Python spends on a level.
#: A level's moments are cut into parts of about this share of the points' memory, or so many bytes.
PART_SHARE, LEAST_PART_BYTES = 0.3, 2**25
MOST_PARTS = 16  # Each part needs the moments of its surroundings too.
SLOW_PAIRS = 1e11
WIDEST_RATIO = 1e140  # Of the points' span to a bandwidth. Its square must not overflow.


def is_linear(points: int, axes: int) -> bool:
    """Whether series take part. Otherwise every pair is visited, once for all bandwidths."""
    return points >= FEWEST_POINTS.get(axes, math.inf)


def sums_work(points: int, axes: int, bandwidths: int) -> Work:
    """About what the sums take."""
    per_point = 3.0**axes * (5 + bandwidths) if is_linear(points, axes) else points
    return Work(searches=points * per_point, room=points * 8 * (axes + 16))


def _tolerances(bandwidths: np.ndarray, diagonal: float, tolerance: float) -> np.ndarray:
    """Sums much wider than the points differ little, so they must be exact to round-off."""
    narrowness = np.minimum(diagonal / 2 / bandwidths, 1)
    return np.maximum(tolerance * narrowness**6, 1e-16)


class _Stage(NamedTuple):
    """Some boxes of one level, and the bandwidths that they get by series or else by pairs."""

    level: Level
    bands: slice
    by_series: bool


def _is_crowded(level: Level, bands: int) -> np.ndarray:
    """Whether each target does better with series for this level's bandwidths than with pairs."""
    sizes, axes = level.boxes.sizes[level.lists.targets], level.boxes.corners.shape[1]
    per_target, per_point = expansions.costs(level, bands)
    listing = LISTING_COST * 4**axes * level.lists.lengths
    gains = SAVING * shells.costs(level) * sizes - (per_target + listing + per_point * sizes)
    return (gains > 0) & (gains[gains > 0].sum() > LEVEL_COST)


def _in_parts(level: Level, points: np.ndarray) -> list[Level]:
    """A level's targets in a few compact parts, so that not all the moments are held at once."""
    targets, axes = len(level.lists.targets), level.boxes.corners.shape[1]
    allowed = max(PART_SHARE * points.nbytes, LEAST_PART_BYTES)
    count = min(math.ceil(targets * expansions.bytes_of_box(axes) / allowed), MOST_PARTS, targets)
    return list(map(level.only, np.array_split(np.arange(targets), count)))


def _stages(
    points: np.ndarray, level: Level, bandwidths: np.ndarray, tolerance: float
) -> Iterator[_Stage]:
    """Halve the crowded boxes until every bandwidth is served. A box's span keeps its points."""
    top, widest = len(bandwidths), WIDEST_BOX[level.boxes.corners.shape[1]]
    copy = HOST.empty(points.shape, np.float64)
    while True:
        first = int(np.searchsorted(bandwidths[:top], level.width / widest))
        crowded = _is_crowded(level, top - first)
        if not crowded.all():
            yield _Stage(level.only(~crowded), slice(0, top), by_series=False)
        if not crowded.any():
            return
        level = level.only(crowded)
        if first < top:
            for part in _in_parts(level, points):
                yield _Stage(part, slice(first, top), by_series=True)
        if not first:
            return
        level = next_level(points, copy, level, bandwidths[first - 1], tolerance)
        top = first


def descend(
    device: Host,
    points: np.ndarray,
    bandwidths: np.ndarray,
    tolerance: float,
    out: Array,
    share: slice = slice(None),
) -> np.ndarray:
    """Write each point's sums to `out`, or return the squared errors if that has no rows.

    The points are laid out as `cpu/boxes.py` says, and are reordered. Where every pair is visited,
    `share` may choose some of the pieces into which the points are cut.
    """
    span = moments(Rows(points))
    low, high, mass = span.minimum[4:-1], span.maximum[4:-1], span.mean[:1] * len(points)
    diagonal = math.hypot(*(high - low))
    if not diagonal < WIDEST_RATIO * float(bandwidths[0]):
        raise ValueError(
            f"A bandwidth of {bandwidths[0]:g} is too small for points that are {diagonal:g} apart."
        )
    best_width = min(BEST_BOX, WIDEST_BOX.get(len(low), 0)) * float(bandwidths[0])
    root = root_of(len(points), mass, low, high, best_width if len(bandwidths) == 1 else 0)
    stages = [_Stage(root, slice(0, len(bandwidths)), by_series=False)]
    if is_linear(len(points), len(low)):
        stages = list(_stages(points, root, bandwidths, LEFT_OUT * tolerance))
    elif len(points) ** 2 > SLOW_PAIRS:
        warn(
            f"With {len(low)} coordinates the time grows with the square of the number of "
            f"different rows, which is {len(points):,}. A random sample is much quicker."
        )
    pairs = shells.Shells(bandwidths, diagonal, LEFT_OUT * tolerance)
    tolerances = _tolerances(bandwidths, diagonal, tolerance)
    there = device.take(points)

    def run(stage: _Stage) -> np.ndarray:
        level, bands, by_series = stage
        if not by_series:
            return pairs.sums(device, there, out, level, bands.stop, share)
        own = bandwidths[bands], tolerances[bands]
        return expansions.expanded_sums(device, there, out, bands.start, level, *own)

    errors = np.zeros((len(bandwidths), 3))
    for stage, found in zip(stages, device.each(run, stages), strict=True):
        errors[stage.bands] += found
    return errors
