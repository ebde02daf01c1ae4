"""How much memory a job may use."""

import os
import re
from contextlib import suppress
from pathlib import Path

SHARE = 0.5  # of what is allowed; the rest is for Python, the libraries and the files' pages
SMALLEST = 64 * 10**6
THREAD_BYTES = 64 * 10**6  # a thread's blocks and their temporaries
UNKNOWN = 4 * 2**30


def parse_size(size: str | int) -> int:
    """Bytes from "1GB" (1000³), or from "1GiB" or Slurm's "1G" (1024³)."""
    found = re.fullmatch(r"(\d{1,20}(?:\.\d*)?) *(?:([kmgt])(b|ib)?|b)?", str(size).strip().lower())
    if found:
        amount, letter, unit = found.groups()
        count = int(float(amount) * (1000 if unit == "b" else 1024) ** " kmgt".index(letter or " "))
        if count >= SMALLEST:
            return count
    raise ValueError(f"--memory must be a size of at least 64MB, such as 4GB, not {size!r}")


def default_memory(root: Path = Path("/")) -> int:
    """A share of the machine's memory, or of the tightest limit of any cgroup around this one."""
    limits, groups = [], root / "proc/self/cgroup"
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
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
    return int(SHARE * min(limits, default=UNKNOWN))


def bytes_needed(rows: int, made: int, widest: int) -> int:
    """The new columns, and the most that a step holds beside them: a tree of its columns."""
    return 8 * rows * (made + widest + 6)
