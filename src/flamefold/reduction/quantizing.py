"""Lloyd's iteration with planes: give each row to the nearest plane, and fit the planes again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from flamefold._engine import Array, Rows
from flamefold.reduction.borders import BorderRows, Borders
from flamefold.reduction.grouping import ClusterSums
from flamefold.reduction.planes import Planes

#: Rows leave round-off in the sums of the clusters that they leave. A cluster that is left with a
#: smaller share of the weight than this keeps its plane.
LEAST_WEIGHT = 1e-12


class Partition(NamedTuple):
    """Planes, with each row's nearest one and the mean squared distance from it."""

    planes: Planes
    labels: Rows
    sums: ClusterSums
    error: float
    #: The rows near the borders, if the pass that gave the labels set them aside.
    border: BorderRows | None = None
    iterations: int = 0
    converged: bool = False


@dataclass(frozen=True)
class _Pass:
    """What the clusters gain, and the values, weights and labels of any rows near the borders."""

    sums: ClusterSums
    near: list[tuple[Array, Array, Array]]

    def __add__(self, other: "_Pass") -> "_Pass":
        return _Pass(self.sums + other.sums, self.near + other.near)


def _assign(
    block: Array, labels: Array, previous: Array, weights: Array, planes: Planes, margin: float
) -> _Pass:
    near = []
    if margin:
        places = np.flatnonzero(planes.label_with_margins(block, labels) < margin)
        own = np.empty(0) if weights is None else weights[places]
        near.append((block.take(places, axis=0), own, labels[places]))
    else:
        planes.label(block, labels)
    return _Pass(ClusterSums.of(block, labels, previous, weights, planes.common, len(planes)), near)


def _overhead(planes: Planes) -> int:
    return 4 * planes.centers.size * planes.centers.shape[1]


def _assigned(
    rows: Rows,
    weights: Rows | None,
    planes: Planes,
    before: Partition | None,
    room: Array = None,
    margin: float = 0.0,
) -> Partition:
    """One pass, which labels the rows and moves those whose label changes between the sums.

    The labels go into any `room`, and the rows within any `margin` of a border are set aside.
    """
    given = None if before is None else before.labels, weights, planes, margin
    labels, found = rows.map_reduce(
        _assign, *given, row=(), dtype=np.int64, out=room, overhead=_overhead(planes)
    )
    sums = found.sums if before is None else replace(before.sums, moved=0) + found.sums
    scatter = sums.scatter_about(planes.common.of(planes.centers))
    error = np.einsum("cii", scatter).sum() - np.sum(planes.axes * (scatter @ planes.axes))
    border = None
    if any(len(part[0]) for part in found.near):
        arrays = map(np.concatenate, zip(*found.near, strict=True))
        values, own, members = (Rows(array, array.dtype) for array in arrays)
        border = BorderRows(values, None if weights is None else own, members, planes, margin)
    return Partition(planes, labels, sums, max(error / sums.weights.sum(), 0.0), border)


def _without_empty_clusters(rows: Rows, weights: Rows | None, found: Partition) -> Partition:
    """Move each plane that has no rows onto the row that is worst off, which lowers the error."""
    for _ in range(len(found.planes)):
        planes, counts = found.planes, found.sums.counts
        if counts.all():
            break
        worst = rows.reduce(planes.worst_row, found.labels, weights)
        error, label, row = max(worst, key=lambda candidate: candidate[0])
        if error == 0:
            break
        centers, axes, empty = planes.centers.copy(), planes.axes.copy(), np.argmin(counts)
        centers[empty], axes[empty] = row, axes[label]
        found = _assigned(rows, weights, Planes(planes.common, centers, axes), found)
    return found


def refitted(planes: Planes, sums: ClusterSums) -> Planes:
    """The planes through the clusters' means, along their leading principal components."""
    is_held = (sums.counts > 0) & (sums.weights > LEAST_WEIGHT * sums.weights.sum())
    means = sums.products[:, -1, :-1] / np.where(is_held, sums.weights, 1)[:, None]
    common, axes = planes.common, planes.axes
    if planes.dimensions:
        vectors = np.linalg.eigh(sums.scatter_about(means))[1][:, :, ::-1]
        axes = np.where(is_held[:, None, None], vectors[:, :, : planes.dimensions], axes)
    centers = np.where(is_held[:, None], common.center + means * common.scale, planes.centers)
    return Planes(common, centers, axes)


def fitted_to(rows: Rows, weights: Rows | None, labels: Rows, planes: Planes) -> Planes:
    """The planes of the rows with these labels. One that gets no row stays as it is."""
    given = labels, None, weights, planes.common, len(planes)
    return refitted(planes, rows.reduce(ClusterSums.of, *given, overhead=_overhead(planes)))


def _along_borders(full: Partition) -> Iterator[Partition]:
    """The iterations after a full pass that its border rows serve for. Only those get labels."""
    if (border := full.border) is None:
        return
    found = full._replace(labels=border.labels)
    while border.suffice_for(planes := refitted(found.planes, found.sums)):
        found = _assigned(border.rows, border.weights, planes, found)
        if not found.sums.counts.all():
            return
        yield found


def quantize(
    rows: Rows,
    weights: Rows | None,
    planes: Planes,
    max_iter: int,
    tolerance: float,
    report: Callable[[int, float], None] | None = None,
) -> Partition:
    """Iterate until no row moves, or the error falls by no more than a share `tolerance` of it."""
    borders, room = Borders(rows), None
    found = full = _without_empty_clusters(rows, weights, _assigned(rows, weights, planes, None))
    quick = _along_borders(full)
    for iteration in range(1, max_iter + 1):
        before = found
        if (step := next(quick, None)) is not None:
            found = step
        else:
            planes, earlier = refitted(before.planes, before.sums), full.labels.data
            margin = borders.margin(planes, before.planes)
            full = _assigned(rows, weights, planes, full, room, margin)
            found = full = _without_empty_clusters(rows, weights, full)
            quick, room = _along_borders(full), earlier
        converged = bool(not found.sums.moved or found.error >= (1 - tolerance) * before.error)
        if report is not None:
            report(iteration, found.error)
        if converged:
            break
    if found is not full:
        found = _assigned(rows, weights, found.planes, full, room)
    return found._replace(border=None, iterations=iteration, converged=converged)
