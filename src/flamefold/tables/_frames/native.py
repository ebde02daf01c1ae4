"""Building a pandas, Polars or PyArrow table from columns without copying them."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from flamefold.tables._frames.frame import Computed

WIDE = 16  # From this many columns on, pandas gets a matrix whole, as one block.


def _for_pandas(column: Any, pd: Any, index: Any) -> Any:
    if isinstance(column, nw.Series):  # Before version 3, pandas does not copy on writing.
        return column.to_native().copy(deep=int(pd.__version__.partition(".")[0]) < 3)
    if isinstance(column, Computed):
        return _values(column)
    return column.to_pandas().set_axis(index)


def _for_polars(column: Any, pl: Any) -> Any:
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
    return column.nullable and bool(np.isnan(_values(column).min(initial=0)))


def _matrix_run(numbered: tuple[int, tuple[Any, Any]]) -> tuple[int, int] | None:
    """The same for neighbours that are neighbours in a wide matrix too."""
    place, (_, column) = numbered
    if isinstance(column, Computed) and column.rows.width >= WIDE:
        return id(column.rows), column.place - place
    return None


def _pandas_frame(columns: Sequence[tuple[Any, Any]], like: nw.DataFrame[Any]) -> Any:
    pd, index = like.implementation.to_native_namespace(), like.to_native().index
    parts = []
    for source, numbered in groupby(enumerate(columns), _matrix_run):
        run = dict(pair for _, pair in numbered)
        if source is None:
            series = {label: _for_pandas(column, pd, index) for label, column in run.items()}
            parts.append(pd.DataFrame(series, index, copy=False))
        else:
            first = next(iter(run.values()))
            matrix = first.rows.data[:, first.place : first.place + len(run)]
            parts.append(pd.DataFrame(matrix, index, pd.Index(list(run)), copy=False))
    return parts[0] if len(parts) == 1 else pd.concat(parts, axis=1)


def assemble(columns: Sequence[tuple[Any, Any]], like: nw.DataFrame[Any]) -> Any:
    """A table of the same library and index, from labelled series, Arrow arrays and `Computed`."""
    if like.implementation.is_pyarrow():
        return pa.table({label: _for_arrow(column) for label, column in columns})
    if like.implementation.is_polars():
        pl = like.implementation.to_native_namespace()
        return pl.DataFrame({label: _for_polars(column, pl) for label, column in columns})
    return _pandas_frame(columns, like)


def take_rows(table: nw.DataFrame[Any], rows: np.ndarray) -> Any:
    """The native table of the rows with these ascending numbers."""
    try:
        return table[rows].to_native()
    except pa.ArrowNotImplementedError:
        columns = [(series.name, _take_values(series, rows)) for series in table.iter_columns()]
        return assemble(columns, table.drop(table.columns)[rows])


def _take_values(series: nw.Series[Any], rows: np.ndarray) -> Any:
    """Arrow cannot pick from some types, such as `string_view`, but it can slice any."""
    try:
        return series[rows]
    except pa.ArrowNotImplementedError:
        values = pa.chunked_array([series.to_arrow()]).combine_chunks()
        runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
        slices = [values[run[0] : run[-1] + 1] for run in runs if len(run)]
        taken = pa.concat_arrays(slices or [values[:0]])
    if series.implementation.is_pyarrow():
        return taken
    pd, own = series.implementation.to_native_namespace(), series.to_native()
    return nw.from_native(pd.Series(taken, own.index[rows], own.dtype), series_only=True)
