"""What the readers share: their options, their limits, and errors for damaged files."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from errno import EINVAL
from importlib import import_module
from pathlib import Path
from typing import Any

import pyarrow as pa

from flamefold._columns.names import with_repeats_numbered
from flamefold._columns.roles import analysed_by_default
from flamefold._columns.scratch import Scratch
from flamefold._columns.stores import Column
from flamefold._columns.table import Origin, Table
from flamefold.io._times import Times

# Sizes far beyond real use, past which an input is refused before it fills the memory or the disk.
MOST_COLUMNS = 100_000
LONGEST_LINE = 16_000_000  # characters
MOST_UNPACKED = 100 * 10**9  # bytes in the compressed arrays of one .npz
SWAPPED = "if rows and columns are swapped, save the transpose"

DECODING_ERRORS = (
    OSError,
    EOFError,
    NotImplementedError,
    UnicodeDecodeError,
    zipfile.BadZipFile,
    zlib.error,
    pa.ArrowException,
)


@dataclass(frozen=True)
class Options:
    """What `read` tells each format's reader."""

    scratch: Scratch
    names: tuple[str, ...] | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    times: Times | None = None


def optional(module: str, extra: str, path: object) -> Any:
    """A library that only some formats need."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{path}: reading it needs the package {module} ({error}); install flamefold with the "
            f"extra {extra}, as with pip install '.[{extra}]' in its folder"
        ) from error


def table_of(
    columns: Iterable[tuple[str, Column]],
    origin: Origin,
    files: Iterable[Path],
    attributes: Mapping[str, Any] | None = None,
    notes: Iterable[str] = (),
) -> Table:
    """A table of what a solver wrote. Repeated names are numbered, and its state is analysed."""
    pairs, files = list(columns), tuple(dict.fromkeys(files))
    check_width(len(pairs), origin.label)
    place = files[0] if files else origin.label  # Its zones or blocks then share one note.
    names, renamed = with_repeats_numbered([name for name, _ in pairs], place)
    named = {name: column for name, (_, column) in zip(names, pairs, strict=True)}
    table = Table(named, (), attributes or {}, files, (*notes, *renamed), (origin,))
    return replace(table, analysed=analysed_by_default(table.numeric))


def check_width(width: int, place: object) -> None:
    if width > MOST_COLUMNS:
        raise ValueError(
            f"{place}: has {width:,} columns, over the limit of {MOST_COLUMNS:,}; {SWAPPED}"
        )


@contextmanager
def reading(path: object, format: str, *errors: type[Exception]) -> Iterator[None]:
    """Report a library's failure to decode `path` as a `ValueError` that names the file.

    `errors` are those that this library raises beside the usual ones.
    """
    caught: tuple[type[Exception], ...] = (*DECODING_ERRORS, *errors)
    try:
        yield
    except caught as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) not in (None, EINVAL):
            raise  # the system's fault, not the file's
        cause = " ".join(str(error).split()) or type(error).__name__
        raise ValueError(
            f"{path}: cannot be read as {format} ({cause}); it may be cut short or damaged, "
            "so copy or save it again"
        ) from error


def cut_short(place: object, found: int, expected: int) -> ValueError:
    """The error for binary data of the wrong size."""
    return ValueError(
        f"{place}: holds {found} bytes where {expected} are expected; it may be cut short or "
        "damaged, so copy or save it again"
    )
