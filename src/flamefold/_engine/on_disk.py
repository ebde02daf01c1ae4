"""A matrix that is read a slice of rows at a time, made to index like an array."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class OnDisk:
    """`self[start:stop, ...]` reads rows; `self[:, columns]` only chooses columns."""

    matrix: Any
    choices: tuple[Any, ...] = ()

    @staticmethod
    def suits(X: Any) -> bool:
        """An HDF5 dataset, say, or the matrix of a `flamefold.io.Table`."""
        described = isinstance(getattr(X, "dtype", None), np.dtype) and hasattr(X, "shape")
        return described and len(X.shape) == 2 and not isinstance(X, np.ndarray)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.matrix.dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.matrix.shape[0], *self._choose(np.empty((0, self.matrix.shape[1]))).shape[1:])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, index: tuple[slice, Any]) -> Any:
        rows, columns = index
        if columns is ...:
            return self._choose(np.asarray(self.matrix[rows]))
        return OnDisk(self.matrix, (*self.choices, columns))

    def _choose(self, block: np.ndarray) -> np.ndarray:
        for columns in self.choices:
            block = block[:, columns]
        return block
