"""One-line messages for files that cannot be read."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from errno import EINVAL
from pathlib import Path

import pyarrow as pa

DECODING_ERRORS = (
    OSError,
    EOFError,
    NotImplementedError,
    UnicodeDecodeError,
    zipfile.BadZipFile,
    zlib.error,
    pa.ArrowException,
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
