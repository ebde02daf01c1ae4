"""Numeric columns as the matrix that the algorithms consume."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from flamefold.io._convert import Array, to_numpy
from flamefold.io._stores import Column, read_columns, view_columns


class Matrix:
    """Columns that are read on demand: `matrix[start:stop]` is a 2-D array, NaN where missing.

    Threads may slice it at the same time. `numpy.asarray(matrix)` loads all of it.
    """

    ndim = 2

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self.shape = (columns[0].store.n_rows, len(columns))
        single = all(column.type in (pa.float16(), pa.float32()) for column in columns)
        self.dtype = np.dtype(np.float32 if single else np.float64)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Array:
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise TypeError("a Matrix is read by row range, as matrix[start:stop]")
        start, stop, _ = rows.indices(len(self))
        stop = max(start, stop)
        view = view_columns(self._columns, start, stop)
        if view is not None:
            return np.require(view, self.dtype, "A")
        store, positions = self._columns[0].store, [column.position for column in self._columns]
        if all(column.store is store for column in self._columns):
            low = min(positions)
            around = list(range(low, max(positions) + 1))
            view = store.view(around, start, stop) if len(around) < 2 * len(positions) else None
            if view is not None and view.strides[1] == view.itemsize:  # a matrix less a few columns
                return np.require(view.take(np.subtract(positions, low), axis=1), self.dtype)
        block = np.empty((stop - start, self.shape[1]), self.dtype, order="F")
        for index, values in enumerate(read_columns(self._columns, start, stop)):
            block[:, index] = to_numpy(values)
        return block

    def __array__(self, dtype: None = None, copy: bool | None = None) -> Array:
        return np.array(self[:], dtype, copy=copy or None)


def as_matrix(columns: Sequence[Column]) -> Array | Matrix:
    """A view of `columns` if they lie in memory or on disk as a matrix of floats, else a Matrix."""
    matrix = Matrix(columns)
    view = view_columns(columns, 0, len(matrix))
    usable = view is not None and view.dtype == matrix.dtype and view.flags.aligned
    return view if view is not None and usable else matrix
