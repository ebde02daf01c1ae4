"""Reading VTK, XDMF, EnSight and CGNS through PyVista, with a row for each cell or point."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from flamefold._columns.convert import Array
from flamefold._columns.names import component_names
from flamefold._columns.roles import recognise
from flamefold._columns.scratch import Scratch
from flamefold._columns.stacking import stack
from flamefold._columns.stores import Column, columns_of, constant
from flamefold._columns.table import Origin, Table
from flamefold._core.scratch import map_file
from flamefold._core.wording import listing
from flamefold.io._formats import SUFFIXES
from flamefold.io._reading import Options, optional, reading, table_of
from flamefold.io._times import read_times, with_common_columns

#: Files that only list others, which are read one at a time.
LISTS = (".vtm", ".pvtu", ".pvtp", ".pvd")
ERRORS = (RuntimeError, ValueError, TypeError)
GHOSTS = "vtkGhostType"  # marks the copies of another piece's cells, and those that are blanked


def read_meshes(path: Path, options: Options) -> list[Table]:
    pyvista = optional("pyvista", "vtk", path)
    times = _saved_times(pyvista, path)
    if not times and options.times is None:
        return [_read_time(pyvista, path, None, options.scratch)]
    return read_times(
        times, options.times, path, lambda i: _read_time(pyvista, path, times[i], options.scratch)
    )


def _listed(path: Path) -> list[tuple[float, Path]]:
    """The files that a list names, with their times."""
    with reading(path, "VTK", ElementTree.ParseError, ValueError):
        entries = [element.attrib for element in ElementTree.parse(path).iter()]
        return [
            (float(entry.get("timestep") or 0), path.parent / name)
            for entry in entries
            if (name := entry.get("file") or entry.get("Source"))
        ]


def _saved_times(pyvista: Any, path: Path) -> list[float]:
    if path.suffix.lower() in LISTS:
        return sorted({time for time, _ in _listed(path)}) if path.suffix.lower() == ".pvd" else []
    with _catching(pyvista, path):
        return list(getattr(_reader(pyvista, path), "time_values", []))


@contextmanager
def _catching(pyvista: Any, path: Path) -> Iterator[None]:
    """VTK would print a fault, at times as a mere warning, and go on with what it has."""
    with reading(path, "a mesh", *ERRORS), pyvista.vtk_verbosity("off"):
        with pyvista.VtkErrorCatcher(send_to_logging=False) as caught:
            yield
        warned = [event for event in caught.warning_events if "Error" in event.alert]
        for event in [*caught.error_events, *warned]:
            raise RuntimeError(event.alert)


def _reader(pyvista: Any, path: Path) -> Any:
    ending = {".encas": ".case", ".xmf": ".xdmf"}.get(path.suffix.lower())
    return pyvista.get_reader(path, force_ext=ending)


def _leaves(path: Path, time: float | None, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The files that hold meshes."""
    if path.suffix.lower() not in LISTS:
        yield path
        return
    if path.resolve() in above:
        raise ValueError(f"{path}: lists itself; remove that entry")
    for own_time, file in _listed(path):
        if path.suffix.lower() != ".pvd" or own_time == time:
            yield from _leaves(file, time, (*above, path.resolve()))


def _blocks(pyvista: Any, file: Path, time: float | None) -> list[Any]:
    """The meshes in a file that are not empty."""
    if SUFFIXES.get(file.suffix.lower()) != "vtk":
        raise ValueError(f"{file}: is listed as a mesh, but has no mesh's suffix; remove the entry")
    file.stat()
    with _catching(pyvista, file):
        reader = _reader(pyvista, file)
        if time in getattr(reader, "time_values", []):
            reader.set_active_time_value(time)
        if (mesh := reader.read()) is None:
            raise EOFError("it, or a file that it names, has no data")
    if file.suffix.lower() == ".vtk":
        _check_last_line(file)
    blocks = pyvista.MultiBlock([mesh]).recursive_iterator(skip_none=True, skip_empty=True)
    return list(blocks)


def _check_last_line(file: Path) -> None:
    """VTK says nothing if a legacy ASCII file ends within an array, and leaves the rest unset."""
    content = map_file(file)
    is_text = re.match(rb"(?i).*\n.*\n\s*ASCII", content[:1024].to_pybytes())
    if is_text and not content[-80:].to_pybytes().rstrip(b" \t").endswith((b"\n", b"\r")):
        raise ValueError(
            f"{file}: ends within a line, so it may be cut short or damaged; copy it again or, if "
            "it is whole, add a line break at its end"
        )


def _read_time(pyvista: Any, path: Path, time: float | None, scratch: Scratch) -> Table:
    """Blocks of a lower dimension than the rest are boundaries, and are left out."""
    label = str(path) if time is None else f"{path}:{time:g}"
    files = list(_leaves(path, time))
    found: list[tuple[int, Table]] = []
    for file in files:
        for mesh in _blocks(pyvista, file, time):
            table = _read_block(mesh, f"{label}, block {len(found)}", path, scratch)
            found.append((mesh.max_cell_dimensionality, table))
    if not found:
        raise ValueError(f"{label}: holds no mesh; it may be damaged, so save it again")
    highest = max(dimension for dimension, _ in found)
    kept = [
        table._with_extra("block", constant(number, len(table))) if len(found) > 1 else table
        for number, (dimension, table) in enumerate(found)
        if dimension == highest
    ]
    whole = stack(with_common_columns(kept))
    if boundaries := len(found) - len(kept):
        whole = whole._with_notes(f"{path}: left out {boundaries} blocks that are boundaries")
    origin = Origin(label, len(whole), decoded=True)
    return replace(whole, files=tuple(dict.fromkeys([path, *files])), _origins=(origin,))


def _read_block(mesh: Any, label: str, path: Path, scratch: Scratch) -> Table:
    """The cells' data or the points', whichever has more of a state, and else more arrays."""

    def worth(data: Any) -> tuple[int, int]:
        names = [name for name in data if name != GHOSTS]
        return len(recognise(names).state), len(names)

    on_cells = mesh.n_cells and worth(mesh.cell_data) >= worth(mesh.point_data)
    kind, data = ("cell", mesh.cell_data) if on_cells else ("point", mesh.point_data)
    numeric = [name for name in data if name != GHOSTS and data[name].dtype.kind in "fiub"]
    if not numeric:
        return Table({}, _origins=(Origin(label, 0),))
    arrays = [(_names(name, data.VTKObject.GetAbstractArray(name)), data[name]) for name in numeric]
    if not {"x", "y", "z"} <= {*numeric}:
        places = mesh.cell_centers(vertex=False) if on_cells else mesh
        arrays.append((["x", "y", "z"], places.points))
    if on_cells and mesh.max_cell_dimensionality and not recognise(numeric).volume:
        arrays.append((["volume"], _sizes(mesh)))
    arrays.append(([kind], np.arange(mesh.n_cells if on_cells else mesh.n_points)))
    rows = np.asarray(data[GHOSTS]) == 0 if GHOSTS in data else slice(None)
    columns: list[tuple[str, Column]] = []
    for names, values in arrays:
        kept = scratch.keep_array(np.asarray(values).reshape(len(values), -1)[rows])
        columns += zip(names, columns_of(kept), strict=True)
    unread = [n for n in (*mesh.cell_data, *mesh.point_data) if n not in (*numeric, GHOSTS)]
    notes = [f"left out, since they are not numbers for each {kind}: {listing(unread)}"]
    return table_of(columns, Origin(label, len(kept)), [path], notes=notes if unread else [])


def _names(name: str, array: Any) -> list[str]:
    """A column for each of an array's components, which may have names such as a species'."""
    own = [array.GetComponentName(i) for i in range(array.GetNumberOfComponents())]
    if all(own) and len(own) > 1 and [part.upper() for part in own] != ["X", "Y", "Z"]:
        return [f"{name}_{part}" for part in own]
    return component_names(name, len(own))


def _sizes(mesh: Any) -> Array:
    """Each cell's volume or, in fewer dimensions, its area or length."""
    measures = ["length", "area", "volume"]
    measure = measures[mesh.max_cell_dimensionality - 1]
    sized = mesh.compute_cell_sizes(**{name: name == measure for name in measures})
    return np.abs(sized.cell_data[measure.title()])
