"""An OpenFOAM case as tables: one for each time, with a row for each cell."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from flamefold._columns.combined import stacked
from flamefold._columns.convert import arrow_type, to_arrow
from flamefold._columns.names import component_names
from flamefold._columns.scratch import Scratch
from flamefold._columns.stores import Column, Counting, Store, columns_of, constant
from flamefold._columns.table import Origin, Table
from flamefold._core.threads import in_parallel
from flamefold.io._openfoam.case import PROCESSOR, Snapshot, snapshots
from flamefold.io._openfoam.lists import Values, decode, locate, neighbours, read_header
from flamefold.io._reading import Options, table_of
from flamefold.io._times import read_times

Field = list[Values]  # for each processor
#: What `writeCellCentres` saves beside the vector `C`.
CENTRES = re.compile(r"Cc?[xyz]")


def read_openfoam(path: Path, options: Options) -> list[Table]:
    """`--times all` leaves out time 0, which holds the first guess, as OpenFOAM's tools do."""
    if not (saved := snapshots(path)):
        raise ValueError(
            f"{path}: has no time with fields; run the solver or, if the case has several regions, "
            "give one's folder within a time"
        )
    if options.times == "all" and len(saved) > 1:
        saved = [snapshot for snapshot in saved if snapshot.time]
    times = [snapshot.time for snapshot in saved]
    return read_times(
        times, options.times, path, lambda i: _read_time(saved[i], path, options.scratch)
    )


def _read_time(snapshot: Snapshot, path: Path, scratch: Scratch) -> Table:
    label = str(path) if path.name == snapshot.name else f"{path}:{snapshot.name}"
    if not path.resolve().is_relative_to(snapshot.homes[0].resolve()):
        _check_processors(snapshot, label)
    if not (fields := _locate_fields(snapshot)):
        raise ValueError(
            f"{label}: has no fields of the cells; choose other --times or, if the case has "
            "several regions, give one's folder within a time"
        )
    lengths = _count_cells(snapshot, fields, label)
    made = in_parallel(lambda field: _columns(field, lengths, scratch), list(fields.values()))
    columns: list[tuple[str, Column]] = []
    for name, parts in zip(fields, made, strict=True):
        columns += zip(_names(name, len(parts), fields), parts, strict=False)
    addressing = _addressing(snapshot, lengths)
    columns += _cell_numbers(addressing, lengths, scratch).items()
    lists = [values for field in (*fields.values(), addressing) for values in field]
    origin = Origin(label, sum(lengths), decoded=not all(values.lies_open for values in lists))
    return table_of(columns, origin, (values.path for values in lists))


def _check_processors(snapshot: Snapshot, label: str) -> None:
    """Raise if one is missing. The others' meshes tell of any beyond the last."""
    numbers = [PROCESSOR.fullmatch(home.name) for home in snapshot.homes]
    present = [int(match[1]) for match in numbers if match and match[1]]
    if present:
        files = snapshot.mesh_files("boundary")
        known = [*present, *(number for file in files for number in neighbours(file))]
        if absent := {*range(max(known) + 1)} - {*present}:
            raise ValueError(f"{label}: lacks processor{min(absent)}; copy the whole case")
    for home in snapshot.homes:
        if not snapshot.folder(home).is_dir():
            raise ValueError(f"{label}: is missing from {home}; choose other --times")


def _locate_fields(snapshot: Snapshot) -> dict[str, Field]:
    """The fields of the cells, with temperature first and the rest by name."""
    files = [snapshot.files(home.absolute()) for home in snapshot.homes]
    names = sorted(set().union(*files), key=lambda name: (name != "T", name))
    paths = [(name, own[name]) for name in names for own in files if name in own]
    fields: dict[str, Field] = {}
    found = in_parallel(locate, [path for _, path in paths])
    for (name, _), values in zip(paths, found, strict=True):
        if values and values[0].dtype.kind == "f":
            fields.setdefault(name, []).extend(values)
    return fields


def _count_cells(snapshot: Snapshot, fields: dict[str, Field], label: str) -> list[int]:
    """Each processor's number of cells: from the fields or, if all are uniform, from the mesh."""
    collated = re.match(r"processors(\d+)", snapshot.homes[0].name)
    most = max(len(snapshot.homes), int(collated[1]) if collated else 0, *map(len, fields.values()))
    for name, field in fields.items():
        if len(field) != most:
            raise ValueError(
                f"{label}: only {len(field)} of {most} processors have {name!r}; it may be cut "
                "short or still be written, so copy it again or choose other --times"
            )
    lengths: list[int | None] = []
    for parts in zip(*fields.values(), strict=True):
        told = {values.length: values.path for values in parts if values.length is not None}
        if len(told) > 1:
            (a, first), (b, second), *_ = told.items()
            raise ValueError(f"{first}: has {a} cells, but {second} has {b}; remove the stale one")
        lengths.append(next(iter(told), None))
    if None in lengths:
        lengths = _cells_of_mesh(snapshot)
    if len(lengths) != most or None in lengths:
        raise ValueError(
            f"{label}: all its fields are uniform, and no polyMesh/owner tells the number of "
            "cells; make the mesh, or choose other --times"
        )
    return [length or 0 for length in lengths]


def _cells_of_mesh(snapshot: Snapshot) -> list[int | None]:
    if addressing := _mesh_lists(snapshot, "cellProcAddressing"):
        return [values.length for values in addressing]
    notes = [read_header(owner).get("note", "") for owner in snapshot.mesh_files("owner")]
    counts = [re.search(r"nCells: *(\d+)", note) for note in notes]
    return [int(count[1]) if count else None for count in counts]


def _mesh_lists(snapshot: Snapshot, name: str) -> Field:
    return [values for found in in_parallel(locate, snapshot.mesh_files(name)) for values in found]


def _addressing(snapshot: Snapshot, lengths: list[int]) -> Field:
    """The numbers that each processor's cells have in the whole mesh, if they are known."""
    if not PROCESSOR.fullmatch(snapshot.homes[0].name):
        return []
    addressing = _mesh_lists(snapshot, "cellProcAddressing")
    return addressing if [values.length for values in addressing] == lengths else []


def _cell_numbers(addressing: Field, lengths: list[int], scratch: Scratch) -> dict[str, Column]:
    """Each cell's number in the whole mesh or, failing that, on its processor."""
    if addressing:
        return {"cell": _columns(addressing, lengths, scratch)[0]}
    parts = [[*Counting(n).columns(), constant(rank, n)] for rank, n in enumerate(lengths)]
    cell, processor = stacked(parts, [pa.int64()] * 2)
    return {"cell": cell, "processor": processor} if len(lengths) > 1 else {"cell": cell}


def _names(name: str, width: int, fields: dict[str, Field]) -> list[str]:
    """Centres and volumes get their usual names. A scalar `C` is carbon."""
    has_centres = "C" in fields and fields["C"][0].width == 3
    if has_centres and (name == "C" or CENTRES.fullmatch(name)):
        return ["x", "y", "z"] if name == "C" else []
    if name in ("V", "Vc") and width == 1 and "volume" not in fields:
        return ["volume"]
    return component_names(name, width)


def _columns(field: Field, lengths: list[int], scratch: Scratch) -> list[Column]:
    """Binary and uniform values are read when they are needed, and others are decoded now."""
    dtype = np.result_type(*{values.dtype for values in field}).newbyteorder("=")
    if all(values.lies_open for values in field):
        parts = [_OpenList(*pair, scratch).columns() for pair in zip(field, lengths, strict=True)]
        return stacked(parts, [arrow_type(dtype, "")] * field[0].width)
    matrix = scratch.empty((sum(lengths), field[0].width), dtype)
    pairs = list(zip(field, np.split(matrix, np.cumsum(lengths[:-1], dtype=int)), strict=True))
    list(in_parallel(lambda pair: decode(*pair), pairs))
    return columns_of(matrix)


class _OpenList(Store):
    """One processor's values of a field, if they are binary or uniform."""

    def __init__(self, values: Values, length: int, scratch: Scratch) -> None:
        super().__init__(length, [arrow_type(values.dtype, "")] * values.width)
        self._values, self._scratch = values, scratch

    def read(self, positions: list[int], start: int, stop: int) -> list[pa.Array]:
        path, dtype, width, _, offset, _, uniform = self._values
        if uniform:
            return [to_arrow(np.full(stop - start, uniform[place], dtype)) for place in positions]
        rows = np.ndarray((self.n_rows, width), dtype, self._scratch.mapped(path), offset)
        return [to_arrow(rows[start:stop, place]) for place in positions]

    def complete(self, position: int) -> bool:
        return True
