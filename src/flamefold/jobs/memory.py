"""How much memory a job may use."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from flamefold._core import settings
from flamefold._engine.devices import HOST

SHARE = 0.5  # of what is allowed; the rest is for Python, the libraries and the files' pages
SMALLEST = 64 * 10**6
#: A thread's blocks and their temporaries take so many times a block, and at least so many bytes.
BLOCK_COPIES, THREAD_BYTES = 4, 64 * 10**6
# As measured on 1,500 to 4,000 columns: the matrices that a decomposition holds at once, those of
# them that have a row for each variable, and what a loading takes on its way to the summary.
SQUARE_MATRICES, EIGENVECTOR_COPIES, LOADING_BYTES = 10, 4, 50


def parse_size(size: str | int) -> int:
    """Bytes from "1GB" (1000³), or from "1GiB" or Slurm's "1G" (1024³)."""
    found = re.fullmatch(r"(\d{1,20}(?:\.\d*)?) *(?:([kmgt])(b|ib)?|b)?", str(size).strip().lower())
    if found:
        amount, letter, unit = found.groups()
        power = "kmgt".index(letter) + 1 if letter else 0
        count = int(float(amount) * (1000 if unit == "b" else 1024) ** power)
        if count >= SMALLEST:
            return count
    raise ValueError(f"--memory must be a size of at least 64MB, such as 4GB, not {size!r}")


def _slurm_limits() -> list[int]:
    """Slurm gives sizes in MiB, where 0 means the whole node."""

    def count(name: str) -> int:
        text = os.environ.get(name, "")
        return int(text) if text.isdecimal() else 0

    cpus = count("SLURM_CPUS_ON_NODE") or count("SLURM_CPUS_PER_TASK") or 1
    sizes = count("SLURM_MEM_PER_NODE"), count("SLURM_MEM_PER_CPU") * cpus
    return [size * 2**20 for size in sizes if size]


def default_memory(root: Path = Path("/")) -> int:
    """A share of the least that the machine, Slurm and any cgroup around this one allow."""
    limits = [psutil.virtual_memory().total, *_slurm_limits()]
    groups = root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (own := Path(group.lstrip("/")), *own.parents):
            with suppress(OSError, ValueError):  # "max" is no limit
                limits.append(
                    int((root / "sys/fs/cgroup" / controllers / folder / name).read_text())
                )
    return int(SHARE * min(limits))


def most_threads(budget: int, rows: int = 1, width: int = 1) -> int:
    """How many of the threads have room to work on data of this shape."""
    block_bytes = 8 * width * HOST.block_rows(rows, width)
    room = budget // max(BLOCK_COPIES * block_bytes, THREAD_BYTES)
    return min(settings.threads(), max(room, 1))


def bytes_needed(rows: int, made: int, widest: int) -> int:
    """The new columns, and the most that a step holds beside them: a tree of its columns."""
    return 8 * rows * (made + widest + 6)


def covariance_bytes(rows: int, options: Mapping[str, Any]) -> int:
    """What a step needs to sum and decompose the covariance matrix of its columns."""
    return 8 * SQUARE_MATRICES * len(options["columns"]) ** 2


def components_bytes(rows: int, options: Mapping[str, Any]) -> int:
    """The same for principal components, which of wide data come from the rows' Gram matrix."""
    width, wanted = len(options["columns"]), options["n_components"]
    side = min(rows, width)
    kept = min(wanted or side, side) if isinstance(wanted, int) else 1
    squares = (SQUARE_MATRICES - EIGENVECTOR_COPIES) * side**2
    return 8 * (squares + EIGENVECTOR_COPIES * width * side) + LOADING_BYTES * width * kept
