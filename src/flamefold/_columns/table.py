"""The table of named columns that readers return and writers take."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from flamefold._columns.combined import RowSubset
from flamefold._columns.convert import (
    Array,
    arrow_type,
    is_matrix_type,
    is_numeric,
    read_only,
    to_numpy,
    workable,
)
from flamefold._columns.matrix import Matrix
from flamefold._columns.names import select, unknown, unused
from flamefold._columns.roles import recognise
from flamefold._columns.stores import (
    ArrayStore,
    ArrowStore,
    Column,
    Lazy,
    columns_of,
    read_columns,
    read_matrix,
    view_columns,
)
from flamefold._core.wording import first_few

BATCH_VALUES = 2**21
Names = str | Iterable[str]


class Origin(NamedTuple):
    """Where a run of rows came from.

    Attributes:
        line: Finds a row's line in a text file.
        unread_header: The words of a line that may be a header, but does not fit the columns.
        named_by_remark: Whether the names came from a comment or the like. A model that was
            fitted without them then takes the columns by their places.
        decoded: Whether the rows were decoded at once, so that another process cannot read them.
    """

    label: str
    n_rows: int
    line: Callable[[int], int] | None = None
    unread_header: tuple[str, ...] = ()
    named_by_remark: bool = False
    decoded: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Named columns of equal length, read when they are needed. Methods return new tables.

    `flamefold.io.read` makes one from files, and `Table.from_columns` from your own vectors. Only
    the rows that a call asks for are in memory, so a table may be far larger than that.
    `table["T"]` is a whole column as a read-only NumPy array, and `len(table)` counts the rows.

    Wherever a method takes `names`, they are a list or one string such as `"T,Y_*"`.

    Attributes:
        analysed: The columns that a job analyses unless told otherwise.
        attributes: What the input holds beside its columns, as plain Python values.
        files: Every file that the table was read from.
        notes: What a user should be told about how the files were read.
        source: The column that says which input each row came from, if there were several.

    Examples:
        >>> import flamefold as ff
        >>> table = ff.io.Table.from_columns({"T": [300.0, 1900.0], "Y_OH": [0.0, 0.004]})
        >>> table.roles
        {'T': 'temperature', 'Y_OH': 'mass fraction'}
        >>> table.slice(1, 2).with_columns({"flame": ["a"]}).to_arrow().to_pylist()
        [{'T': 1900.0, 'Y_OH': 0.004, 'flame': 'a'}]
    """

    _columns: Mapping[str, Column]
    analysed: tuple[str, ...] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    _origins: tuple[Origin, ...] = ()
    source: str | None = None
    _subsets: tuple[Array | range, ...] = ()  # the rows of each `take` or `slice`, latest first

    @staticmethod
    def from_columns(columns: Mapping[str, Any]) -> "Table":
        """A table of vectors (NumPy, Arrow or lists), whose numeric columns are analysed."""
        table = Table({}).with_columns(columns)
        return replace(table, analysed=table.numeric)

    def __len__(self) -> int:
        return next((column.store.n_rows for column in self._columns.values()), 0)

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __repr__(self) -> str:
        columns = first_few(f"{field.name} ({field.type})" for field in self.schema)
        size = f"{len(self):,} rows and {len(self.names):,} columns"
        return f"<Table of {size}, {len(self.analysed):,} of them analysed: {columns}>"

    def __array__(self, dtype: None = None, copy: bool | None = None) -> Array:
        """NumPy and pandas would otherwise take the table for a list of its names."""
        raise TypeError(
            "a Table is not an array; use table.to_pandas() for a data frame, or table.matrix() "
            "for its numbers"
        )

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Arrow's stream protocol, through which other libraries read a batch at a time."""
        step = max(BATCH_VALUES // max(len(self.names), 1), 1)
        batches = (self.batch(start, start + step) for start in range(0, len(self), step))
        reader = pa.RecordBatchReader.from_batches(self.schema, batches)
        return reader.__arrow_c_stream__(requested_schema)

    def to_arrow(self) -> pa.Table:
        """All columns as a `pyarrow.Table`, which shares their memory where it can."""
        return pa.RecordBatchReader.from_stream(self).read_all()

    def to_pandas(self) -> Any:
        """All columns as a pandas data frame."""
        return self.to_arrow().to_pandas()

    def to_polars(self) -> Any:
        """All columns as a Polars data frame."""
        import polars

        return polars.from_arrow(self.to_arrow())

    def __getitem__(self, name: str) -> Array:
        """A whole column, read-only. Missing numbers are NaN, and missing text is None."""
        column = self._find([name])
        view = view_columns(column, 0, len(self)) if is_numeric(column[0].type) else None
        if view is not None and view.dtype.isnative:
            return read_only(view[:, 0])
        return read_only(to_numpy(read_columns(column, 0, len(self))[0]))

    @property
    def names(self) -> tuple[str, ...]:
        """The names of all the columns, in their order."""
        return tuple(self._columns)

    @property
    def numeric(self) -> tuple[str, ...]:
        """The names of the columns that hold numbers."""
        return tuple(name for name, column in self._columns.items() if is_numeric(column.type))

    @property
    def roles(self) -> dict[str, str]:
        """What the columns of numbers mean, as far as their names tell, such as "mass fraction"."""
        return recognise(self.numeric).of

    @property
    def schema(self) -> pa.Schema:
        """The columns' names and Arrow types."""
        return pa.schema([(name, column.type) for name, column in self._columns.items()])

    def select(self, patterns: Names) -> tuple[str, ...]:
        """The names that match a list of patterns, or one string of them such as `"T,Y_*"`.

        Only `*` and `?` are special, and a column's exact name always means that column.
        """
        return select(self._columns, patterns)

    def matrix(self, names: Names | None = None) -> Array | Matrix:
        """Some columns side by side as floats, with NaN where a value is missing.

        Args:
            names: The columns; by default the analysed ones.

        Returns:
            A matrix of shape (rows, columns), which every call of the library takes. It is a NumPy
            view if the columns are stored as a matrix, and otherwise a `Matrix` that reads on
            demand. Its type is float32 if no column is wider, and otherwise float64.
        """
        names = self.select(self.analysed if names is None else names)
        if not names:
            raise ValueError("there is no column to analyse; choose some with --columns")
        columns = {name: self._columns[name] for name in names}
        for name, column in columns.items():
            if not is_matrix_type(column.type):
                raise ValueError(
                    f"column {name!r} holds {column.type}, not numbers; leave it out of --columns"
                )
        single = all(column.type in (pa.float16(), pa.float32()) for column in columns.values())
        dtype = np.dtype(np.float32 if single else np.float64)
        view = view_columns(list(columns.values()), 0, len(self))
        if view is not None and view.dtype == dtype and view.flags.aligned:
            return view
        return Matrix(partial(_read_floats, columns, dtype), len(self), names, dtype)

    def batch(
        self, start: int = 0, stop: int | None = None, names: Names | None = None
    ) -> pa.RecordBatch:
        """Rows `start:stop` of the columns (by default all), with their own types and nulls."""
        names = self.names if names is None else self.select(names)
        start, stop, _ = slice(start, stop).indices(len(self))
        arrays = read_columns(self._find(names), start, max(start, stop))
        return pa.RecordBatch.from_arrays(arrays, names=list(names))

    def with_columns(self, columns: Mapping[str, Any]) -> "Table":
        """Add columns at the end, or replace those of the same name. Arrays are not copied."""
        merged = {**self._columns, **{name: _column(name, columns[name]) for name in columns}}
        n_rows = len(self) if self._columns else len(Table(merged))
        for name in columns:
            if (found := merged[name].store.n_rows) != n_rows:
                raise ValueError(f"column {name!r} has {found} rows, but the table has {n_rows}")
        return replace(self, _columns=merged)

    def with_matrix(self, names: Sequence[str], matrix: Array) -> "Table":
        """Add or replace the columns of a NumPy matrix, which `matrix(names)` then views."""
        if matrix.shape != (len(self), len(names)):
            raise ValueError(f"matrix must have shape {len(self), len(names)}, not {matrix.shape}")
        return self._with(dict(zip(names, columns_of(matrix), strict=True)))

    def slice(self, start: int, stop: int) -> "Table":
        """Only the rows `start:stop`. Nothing is copied."""
        return self._subset(range(len(self))[start:stop])

    def take(self, rows: Array) -> "Table":
        """Only the rows with these numbers, which must ascend. Nothing is copied."""
        rows = np.asarray(rows)
        sound = rows.ndim == 1 and rows.dtype.kind == "i" and (rows[1:] > rows[:-1]).all()
        if not sound or (len(rows) and not 0 <= rows[0] <= rows[-1] < len(self)):
            raise ValueError(f"rows must be ascending whole numbers from 0 to {len(self) - 1}")
        return self._subset(rows.astype(np.int64, copy=False))

    def _subset(self, rows: Array | range) -> "Table":
        store = RowSubset(list(self._columns.values()), rows)
        columns = dict(zip(self.names, store.columns(), strict=True))
        return replace(self, _columns=columns, _subsets=(rows, *self._subsets))

    def with_analysed(self, names: Names) -> "Table":
        """The same columns, with other ones to be analysed."""
        return replace(self, analysed=self.select(names))

    def keep(self, names: Names) -> "Table":
        """Only these columns, in this order."""
        kept = {name: self._columns[name] for name in self.select(names)}
        analysed = tuple(name for name in self.analysed if name in kept)
        return replace(self, _columns=kept, analysed=analysed)

    def drop(self, names: Names) -> "Table":
        """All columns but these."""
        dropped = set(self.select(names))
        return self.keep(name for name in self.names if name not in dropped)

    def place(self, row: int) -> str:
        """Where a row came from: `"a.npy, row 7"` (counted from 0), or `"a.csv, line 9"`."""
        if not 0 <= row < len(self):
            raise IndexError(f"row {row} is outside a table of {len(self)} rows")
        for rows in self._subsets:
            row = int(rows[row])
        for label, n_rows, line, *_ in self._origins:
            if row < n_rows:
                return f"{label}, line {line(row)}" if line else f"{label}, row {row}"
            row -= n_rows
        return f"row {row}"

    def _with(self, columns: Mapping[str, Column]) -> "Table":
        return replace(self, _columns={**self._columns, **columns})

    def _with_extra(self, name: str, column: Column) -> "Table":
        """Add a column at the end, with a number after its name if that is taken."""
        return self._with({unused(name, self): column})

    def _with_notes(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes))

    @property
    def _label(self) -> str:
        """What messages call the input."""
        return self._origins[0].label

    def _find(self, names: Iterable[str]) -> list[Column]:
        try:
            return [self._columns[name] for name in names]
        except KeyError as error:
            raise unknown(error.args[0], self.names) from None


def _read_floats(
    columns: Mapping[str, Column], dtype: Any, names: list[str], start: int, stop: int
) -> Array:
    return read_matrix([columns[name] for name in names], start, stop, dtype)


def _column(name: str, values: Any) -> Column:
    if not isinstance(values, list | pa.Array | pa.ChunkedArray):
        values = np.asanyarray(values)
        if values.ndim != 1:
            raise ValueError(f"column {name!r} must be a vector, but has shape {values.shape}")
        if values.dtype != object and not np.ma.isMaskedArray(values):
            type = arrow_type(values.dtype, f"column {name!r}")
            return Column(ArrayStore(Lazy(read_only, values), (len(values), 1), type), 0)
    if not isinstance(values, pa.ChunkedArray):
        values = pa.chunked_array([values if isinstance(values, pa.Array) else pa.array(values)])
    return Column(ArrowStore(values.cast(workable(values.type))), 0)
