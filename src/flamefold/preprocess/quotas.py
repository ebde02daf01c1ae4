"""How many rows a sample takes from each cluster."""

import math
from fractions import Fraction

import numpy as np

from flamefold._core.wording import first_few
from flamefold._engine import ArrayLike, number, warn


def as_share(percentage: float, name: str = "perc") -> Fraction:
    """The percentage as it was meant, so that 64.1% of 1,000 rounds down to 641."""
    exact = number(name, percentage, 0, 100)
    meant = float(str(percentage)) if isinstance(percentage, np.float32) else exact
    return Fraction(meant).limit_denominator(10**11) / 100


def part_of(count: int, share: Fraction) -> int:
    return int(count) * share.numerator // share.denominator


def level_out(wanted: int, sizes: np.ndarray) -> np.ndarray:
    """Equal counts that sum to `wanted`, where the others make up for a cluster too small."""
    counts = np.zeros_like(sizes)
    for done, cluster in enumerate(np.argsort(sizes, kind="stable")):
        counts[cluster] = min(sizes[cluster], wanted // (len(sizes) - done))
        wanted -= counts[cluster]
    return counts


def warn_of_unsampled(train: np.ndarray, expected: ArrayLike) -> None:
    """`expected` says where the request was for at least one training row."""
    if len(unsampled := np.flatnonzero((train == 0) & expected)):
        warn(f"No training row comes from cluster {first_few(map(str, unsampled), 20)}.")


def require_room(train: ArrayLike, sizes: ArrayLike, bases: ArrayLike, twice: bool = False) -> None:
    """`bases` is what each cluster's percentage is of. Plain numbers stand for the whole data."""
    train, room = np.atleast_1d(train, sizes // 2 if twice else sizes)
    if (train > room).any():
        shares = np.where(train > room, room / bases, np.inf)
        worst = int(np.argmin(shares))
        giver = f"Cluster {worst}" if len(train) > 1 else "The data"
        also = " and as many test rows" if twice else ""
        raise ValueError(
            f"{giver} can give {room[worst]} training rows{also}, not {train[worst]}. "
            "The largest percentage that works is "
            f"{math.floor(shares[worst] * 1e6 + 1e-6) / 1e4:g}."
        )
