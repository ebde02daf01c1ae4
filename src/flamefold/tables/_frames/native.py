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


def assemble(columns: Sequence[tuple[Any, Any]], like: nw.DataFrame[Any]) -> Any:
    """A table of the same library and index, from labelled series, Arrow arrays and `Computed`."""
    if like.implementation.is_pyarrow():
        return pa.table({label: _for_arrow(column) for label, column in columns})
    library, parts = like.implementation.to_native_namespace(), []
    is_polars = like.implementation.is_polars()
    for source, numbered in groupby(enumerate(columns), _source):
        run = dict(pair for _, pair in numbered)
        if source is None:
            convert = _for_polars if is_polars else _for_pandas
            data: Any = {label: convert(column, like) for label, column in run.items()}
        else:
            first = next(iter(run.values()))
            data = first.rows.data[:, first.place : first.place + len(run)]
        if is_polars:
            parts.append(
                library.DataFrame(data)
                if source is None
                else library.from_numpy(data, list(run), orient="row")
            )
        else:
            labels = None if source is None else library.Index(list(run))
            parts.append(library.DataFrame(data, like.to_native().index, labels, copy=False))
    if len(parts) == 1:
        return parts[0]
    return reduce(library.DataFrame.hstack, parts) if is_polars else library.concat(parts, axis=1)
