"""Reading NetCDF, Zarr and `xarray.Dataset`, with a row for each point of the grid."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from flamefold._columns.convert import Array, to_arrow
from flamefold._columns.names import component_names, note_of
from flamefold._columns.roles import recognise
from flamefold._columns.scratch import PIECE_BYTES, Scratch
from flamefold._columns.stores import Column, Lazy, Repeated
from flamefold._columns.table import Origin, Table
from flamefold.io._arrays import LARGEST_ATTRIBUTE, StoredArray, plain, short_names, slab_length
from flamefold.io._reading import Options, cut_short, optional, reading, table_of
from flamefold.io._times import choose_times

#: Packed numbers and fill values are decoded. Times stay numbers, as the solver counted them.
DECODING = {"decode_times": False, "decode_timedelta": False, "cache": False, "chunks": None}
UNWRITTEN = 9.969209968386869e36  # NetCDF's default fill value, which a file need not declare
ERRORS = (ValueError, RuntimeError, IndexError, KeyError)


def read_netcdf(path: Path, options: Options) -> list[Table]:
    """SciPy reads the classic formats, since netCDF4 would give zeros for what was cut off."""
    with path.open("rb") as file:
        signature = file.read(4)
    xarray = optional("xarray", "netcdf", path)
    with reading(path, "NetCDF", *ERRORS):
        if signature in (b"CDF\x01", b"CDF\x02"):
            groups = {"/": xarray.open_dataset(path.absolute(), engine="scipy", **DECODING)}
        else:
            optional("netCDF4", "netcdf", path)
            groups = xarray.open_groups(path.absolute(), engine="netcdf4", **DECODING)
    dataset = _merged(xarray, groups, path)
    if signature == b"CDF\x05":  # SciPy does not know this one.
        variables = dataset.variables.values()
        least = sum(v.size * np.dtype(v.encoding["dtype"]).itemsize for v in variables)
        if (size := path.stat().st_size) < least:
            raise cut_short(path, size, least)
    return [tabulate_dataset(dataset, str(path), options, [path])]


def read_zarr(path: Path, options: Options) -> list[Table]:
    xarray, _ = (optional(module, "netcdf", path) for module in ("xarray", "zarr"))
    try:
        groups = xarray.open_groups(path.absolute(), engine="zarr", consolidated=False, **DECODING)
    except (*ERRORS, TypeError) as error:
        raise ValueError(
            f"{path}: is not a group of arrays with named dimensions ({error}); save it with "
            "xarray's to_zarr"
        ) from error
    files = [*path.glob("zarr.json"), *path.glob(".z*")]
    dataset = _merged(xarray, groups, path)
    # Zarr lists its arrays in whatever order it happens to read them.
    in_order = dataset[sorted(dataset.variables)]
    return [tabulate_dataset(in_order, str(path), options, files)]


def _merged(xarray: Any, groups: dict[str, Any], path: Path) -> Any:
    """The variables of all groups as one data set."""
    found = {}
    for key, group in groups.items():
        for name, variable in group.variables.items():
            found[f"{key}/{name}".strip("/")] = variable, name in group.coords
        group.close()  # xarray opens the file again when values are needed.
    named = dict(zip(short_names(list(found)), found.values(), strict=True))
    try:
        return xarray.Dataset(
            {name: variable for name, (variable, is_axis) in named.items() if not is_axis},
            {name: variable for name, (variable, is_axis) in named.items() if is_axis},
            {key: value for group in groups.values() for key, value in group.attrs.items()},
        )
    except ValueError as error:
        raise ValueError(
            f"{path}: its groups are not one data set ({error}); open one with xarray, and save it"
        ) from error


def tabulate_dataset(
    dataset: Any, label: str, options: Options, files: Sequence[Path] = ()
) -> Table:
    """Variables that lack some of the grid's dimensions are repeated along those.

    As in HDF5, the grid's own axes are attributes. Only that of time is a column.
    """
    stacked = [
        name for name in dataset.dims if getattr(dataset.indexes.get(name), "nlevels", 1) > 1
    ]
    dataset = dataset.reset_index(stacked) if stacked else dataset
    if options.times is not None:
        dataset = _at_times(dataset, label, options)
    grid = {name: dataset.sizes[name] for name in _grid_dimensions(dataset, label)}
    columns: list[tuple[str, Column]] = []
    attributes = {str(key): plain(value) for key, value in dataset.attrs.items()}
    units: dict[str, str] = {}
    unread = []
    for key in [*dataset.data_vars, *dataset.coords]:
        variable, name = dataset.variables[key], str(key)
        place = f"{label}: {name!r}"
        shared, others = {*variable.dims} & {*grid}, [d for d in variable.dims if d not in grid]
        is_axis = variable.dims == (key,) and len(grid) > 1 and not _is_time(name)
        if (is_axis or not shared) and variable.size <= LARGEST_ATTRIBUTE:
            attributes[name] = plain(_decoded(variable, place).values)
        elif shared and (len(shared) == len(grid) or not others) and len(others) < 2:
            names = _names(name, dataset[others[0]], dict(columns)) if others else [name]
            found = _columns(variable, grid, others, place, options.scratch)
            columns += zip(names, found, strict=True)
            if unit := variable.attrs.get("units"):
                units |= dict.fromkeys(names, str(unit))
        else:
            unread.append(name)
    attributes |= {"grid": {str(name): size for name, size in grid.items()}}
    attributes |= {"units": units} if units else {}
    notes = note_of(label, "left out, since they lie on another grid", unread)
    table = table_of(columns, Origin(label, math.prod(grid.values())), files, attributes, notes)
    return table.with_analysed([name for name in table.analysed if name not in dataset.coords])


def _at_times(dataset: Any, label: str, options: Options) -> Any:
    axes = [name for name in dataset.indexes if dataset[name].dtype.kind in "fiu"]
    axis = next((name for name in axes if _is_time(str(name))), None)
    saved = [] if axis is None else dataset[axis].values.tolist()
    return dataset.isel({axis: choose_times(saved, options.times, label)})


def _grid_dimensions(dataset: Any, label: str) -> list[Any]:
    """Those of the temperature, or else of most values, but no axis of names such as species."""
    variables = {str(name): v for name, v in dataset.data_vars.items() if v.dtype.kind in "fiub"}
    sizes: Counter[tuple[Any, ...]] = Counter()
    for name, variable in variables.items():
        dimensions = tuple(axis for axis in variable.dims if not _has_labels(variable[axis]))
        if dimensions and recognise([name]).of.get(name) == "temperature":
            return list(dimensions)
        sizes[dimensions] += math.prod(dataset.sizes[axis] for axis in dimensions)
    del sizes[()]
    if not sizes:
        raise ValueError(f"{label}: holds no variable with numbers along a dimension; add one")
    return list(sizes.most_common(1)[0][0])


def _is_time(name: str) -> bool:
    return recognise([name]).of.get(name) == "time"


def _has_labels(axis: Any) -> bool:
    return axis.dtype.kind in "OSUT"


def _names(name: str, axis: Any, taken: dict[str, Column]) -> list[str]:
    """`Y` along species gives `Y_H2`, ... A matrix with the temperature too keeps its labels."""
    if not _has_labels(axis):
        return component_names(name, axis.size)
    labels = [str(label).strip() for label in plain(axis.values)]
    is_table = "temperature" in recognise(labels).of.values() and taken.keys().isdisjoint(labels)
    return labels if is_table else [f"{name}_{label}" for label in labels]


def _columns(
    variable: Any, grid: dict[Any, int], others: list[Any], place: str, scratch: Scratch
) -> list[Column]:
    """Slabs are cut along the first axis for which one step fits in a piece."""
    axes, shape = list(grid), list(grid.values())
    if variable.ndim == 1 and len(grid) > 1 and variable.dtype.kind in "fiumM":
        run = math.prod(shape[axes.index(variable.dims[0]) + 1 :])
        return Repeated(to_arrow(_decoded(variable, place).values), math.prod(shape), run).columns()
    width = math.prod(variable.sizes[axis] for axis in others)
    steps = [8 * width * math.prod(shape[depth + 1 :]) for depth in range(len(shape))]
    depth = next((i for i, size in enumerate(steps) if size <= PIECE_BYTES), len(shape) - 1)
    chunk = variable.encoding.get("preferred_chunks", {}).get(axes[depth], 1)
    step, slabs = slab_length(steps[depth], chunk), []
    for outer in np.ndindex(*shape[:depth]):
        for start in range(0, shape[depth], step):
            ranges = [*(range(i, i + 1) for i in outer), range(shape[depth])[start : start + step]]
            box = dict(zip(axes, [*ranges, *map(range, shape[depth + 1 :])], strict=True))
            load = Lazy(_load, variable, box, width, place, scratch)
            slabs.append((math.prod(map(len, box.values())), load))
    rows = (math.prod(shape),)
    empty = [(0, Lazy(np.empty, (0, width), variable.dtype))]
    return StoredArray((*rows, width), variable.dtype, slabs or empty).columns(rows, place)


def _decoded(variable: Any, place: str) -> Any:
    with reading(place, "NetCDF or Zarr", *ERRORS):
        return variable.compute()


def _load(variable: Any, box: dict[Any, range], width: int, place: str, scratch: Scratch) -> Array:
    """A box of the grid as rows × components."""
    slices = {axis: slice(span.start, span.stop) for axis, span in box.items()}
    part = variable.isel(slices, missing_dims="ignore")
    sizes = {axis: len(span) for axis, span in box.items()} | dict(part.sizes)
    values = _decoded(part, place).set_dims(sizes).values.reshape(-1, width)
    if values.dtype.kind not in "fiub":
        return values
    if values.dtype.kind == "f" and values.dtype.itemsize > 2 and (values == UNWRITTEN).any():
        values = np.where(values == UNWRITTEN, np.nan, values)
    return scratch.keep_array(values)
