"""Checks of the state that a saved file hands back, since compiled loops trust their arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def stored_array(state: Mapping[str, Any], key: str, *shapes: tuple[int, ...]) -> np.ndarray:
    """Finite floats, of one of the shapes if any is given."""
    array = np.array(state[key], np.float64, order="C")
    if (shapes and array.shape not in shapes) or not (array.size and np.isfinite(array).all()):
        raise ValueError(f"{key} has the wrong shape, or values that are not finite")
    return array
