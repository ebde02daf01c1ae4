"""Exact neighbour distances on Dask.

Space is cut into regions with about as many points each. A region searches its own points, and asks
another only for the rows whose k-th distance reaches that region's box. Points travel between
workers as host arrays; each worker searches on its own device.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import dask
import numpy as np

from flamefold._engine import Array, Rows, devices, split, to_host
from flamefold._engine.cluster import chunks_of, joined, task
from flamefold._engine.exchange import Message, exchange
from flamefold._neighbors.regions import plan_regions, region_of
from flamefold._neighbors.trees import KeptTree, kind_of_tree, search_work
from flamefold._summaries.moments import moments
from flamefold._summaries.thinning import thin_sample

REGION_VALUES = 2**22  # A region's coordinates, unless the data's own chunks are larger.
SLACK = 1 + 1e-12  # Round-off may make a row ask needlessly, but never keep it from asking.


class _Parcel(NamedTuple):
    sender: int
    rows: Array  # the sender's numbers for the points
    values: Array


@dataclass(frozen=True)
class _Region:
    senders: list[tuple[int, np.ndarray]]  # each chunk, and its numbers for its share of the points
    points: np.ndarray
    tree: KeptTree
    unit: float
    found: np.ndarray
    box: np.ndarray

    def __sizeof__(self) -> int:
        """Dask asks, to run the later stages where the region is."""
        return 4 * self.points.nbytes + self.found.nbytes


def _post(chunk: Rows, number: int, cuts: Any, regions: int) -> list[Message]:
    points = chunk.on_host()
    labels = Rows(region_of(points, chunk.first_row, cuts), np.dtype(np.int64))
    pieces = zip(*split(labels, regions, Rows(points, chunk.dtype)), strict=True)
    return [
        (i, _Parcel(number, rows, values)) for i, (rows, values) in enumerate(pieces) if len(rows)
    ]


def _placed(points: np.ndarray, k: int, on_gpu: bool) -> Rows:
    """A region's points, on the device that searches them."""
    rows = Rows(devices.gpu.take(points) if on_gpu else points, points.dtype)
    return rows.resident(search_work(len(rows), rows.width, k))


def _search(parcels: list[_Parcel], k: int, unit: float, on_gpu: bool) -> _Region | None:
    if not parcels:
        return None
    points = np.concatenate([parcel.values for parcel in parcels])
    summary = moments(Rows(points, points.dtype))
    box = np.array([summary.minimum, summary.maximum])
    rows, kept = _placed(points, k, on_gpu), KeptTree()
    found = to_host(kept.get(rows, unit, kind_of_tree(rows)).search(None, k + 1, np.float64))
    senders = [(parcel.sender, parcel.rows) for parcel in parcels]
    return _Region(senders, points, kept, unit, found, box)


def _box(region: _Region | None) -> np.ndarray | None:
    return None if region is None else region.box


def _ask(
    region: _Region | None, own: int, boxes: list[np.ndarray | None], unit: float
) -> list[Message]:
    """Send each row that reaches other regions to those, and to its own for the whole list."""
    if region is None:
        return []
    points, reach, messages = region.points, region.found[:, 0], []
    furthest = reach.max() * SLACK
    asking = np.zeros(len(points), bool)
    for other, box in enumerate(boxes):
        if box is None or other == own:
            continue
        apart = np.maximum(box[0] - region.box[1], region.box[0] - box[1])
        axis = np.argmax(apart)  # One axis rules out most rows.
        if apart[axis] < furthest:
            x, (low, high) = points[:, axis], box[:, axis]
            rows = np.flatnonzero((x >= low - furthest) & (x <= high + furthest))
            near = points.take(rows, axis=0)
            gaps = np.linalg.norm((near - np.clip(near, *box)) * unit, axis=1)
            rows = rows[gaps < reach[rows] * unit * SLACK]
            asking[rows] = True
            messages.append((other, _Parcel(own, rows, points[rows])))
    messages.append((own, _Parcel(own, np.flatnonzero(asking), points[asking])))
    return [message for message in messages if len(message[1].rows)]


def _answer(region: _Region, questions: list[_Parcel], k: int, on_gpu: bool) -> list[Message]:
    if not questions:
        return []
    own = _placed(region.points, k, on_gpu)
    tree = region.tree.get(own, region.unit, kind_of_tree(own))

    def nearest(points: np.ndarray) -> np.ndarray:
        return to_host(tree.search(Rows(points), k + 1, np.float64, listed=True))

    return [(sender, (rows, nearest(points))) for sender, rows, points in questions]


def _settle(region: _Region | None, answers: list[tuple[np.ndarray, np.ndarray]]) -> list[Message]:
    """Merge the answers, and send each row's result back to its chunk."""
    if region is None:
        return []
    found = region.found.copy()
    if answers:
        asked = np.unique(np.concatenate([rows for rows, _ in answers]))
        best = np.full((len(asked), answers[0][1].shape[1]), np.inf)
        for rows, distances in answers:
            places = np.searchsorted(asked, rows)
            best[places] = np.sort(np.hstack([best[places], distances]))[:, : best.shape[1]]
        found[asked, 0], found[asked, 1] = best[:, -1], best[:, 1:].mean(axis=1)
    parts = np.split(found, np.cumsum([len(rows) for _, rows in region.senders[:-1]], dtype=int))
    return [
        (chunk, (rows, part)) for (chunk, rows), part in zip(region.senders, parts, strict=True)
    ]


def _collect(results: list[tuple[np.ndarray, np.ndarray]], dtype: np.dtype, on_gpu: bool) -> Array:
    out = np.empty((sum(len(rows) for rows, _ in results), 2), dtype, order="F")
    for rows, found in results:
        out[rows, 0], out[rows, 1] = found.T
    return devices.gpu.take(out) if on_gpu else out


def _count_regions(rows: Rows, chunks: int) -> int:
    """As few as fill the workers and fit in them, since borders between regions cost time."""
    client: Any = getattr(dask.base.get_scheduler(), "__self__", None)
    threads = sum(client.nthreads().values()) if hasattr(client, "nthreads") else chunks
    return min(max(math.ceil(len(rows) * rows.width / REGION_VALUES), threads, 2), chunks)


def search(rows: Rows, k: int, unit: float) -> Array:
    chunks, lengths = chunks_of(rows)
    regions, on_gpu = range(_count_regions(rows, len(chunks))), devices.gpu.holds(rows.data._meta)
    cuts = plan_regions(thin_sample(rows, 1024 * len(regions)), len(regions))
    posted = [task(_post, chunk, i, cuts, len(regions)) for i, chunk in enumerate(chunks)]
    searched = [task(_search, parcels, k, unit, on_gpu) for parcels in exchange(posted, regions)]
    boxes = dask.delayed(list)([task(_box, region) for region in searched])
    asked = exchange(
        [task(_ask, region, i, boxes, unit) for i, region in enumerate(searched)], regions
    )
    answers = exchange(
        [task(_answer, *pair, k, on_gpu) for pair in zip(searched, asked, strict=True)], regions
    )
    settled = [task(_settle, *pair) for pair in zip(searched, answers, strict=True)]
    parts = [
        task(_collect, results, rows.dtype, on_gpu)
        for results in exchange(settled, range(len(chunks)))
    ]
    return joined(parts, lengths, rows.data, (2,), rows.dtype)
