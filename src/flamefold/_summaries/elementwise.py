"""Maps of single values that several calls share."""

import numpy as np

from flamefold._engine import Array, accelerated, beside, clipped, namespace


@accelerated
def clip(block: Array, out: Array, low: np.ndarray, high: np.ndarray) -> None:
    xp = namespace(block)
    out[...] = clipped(block, *(xp.astype(beside(block, b), block.dtype) for b in (low, high)))


@accelerated
def divide_into(x: Array, out: Array, numerator: float) -> None:
    out[...] = numerator / x
