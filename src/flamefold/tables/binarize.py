"""Replacing a column of levels with one indicator for each."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import field
from typing import Annotated, Any

import numpy as np

from flamefold._columns.names import all_unused
from flamefold._core.options import Count, as_given, either, of_type, one_of, table_of
from flamefold._core.wording import listing
from flamefold._engine import Array, Rows, count_equal, namespace, to_device, warn
from flamefold._summaries.categories import look_up
from flamefold.tables._base import (
    LABELS,
    NUMERIC,
    Invertible,
    Learned,
    NumberByColumn,
    by_column,
    learned_levels,
    transformation,
)
from flamefold.tables._frames import Column, Editable, Frame
from flamefold.tables.scaling import NO_VALUES

OFF = {"unipolar": 0.0, "bipolar": -1.0}
_polarity = one_of(*OFF)
Polarity = Annotated[str | Mapping[Any, str], either(Mapping, table_of(_polarity), _polarity)]
MOST_LEVELS = 10_000  # Their indicators take 80 kB a row.


def indicator_names(name: str, levels: Sequence[Any], taken: set[str]) -> list[str]:
    """A whole number reads the same whether it came as an integer or, beside gaps, as a float."""
    texts = (
        f"{level!s}".removesuffix(".0") if isinstance(level, float) else level for level in levels
    )
    return all_unused((f"{name}_{text}" for text in texts), taken)


def indicators(
    frame: Editable, name: str, levels: Sequence[Any], table: np.ndarray
) -> list[Column]:
    """The table's row for each of a column's codes, with a warning if a level is new."""
    codes = frame.codes(name, levels)
    if frame.length and (unseen := codes.reduce(count_equal, len(levels) + 1)):
        warn(f"Column {name!r} has a level that fit did not see in {unseen} rows, which set none.")
    return frame.computed(codes, look_up, table, width=table.shape[1], dtype=np.float64)


def _decode(block: Array, out: Array, off: np.ndarray, on: np.ndarray, codes: np.ndarray) -> None:
    """The code of the indicator that is most on. The last two codes are for none, and for NaN."""
    xp, width = namespace(block), block.shape[1]
    shares = (block - to_device(off, like=block)) / to_device(on - off, like=block)
    largest = xp.max(shares, axis=1)
    places = xp.where(largest > 0.5, xp.argmax(shares, axis=1), width)
    places = xp.where(xp.isnan(largest), width + 1, places)
    out[...] = xp.take(to_device(codes, like=block), places)


def levels_of(
    frame: Editable, rows: Rows, off: np.ndarray, on: np.ndarray, levels: Sequence[Any]
) -> Column:
    """Undo `indicators`. A level beyond those that have an indicator is the one left out."""
    codes = np.append(np.arange(rows.width + 1), len(levels))
    return frame.decoded(rows.map(_decode, off, on, codes, row=(), dtype=codes.dtype), levels)


class Indicating(Invertible):
    """Puts indicators in the place of each column that has levels."""

    levels_: dict[str, Any]

    def _names(self) -> dict[str, list[str]]:
        taken = set(self._inputs)
        return {n: indicator_names(n, found, taken) for n, found in self.levels_.items() if found}

    def _outputs(self) -> list[str]:
        names = self._names()
        return [new for name in super()._outputs() for new in names.get(name, [name])]


@transformation
class Binarize(Indicating):
    """Replace each column that is not numerical with indicators, named like `fuel_H2`.

    This is also called one-hot encoding. Levels are ordered by value, or as an ordinal column
    declares them, and a name that is already taken gets the suffix `_2`. A missing value is missing
    in all the indicators.

    A level that `fit` did not see sets no indicator, and draws a warning. If the column has a
    redundant level, its indicators are missing instead, so that it is never taken for that level.

    Args:
        values: "unipolar" for 0 and 1, or "bipolar" for −1 and 1. A dictionary such as
            `{"fuel": "bipolar"}` chooses for single columns.
        max_values: A column with more levels, or with over 10,000, cannot be transformed.
        redundant: For any column, the level that gets no indicator, as in `{"fuel": "H2"}`.
        usage, liberal: As for `Standardize`. "transform" takes a column's numbers as levels.

    Attributes:
        levels_: Each column's levels that have an indicator, in order.
        redundant_: Each column's level that is left out, or None.
        off_: The value of each column's indicators that are not set.

    Examples:
        >>> import flamefold as ff
        >>> import pandas as pd
        >>> ff.tables.Binarize().fit_transform(pd.DataFrame({"fuel": ["H2", "CH4", None]}))
           fuel_CH4  fuel_H2
        0       0.0      1.0
        1       1.0      0.0
        2       NaN      NaN
    """

    _suitable, _possible = LABELS, LABELS | NUMERIC

    values: Polarity = "unipolar"
    max_values: Count = 100
    redundant: Annotated[Mapping[Any, Any] | None, table_of(as_given)] = None
    levels_: Annotated[dict[str, list[Any]], table_of(learned_levels)] = field(init=False)
    redundant_: Annotated[dict[str, Any], table_of(of_type(Hashable, "a level"))] = field(
        init=False
    )
    off_: NumberByColumn = field(init=False)

    def _finish_restoring(self) -> None:
        if not all(self.levels_.values()) or set(self.off_.values()) - set(OFF.values()):
            raise ValueError("a column has no levels, or its indicators have an unknown value")

    def _learn(self, frame: Frame, names: list[str], y: Any) -> Learned:
        most = min(self.max_values, MOST_LEVELS)
        limit = f"max_values={most}" if most == self.max_values else f"the limit of {most:,}"
        redundant = by_column(frame, "redundant", self.redundant)
        own = by_column(frame, "values", self.values) if isinstance(self.values, Mapping) else {}
        default = "unipolar" if isinstance(self.values, Mapping) else self.values
        off = {name: OFF[own.get(name, default)] for name in frame.kinds}
        frame.prepare_levels(names)
        levels = {}
        for name in names:
            found, left_out = frame.levels(name, most), redundant.get(name)
            if found is None:
                self._skip(name, f"it has more than {limit} levels")
            elif not found:
                self._skip(name, NO_VALUES)
            elif left_out is not None and left_out not in list(found):
                raise ValueError(
                    f"redundant[{name!r}] must be one of {listing(found)}, not {left_out!r}."
                )
            elif list(found) == [left_out]:
                self._skip(name, "its only level is the redundant one")
            else:
                levels[name] = [level for level in found if level != left_out]
                redundant[name] = next((level for level in found if level == left_out), None)
        return {"levels": levels, "redundant": redundant, "off": off}

    def _all_levels(self, name: str) -> list[Any]:
        left_out = self.redundant_[name]
        return self.levels_[name] + ([] if left_out is None else [left_out])

    def _compute(self, frame: Editable, first_row: int) -> dict[str, Column]:
        made: dict[str, Column] = {}
        frame.prepare_levels(self.columns_)
        for name, new in self._names().items():
            levels = self._all_levels(name)
            table = np.where(np.eye(len(levels) + 2, len(new)), 1.0, self.off_[name])
            table[len(levels)] = np.nan  # for a missing value
            if self.redundant_[name] is not None:  # An unseen level must not read as that one.
                table[-1] = np.nan
            made.update(zip(new, indicators(frame, name, levels, table), strict=True))
        return made

    def _invert(self, frame: Editable) -> dict[str, Column]:
        made = {}
        for name, new in self._names().items():
            off, on = np.full(len(new), self.off_[name]), np.ones(len(new))
            made[name] = levels_of(frame, frame.matrix(new), off, on, self._all_levels(name))
        return made
