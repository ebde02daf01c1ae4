"""Columns between NumPy and Arrow.

Values cross as bare buffers: pyarrow's own converters import pandas, which takes longer than a
small job.
"""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
_SIZED = ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
#: NumPy's type for the `id` of each of Arrow's integers and floats.
DTYPES = {pa.from_numpy_dtype(dtype).id: dtype for dtype in map(np.dtype, _SIZED)}


def is_numeric(type: pa.DataType) -> bool:
    """Whether a column of this type can be analysed without being asked for."""
    return type.id in DTYPES or bool(pa.types.is_decimal(type))


def is_matrix_type(type: pa.DataType) -> bool:
    """Whether a column of this type can be read as floats."""
    return is_numeric(type) or type in (pa.bool_(), pa.null())


def value_type(type: pa.DataType) -> pa.DataType:
    """The type of a column's values, whether or not it stores them in a dictionary."""
    return type.value_type if pa.types.is_dictionary(type) else type


def workable(type: pa.DataType) -> pa.DataType:
    """Arrow can neither pick rows of its view types nor fill their gaps."""
    if pa.types.is_dictionary(type):
        return pa.dictionary(type.index_type, workable(type.value_type), type.ordered)
    if pa.types.is_string_view(type):
        return pa.large_string()
    return pa.large_binary() if pa.types.is_binary_view(type) else type


def arrow_type(dtype: np.dtype[Any], what: str) -> pa.DataType:
    """The Arrow type that holds the values of `dtype` exactly."""
    if dtype.kind in "USOT":
        return pa.string()
    try:
        return pa.from_numpy_dtype(_storable(dtype))
    except pa.ArrowException:
        raise ValueError(f"{what} holds {dtype} values; save it as real numbers or text") from None


def _storable(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind in "mM" and dtype.name != "datetime64[D]":
        coarse = np.datetime_data(dtype)[0] in ("Y", "M", "W", "D", "h", "m")
        dtype = np.dtype(f"{dtype.kind}8[s]") if coarse else dtype
    return dtype.newbyteorder("=")


def to_arrow(values: Array) -> pa.Array:
    """A vector as an Arrow array, which shares its memory where it can. NaN stays NaN."""
    if values.dtype.kind in "SOUT":
        texts = values.tolist()
        return text_array(
            [t.decode(errors="backslashreplace") if isinstance(t, bytes) else t for t in texts]
        )
    values = np.require(values, _storable(values.dtype), ["C", "A"])
    if values.dtype.kind in "mM":
        return pa.array(values)
    data = np.packbits(values, bitorder="little") if values.dtype.kind == "b" else values
    type = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(type, len(values), [None, pa.py_buffer(data)])


def text_array(texts: list[str]) -> pa.Array:
    """Strings as an Arrow array."""
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def to_numpy(values: pa.Array) -> Array:
    """An Arrow array as a vector. Missing numbers become NaN, and missing text None."""
    type, length = values.type, len(values)
    if (dtype := DTYPES.get(type.id)) is not None and length and not values.null_count:
        return np.frombuffer(values.buffers()[1], dtype, length, values.offset * dtype.itemsize)
    if pa.types.is_dictionary(type):
        return to_numpy(values.dictionary_decode())
    if pa.types.is_decimal(type) or pa.types.is_null(type):
        return to_numpy(values.cast(pa.float64()))
    if pa.types.is_boolean(type):
        numbers = to_numpy(values.cast(pa.int8()))
        return numbers if values.null_count else numbers.view(bool)
    return np.asarray(values.to_numpy(zero_copy_only=False))


def copy_as_floats(values: pa.Array, out: Array) -> None:
    """Write numbers to a contiguous vector of floats, with NaN for the nulls."""
    if not values.null_count or values.type.id not in DTYPES:
        out[:] = to_numpy(values)
        return
    from flamefold_kernels.cpu import fill_nulls  # several times faster than Arrow or Polars

    (bitmap, data), first = values.buffers(), values.offset
    numbers = np.frombuffer(data, DTYPES[values.type.id], first + len(values))[first:]
    numbers = np.require(numbers, out.dtype, "A")
    fill_nulls(numbers, out, np.frombuffer(bitmap, np.uint8), first)


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def concatenate(pieces: list[pa.Array], type: pa.DataType) -> pa.Array:
    """Join arrays, with no copy if there is only one."""
    if len(pieces) == 1:
        return pieces[0]
    return pa.concat_arrays(pieces) if pieces else pa.nulls(0, type)
