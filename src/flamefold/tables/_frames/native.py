"""Handing columns back to pandas, Polars and PyArrow without copying them."""

from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa


def _for_pandas(column: Any, like: nw.DataFrame[Any]) -> Any:
    pd, index = like.implementation.to_native_namespace(), like.to_native().index
    if isinstance(column, nw.Series):  # Before version 3, pandas does not copy on writing.
        return column.to_native().copy(deep=int(pd.__version__.partition(".")[0]) < 3)
    if isinstance(column, np.ndarray):
        return column
    return column.to_pandas().set_axis(index)


def _for_polars(column: Any, like: nw.DataFrame[Any]) -> Any:
    pl = like.implementation.to_native_namespace()
    if isinstance(column, nw.Series):
        return column.to_native()
    if isinstance(column, np.ndarray):
        return pl.Series(column, nan_to_null=_has_nan(column))
    if pa.types.is_dictionary(column.type) and column.type.ordered:
        return pl.Series(column.dictionary, dtype=pl.Enum(column.dictionary.to_pylist())).gather(
            pl.Series(column.indices)
        )
    return pl.Series(column)


def _for_arrow(column: Any) -> Any:
    if isinstance(column, np.ndarray):
        return pa.array(column, from_pandas=_has_nan(column))
    return column.to_native() if isinstance(column, nw.Series) else column


def _has_nan(column: np.ndarray) -> bool:
    return bool(np.isnan(column.min(initial=0)))


def assemble(columns: Mapping[Any, Any], like: nw.DataFrame[Any]) -> Any:
    """A table of the same library and index, from its series, Arrow arrays and NumPy floats."""
    library = like.implementation.to_native_namespace()
    if like.implementation.is_pyarrow():
        return pa.table({name: _for_arrow(column) for name, column in columns.items()})
    if like.implementation.is_polars():
        return library.DataFrame({name: _for_polars(c, like) for name, c in columns.items()})
    series = {name: _for_pandas(column, like) for name, column in columns.items()}
    return library.DataFrame(series, index=like.to_native().index, copy=False)
