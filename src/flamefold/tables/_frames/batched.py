"""A `flamefold.io.Table` or a job's data, which is read a batch at a time, to fit on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from flamefold._columns.matrix import Matrix
from flamefold._core.libraries import is_lazy
from flamefold._engine import Rows, as_rows
from flamefold.tables._frames.dataframe import DataFrame
from flamefold.tables._frames.frame import CODES, Frame

BATCH_ROWS = 2**19


class BatchedFrame(Frame):
    """`columns` maps the frame's names to those of the source.

    Levels are counted in this process. Numbers that must meet them are read `here` too, even if the
    source is on a cluster.
    """

    def __init__(self, source: Any, columns: Mapping[str, str], here: bool = False) -> None:
        self.source, self.columns, self._here = source, columns, here
        self.length = len(source)
        self.kinds = DataFrame.of_batch(self.batch(list(columns), 0, 0)).kinds

    def batch(self, names: list[str], start: int, stop: int) -> Any:
        found = self.source.batch(start, stop, [self.columns[name] for name in names])
        return found.rename_columns(names)

    def matrix(self, names: Sequence[str]) -> Rows:
        matrix = self.source.matrix([self.columns[name] for name in names])
        if self._here and is_lazy(matrix):
            matrix = Matrix(partial(_fetch, matrix), self.length, range(len(names)), matrix.dtype)
        return as_rows(matrix)

    def tally(self, name: str, limit: float) -> Mapping[Any, int] | None:
        total: Counter[Any] = Counter()
        for start in range(0, self.length, BATCH_ROWS):
            part = DataFrame.of_batch(self.batch([name], start, start + BATCH_ROWS))
            tally = part.tally(name, limit)
            total.update(tally)
            if tally is None or np.count_nonzero(list(total.values())) > limit:
                return None
        return total

    def codes(self, name: str, levels: Sequence[Any]) -> Rows:
        def read(names: list[str], start: int, stop: int) -> np.ndarray:
            part = DataFrame.of_batch(self.batch(names, start, stop))
            return part.codes(name, levels).on_host()[:, None]

        return Rows(Matrix(read, self.length, name, CODES), CODES)


def _fetch(lazy: Any, columns: list[int], start: int, stop: int) -> np.ndarray:
    return Rows(lazy[start:stop], lazy.dtype).on_host()[:, columns]
