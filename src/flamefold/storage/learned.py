"""What a table transformation can have learned, so that an altered file is refused on loading."""

from collections.abc import Hashable
from decimal import Decimal
from typing import Any

import numpy as np

KINDS = ("numerical", "categorical", "ordinal")


def check_learned(fitted: Any) -> None:
    name, keys = type(fitted).__name__, fitted._learned
    if not (are_names([*fitted._inputs, *fitted.dropped_]) and _is_sound(fitted)):
        raise ValueError(f"{name} cannot have learned what it holds")
    for column in fitted.columns_:
        if not _suits_column(name, {key: getattr(fitted, f"{key}_")[column] for key in keys}):
            raise ValueError(f"{name} cannot have learned what it holds for column {column!r}")


def are_names(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def _is_sound(fitted: Any) -> bool:
    """The attributes that belong to no one column."""
    match type(fitted).__name__:
        case "Normalize":
            return _are_numbers(fitted.interval_, 2)
        case "PrincipalComponents":
            return all(map(_are_numbers, fitted.components_))
        case "ReplaceMissing":
            return isinstance(fitted.seed_, int) and fitted.seed_ >= 0
    return True


def _suits_column(kind: str, learned: dict[str, Any]) -> bool:
    match kind, learned:
        case "AutoTransform", {"mean": mean, "scale": scale, "levels": list(levels)}:
            return _are_levels(levels) and all(_are_numbers(v, len(levels)) for v in (mean, scale))
        case "AutoTransform", {"mean": mean, "scale": scale, "levels": levels}:
            return levels is None and _are_numbers([mean, scale])
        case "Binarize", {"levels": levels, "redundant": redundant, "off": off}:
            return _are_levels(levels) and _are_levels([redundant]) and off in (0, -1)
        case "WeightOfEvidence", {"evidence": evidence, "levels": None, "borders": borders}:
            return _are_numbers(borders) and _are_numbers(evidence, len(borders) + 2)
        case "WeightOfEvidence", {"evidence": evidence, "levels": levels, "borders": borders}:
            sound = borders is None and (levels == [] or _are_levels(levels))
            return sound and _are_numbers(evidence, len(levels) + 1)
        case "ReplaceMissing", {"fill": fill, "method": method, "kind": kind}:
            return kind in KINDS and _is_fill(fill, method, kind == "numerical")
    return _are_numbers(list(learned.values()))


def _is_fill(fill: Any, method: str, is_number: bool) -> bool:
    if method != "distribution":
        sound = _are_numbers if is_number else _are_levels
        return method == "remove" or (fill is not None and sound([fill]))
    values, counts = fill["values"], fill["counts"]
    if not (len(values) and _are_numbers(counts, len(values)) and min(counts) > 0):
        return False
    if not is_number:
        return _are_levels(values)
    return (
        _are_numbers(values) and _are_numbers(fill["shares"], 2) and _are_numbers(fill["ends"], 4)
    )


def _are_numbers(values: Any, count: int | None = None) -> bool:
    values = values.tolist() if isinstance(values, np.ndarray) else values
    if not isinstance(values, list) or count not in (None, len(values)):
        return False
    return all(isinstance(v, int | float | Decimal) and v == v for v in values)


def _are_levels(values: Any) -> bool:
    return bool(isinstance(values, list) and values) and all(
        isinstance(v, Hashable) for v in values
    )
