"""Reading the frames that pandas saves in HDF5. `pandas.read_hdf` would unpickle parts of them."""

from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np

from flamefold._columns.stores import Column
from flamefold._columns.table import Origin, Table
from flamefold.io._arrays import StoredArray, plain
from flamefold.io._reading import table_of


def read_frame(
    group: h5py.Group, path: Path, stored: Callable[[h5py.Dataset], StoredArray]
) -> Table:
    """The "fixed" format has a matrix for each type of column, and the names of its columns."""
    label = f"{path}:{group.name.strip('/')}"
    blocks = [key.removesuffix("values") for key in group if key.endswith("_values")]
    is_fixed = plain(group.attrs["pandas_type"]) == "frame" and {"axis0", "axis1"} <= {*group}
    if not is_fixed or not all(_holds_numbers(group[f"{block}values"]) for block in blocks):
        raise ValueError(
            f"{label}: was saved by pandas in a form that is partly pickled, which is never "
            "loaded; save the frame with to_parquet"
        )
    rows = group["axis1"].shape
    found: dict[str, Column] = {}
    for block in blocks:
        values = stored(group[f"{block}values"]).columns(rows, label)
        found.update(zip(_names(group[f"{block}items"]), values, strict=True))
    columns = {name: found[name] for name in _names(group["axis0"])}
    if not np.array_equal(group["axis1"], np.arange(rows[0])):
        columns["__index_level_0__"] = stored(group["axis1"]).columns(rows, label)[0]
    return table_of(columns.items(), Origin(label, rows[0]), [path])


def _holds_numbers(block: h5py.Dataset) -> bool:
    """Text is pickled, and dates and empty blocks have a `value_type`."""
    return block.dtype.kind in "fiu" and "value_type" not in block.attrs


def _names(dataset: h5py.Dataset) -> list[str]:
    return [str(name) for name in plain(dataset[()])]
