"""The kinds of object that a file can hold.

To add one, give its class the two methods of `Storable` and a line in `KINDS`. A kind's name and
the keys of its state are part of the format, so they never change.
"""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, Protocol, Self

from flamefold.storage.learned import are_names, check_learned


class Storable(Protocol):
    def _state(self) -> dict[str, Any]:
        """Plain values, NumPy arrays and other storable objects, in lists and dictionaries."""

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        """Raises if the state is unsound: compiled loops do not check the shapes of arrays."""


#: Each kind's class, which is imported only when a file or an object needs it.
KINDS = {
    "PCA": "flamefold.reduction:PCA",
    "PreProcessing": "flamefold.preprocess:PreProcessing",
    "MahalanobisScorer": "flamefold.preprocess:MahalanobisScorer",
    "NeighborScorer": "flamefold.preprocess:NeighborScorer",
    "AutoTransform": "flamefold.tables:AutoTransform",
    "Binarize": "flamefold.tables:Binarize",
    "ClipOutliers": "flamefold.tables:ClipOutliers",
    "Normalize": "flamefold.tables:Normalize",
    "PrincipalComponents": "flamefold.tables:PrincipalComponents",
    "ReplaceMissing": "flamefold.tables:ReplaceMissing",
    "Standardize": "flamefold.tables:Standardize",
    "WeightOfEvidence": "flamefold.tables:WeightOfEvidence",
    "Pipeline": "sklearn.pipeline:Pipeline",
}


class UnknownKind(Exception):
    """A file names a kind that this release does not have."""


def describe(fitted: Any) -> tuple[str, dict[str, Any]]:
    """An object's kind and state. A subclass is refused, since it would come back as its base."""
    cls = type(fitted)
    for kind, path in KINDS.items():
        if path.endswith(f":{cls.__name__}") and resolve_name(path) is cls:
            return kind, {"steps": fitted.steps} if kind == "Pipeline" else fitted._state()
    raise ValueError(
        f"A {cls.__module__}.{cls.__qualname__} cannot be saved; the kinds that can are "
        f"{', '.join(KINDS)}."
    )


def restore(kind: str, state: Mapping[str, Any]) -> Any:
    if kind not in KINDS:
        raise UnknownKind(kind)
    cls = resolve_name(KINDS[kind])
    if kind == "Pipeline":
        steps = [(name, step) for name, step in state["steps"]]
        sound = all(
            hasattr(step, "transform") or step in (None, "passthrough") for _, step in steps
        )
        if not (steps and sound and are_names([name for name, _ in steps])):
            raise ValueError("the pipeline's steps are not named transformations")
        return cls(steps)
    fitted = cls._restore(state)
    if "learned" in state:
        check_learned(fitted)
    return fitted
