"""Sorting rows into groups by a label from 0 to `groups − 1`. A negative label is no group."""

import itertools

import numpy as np

from flamefold._engine.devices import (
    HOST,
    Array,
    accelerated,
    all_finite,
    beside,
    device_of,
    namespace,
    to_host,
)
from flamefold._engine.faults import NotFinite
from flamefold._engine.rows import CHEAP, FIRST_ROW, Rows
from flamefold._engine.threads import in_parallel

FEW = 3  # For so few groups, a pass for each is quicker than a sort.
LONG_ROW = 320  # bytes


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


def _sorted(labels: Rows, groups: int, values: Rows | None) -> tuple[list[int], Array, Array]:
    """The borders between the groups, and the rows' numbers and values, sorted by group."""
    device = device_of((values or labels).data)
    fewest = CHEAP // 2 // (4 + (values.width if values else 0))

    def count(block: Array, first_row: int, _: Array) -> tuple[int, np.ndarray]:
        return first_row, count_labels(block, groups)

    counted = labels.each(device, count, FIRST_ROW, values, fewest=fewest)
    first_rows, tallies = zip(*counted, strict=True)
    counts = np.array(tallies)
    borders = np.concatenate([[0], np.cumsum(counts.sum(axis=0))]).tolist()
    starts = dict(zip(first_rows, borders[:-1] + np.cumsum(counts, axis=0) - counts, strict=True))
    places = device.empty((borders[-1],), np.int64)
    out: Array = None if values is None else device.empty((borders[-1], values.width), values.dtype)

    def place(block: Array, first_row: int, rows: Array) -> None:
        if not place_rows(block, places, starts[first_row], first_row, rows, out):
            raise NotFinite

    for _ in labels.each(device, place, FIRST_ROW, values, fewest=fewest):
        pass
    return borders, places, out


def _sorted_by_fetching(labels: Rows, groups: int, values: Rows) -> tuple[list[int], Array, Array]:
    """The same, for long rows in memory, which are sooner fetched in order than sent."""
    borders, places, _ = _sorted(labels, groups, None)
    out = HOST.empty((len(places), values.width), values.dtype)
    step = CHEAP // 2 // values.width + 1

    def fetch(start: int) -> bool:
        numbers = places[start : start + step] - labels.first_row
        return bool(HOST.run("take_rows", numbers, out[start : start + step], values.data))

    if all(list(in_parallel(fetch, range(0, len(places), step)))):
        return borders, places, out
    return _sorted(labels, groups, values)  # This finds the fault.


def _has_long_rows(values: Rows) -> bool:
    data = values.data
    if not isinstance(data, np.ndarray) or isinstance(data.base, np.memmap):
        return False
    return data.dtype == values.dtype and data.flags.c_contiguous and data[0].nbytes >= LONG_ROW


def split(labels: Rows, groups: int, values: Rows | None = None) -> tuple[list[Array], list[Array]]:
    """For each group, the numbers of its rows in order, and those rows of `values` if given."""
    if labels.lazy or (values is not None and values.lazy):
        from flamefold._engine import cluster

        return cluster.split(labels, groups, values)
    if values and groups > FEW and device_of(labels.data) is HOST and _has_long_rows(values):
        borders, places, out = _sorted_by_fetching(labels, groups, values)
    else:
        borders, places, out = _sorted(labels, groups, values)
    spans = [slice(*span) for span in itertools.pairwise(borders)]
    return [places[span] for span in spans], [out[span, :] for span in spans if values]
