"""Writing a file so that it appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden file to write, which then takes the place of `path`, or of what that links to."""
    path.parent.stat()  # so that a missing folder is reported by its own name
    path = path.resolve()
    partial = path.with_name(f".flamefold-{os.urandom(6).hex()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
