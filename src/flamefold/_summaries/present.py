"""Moments and quantiles of columns with gaps, each over its own values."""

from functools import partial

import numpy as np

from flamefold._engine import CHEAP, FIRST_ROW, Array, Rows
from flamefold._summaries import sums
from flamefold._summaries.moments import Moments, safer_unit
from flamefold._summaries.quantiles import quantiles


def _summarise(
    block: Array, first_row: int, valid: sums.Validity | None, unit: np.ndarray
) -> Moments:
    found = sums.of_columns(block, None, unit, valid and (valid[0], valid[1] + first_row))
    return Moments.of(found, block.shape[0], unit)


def present_moments(rows: Rows, valid: sums.Validity | None = None) -> Moments:
    """A summary of each column's values other than NaN, which its own `weight` counts.

    The mean of a column with an infinity is not finite. `valid` is for one column on the host.
    """
    reduce = partial(rows.reduce, _summarise, FIRST_ROW, valid, fewest=CHEAP // rows.width)
    summary = reduce(np.ones(rows.width))
    with np.errstate(invalid="ignore"):
        return summary if (unit := safer_unit(summary)) is None else reduce(unit)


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
