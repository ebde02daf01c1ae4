"""Filling missing values, or removing their rows."""

import math
import secrets
from collections.abc import Hashable, Mapping
from dataclasses import field, replace
from numbers import Integral
from typing import Annotated, Any

import numpy as np

from flamefold._core.options import Percentage, as_given, one_of, table_of, whole
from flamefold._engine import FIRST_ROW, Array, Rows, dispatched, number
from flamefold._summaries.categories import fill_missing
from flamefold._summaries.counts import count_values
from flamefold._summaries.moments import Moments
from flamefold.tables import _distribution
from flamefold.tables._base import (
    LABELS,
    NUMERIC,
    Learned,
    Transformation,
    by_column,
    learned_number,
    transformation,
)
from flamefold.tables._frames import Column, DataFrame, Editable, Frame, Kind
from flamefold.tables._frames.frame import CODES
from flamefold.tables.scaling import INFINITE, NO_VALUES, by_name

_method = one_of("mean", "median", "modal", "distribution", "custom", "remove")
_kind = one_of("numerical", "categorical", "ordinal")


class _CannotFill(Exception):
    """Why a column cannot be filled."""


def _all_present(_: Array, out: Array, *codes: Array) -> None:
    """With no levels, the code of a missing value is 0."""
    out[...] = True
    for column in codes:
        out &= column != 0


def _fill_for_levels(frame: Frame, name: str, method: str) -> Any:
    if not (counts := frame.levels(name)):
        raise _CannotFill(NO_VALUES)
    levels, weights = list(counts), np.array(list(counts.values()))
    if method == "distribution":
        return {"values": levels, "counts": weights}
    if method == "modal":
        return levels[np.argmax(weights)]
    if method == "remove":
        return None
    if frame.kinds[name] is not Kind.ORDINAL:
        raise _CannotFill(f"its levels have no order, and so no {method}")
    if method == "median":
        return levels[np.searchsorted(np.cumsum(weights), weights.sum() / 2)]
    return levels[int(np.ceil(np.average(np.arange(len(levels)), weights=weights) - 0.5))]


def _fill_for_numbers(
    frame: Frame, name: str, method: str, summary: Moments, cuts: list[float], seed: int
) -> Any:
    """For a column that `_means_and_medians` has left."""
    if not summary.weight:
        raise _CannotFill(NO_VALUES)
    if method == "remove":
        return None
    if method == "modal" and summary.magnitude > 2**53:  # Floats would merge integers.
        return _fill_for_levels(frame, name, method)
    if method == "modal":
        found = count_values(frame.vector(name), np.inf)
        return found.values[np.argmax(found.counts)].item()
    if method != "distribution" or not np.isfinite(summary.offset):
        raise _CannotFill(INFINITE)
    seed = _distribution.column_seed(seed, name)
    return _distribution.of_numbers(frame.matrix([name]), summary, cuts, seed)


def _means_and_medians(
    frame: Frame, summary: Moments, names: list[str], methods: Mapping[str, str]
) -> dict[str, Any]:
    """The finite means and medians that are asked for, of all the columns at once."""
    with np.errstate(invalid="ignore"):
        means = by_name(names, np.where(summary.weight, summary.mean, np.nan))
    middles = {name: mean for name, mean in means.items() if methods[name] == "mean"}
    medians = frame.quantiles([name for name in names if methods[name] == "median"], [0.5])
    middles.update((name, found[0]) for name, found in medians.items() if found)
    return {name: middle for name, middle in middles.items() if math.isfinite(middle)}


def _custom_fill(frame: Frame, name: str, custom: Mapping[str, Any]) -> Any:
    if (value := custom.get(name)) is None:
        raise _CannotFill("custom has no value for it")
    if frame.kinds[name] is Kind.NUMERIC:
        real = number(f"custom[{name!r}]", value)
        return int(value) if isinstance(value, Integral) else real
    value = value.item() if isinstance(value, np.generic) else value
    level = next(iter(frame.levels(name) or [value]))
    if not (isinstance(value, type(level)) or isinstance(level, type(value))):
        raise ValueError(f"custom[{name!r}] must be of the same type as {level!r}, not {value!r}.")
    return value


@transformation
class ReplaceMissing(Transformation):
    """Fill the gaps in every column, or remove their rows.

    Choose a method for each kind of column, or for single columns. There is no inverse.

    "mean", "median"
        The mean or the median of the values present. An ordinal column gets the level at the mean
        or the median rank, and a categorical one has neither.
    "modal"
        The most frequent value, and the smallest of those that tie.
    "distribution"
        A random draw from the values seen, or from a sample of 4,096 if more than that are
        distinct.
    "custom"
        The column's value in `custom`.
    "remove"
        The row is dropped. A `Pipeline` does not drop it from `y`, so use the mask `kept_rows(X)`
        for that.

    A column without any value stays as it is, unless it has a custom value. A column of integers
    becomes float only if it has or had gaps, and its fill is drawn or is not an integer that it can
    hold.

    Args:
        numerical, categorical, ordinal: The method for each kind of column.
        cut_lower_percent, cut_upper_percent: "distribution" draws evenly from each tail beyond
            these percentiles, instead of from its values.
        seed: The seed of the draws. A draw depends on it, the column's name and the row's number
            alone.
        methods: For any column, its own method, as in `{"T": "median"}`.
        custom: For any column, its value, as in `{"T": 300}`. That makes "custom" the column's
            default method.
        usage, liberal: As for `Standardize`.

    Attributes:
        method_, fill_: Each column's method, and its value or the values that it draws from.
        kind_: Whether each column is "numerical", "categorical" or "ordinal".
        had_gaps_: Whether each numerical column had missing values.
        seed_: The seed, which `fit` draws if none is given.

    Examples:
        >>> import flamefold as ff
        >>> import pandas as pd
        >>> runs = pd.DataFrame({"T": [300.0, None, 2100.0], "fuel": ["H2", "H2", None]})
        >>> ff.tables.ReplaceMissing().fit_transform(runs)
                T fuel
        0   300.0   H2
        1  1200.0   H2
        2  2100.0   H2
    """

    _suitable = _possible = LABELS | NUMERIC

    numerical: Annotated[str, _method] = "mean"
    categorical: Annotated[str, _method] = "modal"
    ordinal: Annotated[str, _method] = "modal"
    cut_lower_percent: Percentage = 0
    cut_upper_percent: Percentage = 100
    seed: Annotated[int | None, whole(0)] = None
    methods: Annotated[Mapping[Any, str] | None, table_of(_method)] = None
    custom: Annotated[Mapping[Any, Any] | None, table_of(as_given)] = None
    fill_: Annotated[dict[str, Any], table_of(as_given)] = field(init=False)
    method_: Annotated[dict[str, str], table_of(_method)] = field(init=False)
    kind_: Annotated[dict[str, str], table_of(_kind)] = field(init=False)
    had_gaps_: Annotated[dict[str, bool], table_of(as_given)] = field(init=False)
    seed_: Annotated[int, whole(0)] = field(init=False)

    def _finish_restoring(self) -> None:
        for name, fill in self.fill_.items():
            is_number = self.kind_[name] == Kind.NUMERIC.value
            if self.method_[name] == "distribution":
                _distribution.check_saved(fill, is_number)
            elif self.method_[name] != "remove":
                if fill is None or not isinstance(fill, Hashable):
                    raise ValueError(f"fill has no value for column {name!r}")
                if is_number:
                    learned_number("fill", fill)

    def _methods(self, frame: Frame, names: list[str], custom: Mapping[str, Any]) -> dict[str, str]:
        methods = {name: getattr(self, frame.kinds[name].value) for name in names}
        methods |= dict.fromkeys(custom, "custom")
        return methods | by_column(frame, "methods", self.methods)

    def _learn(self, frame: Frame, names: list[str], y: Any) -> Learned:
        low = self.cut_lower_percent
        cuts = [low / 100, number("cut_upper_percent", self.cut_upper_percent, low, 100) / 100]
        seed = secrets.randbits(32) if self.seed is None else self.seed
        custom = by_column(frame, "custom", self.custom)
        methods = self._methods(frame, names, custom)
        numerical = [name for name in names if frame.kinds[name] is Kind.NUMERIC]
        summary, places = frame.moments(numerical), {name: j for j, name in enumerate(numerical)}
        fills = _means_and_medians(frame, summary, numerical, methods)
        frame.prepare_levels([name for name in names if name not in places])
        for name in (name for name in names if name not in fills):
            try:
                if (method := methods[name]) == "custom":
                    fills[name] = _custom_fill(frame, name, custom)
                elif name in places:
                    own = summary.only(places[name])
                    fills[name] = _fill_for_numbers(frame, name, method, own, cuts, seed)
                else:
                    fills[name] = _fill_for_levels(frame, name, method)
            except _CannotFill as reason:
                self._skip(name, str(reason))
        return {
            "fill": fills,
            "method": methods,
            "kind": {name: frame.kinds[name].value for name in names},
            "had_gaps": dict.fromkeys(names, False)
            | by_name(numerical, summary.weight < frame.length),
            "seed": seed,
        }

    def _filled_levels(self, frame: Editable, name: str, first_row: int) -> Column:
        if not isinstance(frame, DataFrame):
            raise ValueError(f"Column {name!r} is {self.kind_[name]}, so X must be a table.")
        if self.method_[name] != "distribution":
            return frame.filled(name, [self.fill_[name]])
        seen, seed = self.fill_[name], _distribution.column_seed(self.seed_, name)
        rows = replace(frame.codes(name, []), first_row=first_row)
        picks = rows.map(_distribution.draw_levels, FIRST_ROW, seed, seen["counts"], dtype=CODES)
        return frame.filled(name, seen["values"], picks)

    def _filled_integers(self, frame: Editable, name: str) -> Column | None:
        """None unless the column stays integers, which become floats only to hold a fraction."""
        if not (isinstance(frame, DataFrame) and frame.is_integer(name)):
            return None
        if frame.holds(name, self.fill_[name]):
            return frame.filled(name, [int(self.fill_[name])])
        column = frame.column(name)
        return None if self.had_gaps_[name] or column.null_count() else column

    def _compute(self, frame: Editable, first_row: int) -> dict[str, Column]:
        made, constants = {}, {}
        for name in (name for name in self.columns_ if self.method_[name] != "remove"):
            fill = self.fill_[name]
            if self.kind_[name] != Kind.NUMERIC.value:
                made[name] = self._filled_levels(frame, name, first_row)
            elif (integers := self._filled_integers(frame, name)) is not None:
                made[name] = integers
            elif self.method_[name] == "distribution":
                rows = replace(frame.matrix([name]), first_row=first_row)
                seed = _distribution.column_seed(self.seed_, name)
                draw = _distribution.draw_numbers, FIRST_ROW, seed, fill
                made[name] = frame.computed(rows, *draw, width=1, dtype=rows.dtype)[0]
            else:
                constants[name] = [fill]
        return made | frame.mapped(fill_missing, constants)

    def _kept_rows(self, frame: Editable) -> Rows | None:
        codes = [frame.codes(name, []) for name in self.columns_ if self.method_[name] == "remove"]
        return codes[0].map(_all_present, *codes, dtype=bool) if codes else None

    @dispatched
    def kept_rows(self, X: Any) -> Array | None:
        """A mask of the rows that `transform` keeps, or None if no column's method is "remove"."""
        mask = self._kept_rows(self._open_input(X))
        return None if mask is None else mask.result()
