"""Exchanging columns with pandas, Polars and PyArrow without copying them."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from flamefold.tables._frames.frame import Computed


def _for_pandas(column: Any, like: nw.DataFrame[Any]) -> Any:
    pd, index = like.implementation.to_native_namespace(), like.to_native().index
    if isinstance(column, nw.Series):  # Before version 3, pandas does not copy on writing.
        return column.to_native().copy(deep=int(pd.__version__.partition(".")[0]) < 3)
    if isinstance(column, Computed):
        return _values(column)
    return column.to_pandas().set_axis(index)


def _for_polars(column: Any, like: nw.DataFrame[Any]) -> Any:
    pl = like.implementation.to_native_namespace()
    if isinstance(column, nw.Series):
        return column.to_native()
    if isinstance(column, Computed):
        return pl.Series(_values(column), nan_to_null=_needs_nulls(column))
    if pa.types.is_dictionary(column.type) and column.type.ordered:
        return pl.Series(column.dictionary, dtype=pl.Enum(column.dictionary.to_pylist())).gather(
            pl.Series(column.indices)
        )
    return pl.Series(column)


def _for_arrow(column: Any) -> Any:
    if isinstance(column, Computed):
        return pa.array(_values(column), from_pandas=_needs_nulls(column))
    return column.to_native() if isinstance(column, nw.Series) else column


def _values(column: Computed) -> np.ndarray:
    return column.rows.data[:, column.place]


def _needs_nulls(column: Computed) -> bool:
    return column.nullable and has_nan(_values(column))


def has_nan(values: np.ndarray) -> bool:
    return bool(np.isnan(values.min(initial=0)))


def as_one_array(columns: Sequence[np.ndarray]) -> np.ndarray | None:
    """The columns side by side, if they lie evenly spaced in one array, as they do in pandas."""
    first, steps = columns[0], set(np.diff([column.ctypes.data for column in columns]).tolist())
    layouts = {(id(column.base), column.dtype, column.strides) for column in columns}
    if not isinstance(first.base, np.ndarray) or len(layouts) > 1 or len(steps) > 1:
        return None
    shape, strides = (len(first), len(columns)), (*first.strides, *steps)
    return np.lib.stride_tricks.as_strided(first, shape, strides, writeable=False)


def assemble(columns: Mapping[Any, Any], like: nw.DataFrame[Any]) -> Any:
    """A table of the same library and index, from its series, Arrow arrays and computed columns."""
    library = like.implementation.to_native_namespace()
    if like.implementation.is_pyarrow():
        return pa.table({name: _for_arrow(column) for name, column in columns.items()})
    if like.implementation.is_polars():
        return library.DataFrame({name: _for_polars(c, like) for name, c in columns.items()})
    series = {name: _for_pandas(column, like) for name, column in columns.items()}
    return library.DataFrame(series, index=like.to_native().index, copy=False)
