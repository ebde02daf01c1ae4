"""Objects as JSON and arrays, and back. A JSON object is a tag and its content."""

import datetime
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from importlib import import_module
from typing import Any

import numpy as np

from flamefold._core.fitted import State, saved_kinds
from flamefold._core.options import text

#: For each tag of a value that JSON lacks: its type, how to write it, and how to read it.
SCALARS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "float": (float, repr, float),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "duration": (
        datetime.timedelta,
        lambda value: [value.days, value.seconds, value.microseconds],
        lambda parts: datetime.timedelta(*parts),
    ),
    "decimal": (Decimal, str, Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
}


class Refused(Exception):
    """Why a sound file is not loaded."""


def encode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """The value as JSON. Its arrays are added to `arrays`."""
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, list | tuple):
        return [encode(item, arrays) for item in value]
    if isinstance(value, Mapping):
        if any(isinstance(key, tuple) for key in value):  # It would come back as a list.
            raise ValueError(f"A mapping whose keys are tuples cannot be saved: {value!r}.")
        return {"map": encode(list(value.items()), arrays)}
    if np.ma.is_masked(value):
        raise ValueError("A masked array cannot be saved, since its mask would be lost.")
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        arrays[name := f"array{len(arrays)}"] = value
        return {"array": name}
    for tag, (cls, write, _) in SCALARS.items():
        if isinstance(value, cls) and not getattr(value, "nanosecond", 0):
            return {tag: write(value)}
    kind, state = _describe(value)
    return {"object": {"kind": kind, "state": {k: encode(v, arrays) for k, v in state.items()}}}


def decode(node: Any, read_array: Callable[[str], np.ndarray]) -> Any:
    if isinstance(node, list):
        return [decode(item, read_array) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, content),) = node.items()
    if tag == "map":
        return dict(decode(content, read_array))
    if tag == "array":
        return read_array(content)
    if tag == "object":
        state = {key: decode(value, read_array) for key, value in content["state"].items()}
        return _restore(content["kind"], state)
    return SCALARS[tag][2](content)


def _describe(fitted: Any) -> tuple[str, State]:
    """An object's kind and state. A subclass is refused, since it would come back as its base."""
    cls = type(fitted)
    if cls in saved_kinds():
        return cls.__name__, fitted._state()
    if cls is import_module("sklearn.pipeline").Pipeline:
        return "Pipeline", {"steps": fitted.steps}
    raise ValueError(
        f"A {cls.__module__}.{cls.__qualname__} cannot be saved; the kinds that can are "
        f"{', '.join(kind.__name__ for kind in saved_kinds())} and Pipeline."
    )


def _restore(kind: str, state: Mapping[str, Any]) -> Any:
    if kind == "Pipeline":
        return _pipeline([(text("A step's name", name), step) for name, step in state["steps"]])
    for cls in saved_kinds():
        if cls.__name__ == kind:
            return cls._restore(state)
    raise Refused(f"holds a {kind}, which needs a newer flamefold")


def _pipeline(steps: list[tuple[str, Any]]) -> Any:
    sound = all(hasattr(step, "transform") or step in (None, "passthrough") for _, step in steps)
    if not (steps and sound):
        raise ValueError("the pipeline's steps are not transformations")
    return import_module("sklearn.pipeline").Pipeline(steps)
