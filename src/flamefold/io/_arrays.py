"""A file of named arrays (.npy, .npz, HDF5) as a table: which are columns, and their names."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from flamefold._columns.combined import stacked
from flamefold._columns.convert import Array, arrow_type
from flamefold._columns.names import check_count, check_distinct, note_of, numbered
from flamefold._columns.roles import analysed_by_default
from flamefold._columns.scratch import PIECE_BYTES
from flamefold._columns.stores import ArrayStore, Column, Lazy, TextStore
from flamefold._columns.table import Origin, Table
from flamefold.io._reading import check_width, table_of

Shape = tuple[int, ...]
LARGEST_ATTRIBUTE = 100_000  # values


@dataclass(frozen=True)
class StoredArray:
    """An array in a file. `slabs` load it in runs along its first axis, of the lengths given.

    A slab is a NumPy array or, if `is_text`, an Arrow array of its values in C order. NumPy would
    pad each of them to the longest.
    """

    shape: Shape
    dtype: np.dtype[Any]
    slabs: Sequence[tuple[int, Callable[[], Any]]]
    is_text: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def value(self) -> Any:
        """The whole array as plain Python values."""
        loaded = [load() for _, load in self.slabs]
        if self.is_text:
            texts = pa.concat_arrays(loaded).to_pylist()
            return np.array(texts, object).reshape(self.shape).tolist()
        return plain(loaded[0] if len(loaded) == 1 else np.concatenate(loaded))

    def columns(self, rows: Shape, place: str, field: str | None = None) -> list[Column]:
        """The array's columns, when its leading axes `rows` count the rows."""
        dtype = self.dtype if field is None else self.dtype[field]
        type = arrow_type(dtype.base, place)
        width = math.prod(self.shape[len(rows) :] + dtype.shape)
        check_width(width, place)
        parts = []
        for length, load in self.slabs:
            shape = length * math.prod(rows[1:]), width
            store = TextStore(load, shape) if self.is_text else ArrayStore(load, shape, type, field)
            parts.append(store.columns())
        return stacked(parts, [type] * width)


def in_buffer(
    file: Lazy[pa.Buffer], offset: int, shape: Shape, dtype: np.dtype[Any], order: Any = "C"
) -> StoredArray:
    """An array that lies in a mapped or unpacked file."""
    load = Lazy(_view, file, offset, shape, dtype, order)
    return StoredArray(shape, dtype, [(math.prod(shape[:1]), load)])


def _view(file: Lazy[pa.Buffer], offset: int, shape: Shape, dtype: Any, order: Any) -> Array:
    return np.ndarray(shape, dtype, file(), offset, order=order)


def in_memory(values: Array) -> StoredArray:
    slabs = [(math.prod(values.shape[:1]), Lazy(np.asarray, values))]
    return StoredArray(values.shape, values.dtype, slabs)


def in_slabs(
    shape: Shape, dtype: np.dtype[Any], step: int, decode: Callable[..., Any], *arguments: Any
) -> StoredArray:
    """An array of which `decode(*arguments, rows)` gives a slice along the first axis."""
    spans = [slice(start, min(start + step, shape[0])) for start in range(0, shape[0], step)]
    slabs = [(rows.stop - rows.start, Lazy(decode, *arguments, rows)) for rows in spans]
    return StoredArray(shape, dtype, slabs)


def slab_length(row_bytes: int, chunk: int = 1) -> int:
    """How many steps along an axis to decode at a time: whole chunks, unless those are huge."""
    step = max(PIECE_BYTES // max(row_bytes, 1), 1)
    return max(step // chunk, 1) * chunk if chunk <= 8 * step else step


def plain(value: Any) -> Any:
    """A NumPy or HDF5 value as what JSON can hold."""
    if isinstance(value, np.ndarray | np.generic):
        value = (value.astype(str) if value.dtype.kind in "mM" else value).tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value if isinstance(value, str | int | float | None) else str(value)


def short_names(keys: list[str]) -> list[str]:
    """Datasets go by their own names, and by their whole paths only where those clash."""
    short = [key.rpartition("/")[2] for key in keys]
    counts = Counter(short)
    return [name if counts[name] == 1 else key for name, key in zip(short, keys, strict=True)]


def tabulate_workspace(
    arrays: dict[str, StoredArray], path: Path, names: Sequence[str] | None
) -> Table:
    """Saved variables, of which `X` or else the only matrix is rows × variables."""
    own_names = pop_names(arrays, path)
    matrices = [key for key, array in arrays.items() if len(array.shape) == 2]
    only = len(matrices) == 1 and all(len(array.shape) < 3 for array in arrays.values())
    main = "X" if "X" in matrices else matrices[0] if only else None
    return tabulate(arrays, path, names=names or own_names, main=main)


def pop_names(arrays: dict[str, StoredArray], path: Path) -> list[str] | None:
    """Remove and return the array `names`, if it is text and there is a matrix for it to name."""
    names = arrays.get("names")
    if names is None or names.dtype.kind not in "USO" or len(names.shape) != 1:
        return None
    if not any(len(array.shape) > 1 for array in arrays.values()):
        return None
    check_width(names.size, path)
    return [str(name) for name in arrays.pop("names").value()]


def tabulate(
    arrays: Mapping[str, StoredArray],
    path: Path,
    *,
    names: Sequence[str] | None = None,
    main: str | None = None,
    label: str | None = None,
) -> Table:
    """Make columns of the arrays that have an entry for each row, and attributes of the others.

    The columns of the matrix `main` are called `names`, and are the analysed ones if it is `X`.
    Another matrix `S` gives `S_<name>` if it is as wide as `names` is long, else `S_1`, `S_2`, ...
    """
    label = label or str(path)
    rows = arrays[main].shape[:1] if main else _row_shape(arrays, label)
    if main and names is not None:
        check_count(names, arrays[main].shape[1], label)
    columns: list[tuple[str, Column]] = []
    attributes, analysed = {}, None
    for key, array in arrays.items():
        if not _has_rows(array, rows):
            _check_attribute(key, array, rows, arrays[main].shape if main else rows, label)
            attributes[key] = array.value()
            continue
        for field in array.dtype.names or [None]:
            stem = key if field is None else field if len(arrays) == 1 else f"{key}_{field}"
            found = array.columns(rows, f"{label}: {stem!r}", field)
            if key == main and (names is not None or key == "X"):
                titles = list(names or numbered(len(found)))
                analysed = set(titles) if key == "X" else None
            else:
                titles = _titles(stem, len(found), names)
            columns += zip(titles, found, strict=True)
            check_width(len(columns), label)
    check_distinct((name for name, _ in columns), label, "rename an array, or use --names")
    lists = [key for key in attributes if arrays[key].size > 1]
    notes = note_of(label, "kept as attributes, not columns", lists)
    if names and len(names) not in (array.shape[-1] for array in arrays.values() if array.shape):
        attributes["names"] = list(names)
    table = table_of(columns, Origin(label, math.prod(rows)), [path], attributes, notes)
    if analysed is None:
        return table
    return table.with_analysed(analysed_by_default([n for n in table.numeric if n in analysed]))


def _titles(stem: str, width: int, names: Sequence[str] | None) -> list[str]:
    if names is not None and len(names) == width:
        return [f"{stem}_{name}" for name in names]
    return [stem] if width == 1 else numbered(width, f"{stem}_")


def _has_rows(array: StoredArray, rows: Shape) -> bool:
    return rows in (array.shape, array.shape[:-1])


def _is_axis(key: str, array: StoredArray) -> bool:
    return len(array.shape) == 1 and key.rpartition("/")[2] in ("x", "y", "z")


def _row_shape(arrays: Mapping[str, StoredArray], label: str) -> Shape:
    """The shape of one variable: that which makes columns of the most values."""
    shapes = [array.shape for array in arrays.values() if array.shape]
    if not shapes:
        raise ValueError(f"{label}: holds no array; save a matrix, or one array for each variable")
    if any(len(shape) > 1 for shape in shapes):  # then vectors x, y and z are the grid's axes
        shapes = [a.shape for key, a in arrays.items() if a.shape and not _is_axis(key, a)]
    values: Counter[Shape] = Counter()
    for array in arrays.values():
        values.update(dict.fromkeys((array.shape, array.shape[:-1]), array.size))
    return max(shapes, key=lambda shape: values[shape])


def _check_attribute(key: str, array: StoredArray, rows: Shape, axes: Shape, label: str) -> None:
    """Refuse what looks like a variable of the wrong length."""
    small = array.size <= max(math.prod(rows) // 2, 3)
    along_axes = all(length in axes for length in array.shape)
    if array.size > LARGEST_ATTRIBUTE or not (small or along_axes):
        raise ValueError(
            f"{label}: {key!r} has shape {array.shape}, but the other variables have {rows}; "
            "give it one entry for each row, or save the file without it"
        )
