"""Checks of the state that a saved file hands back, since compiled loops trust their arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def stored_names(state: Mapping[str, Any], width: int) -> list[str] | None:
    """The names of the fitted columns, if they had any."""
    if (names := state.get("names")) is not None and len(names) != width:
        raise ValueError("names does not have one for each column")
    return names and list(map(str, names))


def stored_array(state: Mapping[str, Any], key: str, *shapes: tuple[int, ...]) -> np.ndarray:
    """Finite floats, of one of the shapes if any is given."""
    array = np.array(state[key], np.float64, order="C")
    if (shapes and array.shape not in shapes) or not (array.size and np.isfinite(array).all()):
        raise ValueError(f"{key} has the wrong shape, or values that are not finite")
    return array
