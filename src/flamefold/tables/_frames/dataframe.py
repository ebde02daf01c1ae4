"""pandas, Polars and PyArrow tables as named columns."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import narwhals as nw
import numpy as np
import pyarrow as pa

from flamefold._engine import Rows, count_labels, in_parallel
from flamefold._summaries.categories import look_up
from flamefold.tables._frames.frame import CODES, Column, Computed, Editable, Kind, OnDemand
from flamefold.tables._frames.native import assemble


class _Encoded(NamedTuple):
    """A column as places in a dictionary. The place after its last is for nulls."""

    places: np.ndarray
    dictionary: pa.Array
    is_categorical: bool  # The column itself is stored this way.


def _is_missing(value: Any) -> bool:
    return value is None or value != value


def _kind_of_arrow(type: pa.DataType) -> Kind:
    if pa.types.is_dictionary(type):
        return Kind.ORDINAL if type.ordered else Kind.CATEGORICAL
    if pa.types.is_integer(type) or pa.types.is_floating(type) or pa.types.is_decimal(type):
        return Kind.NUMERIC
    is_compound = pa.types.is_nested(type) or isinstance(type, pa.BaseExtensionType)
    return Kind.OTHER if is_compound else Kind.CATEGORICAL


class DataFrame(Editable):
    """Labels that are not text, as pandas allows, are known by their text."""

    def __init__(self, table: nw.DataFrame[Any]) -> None:
        self._table, self.length, self._is_batch = table, len(table), False
        self._series = {str(series.name): series for series in table.iter_columns()}
        if len(self._series) < len(table.columns):
            raise ValueError(f"Two columns have the same name among {table.columns}.")
        self._floats: dict[str, np.ndarray] = {}
        self._encodings: dict[str, _Encoded] = {}
        self.kinds = {name: self._kind(name) for name in self._series}

    @classmethod
    def of_batch(cls, batch: pa.RecordBatch) -> Self:
        frame = cls(nw.from_native(pa.Table.from_batches([batch]), eager_only=True))
        frame._is_batch = True
        return frame

    def _kind(self, name: str) -> Kind:
        series = self._series[name]
        if self._table.implementation.is_pyarrow():
            return _kind_of_arrow(series.to_native().type)
        if series.dtype.is_numeric():
            return Kind.NUMERIC
        if series.dtype in (nw.String, nw.Categorical, nw.Enum):
            return Kind.ORDINAL if series.dtype == nw.Enum else Kind.CATEGORICAL
        try:
            return _kind_of_arrow(self._arrow(name).type)
        except ValueError:
            return Kind.OTHER

    def _arrow(self, name: str) -> Any:
        series = self._series[name]
        if self._table.implementation.is_pyarrow():
            return series.to_native()
        if series.dtype == nw.Object and self._table.implementation.is_polars():
            raise ValueError(f"Column {name!r} holds Python objects.")
        try:
            if self._table.implementation.is_polars():
                return pa.chunked_array(series.to_native())
            return pa.array(series.to_native(), from_pandas=True)
        except (pa.ArrowException, OverflowError) as error:
            raise ValueError(f"Column {name!r} must hold values of one type: {error}.") from error

    def is_integer(self, name: str) -> bool:
        return bool(self._series[name].dtype.is_integer())

    def holds(self, name: str, value: Any) -> bool:
        """Whether a column of integers can hold the value exactly."""
        if not (isinstance(value, float) and value.is_integer()):
            return False
        limits = np.iinfo(str(self._series[name].dtype).lower().replace("128", "64"))
        return bool(limits.min <= value <= limits.max)

    def has_nulls(self, name: str) -> bool:
        return bool(self._series[name].null_count())

    def _numbers(self, name: str) -> np.ndarray:
        if name not in self._floats:
            series = self._series[name]
            if series.dtype.is_float() or series.dtype.is_integer():
                self._floats[name] = series.to_numpy()
            elif self.kinds[name] is Kind.NUMERIC:
                self._floats[name] = np.asarray(self._arrow(name).cast(pa.float64()))
            elif series.null_count() == self.length:
                self._floats[name] = np.full(self.length, np.nan)
            else:
                raise ValueError(f"Column {name!r} must hold numbers, not {series.dtype}.")
        return self._floats[name]

    def groups(self, names: Sequence[str]) -> list[Sequence[str]]:
        return [[name] for name in names]

    def matrix(self, names: Sequence[str]) -> Rows:
        columns = [self._numbers(name) for name in names]
        single = all(column.dtype in (np.float16, np.float32) for column in columns)
        dtype = np.dtype(np.float32 if single else np.float64)
        if len(names) == 1:
            return Rows(columns[0][:, None], dtype, f"Column {names[0]!r}")

        def read(start: int, stop: int) -> np.ndarray:
            return np.array([column[start:stop] for column in columns], dtype).T

        return Rows(OnDemand(read, (self.length, len(names))), dtype, names=names)

    def _encoded(self, name: str) -> _Encoded:
        if name not in self._encodings:
            array = self._arrow(name)
            is_categorical = pa.types.is_dictionary(array.type)
            array = array if is_categorical else array.dictionary_encode()
            array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
            places = array.indices.cast(pa.int32())
            places = places.fill_null(len(array.dictionary)) if places.null_count else places
            self._encodings[name] = _Encoded(places.to_numpy(), array.dictionary, is_categorical)
        return self._encodings[name]

    def prepare_levels(self, names: Sequence[str]) -> None:
        list(in_parallel(self._encoded, [name for name in names if name not in self._encodings]))

    def tally(self, name: str, limit: float) -> Mapping[Any, int] | None:
        places, dictionary, _ = self._encoded(name)
        counts = count_labels(places, len(dictionary) + 1)[:-1]
        if np.count_nonzero(counts) > limit + 3:  # Null, NaN and −0.0 are no levels of their own.
            return None
        tally: Counter[Any] = Counter()
        for value, count in zip(dictionary.to_pylist(), counts.tolist(), strict=True):
            if not _is_missing(value):
                tally[value] += count
        return tally

    def codes(self, name: str, levels: Sequence[Any]) -> Rows:
        places, dictionary, _ = self._encoded(name)
        known = {level: code for code, level in enumerate(levels)}
        codes = [
            len(levels) if _is_missing(value) else known.get(value, len(levels) + 1)
            for value in (*dictionary.to_pylist(), None)
        ]
        table = np.array(codes, CODES)[:, None]
        return Rows(places, CODES).map(look_up, table, row=(1,)).column(0)

    def column(self, name: str) -> Column:
        return self._series[name]

    def decoded(self, codes: Rows, levels: Sequence[Any]) -> Column:
        return pa.array([*levels, None, None]).take(codes.on_host())

    def filled(self, name: str, values: Sequence[Any], picks: Rows | None = None) -> Column:
        """A column of its own type, with each row's pick of the values (or the first) in gaps."""
        series = self._series[name]
        if picks is None and (series.dtype == nw.String or series.dtype.is_integer()):
            return series.fill_null(values[0])
        places, dictionary, is_categorical = self._encoded(name)
        known = dictionary.to_pylist()
        gaps = np.array([*map(_is_missing, known), True]).take(places)
        if not gaps.any() and not is_categorical:
            return series
        codes = {value: code for code, value in enumerate(known)}
        added = [value for value in values if value not in codes]
        codes.update((value, code) for code, value in enumerate(added, len(known)))
        choices = np.array([codes[value] for value in values], CODES)
        places = np.where(gaps, choices[0 if picks is None else picks.on_host()], places)
        dictionary = pa.array(known + added, dictionary.type if known else None)
        ordered = self.kinds[name] is Kind.ORDINAL
        if is_categorical:
            return pa.DictionaryArray.from_arrays(places, dictionary, ordered=ordered)
        is_view = dictionary.type == pa.string_view()  # which Arrow cannot take from
        return (dictionary.cast(pa.large_string()) if is_view else dictionary).take(places)

    def computed(
        self, rows: Rows, function: Callable[..., Any], *arguments: Any, width: int, dtype: Any
    ) -> list[Computed]:
        out = np.empty((self.length, width), dtype, order="F")
        result = rows.map(function, *arguments, row=(width,), dtype=dtype, out=out)
        return [Computed(result, place) for place in range(width)]

    def build(self, columns: Mapping[str, Column], keep: Rows | None = None) -> Any:
        labels = {name: series.name for name, series in self._series.items()}
        plain = {
            labels.get(name, name): c.rows.data[:, c.place] if isinstance(c, Computed) else c
            for name, c in columns.items()
        }
        table = assemble(plain, self._table)
        if keep is not None:
            table = nw.from_native(table)[np.flatnonzero(keep.on_host())].to_native()
        if not self._is_batch:
            return table
        arrays = [column.combine_chunks() for column in table.columns]
        return pa.RecordBatch.from_arrays(arrays, schema=table.schema)
