"""Opening one input or several as a table."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from flamefold._columns.frames import as_table, is_table
from flamefold._columns.names import check_distinct
from flamefold._columns.scratch import Scratch
from flamefold._columns.stacking import stack
from flamefold._columns.stores import Column, Counting, constant
from flamefold._columns.table import Table
from flamefold._core.libraries import is_instance
from flamefold._core.wording import listing
from flamefold.io._formats import format_of, reader_of
from flamefold.io._reading import Options, check_width
from flamefold.io._times import Times, no_times

PathLike = str | os.PathLike[str]
WITH_TIMES = ("openfoam", "amrex", "vtk", "netcdf", "zarr", "hdf5")  # HDF5 may be NetCDF.


def read(
    paths: PathLike | Iterable[PathLike] | Any,
    *,
    names: PathLike | Sequence[str] | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    skip_rows: int | None = None,
    encoding: str | None = None,
    times: Times | None = None,
    row_numbers: bool = False,
    scratch: PathLike | None = None,
    memory: int = 256 * 2**20,
) -> Table:
    """Open a solver's output, or any other table of numbers, without loading it.

    It reads OpenFOAM cases, AMReX plotfiles, VTK, XDMF, EnSight, CGNS, NetCDF, Zarr, BLASTNet,
    HDF5, MATLAB, NumPy and Parquet files, and text. Each cell or point becomes a row. Several
    inputs, flames or times become one table, matched by column name, with a column `source` that
    says where each row came from.

    Args:
        paths: One file or folder, or several. It may also be an `xarray.Dataset` or a data frame.
        names: Names for the columns of a matrix or of text: a list, or a file with one a line.
        delimiter: The separator in text: a character, "tab", or "space" for any run of blanks.
        decimal: The decimal mark in text, "." or ",".
        skip_rows: How many lines of text lie above the header or, without one, the first row.
        encoding: The encoding of text, if it is not UTF-8.
        times: Which of a simulation's times to read: one, a list, or text such as "0.1,0.3:0.5",
            "latest" or "all". The default is the latest, but all of them for NetCDF and Zarr.
        row_numbers: Whether to add a column `source_row`, which counts each source's rows from 0.
        scratch: The folder for decoded data beyond `memory`; by default, the system's.
        memory: How many bytes of decoded data may be kept in memory.

    Returns:
        A `Table`. If the names show a temperature and species, those are its analysed columns.

    Raises:
        ValueError: With the place and the remedy, if an input is damaged or ambiguous.
        OSError: If a file cannot be opened.
        ImportError: With the extra to install, if a format's library is missing.

    Examples:
        >>> import flamefold as ff
        >>> table = ff.io.read(ff.datasets.H2_FLAMELETS_PATH)
        >>> len(table), table.analysed[:3], table.roles["OH"]
        (20020, ('T', 'H2', 'H'), 'mass fraction')
    """
    room = Scratch(None if scratch is None else Path(scratch).absolute(), memory)
    options = Options(room, None, delimiter, decimal, skip_rows, encoding, times)
    if is_in_memory(paths):
        table = _from_memory(paths, options)
        return _with_row_numbers(table) if row_numbers else table

    inputs = [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
    if not inputs:
        raise ValueError("no input was given; name at least one file")
    _check_each_once(inputs)
    names_files = (Path(names),) if isinstance(names, str | os.PathLike) else ()
    if isinstance(names, str | os.PathLike):
        names = _read_names(Path(names), encoding)
    if names is not None:
        names = tuple(map(str, names))
        check_distinct(names, "--names", "give each column its own name")

    parts = [part for path in inputs for part in _read_one(path, replace(options, names=names))]
    table = _joined([_with_row_numbers(part) for part in parts] if row_numbers else parts)
    if names is not None and not any(name in table or f"X_{name}" in table for name in names):
        table = table._with_notes(f"{inputs[0]}: names its own columns, so --names was not used")
    return replace(table, files=tuple(file.absolute() for file in (*table.files, *names_files)))


def is_in_memory(value: Any) -> bool:
    """Whether the value is a table, a data frame or a data set, and not the name of some files."""
    return _is_xarray(value) or is_table(value)


def _is_xarray(value: Any) -> bool:
    return any(is_instance(value, "xarray", kind) for kind in ("Dataset", "DataArray"))


def _from_memory(value: Any, options: Options) -> Table:
    if _is_xarray(value):
        from flamefold.io._xarray import tabulate_dataset

        if is_instance(value, "xarray", "DataArray"):
            value = value.to_dataset(name=value.name or "X")
        return tabulate_dataset(value, "the data set", options)
    if options.times is not None:
        raise no_times("the table")
    return as_table(value)


def _read_one(path: Path, options: Options) -> list[Table]:
    format = format_of(path)
    if options.times is not None and format not in WITH_TIMES:
        raise no_times(path)
    parts = reader_of(format)(path, options)
    if bare := [part._label for part in parts if not part.names]:
        raise ValueError(f"{bare[0]}: holds no columns; check that it was saved completely")
    return parts


def _with_row_numbers(table: Table) -> Table:
    return table._with_extra("source_row", Column(Counting(len(table)), 0))


def _joined(parts: list[Table]) -> Table:
    """Several parts get a column that names each row's origin."""
    table = parts[0]
    if len(parts) > 1:
        table = stack([p._with_extra("source", constant(p._label, len(p))) for p in parts])
        table = replace(table, source=table.names[-1])
    empty = [part._label for part in parts if not len(part)]
    return table._with_notes(f"no rows in {listing(empty)}") if empty else table


def _check_each_once(inputs: list[Path]) -> None:
    seen = set()
    for path in inputs:
        status = path.stat()
        if (identity := (status.st_dev, status.st_ino)) in seen:
            raise ValueError(f"{path}: is given twice, which would double its rows; name it once")
        seen.add(identity)


def _read_names(path: Path, encoding: str | None) -> list[str]:
    """One name a line, perhaps in a spreadsheet's quotes, among empty lines and comments."""
    from flamefold.io._text.blocks import read_blocks

    names: list[str] = []
    for block in read_blocks(path, encoding):
        lines = (line.strip(" \t,;") for line in block.text.split("\n"))
        names += (line for line in lines if line and not re.match(r"#(\s|$)", line))
        check_width(len(names), path)
    return [n[1:-1].replace('""', '"') if re.fullmatch('".+"', n) else n for n in names]
