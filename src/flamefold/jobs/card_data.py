"""A job's columns on a GPU, so that each crosses the bus at most once."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import pyarrow as pa

from flamefold import io
from flamefold._columns.scratch import Scratch
from flamefold._core import settings
from flamefold._engine import Array, Work, devices, to_device, transfers
from flamefold._engine.dispatch import Place, place_for
from flamefold.jobs.data import LocalData, OnBatch


def belongs_on_card(rows: int, columns: int, work: Work) -> bool:
    """Whether a job should keep its columns there. A step may need a second copy of those."""
    size = 8 * rows * columns
    return place_for("the job", size, replace(work, room=work.room + size)) is Place.CARD


class CardData(LocalData):
    """Keeps a copy on the card of each column that a step has read or made there.

    The host's table stays complete, for writing and for a step that falls back to the CPU.
    """

    def __init__(self, source: io.Table, scratch: Scratch) -> None:
        super().__init__(source, scratch)
        #: Matrices on the card, and for each column its matrix's number and its place in that.
        self._matrices: list[Array] = []
        self._places: dict[str, tuple[int, int]] = {}

    def close(self) -> None:
        self._matrices.clear()
        self._places.clear()
        devices.gpu.release_memory()

    def _remember(self, columns: Sequence[str], matrix: Array) -> None:
        self._places |= {name: (len(self._matrices), i) for i, name in enumerate(columns)}
        self._matrices.append(matrix)

    def matrix(self, columns: Sequence[str]) -> Array:
        on_host, xp = super().matrix(columns), devices.gpu.xp
        if settings.backend() == "cpu":
            return on_host
        if missing := [column for column in columns if column not in self._places]:
            source = super().matrix(missing)
            self._remember(missing, transfers.upload(devices.gpu, source, source.dtype))
        parts = []
        for number, run in groupby(columns, lambda column: self._places[column][0]):
            part = _some_columns(self._matrices[number], [self._places[name][1] for name in run])
            parts.append(xp.astype(part, getattr(xp, on_host.dtype.name), copy=False))
        return parts[0] if len(parts) == 1 else xp.concat(parts, axis=1)

    def add(self, new: Sequence[str], matrix: Array) -> None:
        super().add(new, matrix)
        if devices.gpu.holds(matrix):
            self._remember(new, matrix)

    def extend(
        self, function: OnBatch[list[pa.Array]], columns: Sequence[str], new: Sequence[str]
    ) -> None:
        super().extend(function, columns, new)
        for column in new:  # The spare column is replaced again and again.
            self._places.pop(column, None)

    def restrict(self, choice: Array) -> None:
        kept = []
        if devices.gpu.holds(choice) and settings.backend() != "cpu":
            kept = [devices.gpu.xp.take(matrix, choice, axis=0) for matrix in self._matrices]
        super().restrict(choice)
        self._matrices = kept
        self._places = dict(self._places) if kept else {}


def _some_columns(matrix: Array, places: list[int]) -> Array:
    """A view if they lie side by side, and otherwise a copy."""
    if places == list(range(places[0], places[-1] + 1)):
        return matrix[:, places[0] : places[-1] + 1]
    return devices.gpu.xp.take(matrix, to_device(places, like=matrix), axis=1)
