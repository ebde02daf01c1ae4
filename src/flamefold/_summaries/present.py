"""Moments of columns with gaps, each over its own values."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from flamefold._engine import CHEAP, Array, NotFinite, Rows, namespace
from flamefold._summaries.moments import Moments, safer_unit, summarise


@dataclass(frozen=True)
class _EachColumn:
    parts: list[Moments]

    def __add__(self, other: "_EachColumn") -> "_EachColumn":
        return _EachColumn([a + b for a, b in zip(self.parts, other.parts, strict=True)])


def _summarise_present(block: Array, unit: np.ndarray) -> _EachColumn:
    xp, width = namespace(block), block.shape[1]
    if not xp.any(xp.isnan(block[:256, :] if block.shape[0] > 256 else block)):
        with suppress(NotFinite):
            return _EachColumn(
                list(map(summarise(block, None, unit, False).of_column, range(width)))
            )
    parts = []
    for j in range(width):
        column, own = block[:, j : j + 1], unit[j : j + 1]
        present = xp.astype(column[:, 0] == column[:, 0], xp.float64)
        try:
            parts.append(summarise(column, present, own, False))
        except NotFinite:
            unknown = np.full(1, np.nan)
            zeros = summarise(xp.zeros_like(column), present, own, False)
            parts.append(replace(zeros, offset=unknown, products=unknown))
    return _EachColumn(parts)


def present_moments(rows: Rows) -> list[Moments]:
    """A summary of each column's values other than NaN, which its `weight` counts.

    The mean of a column with an infinity is NaN.
    """
    reduce = partial(rows.reduce, _summarise_present, fewest=CHEAP // rows.width)
    parts = reduce(np.ones(rows.width)).parts
    unit = safer_unit(*np.hstack([(part.minimum, part.maximum) for part in parts]))
    return parts if unit is None else reduce(unit).parts
