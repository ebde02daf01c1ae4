"""Data frames, matrices and tables on disk, behind one interface of named columns."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from flamefold._columns.table import Table
from flamefold.tables._frames.array import ArrayFrame
from flamefold.tables._frames.batched import BatchedFrame
from flamefold.tables._frames.dataframe import DataFrame
from flamefold.tables._frames.frame import Column, Computed, Editable, Frame, Kind

__all__ = ["Column", "Computed", "DataFrame", "Editable", "Frame", "Kind", "as_frame"]


def as_frame(X: Any, name: str = "X", labels: Sequence[str] | None = None) -> Frame:
    """The columns of any input. `labels` name those of a matrix, if it has that many."""
    if isinstance(X, Frame):
        return X
    if isinstance(X, np.ndarray):
        return ArrayFrame(X, name, labels)
    if isinstance(X, Table):
        return BatchedFrame(X, {name: name for name in X.names})
    if isinstance(X, pa.RecordBatch):
        return DataFrame.of_batch(X)
    wrapped = nw.from_native(X, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise ValueError(f"{name} is a lazy data frame; collect it first.")
    if isinstance(wrapped, nw.Series):
        wrapped = wrapped.alias(wrapped.name or "x0").to_frame()
    return DataFrame(wrapped) if isinstance(wrapped, nw.DataFrame) else ArrayFrame(X, name, labels)
