"""Sorting rows into groups by a label from 0 to `groups − 1`. A negative label is no group."""

import itertools
from typing import Any

import numpy as np

from flamefold._engine.blocks import FIRST_ROW
from flamefold._engine.devices import (
    Array,
    device_of,
    namespace,
    require_finite,
    to_device,
    to_host,
)
from flamefold._engine.kernels import accelerated
from flamefold._engine.rows import Rows, cluster_for

FEW_GROUPS = 3  # For so few, a pass for each is quicker than a sort.


@accelerated(cpu="count_labels")
def count_labels(labels: Array, groups: int) -> np.ndarray:
    xp = namespace(labels)
    if groups <= FEW_GROUPS:
        return np.array([int(xp.count_nonzero(labels == group)) for group in range(groups)])
    ordered = xp.sort(xp.astype(labels, xp.int64))
    return np.diff(to_host(xp.searchsorted(ordered, to_device(np.arange(groups + 1), like=labels))))


@accelerated(cpu="place_rows")
def place_rows(
    labels: Array, places: Array, starts: np.ndarray, first_row: int, values: Array, out: Array
) -> None:
    """Write each row's number to `places` and its values to `out`, a group's from its start on."""
    xp, counts = namespace(labels), count_labels(labels, len(starts))
    if len(starts) <= FEW_GROUPS:
        order = xp.concat([xp.nonzero(labels == group)[0] for group in range(len(starts))])
    else:
        order = xp.argsort(labels, stable=True)[labels.shape[0] - int(counts.sum()) :]
    shifts = to_device(starts - (np.cumsum(counts) - counts), like=labels)
    groups = xp.astype(xp.take(labels, order), xp.int64)
    targets = xp.arange(order.shape[0], device=order.device) + xp.take(shifts, groups)
    device_of(labels).put(places, targets, order + first_row)
    if values is not None:
        device_of(labels).put(out, targets, xp.take(values, order, axis=0))
        require_finite(values)


def _sorted(labels: Rows, groups: int, values: Rows | None) -> tuple[list[int], Array, Array]:
    """The borders between the groups, and the rows' numbers and values, sorted by group."""
    device = device_of((values or labels).data)

    def count(block: Array, first_row: int, _: Array) -> tuple[int, np.ndarray]:
        return first_row, count_labels(block, groups)

    counted = labels.each(device, count, FIRST_ROW, values, overhead=groups)
    first_rows, tallies = zip(*counted, strict=True)
    counts = np.array(tallies)
    borders = np.concatenate([[0], np.cumsum(counts.sum(axis=0))]).tolist()
    starts = dict(zip(first_rows, borders[:-1] + np.cumsum(counts, axis=0) - counts, strict=True))
    places = device.empty((borders[-1],), np.int64)
    out: Array = None if values is None else device.empty((borders[-1], values.width), values.dtype)

    def place(block: Array, first_row: int, rows: Array) -> None:
        place_rows(block, places, starts[first_row], first_row, rows, out)

    for _ in labels.each(device, place, FIRST_ROW, values, overhead=groups):
        pass
    return borders, places, out


def _counts(labels: Rows, groups: int, _: Rows | None) -> np.ndarray:
    """The last argument only sets the chunks."""
    return labels.reduce(count_labels, groups)


def _split_lazily(
    cluster: Any, labels: Rows, groups: int, values: Rows | None
) -> tuple[list[Array], list[Array]]:
    """Split each chunk, and join each group's pieces."""
    sizes = np.transpose(cluster.of_each_chunk(_counts, labels, groups, values)).tolist()
    pieces = cluster.each_chunk(split, labels, groups, values)[0]

    def gathered(side: int, like: Rows, row: tuple[int, ...], dtype: Any) -> list[Array]:
        arrays = []
        for group, lengths in enumerate(sizes):
            kept = [length > 0 for length in lengths] if any(lengths) else [True]
            parts, own = (list(itertools.compress(each, kept)) for each in (pieces, lengths))
            arrays.append(cluster.joined(parts, own, like.data, row, dtype, (side, group)))
        return arrays

    numbers = gathered(0, values or labels, (), np.int64)
    return numbers, [] if values is None else gathered(1, values, (values.width,), values.dtype)


def split(labels: Rows, groups: int, values: Rows | None = None) -> tuple[list[Array], list[Array]]:
    """For each group, the numbers of its rows in order, and those rows of `values` if given."""
    if cluster := cluster_for(labels, values):
        return _split_lazily(cluster, labels, groups, values)
    borders, places, out = _sorted(labels, groups, values)
    spans = [slice(*span) for span in itertools.pairwise(borders)]
    return [places[span] for span in spans], [out[span, :] for span in spans if values]


def _interleave(labels: Rows, dtype: np.dtype, chosen: Array, others: Array) -> Array:
    device = device_of(chosen)

    def count(block: Array, first_row: int) -> tuple[int, int]:
        return first_row, int(count_labels(block, 1)[0])

    first_rows, counts = zip(*labels.each(device, count, FIRST_ROW), strict=True)
    starts = dict(zip(first_rows, itertools.accumulate((0, *counts)), strict=False))
    out = device.empty((len(labels),), dtype)

    def fill(block: Array, first_row: int) -> None:
        row, start = first_row - labels.first_row, starts[first_row]
        part = out[row : row + block.shape[0]]
        part[...] = 0
        for values, first, is_here in (
            (chosen, start, block == 0),
            (others, row - start, block < 0),
        ):
            if values is not None:
                places = device.xp.nonzero(is_here)[0]
                device.put(part, places, device.take(values)[first : first + places.shape[0]])

    for _ in labels.each(device, fill, FIRST_ROW):
        pass
    return out


def interleave(labels: Rows, chosen: Rows, others: Rows | None = None) -> Array:
    """Undo a `split`: one vector from the values of the rows labelled 0 and of those labelled −1.

    Without `others`, the rows labelled −1 get 0.
    """
    dtype = chosen.dtype
    rest = None if others is None else others.data
    if not (cluster := cluster_for(labels)):
        return _interleave(labels, dtype, chosen.data, rest)
    chunks, lengths = cluster.chunks_of(labels)
    counts = np.ravel(cluster.of_each_chunk(_counts, labels, 1, None)).tolist()
    parts, taken, skipped = [], 0, 0
    for chunk, length, count in zip(chunks, lengths, counts, strict=True):
        own = chosen.data[taken : taken + count]
        other = None if rest is None else rest[skipped : skipped + length - count]
        parts.append(cluster.task(_interleave, chunk, dtype, own, other))
        taken, skipped = taken + count, skipped + length - count
    return cluster.joined(parts, lengths, chosen.data, (), dtype)
