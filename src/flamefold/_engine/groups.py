"""Sorting rows into groups by a label from 0 to `groups − 1`. A negative label is no group."""

import itertools

import numpy as np

from flamefold._engine.devices import (
    Array,
    accelerated,
    all_finite,
    beside,
    device_of,
    namespace,
    to_host,
)
from flamefold._engine.faults import NotFinite
from flamefold._engine.rows import FIRST_ROW, Rows

FEW = 3  # For so few groups, a pass for each is quicker than a sort.


@accelerated
def count_labels(labels: Array, groups: int) -> np.ndarray:
    xp = namespace(labels)
    if groups <= FEW:
        return np.array([int(xp.count_nonzero(labels == group)) for group in range(groups)])
    ordered = xp.sort(xp.astype(labels, xp.int64))
    return np.diff(to_host(xp.searchsorted(ordered, beside(labels, np.arange(groups + 1)))))


@accelerated
def place_rows(
    labels: Array, places: Array, starts: np.ndarray, first_row: int, values: Array, out: Array
) -> bool:
    """Write each row's number to `places` and its values to `out`, a group's from its start on."""
    xp, counts = namespace(labels), count_labels(labels, len(starts))
    if len(starts) <= FEW:
        order = xp.concat([xp.nonzero(labels == group)[0] for group in range(len(starts))])
    else:
        order = xp.argsort(labels, stable=True)[labels.shape[0] - int(counts.sum()) :]
    shifts = beside(labels, starts - (np.cumsum(counts) - counts))
    groups = xp.astype(xp.take(labels, order), xp.int64)
    targets = xp.arange(order.shape[0], device=order.device) + xp.take(shifts, groups)
    device_of(labels).put(places, targets, order + first_row)
    if values is not None:
        device_of(labels).put(out, targets, xp.take(values, order, axis=0))
    return values is None or all_finite(values)


def split(labels: Rows, groups: int, values: Rows | None = None) -> tuple[list[Array], list[Array]]:
    """For each group, the numbers of its rows in order, and those rows of `values` if given."""
    if labels.lazy or (values is not None and values.lazy):
        from flamefold._engine import cluster

        return cluster.split(labels, groups, values)
    device = device_of((values or labels).data)

    def count(block: Array, first_row: int, _: Array) -> tuple[int, np.ndarray]:
        return first_row, count_labels(block, groups)

    first_rows, tallies = zip(*labels.each(device, count, FIRST_ROW, values), strict=True)
    counts = np.array(tallies)
    borders = np.concatenate([[0], np.cumsum(counts.sum(axis=0))]).tolist()
    starts = dict(zip(first_rows, borders[:-1] + np.cumsum(counts, axis=0) - counts, strict=True))
    places = device.empty((borders[-1],), np.int64)
    out: Array = None if values is None else device.empty((borders[-1], values.width), values.dtype)

    def place(block: Array, first_row: int, rows: Array) -> None:
        if not place_rows(block, places, starts[first_row], first_row, rows, out):
            raise NotFinite

    for _ in labels.each(device, place, FIRST_ROW, values):
        pass
    spans = [slice(*span) for span in itertools.pairwise(borders)]
    return [places[span] for span in spans], [out[span, :] for span in spans if values]
