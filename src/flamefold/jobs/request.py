"""What a job is asked to read, where it is to write, and with which resources."""

import os
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from flamefold import io
from flamefold._core.options import one_of
from flamefold.io._formats import format_of
from flamefold.io._read import PathLike, is_in_memory
from flamefold.io._times import Times
from flamefold.jobs import memory
from flamefold.jobs.names import Names

#: One file or several, a `flamefold.io.Table`, an `xarray.Dataset`, or a data frame.
Inputs = Any
#: The columns that say where in its source a row lies.
ROW_NUMBERS = r"source_row(_\d+)?|cell|point|block|processor"


@dataclass(frozen=True)
class Request:
    """The keywords that `run` and `apply` share. Each is an option of the command line too."""

    inputs: Inputs
    output: PathLike
    _: KW_ONLY
    prefix: str = ""
    format: str = "parquet"
    parts: bool = False
    keep: str | Sequence[str] | None = None
    row_numbers: bool = False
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
    times: Times | None = None

    @property
    def reading(self) -> dict[str, Any]:
        keys = ("names", "delimiter", "decimal", "skip_rows", "encoding", "times", "row_numbers")
        return {key: getattr(self, key) for key in keys}

    @property
    def recorded(self) -> dict[str, Any]:
        """The options that shape the result, for the summary."""
        keys = ("prefix", "format", "parts", "keep")
        return {key: getattr(self, key) for key in keys} | self.reading

    def written(self, names: Names, table: io.Table) -> list[str]:
        """The columns of the output. The rows' numbers stay with their sources, if asked for."""
        numbers = [name for name in table.names if re.fullmatch(ROW_NUMBERS, name)]
        return names.written(self.keep, [*numbers, table.source] if self.row_numbers else [])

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
        if is_in_memory(self.inputs):
            return []
        given = [self.inputs] if isinstance(self.inputs, str | os.PathLike) else self.inputs
        paths, output = list(map(Path, given)), Path(self.output)
        for path in paths:
            is_inside = output.resolve().is_relative_to(path.resolve()) and path.exists()
            if is_inside and format_of(path) not in ("blastnet", "openfoam", "amrex"):
                raise ValueError(f"{output}: would be part of the input {path}; choose another -o")
        return paths
