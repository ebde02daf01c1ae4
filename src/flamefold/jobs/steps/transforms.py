"""Steps that transform each column. `prefix` names the new columns, which are then analysed."""

from typing import Annotated

import numpy as np

from flamefold import preprocess
from flamefold._engine import Rows, as_weights
from flamefold._summaries.moments import moments
from flamefold._summaries.scales import Scaling, fit_scaling
from flamefold._summaries.stored import stored_array
from flamefold.jobs.job import Job, State
from flamefold.jobs.options import (
    Columns,
    Flag,
    MaybeColumn,
    Name,
    Number,
    ScalingName,
    one_of,
    real,
)
from flamefold.jobs.registry import Findings, step
from flamefold.jobs.steps.choosing import set_constants_aside
from flamefold.preprocess.nonlinear import pivoted


def _vectors(state: State, rows: Rows, *keys: str) -> list[np.ndarray]:
    """Fitted values, one for each column."""
    if (fitted := len(state[keys[0]])) != rows.width:
        raise ValueError(f"columns must name {fitted} columns, as were fitted, not {rows.width}")
    return [stored_array(state, key, (rows.width,)) for key in keys]


@step()
def center_scale(
    job: Job,
    columns: Columns,
    scaling: ScalingName,
    nocenter: Flag = False,
    weights: MaybeColumn = None,
    prefix: Name = "scaled_",
) -> Findings:
    """Subtract a centre from each column and divide it by a scale."""

    def fit() -> State:
        rows = job.rows(columns, summarised=weights is None)
        counted = as_weights(job.weights(weights), rows)
        fitted = fit_scaling(rows, moments(rows, counted), scaling, nocenter, counted)
        return {"center": fitted.center, "scale": fitted.scale}

    state, rows = job.fitted(fit), job.rows(columns)
    center, scale = _vectors(state, rows, "center", "scale")
    job.derive(columns, prefix, Scaling(center, scale).apply(rows))
    return {"columns": columns, "X_center": center, "X_scale": scale}


@step("PreProcessing")
def preprocessing(
    job: Job,
    columns: Columns,
    scaling: ScalingName = "none",
    nocenter: Flag = False,
    weights: MaybeColumn = None,
    prefix: Name = "scaled_",
) -> Findings:
    """Set constant columns aside, and centre and scale the others."""

    def fit() -> State:
        rows = job.rows(columns, summarised=weights is None)
        summary = moments(rows, as_weights(job.weights(weights), rows))
        return {"constant": summary.nearly_constant().tolist()}

    found = set_constants_aside(job, columns, job.fitted(fit)["constant"])
    kept = [column for column in columns if column not in found["set_aside"]]
    return found | center_scale(job, kept, scaling, nocenter, weights, prefix)


@step(after=("center_scale", "PreProcessing"))
def invert_center_scale(job: Job, columns: Columns, prefix: Name = "restored_") -> None:
    """Undo the latest scaling, on as many columns as it scaled."""
    rows = job.rows(columns)
    fitted = _vectors(job.earlier("center_scale", "PreProcessing"), rows, "center", "scale")
    job.derive(columns, prefix, preprocess.invert_center_scale(rows, *fitted))


@step()
def log_transform(
    job: Job,
    columns: Columns,
    method: Annotated[str, one_of("log", "ln", "symlog", "continuous-symlog")] = "log",
    threshold: Annotated[float, real(0, strict=True)] = 1e-6,
    prefix: Name = "log_",
) -> None:
    """Take logarithms."""
    job.derive(columns, prefix, preprocess.log_transform(job.rows(columns), method, threshold))


def _power(key: str, value: object) -> float:
    if not (power := real()(key, value)):
        raise ValueError(f"{key} must be a number other than 0")
    return float(power)


@step()
def power_transform(
    job: Job,
    columns: Columns,
    transform_power: Annotated[float, _power],
    transform_shift: Number = 0.0,
    transform_sign_shift: Number = 0.0,
    invert: Flag = False,
    prefix: Name = "power_",
) -> None:
    """Raise to a power, keeping signs."""
    settings = transform_power, transform_shift, transform_sign_shift, invert
    job.derive(columns, prefix, preprocess.power_transform(job.rows(columns), *settings))


@step()
def zero_pivot_transform(
    job: Job,
    columns: Columns,
    method: Annotated[str, one_of("-1to1")] = "-1to1",
    prefix: Name = "pivoted_",
) -> Findings:
    """Scale each column into [−1, 1] and keep zero in place."""

    def fit() -> State:
        summary = moments(job.rows(columns, summarised=True))
        return {"maximum": summary.maximum, "minimum": summary.minimum}

    state, rows = job.fitted(fit), job.rows(columns)
    job.derive(columns, prefix, pivoted(rows, *_vectors(state, rows, "maximum", "minimum")))
    return {"columns": columns, **state}


@step(after=("zero_pivot_transform",))
def invert_zero_pivot_transform(job: Job, columns: Columns, prefix: Name = "restored_") -> None:
    """Undo the latest `zero_pivot_transform`, on as many columns as it scaled."""
    rows = job.rows(columns)
    fitted = _vectors(job.earlier("zero_pivot_transform"), rows, "maximum", "minimum")
    job.derive(columns, prefix, pivoted(rows, *fitted, invert=True))
