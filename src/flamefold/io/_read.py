"""Opening one input or several as a table."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from flamefold._columns.names import check_distinct
from flamefold._columns.scratch import Scratch
from flamefold._columns.stacking import stack, with_source
from flamefold._columns.table import Table
from flamefold._core.wording import listing
from flamefold.io._blastnet import read_blastnet
from flamefold.io._numpy import read_npy, read_npz
from flamefold.io._reading import Options, check_width

PathLike = str | os.PathLike[str]
SUFFIXES = {
    ".npy": "npy",
    ".npz": "npz",
    **dict.fromkeys([".parquet", ".parq", ".pq"], "parquet"),
    **dict.fromkeys([".h5", ".hdf5", ".hdf"], "hdf5"),
}
SIGNATURES = {b"\x93NUM": "npy", b"PAR1": "parquet", b"\x89HDF": "hdf5"}


def read(
    paths: PathLike | Iterable[PathLike],
    *,
    names: PathLike | Sequence[str] | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    skip_rows: int | None = None,
    encoding: str | None = None,
    scratch: PathLike | None = None,
    memory: int = 256 * 2**20,
) -> Table:
    """Open .npy, .npz, Parquet, HDF5, delimited text or a BLASTNet folder.

    Several inputs, flames or snapshots become one table, matched by column name, with a column
    `source` that says where each row came from.

    Args:
        paths: One input or several.
        names: Names for the columns of a matrix or of text: a list, or a file with one a line.
        delimiter: The separator in text: a character, "tab", or "space" for any run of blanks.
        decimal: The decimal mark in text, "." or ",".
        skip_rows: How many lines of text lie above the header or, without one, the first row.
        encoding: The encoding of text, if it is not UTF-8.
        scratch: The folder for decoded data beyond `memory`; by default, the system's.
        memory: How many bytes of decoded data may be kept in memory.

    Raises:
        ValueError: With the place and the remedy, if an input is damaged or ambiguous.
        OSError: If a file cannot be opened.
    """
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
    room = Scratch(None if scratch is None else Path(scratch).absolute(), memory)
    options = Options(room, names, delimiter, decimal, skip_rows, encoding)

    parts = [part for path in inputs for part in _reader(path)(_entry(path), options)]
    if bare := [part._origins[0].label for part in parts if not part.names]:
        raise ValueError(f"{bare[0]}: holds no columns; check that it was saved completely")
    table = stack([with_source(part) for part in parts] if len(parts) > 1 else parts)
    table = replace(table, source=table.names[-1] if len(parts) > 1 else None)
    if empty := [part._origins[0].label for part in parts if not len(part)]:
        table = replace(table, notes=(*table.notes, f"no rows in {listing(empty)}"))
    if names is not None and not any(name in table or f"X_{name}" in table for name in names):
        unused = f"{inputs[0]}: names its own columns, so --names was not used"
        table = replace(table, notes=(*table.notes, unused))
    return replace(table, files=tuple(file.absolute() for file in (*table.files, *names_files)))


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


def _entry(path: Path) -> Path:
    """A BLASTNet folder is read through its info.json."""
    return path / "info.json" if (path / "info.json").is_file() else path


def _reader(path: Path) -> Callable[[Path, Options], list[Table]]:
    """Choose a reader, importing only the library that it needs."""
    path = _entry(path)
    if path.name == "info.json":
        return read_blastnet
    format = "parquet" if path.is_dir() else SUFFIXES.get(path.suffix.lower()) or _sniff(path)
    if format == "parquet":
        from flamefold.io._parquet import read_parquet, read_parts

        return read_parts if path.is_dir() else read_parquet
    if format == "hdf5":
        from flamefold.io._hdf5 import read_hdf5

        return read_hdf5
    if format == "text":
        from flamefold.io._text.reader import read_text

        return read_text
    return read_npy if format == "npy" else read_npz


def _sniff(path: Path) -> str:
    if not path.is_file():
        raise ValueError(f"{path}: is a pipe or device, which cannot be read twice; save it first")
    with path.open("rb") as file:
        start = file.read(4)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise ValueError(f"{path}: is a spreadsheet or an archive; save its table as CSV")
    return SIGNATURES.get(start, "text")
