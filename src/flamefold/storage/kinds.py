"""The kinds of object that a file can hold: the public `Fitted` classes, and pipelines."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from flamefold._core.fitted import State, saved_kinds
from flamefold._core.options import text


class UnknownKind(Exception):
    """A file names a kind that this release does not have."""


def describe(fitted: Any) -> tuple[str, State]:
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


def restore(kind: str, state: Mapping[str, Any]) -> Any:
    if kind == "Pipeline":
        return _pipeline([(text("A step's name", name), step) for name, step in state["steps"]])
    for cls in saved_kinds():
        if cls.__name__ == kind:
            return cls._restore(state)
    raise UnknownKind(kind)


def _pipeline(steps: list[tuple[str, Any]]) -> Any:
    sound = all(hasattr(step, "transform") or step in (None, "passthrough") for _, step in steps)
    if not (steps and sound):
        raise ValueError("the pipeline's steps are not transformations")
    return import_module("sklearn.pipeline").Pipeline(steps)
