"""How much memory a job may use."""

import os
import re
from contextlib import suppress
from pathlib import Path

import psutil

SHARE = 0.5  # of what is allowed; the rest is for Python, the libraries and the files' pages
SMALLEST = 64 * 10**6
THREAD_BYTES = 64 * 10**6  # a thread's blocks and their temporaries


def parse_size(size: str | int) -> int:
    """Bytes from "1GB" (1000³), or from "1GiB" or Slurm's "1G" (1024³)."""
    found = re.fullmatch(r"(\d{1,20}(?:\.\d*)?) *(?:([kmgt])(b|ib)?|b)?", str(size).strip().lower())
    if found:
        amount, letter, unit = found.groups()
        count = int(float(amount) * (1000 if unit == "b" else 1024) ** " kmgt".index(letter or " "))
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
    limits, groups = [psutil.virtual_memory().total, *_slurm_limits()], root / "proc/self/cgroup"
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


def bytes_needed(rows: int, made: int, widest: int) -> int:
    """The new columns, and the most that a step holds beside them: a tree of its columns."""
    return 8 * rows * (made + widest + 6)
