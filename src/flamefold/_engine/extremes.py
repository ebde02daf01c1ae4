"""The smallest and the largest value of a vector."""

import math
from dataclasses import dataclass

from flamefold._engine.devices import Array, namespace
from flamefold._engine.faults import NotFinite
from flamefold._engine.rows import CHEAP, Rows


@dataclass(frozen=True)
class Extremes:
    minimum: float
    maximum: float

    def __add__(self, other: "Extremes") -> "Extremes":
        return Extremes(min(self.minimum, other.minimum), max(self.maximum, other.maximum))


def _extremes(block: Array) -> Extremes:
    xp = namespace(block)
    number = int if xp.isdtype(block.dtype, "integral") else float
    low, high = number(xp.min(block)), number(xp.max(block))
    if not (math.isfinite(low) and math.isfinite(high)):
        raise NotFinite
    return Extremes(low, high)


def extremes(vector: Rows) -> Extremes:
    """Refuses NaN and infinity."""
    return vector.reduce(_extremes, fewest=CHEAP)
