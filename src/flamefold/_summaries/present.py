"""Moments and quantiles of columns with gaps, each over its own values."""

from functools import partial

import numpy as np

from flamefold._engine import Array, Rows
from flamefold._summaries import sums
from flamefold._summaries.moments import Moments, in_fitting_units
from flamefold._summaries.quantiles import quantiles


def _summarise(block: Array, unit: np.ndarray) -> Moments:
    return Moments.of(sums.of_columns(block, None, unit), block.shape[0], unit)


def present_moments(rows: Rows, overhead: int = 0) -> Moments:
    """A summary of each column's values other than NaN, which its own `weight` counts.

    The mean of a column with an infinity is not finite.
    """
    return in_fitting_units(rows.width, partial(rows.reduce, _summarise, overhead=overhead))


def present_quantiles(rows: Rows, shares: list[float]) -> list[list[float] | None]:
    """For each column, linear quantiles of the values present, if there are any."""
    counts = present_moments(rows).weight
    if not counts.all():
        columns = (rows.column(j).as_column() for j in range(rows.width))
        return [
            present_quantiles(c, shares)[0] if n else None
            for c, n in zip(columns, counts, strict=True)
        ]
    with np.errstate(invalid="ignore"):
        return quantiles(rows, shares, counts).T.tolist()
