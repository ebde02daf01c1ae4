"""Where each way of binning puts its borders, given the extremes of the data."""

import numpy as np

from flamefold._engine import ArrayLike, as_small, integer, number
from flamefold._engine.extremes import Extremes
from flamefold._summaries.bins import MOST_BINS, equal_borders


def _inside(span: Extremes, name: str, *splits: float) -> None:
    for split in splits:
        if not span.minimum <= split <= span.maximum:
            raise ValueError(
                f"{name} puts a border at {split:g}, outside the data, which runs from "
                f"{span.minimum:g} to {span.maximum:g}."
            )


def equal(span: Extremes, k: int) -> np.ndarray:
    return equal_borders(span.minimum, span.maximum, integer("k", k, 1, MOST_BINS))


def predefined(span: Extremes, split_values: ArrayLike) -> np.ndarray:
    splits = np.sort(as_small(split_values, "split_values"))
    _inside(span, "split_values", *splits[:1], *splits[-1:])
    return np.concatenate([[span.minimum], splits, [span.maximum]])


def lean_and_rich(span: Extremes, k: int, Z_stoich: float) -> np.ndarray:
    k, stoichiometric = integer("k", k, 1, MOST_BINS), number("Z_stoich", Z_stoich, 0, 1)
    if k == 1:
        return equal(span, 1)
    _inside(span, "Z_stoich", stoichiometric)
    lean = (k + (stoichiometric > 0.5)) // 2
    rich = equal_borders(stoichiometric, span.maximum, k - lean)
    return np.append(equal_borders(span.minimum, stoichiometric, lean), rich[1:])


def around_zero(
    span: Extremes, k: int, zero_offset_percentage: float, split_at_zero: bool
) -> np.ndarray:
    middle = [0.0] if split_at_zero else []
    outer = integer("k", k, 3 + len(middle), MOST_BINS) - 1 - len(middle)
    percentage = number("zero_offset_percentage", zero_offset_percentage, 0, 100)
    offset = (span.maximum - span.minimum) * percentage / 100
    _inside(span, "zero_offset_percentage", -offset, offset)
    negative = (outer + (-span.minimum > span.maximum)) // 2
    below = equal_borders(span.minimum, -offset, negative)
    return np.concatenate([below, middle, equal_borders(offset, span.maximum, outer - negative)])
