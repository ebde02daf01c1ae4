"""Pulling extreme values in to quantiles."""

import math
from itertools import chain
from typing import Any

from flamefold._engine import integer, number
from flamefold._summaries.counts import too_few_values
from flamefold._summaries.elementwise import clip
from flamefold.tables._base import Learned, Transformation, Usage
from flamefold.tables._frames import Column, Editable, Frame
from flamefold.tables.scaling import NO_VALUES


def _varies(frame: Frame, name: str) -> bool:
    return not too_few_values(frame.matrix([name]), 2)[0]


class ClipOutliers(Transformation):
    """Replace the values beyond two percentiles of a numerical column with those percentiles.

    A column that this would make constant, such as a radical that is zero in most rows, cannot be
    transformed.

    Args:
        lower_percent, upper_percent: The percentiles, of the values present.
        min_values: A column with fewer distinct values cannot be transformed.
        usage, liberal: As for `Standardize`.

    Attributes:
        lower_, upper_: Each column's limits.
    """

    _learned = ("lower", "upper")
    lower_: dict[str, float]
    upper_: dict[str, float]

    def __init__(
        self,
        lower_percent: float = 5,
        upper_percent: float = 95,
        min_values: int = 10,
        *,
        usage: Usage = None,
        liberal: bool = True,
    ) -> None:
        self.lower_percent, self.upper_percent = lower_percent, upper_percent
        self.min_values, self.usage, self.liberal = min_values, usage, liberal

    def _learn(self, frame: Frame, names: list[str], y: Any) -> Learned:
        low = number("lower_percent", self.lower_percent, 0, 100)
        high = number("upper_percent", self.upper_percent, low, 100)
        fewest = integer("min_values", self.min_values, 0)
        lower, upper, found = {}, {}, frame.quantiles(names, [low / 100, high / 100])
        few = chain.from_iterable(
            too_few_values(frame.matrix(g), fewest) for g in frame.groups(names)
        )
        for (name, limits), has_too_few in zip(found.items(), few, strict=True):
            if limits is None:
                self._skip(name, NO_VALUES)
            elif has_too_few:
                self._skip(name, f"it has fewer than min_values={fewest} distinct values")
            elif not all(map(math.isfinite, limits)):
                self._skip(name, "one of its percentiles is infinite")
            elif low < high and limits[0] == limits[1] and _varies(frame, name):
                self._skip(name, f"both percentiles are {limits[0]:g}, so it would become constant")
            else:
                lower[name], upper[name] = limits
        return {"lower": lower, "upper": upper}

    def _compute(self, frame: Editable, first_row: int) -> dict[str, Column]:
        return frame.mapped(clip, {n: (self.lower_[n], self.upper_[n]) for n in self.columns_})
