"""What `read` tells each format's reader."""

from dataclasses import dataclass

from flamefold.io._scratch import Scratch


@dataclass(frozen=True)
class Options:
    scratch: Scratch
    names: tuple[str, ...] | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    encoding: str | None = None
