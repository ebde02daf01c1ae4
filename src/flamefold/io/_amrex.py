"""Reading AMReX plotfiles, such as PeleLMeX's and PeleC's, with a row for each uncovered cell.

yt reads the hierarchy of grids. Their values are then mapped where they lie, so that any thread or
process can read any rows.
"""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from flamefold._columns.combined import overlaps
from flamefold._columns.convert import Array, arrow_type, to_arrow
from flamefold._columns.scratch import Scratch
from flamefold._columns.stores import Store
from flamefold._columns.table import Origin, Table
from flamefold.io._reading import Options, cut_short, optional, reading, table_of
from flamefold.io._times import read_times

#: The columns that are computed, and their types.
GEOMETRY = {**dict.fromkeys(("x", "y", "z", "volume"), pa.float64()), "level": pa.int32()}
FLUID_SHARES = ("volFrac", "vfrac")  # of a cell that an embedded boundary cuts
YT_ERRORS = (ValueError, RuntimeError, StopIteration, AttributeError, AssertionError, IndexError)


def find_plotfiles(folder: Path) -> list[Path]:
    """The folder if it is a plotfile, or else those in it. Checkpoints have another header."""
    headers = (folder / "Header", *sorted(folder.glob("*/Header")))
    found = [
        header.parent
        for header in headers
        if header.is_file()
        and ".old." not in header.parent.name
        and _saved_time(header) is not None
    ]
    return found[:1] if folder in found else found


def _saved_time(header: Path) -> float | None:
    """A plotfile's header has its version, the fields, the number of dimensions and the time."""
    lines = header.read_bytes().split(b"\n", 100_000)
    if not lines[0].startswith((b"HyperCLaw", b"NavierStokes", b"CartGrid")):
        return None
    with reading(header, "an AMReX header", ValueError, IndexError):
        return float(lines[int(lines[1]) + 3])


def read_plotfiles(path: Path, options: Options) -> list[Table]:
    folders = find_plotfiles(path)
    times = [_saved_time(folder / "Header") or 0.0 for folder in folders]
    return read_times(
        times, options.times, path, lambda i: _read_plotfile(folders[i], options.scratch)
    )


def _read_plotfile(folder: Path, scratch: Scratch) -> Table:
    optional("yt", "amrex", folder)
    from yt.frontends.amrex.api import BoxlibDataset

    with reading(folder, "an AMReX plotfile", *YT_ERRORS), _quiet_yt():
        dataset = BoxlibDataset(str(folder))
        fields = [name for _, name in dataset.index.field_order]
    files = {grid.filename: Path(grid.filename) for grid in dataset.index.grids}
    grids = [_describe(g, dataset, files[g.filename], scratch) for g in dataset.index.grids]
    store = _Cells(grids, fields, dataset.index._dtype, str(dataset.geometry), scratch)
    columns = zip([*fields, *GEOMETRY], store.columns(), strict=True)
    attributes = {"geometry": str(dataset.geometry), "shape": dataset.domain_dimensions.tolist()}
    origin = Origin(str(folder), store.n_rows)
    return table_of(columns, origin, [folder / "Header", *files.values()], attributes)


@contextmanager
def _quiet_yt() -> Iterator[None]:
    logger = logging.getLogger("yt")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


class _Grid(NamedTuple):
    """A box of cells. Its axes are z, y and x, which is how its values are stored."""

    file: Path
    offset: int
    shape: list[int]
    corner: list[float]
    spacing: list[float]  # 0 along an axis that the plotfile lacks
    level: int
    covered: list[tuple[slice, ...]]  # by finer grids


def _describe(grid: Any, dataset: Any, file: Path, scratch: Scratch) -> _Grid:
    index, level = dataset.index, int(grid.Level)
    shape, first = grid.ActiveDimensions, grid.get_global_startindex()
    is_used = np.arange(3) < dataset.dimensionality
    covered = []
    for child in grid.Children:
        start, ratio = child.get_global_startindex(), dataset.ref_factors[level]
        ends = np.array([start, start + child.ActiveDimensions])
        ends = np.where(is_used, ends // ratio, ends) - first
        covered.append(tuple(map(slice, *ends.clip(0, shape)[:, ::-1].tolist())))
    # The values follow a line that describes them, and the next grid's line follows them.
    content = memoryview(scratch.mapped(file))
    line = bytes(content[grid._base_offset :][:512]).find(b"\n") + 1
    offset = grid._base_offset + line
    end = offset + len(index.field_order) * int(shape.prod()) * index._dtype.itemsize
    if not line or end > len(content) or bytes(content[end:][:3]) not in (b"", b"FAB"):
        raise cut_short(file, len(content), end)
    corner, spacing = ((is_used * edge.d)[::-1].tolist() for edge in (grid.LeftEdge, grid.dds))
    return _Grid(file, offset, shape[::-1].tolist(), corner, spacing, level, covered)


class _Cells(Store):
    """The fields and then the `GEOMETRY` of the uncovered cells, grid by grid."""

    def __init__(
        self, grids: list[_Grid], fields: list[str], dtype: Any, geometry: str, scratch: Scratch
    ) -> None:
        self._grids, self._scratch = grids, scratch
        self._n_fields, self._dtype, self._geometry = len(fields), dtype, geometry
        #: The place of the field that says how much of each cell is fluid.
        self._share = next((fields.index(name) for name in FLUID_SHARES if name in fields), None)
        counts = (math.prod(g.shape) if (c := self._cells(g)) is None else len(c) for g in grids)
        self._borders = np.cumsum([0, *counts])
        types = [arrow_type(dtype, "")] * len(fields) + list(GEOMETRY.values())
        super().__init__(int(self._borders[-1]), types)

    def _values(self, grid: _Grid) -> Array:
        shape = self._n_fields, math.prod(grid.shape)
        return np.ndarray(shape, self._dtype, self._scratch.mapped(grid.file), grid.offset)

    def _cells(self, grid: _Grid) -> Array | None:
        """The numbers of the cells that neither a finer grid nor a solid covers; None for all."""
        if not grid.covered and self._share is None:
            return None
        is_open = np.ones(grid.shape, bool)
        for box in grid.covered:
            is_open[box] = False
        if self._share is not None:
            is_open &= self._values(grid)[self._share].reshape(grid.shape) > 0
        return None if is_open.all() else np.flatnonzero(is_open)

    def read(self, positions: list[int], start: int, stop: int) -> list[pa.Array]:
        columns = [np.empty(stop - start, self.types[p].to_pandas_dtype()) for p in positions]
        rows = slice(0, 0)
        for number, low, high in overlaps(self._borders, start, stop):
            grid = self._grids[number]
            rows = slice(rows.stop, rows.stop + high - low)
            cells, values = self._cells(grid), self._values(grid)
            chosen = slice(low, high) if cells is None else cells[low:high]
            for column, position in zip(columns, positions, strict=True):
                is_field = position < self._n_fields
                whole = values[position] if is_field else self._computed(grid, position)
                column[rows] = whole[chosen]
        return list(map(to_arrow, columns))

    def _computed(self, grid: _Grid, position: int) -> Array:
        name = list(GEOMETRY)[position - self._n_fields]
        values: Any = grid.level
        if name != "level":
            axis = "zyx".index("x" if name == "volume" else name)
            centres = grid.corner[axis] + (np.arange(grid.shape[axis]) + 0.5) * grid.spacing[axis]
            values = centres.reshape(-1, *[1] * (2 - axis))
        if name == "volume":
            values = self._volumes(grid, values)
        return np.broadcast_to(values, grid.shape).reshape(-1)

    def _volumes(self, grid: _Grid, x: Array) -> Array:
        """In cylindrical and spherical plotfiles, x is the radius and a cell is a ring or shell."""
        volumes: Any = math.prod(filter(None, grid.spacing))
        if self._geometry == "cylindrical":
            volumes = volumes * 2 * np.pi * x
        elif self._geometry == "spherical":
            volumes = volumes * 4 * np.pi * (x**2 + grid.spacing[2] ** 2 / 12)
        if self._share is not None:
            volumes = volumes * self._values(grid)[self._share].reshape(grid.shape)
        return volumes

    def complete(self, position: int) -> bool:
        return True
