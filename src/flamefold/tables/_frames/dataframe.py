"""pandas, Polars and PyArrow tables as named columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, Self

import narwhals as nw
import numpy as np
import pyarrow as pa

from flamefold._engine import CHEAP, Rows, as_rows, in_parallel, settings
from flamefold._summaries.categories import look_up
from flamefold._summaries.moments import Moments
from flamefold._summaries.present import present_moments
from flamefold.tables._frames.arrow import Encoded, kind_of
from flamefold.tables._frames.frame import CODES, Column, Computed, Editable, Kind, OnDemand
from flamefold.tables._frames.native import as_one_array, assemble, has_nan

SHORT = 2**15  # rows


class _Rows(Rows):
    """A batch may be empty, and a map then has nothing to do."""

    def each(self, *arguments: Any, **options: Any) -> Iterator[Any]:
        return super().each(*arguments, **options) if len(self) else iter(())


class DataFrame(Editable):
    """Labels that are not text, as pandas allows, are known by their text."""

    def __init__(self, table: nw.DataFrame[Any]) -> None:
        self._table, self.length, self._is_batch = table, len(table), False
        self._series = {str(series.name): series for series in table.iter_columns()}
        if len(self._series) < len(table.columns):
            raise ValueError(f"Two columns have the same name among {table.columns}.")
        self._floats: dict[str, np.ndarray] = {}
        self._nulls: dict[str, int] = {}
        self._without_nan: set[str] = set()
        self._encodings: dict[str, Encoded] = {}
        self.kinds = {name: self._kind(name) for name in self._series}

    @classmethod
    def of_batch(cls, batch: pa.RecordBatch) -> Self:
        frame = cls(nw.from_native(pa.Table.from_batches([batch]), eager_only=True))
        frame._is_batch = True
        return frame

    def _kind(self, name: str) -> Kind:
        series = self._series[name]
        if hasattr(series.to_native(), "sparse"):
            raise ValueError(f"Column {name!r} must be dense; call its sparse.to_dense().")
        if self._table.implementation.is_pyarrow():
            return kind_of(series.to_native().type)
        if series.dtype.is_numeric():
            return Kind.NUMERIC
        if series.dtype in (nw.String, nw.Categorical, nw.Enum):
            return Kind.ORDINAL if series.dtype == nw.Enum else Kind.CATEGORICAL
        try:
            return kind_of(self._arrow(name).type)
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
            array = pa.array(native := series.to_native(), from_pandas=True)
            if pa.types.is_dictionary(array.type) and kind_of(array.type.value_type) is Kind.OTHER:
                return pa.array(native.cat.rename_categories(str))  # the intervals of `cut`, say
            return array
        except (pa.ArrowException, OverflowError) as error:
            raise ValueError(f"Column {name!r} must hold values of one type: {error}.") from error

    def is_integer(self, name: str) -> bool:
        return bool(self._series[name].dtype.is_integer())

    def holds(self, name: str, value: Any) -> bool:
        """Whether a column of integers can hold the value exactly."""
        if not (isinstance(value, int | float) and float(value).is_integer()):
            return False
        limits = np.iinfo(str(self._series[name].dtype).lower().replace("128", "64"))
        return bool(limits.min <= value <= limits.max)

    def null_count(self, name: str) -> int:
        if name not in self._nulls:
            self._nulls[name] = int(self._series[name].null_count())
        return self._nulls[name]

    def has_nulls(self, name: str) -> bool:
        return not self._table.implementation.is_pandas_like() and self.null_count(name) > 0

    def each(self, function: Callable[[Any], Any], tasks: Sequence[Any]) -> list[Any]:
        """With enough columns, a thread for each is cheaper than a pool for each."""
        backend = settings.backend()
        if backend == "gpu" or len(tasks) < settings.threads() or self.length < 8 * SHORT:
            return super().each(function, tasks)

        def alone(task: Any) -> Any:
            with settings.use(backend, threads=1):
                return function(task)

        return list(in_parallel(alone, tasks))

    def _is_float_with_nulls(self, name: str) -> bool:
        """The library drops or fills nulls sooner than it turns them into NaN."""
        return self._series[name].dtype.is_float() and self.has_nulls(name)

    def _moments(self, group: Sequence[str]) -> list[Moments]:
        name = group[0]
        if self._is_float_with_nulls(name) and self.null_count(name) < self.length:
            values = self._series[name].drop_nulls().to_numpy()
            (summary,) = present_moments(as_rows(values))
            if summary.weight == len(values):
                self._without_nan.add(name)
            return [summary]
        return super()._moments(group)

    def filled_numbers(self, fills: Mapping[str, float]) -> dict[str, Column]:
        places = {name: place for place, name in enumerate(self._series)}
        names, made = list(filter(self._is_float_with_nulls, fills)), {}
        filled = [nw.nth(places[name]).fill_null(fills[name]) for name in names]
        for series in self._table.select(filled).iter_columns() if names else ():
            name = series.name
            is_done = name in self._without_nan or not has_nan(series.to_numpy())
            made[name] = series if is_done else series.fill_nan(fills[name])
        return made | super().filled_numbers({n: fills[n] for n in fills if n not in made})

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
        """Long columns are read in place, one by one. Short ones of one type are stacked."""
        # This also fetches the columns, which is slow on threads: each call hands over the GIL.
        kinds = [name if self.has_nulls(name) else self._numbers(name).dtype.type for name in names]
        if self.length >= SHORT:
            return [[name] for name in names]
        runs = groupby(zip(kinds, names, strict=True), itemgetter(0))
        return [[name for _, name in run] for _, run in runs]

    def matrix(self, names: Sequence[str]) -> Rows:
        columns = [self._numbers(name) for name in names]
        single = all(column.dtype in (np.float16, np.float32) for column in columns)
        dtype = np.dtype(np.float32 if single else np.float64)
        if len(names) == 1:
            return _Rows(columns[0][:, None], dtype, f"Column {names[0]!r}")

        if (view := as_one_array(columns)) is not None:
            return _Rows(view, dtype, names=names)

        def read(start: int, stop: int) -> np.ndarray:
            return np.array([column[start:stop] for column in columns], dtype).T

        if self.length < SHORT:
            return _Rows(read(0, self.length), dtype, names=names)
        return _Rows(OnDemand(read, (self.length, len(names))), dtype, names=names)

    def _encoded(self, name: str) -> Encoded:
        if name not in self._encodings:
            self._encodings[name] = Encoded.of(self._arrow(name))
        return self._encodings[name]

    def prepare_levels(self, names: Sequence[str]) -> None:
        list(in_parallel(self._encoded, [name for name in names if name not in self._encodings]))

    def tally(self, name: str, limit: float) -> Mapping[Any, int] | None:
        return self._encoded(name).tally(limit)

    def codes(self, name: str, levels: Sequence[Any]) -> Rows:
        encoded = self._encoded(name)
        table = encoded.codes(levels)[:, None]
        return _Rows(encoded.places, CODES).map(look_up, table, row=(1,)).column(0)

    def column(self, name: str) -> Column:
        return self._series[name]

    def decoded(self, codes: Rows, levels: Sequence[Any]) -> Column:
        return pa.array([*levels, None, None]).take(codes.on_host())

    def filled(self, name: str, values: Sequence[Any], picks: Rows | None = None) -> Column:
        """A column of its own type, with each row's pick of the values (or the first) in gaps."""
        series = self._series[name]
        is_view = (
            getattr(series.to_native(), "type", None) == pa.string_view()
        )  # has no `fill_null`
        if (
            picks is None
            and not is_view
            and (series.dtype == nw.String or series.dtype.is_integer())
        ):
            return series.fill_null(values[0])
        chosen = 0 if picks is None else picks.on_host()
        filled = self._encoded(name).filled(values, chosen, self.kinds[name] is Kind.ORDINAL)
        return series if filled is None else filled

    def computed(
        self, rows: Rows, function: Callable[..., Any], *arguments: Any, width: int, dtype: Any
    ) -> list[Computed]:
        # Arrow's pool keeps freed pages, and touching fresh ones costs more than the map itself.
        room = pa.allocate_buffer(self.length * width * np.dtype(dtype).itemsize)
        out = np.ndarray((self.length, width), dtype, room, order="F")
        result = rows.map(
            function,
            *arguments,
            row=(width,),
            dtype=dtype,
            out=out,
            fewest=CHEAP // max(rows.width, width),
        )
        return [Computed(result, place) for place in range(width)]

    def build(self, columns: Mapping[str, Column], keep: Rows | None = None) -> Any:
        labels = {name: series.name for name, series in self._series.items()}
        table = assemble({labels.get(name, name): c for name, c in columns.items()}, self._table)
        if keep is not None:
            table = nw.from_native(table)[np.flatnonzero(keep.on_host())].to_native()
        if not self._is_batch:
            return table
        arrays = [column.combine_chunks() for column in table.columns]
        return pa.RecordBatch.from_arrays(arrays, schema=table.schema)
