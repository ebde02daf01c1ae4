"""How much work a call is, and how fast this machine's processor and card do such work."""

import functools
import json
import os
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from flamefold._core.replacing import replacing

FEW_PASSES = 3  # what a call makes unless it iterates


@dataclass(frozen=True)
class Work:
    """Rough counts for a whole call or job.

    Attributes:
        values: Values that cheap passes read or write.
        products: Multiply-adds of matrices.
        searches: Steps of a neighbour search or of a sort.
        room: Bytes that it needs on the card at once beside its rows. Without any, it can stream.
        passes: How often it reads the rows.
    """

    values: float = 0.0
    products: float = 0.0
    searches: float = 0.0
    room: int = 0
    passes: int = FEW_PASSES

    def __add__(self, other: "Work") -> "Work":
        return Work(
            self.values + other.values,
            self.products + other.products,
            self.searches + other.searches,
            max(self.room, other.room),
            max(self.passes, other.passes),
        )


@dataclass(frozen=True)
class Rates:
    """Seconds for one of each. The defaults are estimates, for a data-centre card."""

    core_value: float = 1e-9
    core_product: float = 4e-11
    core_search: float = 6e-9
    gpu_value: float = 1e-11
    gpu_product: float = 1e-13
    gpu_search: float = 1e-10
    byte_sent: float = 1e-10
    launches: float = 5e-3  # what a call takes on a few rows
    start: float = 1.0  # importing CuPy and numba-cuda, and loading the compiled kernels

    def on_cpu(self, work: Work, threads: int) -> float:
        values, products = work.values * self.core_value, work.products * self.core_product
        return (values + products + work.searches * self.core_search) / threads

    def on_gpu(self, work: Work, bytes_sent: int, started: bool) -> float:
        values, products = work.values * self.gpu_value, work.products * self.gpu_product
        fixed = self.launches if started else self.launches + self.start
        sending = bytes_sent * self.byte_sent
        return fixed + sending + values + products + work.searches * self.gpu_search


def rates_file() -> Path:
    if chosen := os.environ.get("FLAMEFOLD_RATES"):
        return Path(chosen)
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111
    return Path(folder, "flamefold", "rates.json")


@functools.cache
def measured_rates() -> Rates | None:
    """What `flamefold doctor --calibrate` kept. Rates change no result, so a bad file is none."""
    try:
        kept = json.loads(rates_file().read_bytes())
        seconds = {field.name: float(kept[field.name]) for field in fields(Rates)}
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return Rates(**seconds) if all(0 <= value < 1e4 for value in seconds.values()) else None


def keep_rates(rates: Rates) -> None:
    path = rates_file()
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_text(json.dumps(asdict(rates), indent=2) + "\n")
    measured_rates.cache_clear()
