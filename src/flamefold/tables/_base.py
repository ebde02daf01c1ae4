"""What the transformations share: the usage of columns, liberal mode, and matching by name."""

import copy
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from decimal import Decimal
from numbers import Integral
from typing import Annotated, Any, ClassVar, Self, TypeVar, dataclass_transform, get_origin

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from flamefold._core.fitted import Fitted, State, saved_key
from flamefold._core.options import checked_value, list_of, one_of, table_of, text, without_checks
from flamefold._core.wording import listing, nearest
from flamefold._engine import Rows, dispatched, integer, warn
from flamefold.tables._frames import Column, Editable, Frame, Kind, as_frame

Class = TypeVar("Class")
Learned = dict[str, Any]
Usage = Annotated[Mapping[Any, str] | None, table_of(one_of("auto", "copy", "drop", "transform"))]

NUMERIC = frozenset({Kind.NUMERIC})
LABELS = frozenset({Kind.CATEGORICAL, Kind.ORDINAL})


def learned_number(name: str, value: Any) -> Any:
    """The check of a saved number, which may be infinite."""
    if not isinstance(value, int | float | Decimal) or value != value:
        raise ValueError(f"{name} must be a number, not {value!r}")
    return value


def learned_levels(name: str, values: Any) -> Any:
    if not (isinstance(values, list) and all(isinstance(value, Hashable) for value in values)):
        raise ValueError(f"{name} must be a list of levels")
    return values


NumberByColumn = Annotated[dict[str, float], table_of(learned_number)]


def find_column(frame: Frame, option: str, key: Any) -> str:
    """The name of the column that an option means: by name, or in a matrix by number."""
    names = list(frame.kinds)
    if str(key) in frame.kinds:
        return str(key)
    if not frame.named and isinstance(key, Integral) and 0 <= int(key) < len(names):
        return names[int(key)]
    raise ValueError(f"{option} names the column {key!r}, which X lacks; {nearest(key, names)}")


def by_column(frame: Frame, option: str, settings: Mapping[Any, Any] | None) -> dict[str, Any]:
    return {find_column(frame, option, key): value for key, value in (settings or {}).items()}


@dataclass_transform(field_specifiers=(field,), eq_default=False)
def transformation(cls: type[Class]) -> type[Class]:
    """Give a class an `__init__` that only stores its options, as scikit-learn requires."""
    cls = dataclass(cls, repr=False, eq=False)
    vars(cls.__init__)["__signature__"] = without_checks(cls.__init__)
    return cls


@transformation
class Transformation(Fitted, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Built by `fit`, and applied by `transform` to any table that has the same columns.

    A subclass's fields are its options, which `fit` checks, and then the attributes that it learns.
    Those end in an underscore, and a dictionary among them has an entry for each of `columns_`.

    Attributes:
        columns_: The columns that are transformed.
        dropped_: The columns that are left out.
    """

    usage: Usage = field(default=None, kw_only=True)
    liberal: bool = field(default=True, kw_only=True)

    _suitable: ClassVar[Collection[Kind]] = NUMERIC  # what the usage "auto" transforms
    _possible: ClassVar[Collection[Kind]] = NUMERIC  # what the usage "transform" can

    @classmethod
    def _declared(cls) -> dict[str, Any]:
        return {learned.name: learned.type for learned in fields(cls) if not learned.init}

    def _learn(self, frame: Frame, names: list[str], y: Any) -> Learned:
        """Fit to these columns, less those that are skipped, and return the attributes.

        The first of them has an entry for just the columns that are transformed.
        """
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
        checked = copy.copy(self)  # scikit-learn wants the options themselves left as they are.
        for option in (option for option in fields(self) if option.init):
            value = checked_value(option.name, getattr(self, option.name), option.type)
            setattr(checked, option.name, value)
        usage = by_column(frame, "usage", checked.usage)
        dropped = [name for name in frame.kinds if usage.get(name) == "drop"]
        if len(dropped) == len(frame.kinds):
            raise ValueError("usage drops every column.")
        learned = checked._learn(frame, checked._choose(frame, usage), y)
        self._adopt(list(frame.kinds), frame.named, dropped, learned)

    def _adopt(self, inputs: list[str], named: bool, dropped: list[str], learned: Learned) -> None:
        self._inputs, self._named, self.dropped_ = inputs, named, dropped
        self.n_features_in_ = len(inputs)
        self.columns_ = [name for name in inputs if name in next(iter(learned.values()))]
        for attribute, annotation in self._declared().items():
            value = learned[saved_key(attribute)]
            if get_origin(annotation.__origin__) is dict:
                value = {name: value[name] for name in self.columns_}
            setattr(self, attribute, value)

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
            hint = " Reshape your data if it is one row." if len(frame.kinds) == 1 else ""
            raise ValueError(
                f"X has {len(frame.kinds)} features, but {kind} is expecting {len(expected)} "
                f"features as input.{hint}"
            )
        if absent := [n for n in needed if n not in frame.kinds and n not in self._optional()]:
            raise ValueError(f"X lacks columns that {kind} needs: {listing(absent)}.")
        return frame

    def _open_input(self, X: Any) -> Editable:
        check_is_fitted(self)
        return self._open(X, self._inputs, (n for n in self._inputs if n not in self.dropped_))

    def _apply(self, frame: Editable, first_row: int = 0, keep: Rows | None = None) -> Any:
        made = self._compute(frame, first_row)
        return frame.build(arranged(frame, made, self._outputs(), set(self._inputs)), keep)

    @dispatched
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the transformation from X, and return this object.

        Args:
            X: A pandas, Polars or PyArrow table, a matrix, or a `flamefold.io.Table`.
            y: The target of `WeightOfEvidence`. The other transformations ignore it.
        """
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

    def _state(self) -> State:
        check_is_fitted(self)
        return {
            "options": self.get_params(deep=False),
            "inputs": self._inputs,
            "named": self._named,
            "dropped": self.dropped_,
            "learned": super()._state(),
        }

    @classmethod
    def _restore(cls, state: Mapping[str, Any], **lengths: int) -> Self:
        self = cls(**state["options"])
        inputs, dropped = (list_of(text)(key, state[key]) for key in ("inputs", "dropped"))
        learned = {
            saved_key(name): checked_value(name, state["learned"][saved_key(name)], annotation)
            for name, annotation in cls._declared().items()
        }
        self._adopt(inputs, state["named"], dropped, learned)
        self._finish_restoring()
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
        raise ValueError(f"X already has columns that the result needs: {listing(clashes)}.")
    return {
        name: made[name] if name in made else frame.column(name)
        for name in (*order, *extra)
        if name in made or name in frame.kinds
    }
