"""Drawing from the values that a column was seen to have."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from flamefold._engine import (
    FIRST_ROW,
    Array,
    Rows,
    clipped,
    device_of,
    namespace,
    to_device,
    to_host,
)
from flamefold._summaries.counts import count_values
from flamefold._summaries.draws import KEYS, row_keys
from flamefold._summaries.moments import Moments
from flamefold._summaries.quantiles import quantiles
from flamefold.tables._base import learned_levels, learned_number

KEPT = 4096  # A column with more distinct values is known by a random sample of this many.


@dataclass(frozen=True)
class _Sample:
    """The values with the smallest keys."""

    keys: np.ndarray
    values: np.ndarray

    def __add__(self, other: "_Sample") -> "_Sample":
        keys, values = np.append(self.keys, other.keys), np.append(self.values, other.values)
        smallest = np.argsort(keys, kind="stable")[:KEPT]
        return _Sample(keys[smallest], values[smallest])


def _uniform(block: Array, first_row: int, seed: int) -> Array:
    """For each row, a float from 0 to just under 1."""
    xp = namespace(block)
    return xp.astype(row_keys(block, first_row, seed) // (KEYS // 2**53), xp.float64) / 2**53


def _sample(column: Array, first_row: int, seed: int, threshold: float) -> _Sample:
    keys = _uniform(column, first_row, seed)
    chosen = (keys < threshold) & ~namespace(column).isnan(column)
    return _Sample(to_host(keys[chosen]), to_host(column[chosen])) + _Sample(*np.empty((2, 0)))


def column_seed(seed: int, name: str) -> int:
    """Columns draw independently of each other, and of their order."""
    return int(np.random.SeedSequence([seed, zlib.crc32(name.encode())]).generate_state(1)[0])


def of_numbers(rows: Rows, summary: Moments, cuts: list[float], seed: int) -> dict[str, Any]:
    """A column's values and their counts, and the shares and the ends of its two cut tails."""
    if (found := count_values(rows.column(0), KEPT)).complete:
        values, counts = found.values, found.counts
    else:
        sample = rows.column(0).reduce(_sample, FIRST_ROW, seed + 1, 2 * KEPT / summary.weight)
        values, counts = np.unique(sample.values, return_counts=True)
    low, high = summary.minimum.item(), summary.maximum.item()
    inner = [low, high] if cuts == [0, 1] else quantiles(rows, cuts, int(summary.weight))[:, 0]
    tails = {"shares": cuts, "ends": [low, *map(float, inner), high]}
    return {"values": values.astype(np.float64), "counts": counts.astype(np.int64), **tails}


def check_saved(seen: dict[str, Any], is_number: bool) -> None:
    """Raise unless this is what `of_numbers` returns, or levels and their counts."""
    lengths = {"counts": len(seen["values"])}
    if is_number:
        lengths |= {"values": len(seen["values"]), "shares": 2, "ends": 4}
    else:
        learned_levels("values", seen["values"])
    for key, length in lengths.items():
        if len([learned_number(key, value) for value in np.asarray(seen[key]).tolist()]) != length:
            raise ValueError(f"{key} has the wrong length")
    if min(seen["counts"]) <= 0:
        raise ValueError("counts must be positive")


def _picks(keys: Array, counts: Any) -> Array:
    running = np.cumsum(counts, dtype=np.float64)
    return namespace(keys).searchsorted(
        to_device(running / running[-1], like=keys), keys, side="right"
    )


def draw_levels(block: Array, out: Array, first_row: int, seed: int, counts: list[int]) -> None:
    """For each row, the place of a level that is drawn in proportion to its count."""
    out[...] = namespace(block).astype(_picks(_uniform(block, first_row, seed), counts), out.dtype)


def draw_numbers(block: Array, out: Array, first_row: int, seed: int, seen: dict[str, Any]) -> None:
    """Fill a column's gaps with values seen, or evenly from the interval of a cut tail."""
    xp, (lower, upper), (least, low, high, most) = namespace(block), seen["shares"], seen["ends"]
    gaps = xp.nonzero(xp.isnan(block[:, 0]))[0]
    keys = xp.take(_uniform(block, first_row, seed), gaps)
    drawn = clipped(
        xp.take(to_device(seen["values"], like=block), _picks(keys, seen["counts"])), low, high
    )
    if lower > 0:
        drawn = xp.where(keys < lower, least + (low - least) * (keys / lower), drawn)
    if upper < 1:
        drawn = xp.where(keys > upper, most - (most - high) * ((1 - keys) / (1 - upper)), drawn)
    out[...] = block
    device_of(block).put(out[:, 0], gaps, xp.astype(drawn, out.dtype))
