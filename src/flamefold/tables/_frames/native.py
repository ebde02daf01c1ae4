"""Building a pandas, Polars or PyArrow table from columns without copying them."""

from collections.abc import Sequence
from functools import reduce
from itertools import groupby
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from flamefold.tables._frames.frame import Computed

WIDE = 16  # From this many columns on, a matrix is handed over whole.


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
    return column.nullable and bool(np.isnan(_values(column).min(initial=0)))


def _source(numbered: tuple[int, tuple[Any, Any]]) -> tuple[int, int] | None:
    """The same for neighbours that are neighbours in a wide matrix too, and have no nulls."""
    place, (_, column) = numbered
    if (
        isinstance(column, Computed)
        and column.rows.data.shape[1] >= WIDE
        and not _needs_nulls(column)
    ):
        return id(column.rows), column.place - place
    return None


def _table(run: dict[Any, Any], is_matrix: bool, like: nw.DataFrame[Any]) -> Any:
    """Some of the columns in a pandas or a Polars table."""
    library, first = like.implementation.to_native_namespace(), next(iter(run.values()))
    matrix = first.rows.data[:, first.place : first.place + len(run)] if is_matrix else None
    if like.implementation.is_polars():
        if matrix is None:
            return library.DataFrame({label: _for_polars(c, like) for label, c in run.items()})
        table = library.from_numpy(matrix, orient="row")
        table.columns = list(run)  # As a schema, an empty name would be replaced.
        return table
    index = like.to_native().index
    if matrix is None:
        return library.DataFrame(
            {label: _for_pandas(c, like) for label, c in run.items()}, index, copy=False
        )
    return library.DataFrame(matrix, index, library.Index(list(run)), copy=False)


def assemble(columns: Sequence[tuple[Any, Any]], like: nw.DataFrame[Any]) -> Any:
    """A table of the same library and index, from labelled series, Arrow arrays and `Computed`."""
    if like.implementation.is_pyarrow():
        return pa.table({label: _for_arrow(column) for label, column in columns})
    parts = [
        _table(dict(pair for _, pair in run), source is not None, like)
        for source, run in groupby(enumerate(columns), _source)
    ]
    library = like.implementation.to_native_namespace()
    if like.implementation.is_polars():
        return reduce(library.DataFrame.hstack, parts)
    return parts[0] if len(parts) == 1 else library.concat(parts, axis=1)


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
