"""The columns of a pandas, Polars or PyArrow table: their kinds, their nulls and their values."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from flamefold._columns.convert import to_arrow
from flamefold.tables._frames.arrow import kind_of
from flamefold.tables._frames.frame import Kind

_KINDS: dict[type, Kind] = {
    nw.Float64: Kind.NUMERIC,
    nw.Float32: Kind.NUMERIC,
    nw.Int64: Kind.NUMERIC,
    nw.String: Kind.CATEGORICAL,
}
_PLAIN = {nw.Float32, nw.Float64, nw.Int8, nw.Int16, nw.Int32, nw.Int64}
_PLAIN |= {nw.UInt8, nw.UInt16, nw.UInt32, nw.UInt64}
_BEYOND_ARROW = (nw.Int128, nw.UInt128)


class Columns:
    """Labels that are not text, as pandas allows, are known by their text."""

    def __init__(self, table: nw.DataFrame[Any]) -> None:
        self.table, self.length = table, len(table)
        schema = table.collect_schema()
        self.labels = {str(label): label for label in schema}
        if len(self.labels) < len(schema):
            raise ValueError(f"Two columns have the same name among {table.columns}.")
        self.types = {str(label): type(dtype) for label, dtype in schema.items()}
        self._place = {name: place for place, name in enumerate(self.labels)}
        self._series: dict[str, nw.Series[Any]] = {}
        self.kinds = {
            name: _KINDS.get(type) or self._kind(name) for name, type in self.types.items()
        }

    def _kind(self, name: str) -> Kind:
        series = self.column(name)
        if hasattr(series.to_native(), "sparse"):
            raise ValueError(f"Column {name!r} must be dense; call its sparse.to_dense().")
        if self.table.implementation.is_pyarrow():
            return kind_of(series.to_native().type)
        if series.dtype.is_numeric():
            return Kind.NUMERIC
        if series.dtype in (nw.Categorical, nw.Enum):
            return Kind.ORDINAL if series.dtype == nw.Enum else Kind.CATEGORICAL
        try:
            return kind_of(self.arrow(name).type)
        except ValueError:
            return Kind.OTHER

    def is_integer(self, name: str) -> bool:
        return issubclass(self.types[name], nw.dtypes.IntegerType)

    def holds(self, name: str, value: Any) -> bool:
        """Whether a column of integers can hold the value exactly."""
        if not (isinstance(value, int | float) and float(value).is_integer()):
            return False
        limits = np.iinfo(self.types[name].__name__.lower().replace("128", "64"))
        return bool(limits.min <= value <= limits.max)

    def column(self, name: str) -> nw.Series[Any]:
        if name not in self._series:
            self._series[name] = self.table.get_column(self.labels[name])
        return self._series[name]

    def as_array(self, names: Sequence[str], copy: bool) -> np.ndarray | None:
        """Several columns of one type as an array, if pandas keeps them so or `copy` is true."""
        types = {self.types[name] for name in names}
        if len(names) == 1 or len(types) > 1 or not types <= _PLAIN:
            return None
        places = [self._place[name] for name in names]
        is_all = places == list(range(len(self._place)))

        if copy:
            array = (self.table if is_all else self.table[:, places]).to_numpy()
            return None if array.dtype == object else array  # pandas has put its NA in it
        if not self.table.implementation.is_pandas():
            return None

        def values(frame: Any) -> np.ndarray:
            return (frame if is_all else frame.iloc[:, places]).values

        native = self.table.to_native()
        head = native.iloc[:2]  # A trial on two rows shows whether pandas would copy.
        return values(native) if np.may_share_memory(values(head), values(head)) else None

    def arrow(self, name: str) -> Any:
        native, library = self.column(name).to_native(), self.table.implementation
        if library.is_pyarrow():
            return native
        if library.is_polars() and self.types[name] is nw.Object:
            raise ValueError(f"Column {name!r} holds Python objects.")
        if library.is_polars() and self.types[name] in _BEYOND_ARROW:
            narrow = native.cast(library.to_native_namespace().Int64, strict=False)
            if narrow.null_count() > native.null_count():
                raise ValueError(f"Column {name!r} has levels that do not fit in 64 bits.")
            native = narrow
        try:
            if library.is_polars():
                is_text = self.types[name] is nw.String  # which `to_arrow` would copy
                return pa.chunked_array(native) if is_text else native.to_arrow()
            array = pa.array(native, from_pandas=True)
            if pa.types.is_dictionary(array.type) and kind_of(array.type.value_type) is Kind.OTHER:
                return pa.array(native.cat.rename_categories(str))  # the intervals of `cut`, say
            return array
        except (pa.ArrowException, OverflowError) as error:
            raise ValueError(f"Column {name!r} must hold values of one type: {error}.") from error

    def numbers(self, name: str) -> Any:
        """A numerical column as an Arrow array of integers or floats, with no copy if it can be."""
        series, is_plain = self.column(name), self.types[name] in _PLAIN
        if is_plain and self.has_nulls(name):
            return self.arrow(name)
        if is_plain or series.dtype.is_float():
            return to_arrow(series.to_numpy())
        if self.kinds[name] is Kind.NUMERIC:  # decimals or Python objects, say
            if self.table.implementation.is_polars():
                return series.cast(nw.Float64).to_arrow()
            return self.arrow(name).cast(pa.float64(), safe=False)
        if series.null_count() == self.length:
            return pa.nulls(self.length)
        raise ValueError(f"Column {name!r} must hold numbers, not {series.dtype}.")

    @cached_property
    def _with_nulls(self) -> set[str]:
        native, library = self.table.to_native(), self.table.implementation
        if library.is_polars():
            return {series.name for series in native.get_columns() if series.has_nulls()}
        pairs = zip(self.labels, native.columns, strict=True) if library.is_pyarrow() else ()
        return {name for name, column in pairs if column.null_count}

    def has_nulls(self, name: str) -> bool:
        """In the libraries that tell null from NaN."""
        return name in self._with_nulls
