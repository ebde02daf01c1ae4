"""What a job is asked to read, where it is to write, and with which resources."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from flamefold import io
from flamefold._columns.frames import is_table
from flamefold._core.options import one_of
from flamefold.io._read import PathLike
from flamefold.jobs import memory

#: One file or several, a `flamefold.io.Table`, or a pandas, Polars or Arrow frame.
Inputs = Any


@dataclass(frozen=True)
class Request:
    """The keywords that `run` and `apply` share. Each is an option of the command line too."""

    inputs: Inputs
    output: PathLike
    _: KW_ONLY
    prefix: str = ""
    format: str = "parquet"
    overwrite: bool = False
    progress: bool = False
    seed: int | None = None
    memory: str | int | None = None
    scratch: PathLike | None = None
    backend: str | None = None
    threads: int | None = None
    scheduler: Any = None
    scheduler_file: PathLike | None = None
    workers: int | None = None
    names: PathLike | Sequence[str] | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    encoding: str | None = None

    @property
    def reading(self) -> dict[str, Any]:
        keys = ("names", "delimiter", "decimal", "skip_rows", "encoding")
        return {key: getattr(self, key) for key in keys}

    @property
    def cluster(self) -> tuple[Any, PathLike | None, int | None] | None:
        ways = self.scheduler, self.scheduler_file, self.workers
        return None if all(way is None for way in ways) else ways

    @property
    def data_file(self) -> str:
        return "data" + io.FORMATS[one_of(*io.FORMATS)("--format", self.format)]

    @cached_property
    def budget(self) -> int:
        """Bytes of working memory."""
        return memory.default_memory() if self.memory is None else memory.parse_size(self.memory)

    @property
    def most_memory(self) -> int:
        """What a step may take if it cannot do with less: `memory`, or else all there is."""
        return int(self.budget / memory.SHARE) if self.memory is None else self.budget

    @cached_property
    def paths(self) -> list[Path]:
        """The inputs, none of which may be a folder of parts that holds the output."""
        if is_table(self.inputs):
            return []
        given = [self.inputs] if isinstance(self.inputs, str | os.PathLike) else self.inputs
        paths, output = list(map(Path, given)), Path(self.output)
        for path in (path for path in paths if not (path / "info.json").exists()):
            if output.resolve().is_relative_to(path.resolve()):
                raise ValueError(f"{output}: would be part of the input {path}; choose another -o")
        return paths
