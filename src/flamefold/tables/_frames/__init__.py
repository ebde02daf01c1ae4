"""Data frames, matrices and tables on disk, behind one interface of named columns."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from flamefold.tables._frames.dataframe import DataFrame
from flamefold.tables._frames.frame import Column, Computed, Editable, Frame, Kind
from flamefold.tables._frames.matrix import Matrix
from flamefold.tables._frames.on_disk import TableOnDisk

__all__ = ["Column", "Computed", "DataFrame", "Editable", "Frame", "Kind", "Matrix", "as_frame"]


def as_frame(X: Any, name: str = "X", labels: Sequence[str] | None = None) -> Frame:
    """The columns of any input. `labels` name those of a matrix, if it has that many."""
    if isinstance(X, np.ndarray):
        return Matrix(X, name, labels)
    if TableOnDisk.suits(X):
        return TableOnDisk(X)
    if isinstance(X, pa.RecordBatch):
        return DataFrame.of_batch(X)
    wrapped = nw.from_native(X, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise ValueError(f"{name} is a lazy data frame; collect it first.")
    if isinstance(wrapped, nw.Series):
        wrapped = wrapped.alias(wrapped.name or "x0").to_frame()
    return DataFrame(wrapped) if isinstance(wrapped, nw.DataFrame) else Matrix(X, name, labels)
