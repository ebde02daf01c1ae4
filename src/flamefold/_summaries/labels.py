"""Which labels a vector has, how often, and renumbering them."""

import numpy as np

from flamefold._core.libraries import is_lazy
from flamefold._engine import (
    FIRST_ROW,
    Array,
    ArrayLike,
    Rows,
    accelerated,
    as_integers,
    count_labels,
    device_of,
    extremes,
    namespace,
    to_device,
    to_host,
)
from flamefold._engine.devices import numpy_dtype
from flamefold._engine.extremes import span_of
from flamefold._summaries.categories import look_up
from flamefold._summaries.counts import Counts

SMALL = 2**16  # Labels from 0 up to this index a table; others are searched for.


def _count(block: Array) -> Counts:
    low, high = span_of(block)
    if low >= 0 and high < SMALL and numpy_dtype(block) != np.uint64:
        counts = count_labels(block, int(high) + 1)
        present = counts.nonzero()[0]
        return Counts(present, counts[present])
    return Counts.of(block)


def label_counts(labels: Rows) -> Counts:
    return labels.reduce(_count)


def _relabel(block: Array, out: Array, old: np.ndarray | None, new: np.ndarray) -> None:
    places = (
        block if old is None else namespace(block).searchsorted(to_device(old, like=block), block)
    )
    look_up(places, out[:, None], new[:, None])


def relabel(labels: Rows, old: np.ndarray, new: np.ndarray, out: Array = None) -> Rows:
    """`new[i]` for `old[i]`, in `out` or a copy, where `old` lists all the labels in order."""
    if old[0] < 0 or old[-1] >= SMALL:
        return labels.map(_relabel, old, new, out=out, dtype=new.dtype)
    table = np.zeros(old[-1] + 1, np.int64)
    table[old] = new
    return labels.map(_relabel, None, table, out=out)


@accelerated(cpu="swap_labels")
def swap_labels(labels: Array, out: Array, old: np.ndarray, new: np.ndarray) -> None:
    swapped = labels
    for label, replacement in zip(old.tolist(), new.tolist(), strict=True):
        swapped = namespace(labels).where(labels == label, replacement, swapped)
    out[...] = swapped


def consecutive(labels: Rows, out: Array = None) -> tuple[Rows, Counts]:
    """The labels renumbered from 0 without gaps (themselves, if they are), and their counts."""
    found = label_counts(labels)
    if found.values[0] == 0 and found.values[-1] == len(found) - 1:
        return labels, found
    return relabel(labels, found.values, np.arange(len(found)), out), found


def as_row_numbers(indices: ArrayLike, name: str, rows: int) -> Array:
    """Numbers under `rows`, or a mask of them, as sorted numbers on their own device."""
    if is_lazy(indices):
        indices = indices.compute()
    if (indices.shape if hasattr(indices, "shape") else np.shape(indices))[:1] == (0,):
        return np.empty(0, np.int64)
    vector = as_integers(indices, name)
    device = device_of(vector.data)
    if numpy_dtype(vector.data).kind == "b":
        return device.xp.nonzero(as_integers(vector, name, length=rows).gather(device))[0]
    span = extremes(vector)
    if span.minimum < 0 or span.maximum >= rows:
        stray = span.minimum if span.minimum < 0 else span.maximum
        raise ValueError(f"{name} must hold numbers from 0 to {rows - 1}, not {stray}.")
    return device.xp.sort(vector.gather(device), stable=False)


def _unlabel(block: Array, out: Array, first_row: int, numbers: Array, keep: bool) -> None:
    span = to_device([first_row, first_row + block.shape[0]], like=numbers)
    start, stop = to_host(namespace(numbers).searchsorted(numbers, span)).tolist()
    device, xp = device_of(block), namespace(block)
    listed = xp.zeros(block.shape, dtype=xp.bool, device=block.device)
    device.put(listed, device.take(numbers[start:stop]) - first_row, True)
    out[...] = xp.where(listed == keep, block, -1)


def restricted(labels: Rows, numbers: Array, *, keep: bool) -> Rows:
    """A copy with −1 for the rows in `numbers`, or for all the others if `keep`."""
    return labels.map(_unlabel, FIRST_ROW, numbers, keep)
