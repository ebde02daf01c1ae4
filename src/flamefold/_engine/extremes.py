"""The smallest and the largest value of a vector."""

import math
from dataclasses import dataclass

from flamefold._core.errors import BadValues
from flamefold._engine.devices import Array, namespace
from flamefold._engine.kernels import accelerated
from flamefold._engine.rows import Rows


@dataclass(frozen=True)
class Extremes:
    minimum: float
    maximum: float

    def __add__(self, other: "Extremes") -> "Extremes":
        return Extremes(min(self.minimum, other.minimum), max(self.maximum, other.maximum))


@accelerated(cpu="span_of")
def span_of(x: Array) -> tuple[float, float]:
    """The extremes, which are not both finite if some value is not."""
    xp = namespace(x)
    number = int if xp.isdtype(x.dtype, "integral") else float
    return number(xp.min(x)), number(xp.max(x))


def _extremes(block: Array) -> Extremes:
    low, high = span_of(block)
    if not (math.isfinite(low) and math.isfinite(high)):
        raise BadValues
    return Extremes(low, high)


def extremes(vector: Rows) -> Extremes:
    """Refuses NaN and infinity."""
    return vector.reduce(_extremes)
