"""A table that is read a batch at a time, such as a `flamefold.io.Table`, to fit on."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from flamefold._engine import Rows, as_rows
from flamefold.tables._frames.dataframe import DataFrame
from flamefold.tables._frames.frame import CODES, Frame

BATCH_ROWS = 2**19


@dataclass(frozen=True)
class _OnDemand:
    """A vector for `Rows`, whose blocks are made by `read(start, stop)` when they are needed."""

    read: Callable[[int, int], np.ndarray]
    shape: tuple[int]
    ndim = 1

    def __getitem__(self, index: tuple[slice, Any]) -> np.ndarray:
        return self.read(index[0].start, index[0].stop)


class TableOnDisk(Frame):
    @staticmethod
    def suits(X: Any) -> bool:
        return all(hasattr(type(X), name) for name in ("batch", "matrix", "__len__"))

    def __init__(self, table: Any) -> None:
        self._table, self.length = table, len(table)
        self.kinds = DataFrame.of_batch(table.batch(0, 0)).kinds

    def _batch(self, name: str, start: int, stop: int) -> DataFrame:
        return DataFrame.of_batch(self._table.batch(start, stop, [name]))

    def matrix(self, names: Sequence[str]) -> Rows:
        return as_rows(self._table.matrix(names))

    def tally(self, name: str, limit: float) -> Mapping[Any, int] | None:
        total: Counter[Any] = Counter()
        for start in range(0, self.length, BATCH_ROWS):
            tally = self._batch(name, start, start + BATCH_ROWS).tally(name, limit)
            total.update(tally)
            if tally is None or len(+total) > limit:
                return None
        return total

    def codes(self, name: str, levels: Sequence[Any]) -> Rows:
        def read(start: int, stop: int) -> np.ndarray:
            return self._batch(name, start, stop).codes(name, levels).on_host()

        return Rows(_OnDemand(read, (self.length,)), CODES)
