"""How far rebuilt rows are from the true ones."""

import numpy as np

from flamefold._engine import Array, namespace
from flamefold._summaries import sums
from flamefold._summaries.moments import Moments
from flamefold._summaries.projection import project_block


def projected(block: Array, center: np.ndarray, matrix: np.ndarray, offset: np.ndarray) -> Array:
    """(block − center) @ matrix.T + offset, in float64."""
    xp = namespace(block)
    out = xp.empty((block.shape[0], len(matrix)), dtype=xp.float64, device=block.device)
    project_block(block, out, center, np.ascontiguousarray(matrix), offset, False)
    return out


def unit_of(size: np.ndarray) -> np.ndarray:
    """A factor that brings errors of this size near 1, or as near as float64 can."""
    return 1 / np.maximum(size, 1e-300)


def squared_errors(
    rebuilt: Array, block: Array, unit: np.ndarray, labels: Array = None, bins: int = 1
) -> np.ndarray:
    """Σ ((rebuilt − block) × unit)², by bin and column. It overwrites `rebuilt`."""
    rebuilt -= block
    if labels is None:
        found = sums.of_columns(rebuilt, None, unit)
    else:
        found = sums.of_bins(rebuilt, labels, None, bins, unit)
    errors = Moments.of(found, block.shape[0], unit)
    return np.atleast_2d(errors.products + errors.weight * (errors.mean * unit) ** 2)


def r_squared(
    squares: np.ndarray, summary: Moments, unit: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """R² and the root mean square error. A constant has an R² of 1 if it is rebuilt, else 0."""
    error, spread = np.sqrt(squares / summary.weight), summary.std * unit
    r2 = 1 - (error / np.where(spread > 0, spread, 1)) ** 2
    return np.where(spread > 0, r2, error < 1e-12), error
