"""The centre and the scale that each named scaling gives a column."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from flamefold._core.options import one_of
from flamefold._engine import Array, BadValues, Kernel, Rows, namespace, to_device, to_host
from flamefold._summaries.moments import Moments
from flamefold._summaries.quantiles import median

_rescale = Kernel("rescale")


@dataclass(frozen=True)
class _Columns:
    """Statistics of columns, of which the costly ones take another pass when they are asked for."""

    rows: Rows
    weights: Rows | None
    summary: Moments

    def median(self) -> np.ndarray:
        return median(self.rows, self.weights, self.summary.weight)

    def vast(self, divisor: np.ndarray) -> np.ndarray:
        """σ² k² / divisor, where k is the kurtosis."""
        m = self.summary
        kurtosis = self.rows.reduce(_fourth_powers, self.weights, m.mean, m.std) / m.weight
        return np.where(m.std > 0, m.std * kurtosis**2 * (m.std / divisor), 0.0)


def _fourth_powers(block: Array, weights: Array, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
    xp = namespace(block)
    z = xp.empty(block.shape, dtype=xp.float64, device=block.device)
    with suppress(BadValues):  # Constant columns and rows without weight are left out later.
        _rescale(block, z, mean, std, False)
    z *= z
    z *= z
    if weights is None:
        return to_host(xp.ones(block.shape[0], dtype=xp.float64, device=block.device) @ z)
    return to_host(weights @ xp.where(weights[:, None] > 0, z, 0.0))


SCALES: dict[str, Callable[[Moments, _Columns], np.ndarray]] = {
    "none": lambda m, _: np.ones_like(m.mean),
    "": lambda m, _: np.ones_like(m.mean),
    "auto": lambda m, _: m.std,
    "std": lambda m, _: m.std,
    "pareto": lambda m, _: np.sqrt(m.std),
    "vast": lambda m, _: m.std * (m.std / m.mean),
    "range": lambda m, _: m.range,
    "0to1": lambda m, _: m.range,
    "-1to1": lambda m, _: m.range / 2,
    "level": lambda m, _: m.mean,
    "max": lambda m, _: m.maximum,
    "variance": lambda m, _: m.std**2,
    "median": lambda _, columns: columns.median(),
    "poisson": lambda m, _: np.sqrt(m.mean),
    "vast_2": lambda m, columns: columns.vast(m.mean),
    "vast_3": lambda m, columns: columns.vast(m.maximum),
    "vast_4": lambda m, columns: columns.vast(m.range),
    "l2-norm": lambda m, _: np.hypot(m.mean, m.std) * np.sqrt(m.count),
}
_CENTERS: dict[str, Callable[[Moments], np.ndarray]] = {
    "0to1": lambda m: m.minimum,
    "-1to1": lambda m: m.minimum / 2 + m.maximum / 2,
}


ScalingName = Annotated[str, one_of(*SCALES)]


@dataclass(frozen=True)
class Scaling:
    """What is subtracted from each column, and what it is then divided by."""

    center: np.ndarray
    scale: np.ndarray

    def apply(self, rows: Rows, *, invert: bool = False) -> Rows:
        return rows.map(_rescale, self.center, self.scale, invert)

    def of(self, block: Array) -> Array:
        """One block, centred and scaled in float64."""
        return (block - to_device(self.center, like=block)) / to_device(self.scale, like=block)

    def only(self, columns: np.ndarray) -> "Scaling":
        return Scaling(self.center[columns], self.scale[columns])


def fit_scaling(
    rows: Rows,
    summary: Moments,
    scaling: str,
    nocenter: bool = False,
    weights: Rows | None = None,
    ignored: np.ndarray | None = None,
) -> Scaling:
    """Refuses a scale that cannot divide, except in `ignored` columns, where it becomes 1."""
    with np.errstate(all="ignore"):
        scale = SCALES[scaling](summary, _Columns(rows, weights, summary))
    scale = scale.copy() if ignored is None else np.where(ignored, 1.0, scale)
    unusable = ~np.isfinite(scale) | (np.abs(scale) < np.finfo(np.float64).tiny)
    if len(constant := np.flatnonzero(unusable & (summary.range == 0))):
        raise ValueError(
            f"{rows.name} is constant in {rows.name_columns(constant)}, which {scaling!r} scaling "
            "cannot scale. remove_constant_vars drops such columns."
        )
    if len(columns := np.flatnonzero(unusable)):
        raise ValueError(
            f"{scaling!r} scaling would divide {rows.name} by {scale[columns[0]]:g} in "
            f"{rows.name_columns(columns)}. Choose another scaling, or other units."
        )
    center = _CENTERS[scaling](summary).copy() if scaling in _CENTERS else summary.mean
    return Scaling(np.zeros(rows.width) if nocenter else center, scale)
