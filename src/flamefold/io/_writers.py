"""One writer for each format. Each takes the rows a batch at a time."""

import inspect
import io
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from flamefold._columns.batches import FEWEST_ROWS, Progress, T, map_batches
from flamefold._columns.convert import DTYPES, Array
from flamefold._columns.table import BATCH_VALUES, Table
from flamefold.io import _manifest

CSV_VALUES, NPZ_VALUES = 2**17, 2**19  # in a batch
LONGEST_NPZ_NAME = 65_000  # bytes; a zip file takes 65,535, with the folder and the suffix
# In .npz, text is packed and not padded if its longest value has more characters than the first of
# these, and more than the second times the mean.
ALWAYS_PADDED, MOST_PADDING = 256, 16


def write_parquet(table: Table, path: Path, progress: Progress) -> None:
    """Floats are stored as they are: encoding and compressing them takes long and saves little."""
    import pyarrow.parquet as pq

    floats = {name for name, column in table._columns.items() if pa.types.is_floating(column.type)}
    others = sorted({*table.names} - floats)
    # Floats that cannot be null are written faster, as they need no definition levels.
    fields = [
        pa.field(name, column.type, nullable=not (name in floats and column.complete))
        for name, column in table._columns.items()
    ]
    schema = pa.schema(fields, {_manifest.KEY: _manifest.describe(table)})
    pages = {"write_batch_size": 2**17, "data_page_size": 2**21}
    if "max_rows_per_page" in inspect.signature(pq.ParquetWriter).parameters:  # in newer pyarrow
        pages["max_rows_per_page"] = 2**18

    def with_schema(batch: pa.RecordBatch) -> pa.RecordBatch:
        return pa.RecordBatch.from_arrays(batch.columns, schema=schema)

    with (
        pa.OSFile(os.fsencode(path), "wb") as sink,
        pq.ParquetWriter(
            sink,
            schema,
            use_dictionary=sorted(set(others) - set(table.numeric)),
            compression=dict.fromkeys(floats, "none") | dict.fromkeys(others, "snappy"),
            write_statistics=others,
            **pages,
        ) as file,
    ):
        for batch in map_batches(table, with_schema, progress):
            file.write_batch(batch)


def write_csv(table: Table, path: Path, progress: Progress) -> None:
    from flamefold.io._text.writer import format_header, format_rows

    width = len(table.names)
    step = max(CSV_VALUES // width, min(FEWEST_ROWS, BATCH_VALUES // width), 1)
    with path.open("wb") as file:
        file.write(format_header(table.schema))
        file.writelines(map_batches(table, format_rows, progress, step))


class _DeferredErrors(io.FileIO):
    """Keeps a failure until `check`, since HDF5 crashes if a write fails, as on a full disk."""

    _failure: BaseException | None = None

    def write(self, data: Any) -> int:
        left = whole = memoryview(data).cast("B")
        try:
            while left and not self._failure:
                left = left[super().write(left) :]
        except BaseException as failure:
            self._failure = failure
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            super().truncate(size)
        except BaseException as failure:
            self._failure = self._failure or failure
        return size or 0

    def check(self) -> None:
        if self._failure:
            raise self._failure


def write_hdf5(table: Table, path: Path, progress: Progress) -> None:
    """One contiguous dataset for each column, which readers can memory-map."""
    import h5py

    types = [_manifest.plain_type(field) for field in table.schema]
    members = [_manifest.member_name(name) for name in table.names]

    def prepare(batch: pa.RecordBatch) -> dict[str, Array]:
        arrays = {}
        for member, values, type in zip(members, batch.columns, types, strict=True):
            arrays[member] = _manifest.plain_values(values, type)
            if values.null_count:
                arrays[_manifest.NULLS + member] = _manifest.null_mask(values)
        return arrays

    with _DeferredErrors(path, "w+") as raw, h5py.File(raw, "w", track_order=True) as file:
        file.attrs[_manifest.KEY] = _manifest.describe(table)
        start, shape = 0, (len(table),)
        datasets = {
            member: file.create_dataset(member, shape, _dtype(type) or h5py.string_dtype())
            for member, type in zip(members, types, strict=True)
        }
        for arrays in map_batches(table, prepare, progress):
            stop = start + len(arrays[members[0]])
            for member, values in arrays.items():
                if member not in datasets:
                    datasets[member] = file.create_dataset(member, shape, bool, fillvalue=False)
                datasets[member][start:stop] = values
            start = stop
            raw.check()
    raw.check()


def write_npz(table: Table, path: Path, progress: Progress) -> None:
    """One uncompressed vector for each column. A zip file takes them one after the other."""
    schema = table.schema
    types = [_manifest.plain_type(field) for field in schema]
    for name in schema.names:
        if len(_manifest.member_name(name).encode()) > LONGEST_NPZ_NAME:
            raise ValueError(
                f"column {name[:40]!r}... has a name over the limit of {LONGEST_NPZ_NAME:,} bytes "
                "for .npz; shorten it, or use --format parquet"
            )
    with zipfile.ZipFile(path, "w") as archive:
        for done, (name, type) in enumerate(zip(schema.names, types, strict=True), 1):
            column = Table({name: table._columns[name]})
            _npz_column(archive, _manifest.member_name(name), column, type)
            progress(done / len(schema))
        with archive.open(f"{_manifest.KEY}.npy", "w") as file:
            np.save(file, np.bytes_(_manifest.describe(table)))


def _npz_column(archive: zipfile.ZipFile, member: str, column: Table, type: pa.DataType) -> None:
    nulls, n_rows = [], len(column)

    def pieces(convert: Callable[[Array], T], step: int = NPZ_VALUES) -> Iterator[T]:
        def prepare(batch: pa.RecordBatch) -> T:
            nulls.append(batch.column(0).null_count)
            return convert(_manifest.plain_values(batch.column(0), type))

        return map_batches(column, prepare, step=max(step, FEWEST_ROWS))

    if dtype := _dtype(type):
        _npz_vector(archive, member, dtype, n_rows, pieces(np.asarray))
    else:
        sizes = [(1, 0), *pieces(lambda texts: (max(map(len, texts)), sum(map(len, texts))))]
        longest, total = max(most for most, _ in sizes), sum(length for _, length in sizes)
        if longest > max(ALWAYS_PADDED, MOST_PADDING * total / max(n_rows, 1)):
            _npz_unpadded(archive, member, n_rows, partial(pieces, step=NPZ_VALUES // 4))
        else:
            padded = pieces(np.asarray, NPZ_VALUES // longest)
            _npz_vector(archive, member, f"<U{longest}", n_rows, padded)
    if any(nulls):
        masks = map_batches(column, lambda batch: _manifest.null_mask(batch.column(0)))
        _npz_vector(archive, _manifest.NULLS + member, "|b1", n_rows, masks)


def _npz_unpadded(archive: zipfile.ZipFile, member: str, n_rows: int, pieces: Any) -> None:
    """Text as its bytes end to end, and the offset at which each value starts."""
    size = 0

    def offsets() -> Iterator[Array]:
        nonlocal size
        yield np.zeros(1)
        for ends in pieces(lambda texts: np.cumsum([len(text.encode()) for text in texts])):
            yield size + ends
            size += int(ends[-1])

    _npz_vector(archive, _manifest.OFFSETS + member, "<i8", n_rows + 1, offsets())
    utf8 = pieces(lambda texts: np.frombuffer("".join(texts).encode(), np.uint8))
    _npz_vector(archive, _manifest.UTF8 + member, "|u1", size, utf8)


def _npz_vector(
    archive: zipfile.ZipFile, member: str, dtype: str, length: int, pieces: Iterable[Array]
) -> None:
    header: dict[str, Any] = {"descr": dtype, "fortran_order": False, "shape": (length,)}
    with archive.open(f"{member}.npy", "w", force_zip64=True) as file:
        np.lib.format.write_array_header_1_0(file, header)
        for piece in pieces:
            file.write(np.ascontiguousarray(piece, dtype).view(np.uint8).data)


def _dtype(type: pa.DataType) -> str | None:
    """The NumPy type for a plain type, or None for text."""
    return None if type == pa.string() else DTYPES.get(type.id, np.dtype(bool)).str
