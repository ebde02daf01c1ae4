"""Objects that hold what was found in data, and that can be saved if they say what that is."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from typing import Annotated, Any, Self

import numpy as np

from flamefold._core.options import check_of, checked_value, list_of, text

State = dict[str, Any]

#: The public `Fitted` classes of these packages are the kinds of object that a file can hold.
PACKAGES = ("flamefold", "flamefold.tables")


def finite_floats(name: str, value: Any) -> np.ndarray:
    """An array that a compiled loop can be given."""
    array = np.array(value, np.float64, order="C")
    if not (array.size and np.isfinite(array).all()):
        raise ValueError(f"{name} is empty, or has values that are not finite")
    return array


PerColumn = Annotated[np.ndarray, finite_floats, "columns"]
ColumnNames = Annotated[Sequence[str] | None, list_of(text), "columns"]


def saved_key(attribute: str) -> str:
    return "names" if attribute == "variable_names" else attribute.strip("_")


class Fitted:
    """An object that declares its state, and so can be saved by `save` and in a job's model.

    The state is the attributes that the class annotates as `Annotated[type, check, *axes]`.
    Compiled loops trust their arrays, so a value from a file must pass its check, and axes of one
    name must have one length. Each attribute's `saved_key` and the class's name are part of the
    file format, so they never change.
    """

    @classmethod
    def _declared(cls) -> dict[str, Any]:
        """Each attribute of the state, with its annotation."""
        return {
            attribute: annotation
            for base in reversed(cls.__mro__)
            for attribute, annotation in inspect.get_annotations(base).items()
            if check_of(annotation)
        }

    def _state(self) -> State:
        """Plain values, NumPy arrays and other fitted objects, in lists and dictionaries."""
        return {saved_key(attribute): getattr(self, attribute) for attribute in self._declared()}

    @classmethod
    def _restore(cls, state: Mapping[str, Any], **lengths: int) -> Self:
        """The object whose state this is. `lengths` are those of any axes that are known."""
        self = cls.__new__(cls)
        for attribute, annotation in cls._declared().items():
            key = saved_key(attribute)
            value = checked_value(key, state.get(key), annotation)
            if value is not None and (axes := annotation.__metadata__[1:]):
                shape = np.shape(value)
                if len(shape) != len(axes) or shape != tuple(map(lengths.setdefault, axes, shape)):
                    raise ValueError(f"{key} has the wrong shape, {shape}")
            setattr(self, attribute, value)
        self._finish_restoring()
        return self

    def _finish_restoring(self) -> None:
        """Check what must hold between the attributes, and compute what follows from them."""

    def _findings(self) -> dict[str, Any]:
        """What a recipe's step says about the fit in `summary.json`."""
        return {}


def saved_kinds() -> Iterator[type[Fitted]]:
    """Each class that a file can hold. A package is imported only when its turn comes."""
    for package in map(import_module, PACKAGES):
        for name in package.__all__:
            if isinstance(kind := getattr(package, name), type) and issubclass(kind, Fitted):
                yield kind
