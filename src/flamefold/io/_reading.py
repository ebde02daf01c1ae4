"""What the readers share: their options, their limits, and errors for damaged files."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from errno import EINVAL
from pathlib import Path

import pyarrow as pa

from flamefold._columns.scratch import Scratch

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


def check_width(width: int, place: object) -> None:
    if width > MOST_COLUMNS:
        raise ValueError(
            f"{place}: has {width:,} columns, over the limit of {MOST_COLUMNS:,}; {SWAPPED}"
        )


@contextmanager
def reading(path: Path, format: str) -> Iterator[None]:
    """Report a library's failure to decode `path` as a `ValueError` that names the file."""
    try:
        yield
    except DECODING_ERRORS as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) not in (None, EINVAL):
            raise  # the system's fault, not the file's
        cause = " ".join(str(error).split())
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
