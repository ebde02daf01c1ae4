"""What a written file records about its table, so that it is read back as it was."""

import base64
import json
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pyarrow as pa

from flamefold._columns.convert import Array, to_numpy, value_type
from flamefold._columns.stores import Column, Store, read_columns
from flamefold._columns.table import Table

KEY = "__flamefold__"
NULLS = "__nulls__/"  # in HDF5 and .npz, the folder of masks for columns with missing values
OFFSETS, UTF8 = "__offsets__/", "__utf8__/"  # in .npz, the folders for the parts of unpadded text


def describe(table: Table) -> str:
    schema = base64.b64encode(table.schema.serialize().to_pybytes()).decode()
    attributes = dict(table.attributes)
    return json.dumps({"analysed": table.analysed, "attributes": attributes, "schema": schema})


def restore(table: Table, manifest: str | bytes, path: Path, *, plain: bool) -> Table:
    """Apply a manifest. `plain` columns were stored by `member_name` and `plain_values`."""
    try:
        record = json.loads(manifest)
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(record["schema"])))
        analysed, attributes = list(record["analysed"]), dict(record["attributes"])
    except (ValueError, KeyError, TypeError, OSError, pa.ArrowException):
        raise ValueError(f"{path}: its {KEY} entry is damaged; write the file again") from None
    columns = dict(table._columns)
    if plain:
        restored = {}
        for field in schema:
            member = member_name(field.name)
            stored = [columns.pop(key) for key in (member, NULLS + member) if key in columns]
            if member in table:
                as_is = len(stored) == 1 and stored[0].type == field.type
                typed = Column(_RestoredStore(stored, field.type), 0)
                restored[field.name] = stored[0] if as_is else typed
        columns = restored | columns
    return replace(
        table,
        _columns=columns,
        analysed=tuple(name for name in analysed if name in columns),
        attributes={**attributes, **table.attributes},
    )


def member_name(name: str) -> str:
    """A column's name, with only what HDF5 and zip files cannot hold percent-encoded."""
    if name in ("", ".", KEY, NULLS[:-1]):
        return "%" + name
    return "".join(quote(c, safe="") if c in "%/\\\0" else c for c in name)


def plain_type(field: pa.Field) -> pa.DataType:
    """The number, boolean or text type that stands for a column in HDF5 and .npz."""
    type = value_type(field.type)
    if pa.types.is_integer(type) or pa.types.is_floating(type) or pa.types.is_boolean(type):
        return type
    if pa.types.is_temporal(type) and type.bit_width <= 64:
        return pa.int32() if type.bit_width == 32 else pa.int64()
    if pa.types.is_null(type):
        return pa.float64()
    if pa.types.is_decimal(type) or type in (pa.string(), pa.large_string()):
        return pa.string()
    raise ValueError(f"column {field.name!r} holds {type}, which needs --format parquet")


def plain_values(values: pa.Array, type: pa.DataType) -> Array:
    """A column in its plain type. Missing values are NaN, zero or empty; a mask tells which."""
    values = values.cast(type)
    if values.null_count and not pa.types.is_floating(type):
        values = values.fill_null(pa.scalar("" if type == pa.string() else 0).cast(type))
    return to_numpy(values)


def null_mask(values: pa.Array) -> Array:
    return to_numpy(values.is_null())


class _RestoredStore(Store):
    """A plain column, and perhaps its mask, as the column that was written."""

    def __init__(self, stored: list[Column], type: pa.DataType) -> None:
        super().__init__(stored[0].store.n_rows, [type])
        self._stored = stored

    def read(self, positions: list[int], start: int, stop: int) -> list[pa.Array]:
        type = self.types[0]
        if pa.types.is_null(type):
            return [pa.nulls(stop - start)] * len(positions)
        values, *mask = read_columns(self._stored, start, stop)
        if mask:
            values = values.take(pa.array(np.arange(len(values)), mask=to_numpy(mask[0])))
        if pa.types.is_dictionary(type):
            values = values.cast(type.value_type).dictionary_encode()
        return [values.cast(type)] * len(positions)
