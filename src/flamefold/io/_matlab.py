"""Reading MATLAB's .mat files: through SciPy or, from version 7.3, through h5py."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from flamefold._columns.convert import Array
from flamefold._columns.names import note_of
from flamefold._columns.scratch import Scratch
from flamefold._columns.table import Table
from flamefold._core.wording import listing
from flamefold.io._arrays import (
    Shape,
    StoredArray,
    in_memory,
    in_slabs,
    plain,
    short_names,
    slab_length,
    tabulate_workspace,
)
from flamefold.io._reading import Options, reading

#: Each variable or field of a structure by its path, with None for what cannot be read.
Variables = Iterator[tuple[str, StoredArray | None]]
NUMBERS = re.compile(r"double|single|logical|u?int\d+")  # MATLAB's classes


def read_matlab(path: Path, options: Options) -> list[Table]:
    """Arrays have the shapes that MATLAB shows, less any axis of length one."""
    is_hdf5 = h5py.is_hdf5(path)
    found = dict((_from_hdf5 if is_hdf5 else _from_scipy)(path, options.scratch))
    named = dict(zip(short_names(list(found)), found.values(), strict=True))
    arrays = {name: array for name, array in named.items() if array is not None}
    unread = [name for name in named if name not in arrays]
    if unread and not any(array.shape for array in arrays.values()):
        raise ValueError(
            f"{path}: has no array of real numbers, only {listing(unread)}; convert a table with "
            "table2array, or save it with parquetwrite"
        )
    table = tabulate_workspace(arrays, path, options.names)
    notes = note_of(path, "left out, since they are not real numbers or text", unread)
    origin = table._origins[0]._replace(decoded=not is_hdf5)
    return [replace(table, _origins=(origin,))._with_notes(*notes)]


def _from_scipy(path: Path, scratch: Scratch) -> Variables:
    """One variable is in memory at a time. Before version 7.3, each has at most 2 GB."""
    import scipy.io

    def unpacked(name: str, value: Any) -> Variables:
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from unpacked(f"{name}/{key}", inner)
            return
        values = np.asarray(value, None if not isinstance(value, list) else object)
        if values.dtype.kind in "fiub":
            yield name, in_memory(scratch.keep_array(values))
        elif all(isinstance(item, str) for item in values.flat):
            yield name, in_memory(np.char.rstrip(values.astype(str)))
        else:
            yield name, None

    errors = (scipy.io.matlab.MatReadError, ValueError, TypeError, IndexError)
    with reading(path, "MATLAB", *errors), path.open("rb") as file:
        for name, _, _ in scipy.io.whosmat(file):
            if not name.startswith("__"):
                loaded = scipy.io.loadmat(file, variable_names=[name], simplify_cells=True)
                yield from unpacked(name, loaded.pop(name, None))


def _from_hdf5(path: Path, scratch: Scratch) -> Variables:
    def unpacked(node: Any) -> Variables:
        kind = plain(node.attrs.get("MATLAB_class", "struct"))
        if isinstance(node, h5py.Group) and kind == "struct":
            for key in (key for key in node if not key.startswith("#")):
                yield from unpacked(node[key])
        elif isinstance(node, h5py.Group) or "MATLAB_empty" in node.attrs:
            yield node.name[1:], None
        elif NUMBERS.fullmatch(kind) and node.dtype.kind in "fiu":
            yield node.name[1:], _transposed(node, path.absolute(), scratch)
        else:
            texts = _texts(node)
            yield node.name[1:], None if texts is None else in_memory(np.squeeze(texts))

    with reading(path, "MATLAB"), h5py.File(path, "r") as file:
        yield from unpacked(file)


def _texts(node: Any) -> list[str] | None:
    """The rows of a matrix of characters, or a cell array of such."""
    kind = plain(node.attrs.get("MATLAB_class"))
    if kind == "char":
        return ["".join(map(chr, row)).rstrip() for row in node[()].T.reshape(node.shape[-1], -1)]
    if kind != "cell":
        return None
    cells = [_texts(node.file[reference]) for reference in node[()].T.flat]
    return None if None in cells else [text for cell in cells for text in cell or []]


def _transposed(dataset: h5py.Dataset, path: Path, scratch: Scratch) -> StoredArray:
    """MATLAB stores its first axis last."""
    shape = tuple(length for length in dataset.shape[::-1] if length != 1)
    if not shape:
        return in_memory(dataset[()].reshape(()))
    axis = max(axis for axis, length in enumerate(dataset.shape) if length != 1)
    chunk = dataset.chunks[axis] if dataset.chunks else 1
    step = slab_length(math.prod(shape[1:]) * dataset.dtype.itemsize, chunk)
    return in_slabs(shape, dataset.dtype, step, _load, path, dataset.name, axis, shape, scratch)


def _load(path: Path, name: str, axis: int, shape: Shape, scratch: Scratch, rows: slice) -> Array:
    with reading(path, "MATLAB"), h5py.File(path, "r") as file:
        values = file[name][(*[slice(None)] * axis, rows)]
    return scratch.keep_array(values.T.reshape(-1, *shape[1:]))
