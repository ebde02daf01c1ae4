"""Reading HDF5: one matrix, one dataset for each variable, or Cantera's flames."""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from flamefold._columns.convert import text_array
from flamefold._columns.scratch import Scratch
from flamefold._columns.stores import Lazy
from flamefold._columns.table import Table
from flamefold._core.scratch import map_file
from flamefold.io import _manifest
from flamefold.io._arrays import (
    StoredArray,
    in_buffer,
    in_memory,
    in_slabs,
    plain,
    pop_names,
    short_names,
    slab_length,
    tabulate,
)
from flamefold.io._pandas import read_frame
from flamefold.io._reading import Options, optional, reading
from flamefold.io._times import no_times

Opener = Callable[[h5py.Dataset], StoredArray]
NETCDF_MARKS = ("_NCProperties", "_Netcdf4Dimid", "_Netcdf4Coordinates")
#: The members by which to know formats whose datasets are not variables, and what to do.
NOT_READ = {
    ("settings", "results"): "a Fluent data file; export it as CGNS, EnSight or ASCII",
    ("settings", "meshes"): "a Fluent case file; export its data as CGNS, EnSight or ASCII",
    ("STREAM_00/CONNECTIVITY",): "CONVERGE's output; convert it to EnSight with post_convert",
    ("level_0/boxes",): "an AMReX or Chombo plotfile in HDF5; save it in AMReX's native format",
    ("CGNSLibraryVersion",): "a CGNS file; end its name with .cgns",
    ("VTKHDF",): "a VTK file; end its name with .vtkhdf",
}
STRING_BYTES = 200  # what Python needs for a string while it is decoded, beside its characters


def read_hdf5(path: Path, options: Options) -> list[Table]:
    with reading(path, "HDF5"), h5py.File(path, "r") as file:
        nodes = dict(_walk(file, "", path, {file.id}))
        if any(mark in node.attrs for node in nodes.values() for mark in NETCDF_MARKS):
            from flamefold.io._xarray import read_netcdf

            return read_netcdf(path, options)
        if options.times is not None:
            raise no_times(path)
        for members, verdict in NOT_READ.items():
            if all(member in file for member in members):
                raise ValueError(f"{path}: is {verdict}")
        flames = [key for key, node in nodes.items() if _is_flame(node)]
        frames = [node for node in nodes.values() if "pandas_type" in node.attrs]
        mapping = cache(lambda name: Lazy(map_file, Path(name).absolute()))
        stored = partial(_stored, mapping, options.scratch)
        if flames:
            return [_read_flame(file[key or "/"], path, options, stored) for key in flames]
        if frames:
            return [read_frame(group, path, stored) for group in frames]
        return [_read_datasets(nodes, path, options, stored)]


def _walk(group: h5py.Group, key: str, path: Path, above: set[Any]) -> Iterator[tuple[str, Any]]:
    """Every group and dataset by its path, following links to other files too."""
    yield key, group
    for name, node in group.items():
        inner = f"{key}/{name}".lstrip("/")
        if node is None:
            raise ValueError(f"{path}: {inner!r} is a broken link; restore what it points to")
        if isinstance(node, h5py.Dataset) and node.shape is not None:
            yield inner, node
        elif isinstance(node, h5py.Group) and node.id not in above:
            yield from _walk(node, inner, path, above | {node.id})


def _is_flame(node: Any) -> bool:
    """Cantera's flow domains have a grid, and its plain solution arrays no type; inlets fail."""
    if not (isinstance(node, h5py.Group) and "T" in node):
        return False
    saved = "components" in node.attrs or isinstance(node.get("phase"), h5py.Group)  # before 3.0
    return saved and ("grid" in node or not {"type", "Domain1D_type"} & {*node.attrs})


def _read_flame(group: h5py.Group, path: Path, options: Options, stored: Opener) -> Table:
    """Before Cantera 3.0 a file does not name its species, which `--names` then does."""
    components = plain(group.attrs.get("components", []))
    keys = [key for key in group if isinstance(group[key], h5py.Dataset)]
    keys.sort(key=lambda key: components.index(key) if key in components else len(components))
    arrays = {key: stored(group[key]) for key in keys}
    widths = [arrays[key].shape[-1] for key in ("Y", "X") if key in arrays]
    others = [name for name in components if name not in arrays]  # extras can follow the species
    known = others if widths and len(others) == widths[0] else components
    species = known[-widths[0] :] if widths and known else options.names
    label = f"{path}:{group.name.strip('/').removesuffix('/flame')}"
    table = tabulate(arrays, path, names=species, label=label)
    attributes = {key: plain(value) for key, value in group.attrs.items()}
    return replace(table, attributes={**attributes, **table.attributes})


def _read_datasets(nodes: dict[str, Any], path: Path, options: Options, stored: Opener) -> Table:
    datasets = {key: node for key, node in nodes.items() if isinstance(node, h5py.Dataset)}
    attributes = {
        f"{key}/{name}".lstrip("/"): plain(value)
        for key, node in nodes.items()
        for name, value in node.attrs.items()
        if name not in ("DIMENSION_LIST", "REFERENCE_LIST")  # HDF5's own cross-references
    }
    manifest = attributes.pop(_manifest.KEY, None)
    keys = list(datasets) if manifest else short_names(list(datasets))
    arrays = dict(zip(keys, map(stored, datasets.values()), strict=True))
    if manifest:
        table = _manifest.restore(tabulate(arrays, path), manifest, path, plain=True)
    else:
        listed = [v for k, v in attributes.items() if k.rpartition("/")[2] in ("names", "columns")]
        own = pop_names(arrays, path) or next((v for v in listed if isinstance(v, list)), None)
        names = options.names or ([str(name) for name in own] if own else None)
        table = tabulate(arrays, path, names=names, main=_main_matrix(arrays, names is not None))
    linked = (file for node in datasets.values() for file in _files(node))
    return replace(
        table,
        attributes={**attributes, **table.attributes},
        files=tuple(dict.fromkeys([path, *linked])),
    )


def _main_matrix(arrays: dict[str, StoredArray], named: bool) -> str | None:
    """The dataset that is rows × variables, if the 2-D datasets are not fields on a grid."""
    wide = [key for key, array in arrays.items() if len(array.shape) > 1]
    if any(len(arrays[key].shape) > 2 for key in wide):
        return None
    if "X" in wide and (named or "Y" not in wide):
        return "X"
    return wide[0] if len(wide) == 1 else None


def _file_name(dataset: h5py.Dataset) -> str:
    """`dataset.file.filename`, several times faster."""
    return os.fsdecode(h5py.h5f.get_name(dataset.id))


def _files(dataset: h5py.Dataset) -> list[Path]:
    """The files that hold a dataset's values."""
    home = Path(_file_name(dataset))
    parts = [source.file_name for source in dataset.virtual_sources()] if dataset.is_virtual else []
    files = [home.parent / part for part in parts if part != "."]
    for file in files:
        file.stat()  # HDF5 would fill in zeros for one that is missing
    return [home, *files, *(Path(name) for name, *_ in dataset.external or [])]


def _stored(mapping: Callable[[str], Any], scratch: Scratch, dataset: h5py.Dataset) -> StoredArray:
    shape, dtype = dataset.shape, dataset.dtype
    if not shape or not dataset.size:
        return in_memory(np.asarray(dataset[()]))
    offset = dataset.id.get_offset() if dataset.id.get_storage_size() else None
    if offset and dtype.kind in "fiu" and dataset.id.get_type() == h5py.h5t.py_create(dtype):
        return in_buffer(mapping(_file_name(dataset)), offset, shape, dtype)
    path = Path(_file_name(dataset)).absolute()
    value_bytes = dtype.itemsize
    if text := h5py.check_string_dtype(dtype):  # The file's size bounds the mean length.
        value_bytes = STRING_BYTES + 2 * (text.length or path.stat().st_size // dataset.size)
    step = slab_length(math.prod(shape[1:]) * value_bytes, (dataset.chunks or [1])[0])
    _load_filters(dataset)
    array = in_slabs(shape, dtype, step, _decode, path, dataset.name, scratch)
    return replace(array, is_text=bool(text))


def _load_filters(dataset: h5py.Dataset) -> h5py.Dataset:
    """Make the dataset readable in this process, if Blosc or another plug-in compressed it."""
    settings = dataset.id.get_create_plist()
    for code, _, _, name in map(settings.get_filter, range(settings.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            cause = f"{_file_name(dataset)} is compressed with the filter {plain(name) or code}"
            optional("hdf5plugin", "hdf5plugin", cause)
            if not h5py.h5z.filter_avail(code):
                raise ValueError(f"{cause}, which is not known; save it with gzip")
    return dataset


def _decode(path: Path, name: str, scratch: Scratch, rows: slice) -> Any:
    with reading(path, "HDF5"), h5py.File(path, "r") as file:
        dataset = _load_filters(file[name])
        if h5py.check_string_dtype(dataset.dtype):
            texts = dataset.asstr("utf-8", "backslashreplace")[rows]
            return scratch.keep_column(text_array(texts.ravel().tolist()))
        values = dataset[rows]
    if values.dtype.kind == "O":
        raise ValueError(f"{path}: {name!r} holds ragged values; save it as numbers or text")
    if values.dtype.hasobject:  # records with a field of text
        return values
    return scratch.keep_array(values)
