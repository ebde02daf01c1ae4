"""Bins, which are closed on the left; the last one also holds its upper border."""

import numpy as np

from flamefold._engine import Array, Rows, accelerated, namespace, require_finite, to_device

MOST_BINS = 10**7


def equal_borders(low: float, high: float, bins: int) -> np.ndarray:
    if not np.isfinite((high - low) * bins):
        raise ValueError(
            f"The range from {low:g} to {high:g} overflows float64; use smaller units."
        )
    return np.append(np.minimum(low + (high - low) * np.arange(bins) / max(bins, 1), high), high)


@accelerated(cpu="assign_bins")
def assign_bins(x: Array, out: Array, borders: np.ndarray) -> None:
    xp = namespace(x)
    x = xp.astype(x, xp.float64, copy=False)
    labels = xp.searchsorted(to_device(borders[:-1], like=x), x, side="right") - 1
    out[...] = xp.where(x <= float(borders[-1]), labels, -1)
    require_finite(x)


def bin_labels(vector: Rows, borders: np.ndarray) -> Rows:
    """Label i lies between borders i and i + 1, and −1 outside them all."""
    return vector.map(assign_bins, np.asarray(borders, np.float64), dtype=np.int64)
