"""Every array argument is checked and converted here, once."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from flamefold._columns.matrix import by_row_slices, has_row_slices
from flamefold._core.errors import BadValueError, NotFiniteError
from flamefold._core.libraries import is_instance, is_lazy
from flamefold._engine.blocks import FIRST_ROW
from flamefold._engine.callers import adopt
from flamefold._engine.devices import Array, device_of, namespace, numpy_dtype, to_host
from flamefold._engine.extremes import extremes
from flamefold._engine.names import are_source_terms, moved_names, names_of
from flamefold._engine.rows import Rows

#: An array of any array-API library, a Dask array, a data frame, nested lists, or a matrix on disk
#: that has `shape`, `dtype` and slices of rows.
ArrayLike = Any


def _row_and_column(place: Any) -> tuple[int, int | None]:
    return int(place[0]), int(place[1]) if len(place) > 1 else None


def _numbers_from_objects(name: str, array: np.ndarray, names: list[str] | None) -> np.ndarray:
    """Lists with gaps, and data frames with columns of other types, arrive as Python objects."""
    kinds = set(map(type, array.ravel(order="K")))
    strange = {kind for kind in kinds if issubclass(kind, str) or not hasattr(kind, "__float__")}
    if not strange:
        return array.astype(np.float64)
    cells = np.ndenumerate(np.atleast_1d(array))
    place, value = next(cell for cell in cells if type(cell[1]) in strange)
    row, column = _row_and_column(place)
    if value is None or type(value).__name__ == "NAType":
        raise NotFiniteError(name, "a missing value", row, column, names)
    raise BadValueError(f"{name} must hold numbers, but has {value!r}", row, column, names)


def _as_array(name: str, X: Any, names: list[str] | None) -> Any:
    if type(X) is np.ndarray:
        return _numbers_from_objects(name, X, names) if X.dtype == object else X
    if device_of(X).xp is not np or is_lazy(X):
        return X
    if hasattr(X, "toarray"):
        raise ValueError(f"{name} must be dense; call its toarray().")
    if has_row_slices(X):
        return by_row_slices(X)
    if isinstance(X, list | tuple) and X and np.ma.isMaskedArray(X[0]):
        X = np.ma.stack(X)
    if np.ma.is_masked(X):
        row, column = _row_and_column(np.argwhere(np.atleast_1d(X.mask))[0])
        raise NotFiniteError(name, "a masked value", row, column, names)
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError(f"{name} must have the same number of values in each row.") from error
    return _as_array(name, array, names)


def with_nan_for_gaps(X: Any) -> Any:
    """For the calls that take missing values, which masks and None stand for too."""
    if np.ma.is_masked(X):
        return np.where(X.mask, np.nan, X.data)
    if isinstance(X, list | tuple) or getattr(X, "dtype", None) is np.dtype(object):
        objects = np.array(X, dtype=object)
        return np.where(np.equal(objects, None), np.nan, objects).tolist()  # type: ignore[call-overload]
    return X


def as_rows(
    X: ArrayLike, name: str = "X", *, length: int | None = None, width: int | None = None
) -> Rows:
    """A matrix with one row for each observation. A vector is one column.

    Values are checked for NaN by the first pass that reads them, which saves a pass.
    """
    rows = _checked_rows(X, name, length)
    rows = rows.as_column() if rows.data.ndim == 1 else rows
    if width is not None and rows.width != width:
        raise ValueError(f"{name} must have {width} columns, not {rows.width}.")
    return rows


def as_new_rows(
    X: ArrayLike, width: int, names: Sequence[str] | None, center: np.ndarray | None = None
) -> Rows:
    """Rows for what was fitted on so many columns. Other names are fine, as source terms have.

    `center` is what the caller will subtract from them, which must be zero for source terms.
    """
    rows = as_rows(X, width=width)
    if not (names and rows.names):
        return rows
    if moved := moved_names(rows.names, names):
        raise ValueError(
            f"X has its column {min(moved)!r} in another place than the fitted data had. "
            f"Put the columns in the order {list(names)}."
        )
    if center is not None and center.any() and are_source_terms(rows.names, names):
        raise ValueError(
            f"X has the names of source terms ({rows.names[0]!r}, ...), which must not be centred. "
            "Project them with PCA.transform(X, nocenter=True), or divide them by X_scale. If they "
            "are states after all, give them the fitted names."
        )
    return rows


def _checked_rows(X: ArrayLike, name: str, length: int | None) -> Rows:
    rows = X if isinstance(X, Rows) else _converted(X, name).resident()
    if length is not None and len(rows) != length:
        raise ValueError(f"{name} must have {length} rows, not {len(rows)}.")
    return rows


def _values_of_frame(frame: Any) -> Any:
    """pandas would make a Python object of each value, if some column is nullable or boolean."""
    if is_instance(frame, "pandas", "DataFrame"):
        kinds = {dtype.kind for dtype in frame.dtypes}
        is_nullable = not all(isinstance(dtype, np.dtype) for dtype in frame.dtypes)
        if kinds <= {*"biuf"} and (is_nullable or kinds > {"b"}):
            return frame.to_numpy(np.float64, na_value=np.nan)
    return frame.to_numpy() if hasattr(type(frame), "to_numpy") else frame


def _converted(X: ArrayLike, name: str) -> Rows:
    names = names_of(X)
    data, caller = adopt(_values_of_frame(X) if names else X, name)
    data = _as_array(name, data, names)
    kind = numpy_dtype(data)
    if kind.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {kind}.")
    if data.ndim not in (1, 2):
        raise ValueError(f"{name} must have one or two dimensions, not the shape {data.shape}.")
    if is_lazy(data):
        from flamefold._engine.cluster import in_row_chunks

        data = in_row_chunks(data)
    if 0 in data.shape:
        raise ValueError(f"{name} is empty: its shape is {data.shape}.")
    single = kind.kind == "f" and kind.itemsize <= 4
    return Rows(data, np.dtype(np.float32 if single else np.float64), name, names, caller=caller)


def as_vector(x: ArrayLike, name: str, *, length: int | None = None) -> Rows:
    """One value for each observation, given as (n,) or (n, 1)."""
    rows = _checked_rows(x, name, length)
    if rows.width != 1:
        raise ValueError(f"{name} must have the shape (n,) or (n, 1), not {rows.data.shape}.")
    return rows.column(0) if rows.data.ndim == 2 else replace(rows, names=None)


def _require_whole(block: Array, first_row: int, name: str) -> int:
    xp = namespace(block)
    wrong = xp.nonzero(~((xp.round(block) == block) & (xp.abs(block) < 2.0**63)))[0]
    if wrong.shape[0]:
        row = int(wrong[0])
        fault = f"{name} must hold whole numbers, but has {float(block[row])}"
        raise BadValueError(fault, first_row + row)
    return 0


def as_integers(values: ArrayLike, name: str, *, length: int | None = None) -> Rows:
    """A vector of labels or of row numbers, which may be given as whole-valued floats.

    Its blocks are int64, or uint64 if some value needs that.
    """
    vector = as_vector(values, name, length=length)
    given = numpy_dtype(vector.data)
    if given.kind == vector.dtype.kind == "f":
        vector.reduce(_require_whole, FIRST_ROW, name)
    if (given.kind, given.itemsize) == ("u", 8):
        unsigned = replace(vector, dtype=np.dtype(np.uint64))
        if extremes(unsigned).maximum >= 2**63:
            return unsigned
    return replace(vector, dtype=np.dtype(np.int64))


def as_small(values: ArrayLike, name: str, length: int | None = None) -> np.ndarray:
    """A short list of finite numbers, such as one for each column, on the host in float64."""
    data, _ = adopt(values, name)
    array = to_host(_as_array(name, data.compute() if is_lazy(data) else data, None))
    if array.dtype.kind not in "biuf" or array.size != max(array.shape, default=1):
        raise ValueError(f"{name} must be a list of numbers.")
    if length is not None and array.size != length:
        raise ValueError(f"{name} must have {length} values, not {array.size}.")
    if np.count_nonzero(finite := np.isfinite(array)) < array.size:
        raise ValueError(f"{name} must be finite, unlike its value {np.argmin(finite)}.")
    return array.astype(np.float64).ravel()


def _relative(block: Array, out: Array, largest: float) -> None:
    out[...] = block / largest


def as_weights(weights: ArrayLike | None, rows: Rows) -> Rows | None:
    return None if weights is None else as_ratios(weights, len(rows))


def as_ratios(weights: ArrayLike, length: int | None = None) -> Rows:
    """Row weights or a mask, in float64. Only their ratios matter."""
    vector = replace(as_vector(weights, "weights", length=length), dtype=np.dtype(np.float64))
    low, high = astuple(extremes(vector))
    if low < 0:
        raise ValueError(f"weights must not be negative, but the smallest is {low:g}.")
    if high == 0:
        raise ValueError("weights must not all be zero.")
    return vector if 1e-6 < high < 1e6 else vector.map(_relative, float(high))
