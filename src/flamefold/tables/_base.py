"""What the transformations share: the usage of columns, liberal mode, and matching by name."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from flamefold._engine import Rows, choice, dispatched, integer, warn
from flamefold.tables._frames import Column, Editable, Frame, Kind, as_frame

Usage = Mapping[Any, str] | None
Learned = dict[str, Any]

USAGES = ("auto", "copy", "drop", "transform")
NUMERIC = frozenset({Kind.NUMERIC})
LABELS = frozenset({Kind.CATEGORICAL, Kind.ORDINAL})


def listed(values: Iterable[Any]) -> str:
    texts = [repr(value) for value in values]
    return ", ".join(texts[:10]) + (f" and {len(texts) - 10} more" if len(texts) > 10 else "")


def find_column(frame: Frame, option: str, key: Any) -> str:
    """The name of the column that an option means: by name, or in a matrix by number."""
    names = list(frame.kinds)
    if str(key) in frame.kinds:
        return str(key)
    if not frame.named and isinstance(key, Integral) and 0 <= int(key) < len(names):
        return names[int(key)]
    hint = "".join(f" Did you mean {name!r}?" for name in get_close_matches(str(key), names, 1))
    raise ValueError(f"{option} names the column {key!r}, which X does not have.{hint}")


def by_column(frame: Frame, option: str, settings: Mapping[Any, Any] | None) -> dict[str, Any]:
    if not isinstance(settings, Mapping | None):
        raise ValueError(f"{option} must map columns to their settings, not be {settings!r}.")
    return {find_column(frame, option, key): value for key, value in (settings or {}).items()}


def unused_name(wanted: str, taken: set[str]) -> str:
    """The name, with a number after it if it is taken. It is taken from then on."""
    name, number = wanted, 1
    while name in taken:
        name = f"{wanted}_{(number := number + 1)}"
    taken.add(name)
    return name


class Transformation(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Built by `fit`, and applied by `transform` to any table that has the same columns.

    Attributes:
        columns_: The columns that are transformed.
        dropped_: The columns that are left out.
    """

    usage: Usage
    liberal: bool
    columns_: list[str]
    dropped_: list[str]

    _suitable: ClassVar[Collection[Kind]] = NUMERIC  # what the usage "auto" transforms
    _possible: ClassVar[Collection[Kind]] = NUMERIC  # what the usage "transform" can
    #: The fitted attributes, less their underscore, that map each of `columns_` to something.
    _learned: ClassVar[tuple[str, ...]]
    _learned_jointly: ClassVar[tuple[str, ...]] = ()  # the other fitted attributes

    def _learn(self, frame: Frame, names: list[str], y: Any) -> Learned:
        """Fit to these columns, less those that are skipped, and return the attributes."""
        raise NotImplementedError

    def _compute(self, frame: Editable, first_row: int) -> dict[str, Column]:
        """The new columns, by their names."""
        raise NotImplementedError

    def _kept_rows(self, frame: Editable) -> Rows | None:
        return None

    def _optional(self) -> Collection[str | None]:
        """The copied columns that new data may lack."""
        return ()

    def _outputs(self) -> list[str]:
        return [name for name in self._inputs if name not in self.dropped_]

    def _choose(self, frame: Frame, usage: Mapping[str, str]) -> list[str]:
        names = []
        for name, kind in frame.kinds.items():
            use = usage.get(name, "auto")
            if use == "transform" and kind not in self._possible:
                self._skip(name, f"it is {kind.value}")
            elif use == "transform" or (use == "auto" and kind in self._suitable):
                names.append(name)
        return names

    def _skip(self, name: str, reason: str) -> None:
        message = f"{type(self).__name__} cannot transform column {name!r}: {reason}."
        if not self.liberal:
            raise ValueError(message)
        warn(f"{message} It is copied unchanged.")

    def _fit(self, frame: Frame, y: Any) -> None:
        if not (frame.length and frame.kinds):
            raise ValueError(f"X is empty: its shape is {frame.length, len(frame.kinds)}.")
        given = by_column(frame, "usage", self.usage)
        usage = {name: choice(f"usage[{name!r}]", use, USAGES) for name, use in given.items()}
        dropped = [name for name in frame.kinds if usage.get(name) == "drop"]
        if len(dropped) == len(frame.kinds):
            raise ValueError("usage drops every column.")
        learned = self._learn(frame, self._choose(frame, usage), y)
        self._adopt(list(frame.kinds), frame.named, dropped, learned)

    def _adopt(self, inputs: list[str], named: bool, dropped: list[str], learned: Learned) -> None:
        self._inputs, self._named, self.dropped_ = inputs, named, dropped
        self.n_features_in_ = len(inputs)
        self.columns_ = [name for name in inputs if name in learned[self._learned[0]]]
        for key in self._learned:
            setattr(self, f"{key}_", {name: learned[key][name] for name in self.columns_})
        for key in self._learned_jointly:
            setattr(self, f"{key}_", learned[key])

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self._named:
            raise AttributeError("feature_names_in_: the columns that were fitted had no names.")
        return np.array(self._inputs, dtype=object)

    def _open(self, X: Any, expected: Sequence[str], needed: Iterable[str]) -> Editable:
        """The frame of new data. A matrix's columns are taken in the expected order."""
        frame, kind = as_frame(X, labels=expected), type(self).__name__
        if not isinstance(frame, Editable):
            raise ValueError("A table on disk goes through transform_batch, a batch at a time.")
        if not frame.named and len(frame.kinds) != len(expected):
            hint = " Reshape your data if it is one row." * (len(frame.kinds) == 1)
            raise ValueError(
                f"X has {len(frame.kinds)} features, but {kind} is expecting {len(expected)} "
                f"features as input.{hint}"
            )
        if absent := [n for n in needed if n not in frame.kinds and n not in self._optional()]:
            raise ValueError(f"X lacks columns that {kind} needs: {listed(absent)}.")
        return frame

    def _open_input(self, X: Any) -> Editable:
        check_is_fitted(self)
        return self._open(X, self._inputs, (n for n in self._inputs if n not in self.dropped_))

    def _apply(self, frame: Editable, first_row: int = 0, keep: Rows | None = None) -> Any:
        made = self._compute(frame, first_row)
        return frame.build(arranged(frame, made, self._outputs(), set(self._inputs)), keep)

    @dispatched
    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the transformation from a table, a matrix or a `flamefold.io.Table`."""
        self._fit(as_frame(X), y)
        return self

    @dispatched
    def transform(self, X: Any) -> Any:
        """The same kind of table, transformed. Columns that `fit` did not see follow, unchanged."""
        frame = self._open_input(X)
        return self._apply(frame, keep=self._kept_rows(frame))

    @dispatched
    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """`fit` and then `transform`, reading the table once."""
        self._fit(frame := as_frame(X), y)
        frame = frame if isinstance(frame, Editable) else self._open_input(X)
        return self._apply(frame, keep=self._kept_rows(frame))

    @dispatched
    def transform_batch(self, batch: Any, first_row: int) -> Any:
        """Transform the rows from `first_row` on of a longer table. No row is removed."""
        return self._apply(self._open_input(batch), integer("first_row", first_row, 0))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The columns of the result. `input_features` can name those of a fitted matrix."""
        check_is_fitted(self)
        given = self._inputs if input_features is None else list(map(str, input_features))
        if len(given) != len(self._inputs):
            raise ValueError(f"input_features should have length equal to {len(self._inputs)}.")
        if self._named and given != self._inputs:
            raise ValueError("input_features is not equal to feature_names_in_.")
        renamed, names = dict(zip(self._inputs, given, strict=True)), []
        for name in self._outputs():
            stem = name if self._named else name.partition("_")[0]
            names.append(renamed.get(stem, stem) + name.removeprefix(stem))
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _state(self) -> dict[str, Any]:
        check_is_fitted(self)
        keys = (*self._learned, *self._learned_jointly)
        return {
            "options": self.get_params(deep=False),
            "inputs": self._inputs,
            "named": self._named,
            "dropped": self.dropped_,
            "learned": {key: getattr(self, f"{key}_") for key in keys},
        }

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        self = cls(**state["options"])
        self._adopt(list(state["inputs"]), state["named"], list(state["dropped"]), state["learned"])
        return self


class Invertible(Transformation):
    def _invert(self, frame: Editable) -> dict[str, Column]:
        """The columns that were transformed, by their names."""
        raise NotImplementedError

    @dispatched
    def inverse_transform(self, X: Any) -> Any:
        """The table that `transform` turns into X, less the dropped columns."""
        check_is_fitted(self)
        outputs, inputs = self._outputs(), Transformation._outputs(self)
        frame = self._open(X, outputs, outputs)
        return frame.build(arranged(frame, self._invert(frame), inputs, set(outputs)))


def arranged(
    frame: Editable, made: Mapping[str, Column], order: Sequence[str], known: set[str]
) -> dict[str, Column]:
    """New and copied columns in order, followed by the frame's columns that are not known."""
    extra = [name for name in frame.kinds if name not in known]
    if clashes := [name for name in extra if name in made]:
        raise ValueError(f"X already has columns that the result needs: {listed(clashes)}.")
    return {
        name: made[name] if name in made else frame.column(name)
        for name in (*order, *extra)
        if name in made or name in frame.kinds
    }
