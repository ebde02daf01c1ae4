"""Steps that choose columns and rows."""

import math
from dataclasses import replace
from typing import Annotated

import numpy as np

from flamefold._engine import Array, BadValues, Rows, namespace
from flamefold._summaries.moments import MAXTOL, RANGETOL, moments
from flamefold.jobs.job import Job
from flamefold.jobs.names import Names
from flamefold.jobs.options import Column, Columns, Flag, Tolerance, one_of, real
from flamefold.jobs.registry import Findings, Options, step
from flamefold.jobs.summary import some
from flamefold.preprocess.columns import order_variables as library_order

Limit = Annotated[float | None, real()]


def set_constants_aside(job: Job, columns: list[str], constant: list[bool]) -> Findings:
    aside = [column for column, gone in zip(columns, constant, strict=True) if gone]
    job.names.set_aside(aside)
    if not job.names.analysed:
        raise ValueError("every analysed column is constant; choose others with --columns")
    return {"message": f"set aside: {some(aside)}", "set_aside": aside}


@step()
def remove_constant_vars(
    job: Job, columns: Columns, maxtol: Tolerance = MAXTOL, rangetol: Tolerance = RANGETOL
) -> Findings:
    """Set constant columns aside: they are written, but no longer analysed."""

    def fit() -> Findings:
        summary = moments(job.rows(columns, summarised=True))
        return {"constant": summary.nearly_constant(maxtol, rangetol).tolist()}

    return set_constants_aside(job, columns, job.fitted(fit)["constant"])


@step()
def order_variables(
    job: Job,
    columns: Columns,
    method: Annotated[str, one_of("mean", "min", "max", "std", "var")] = "mean",
    descending: Flag = True,
) -> Findings:
    """Analyse these columns from now on, in the order of a statistic."""
    state = job.fitted(
        lambda: {"order": library_order(job.rows(columns, summarised=True), method, descending)[1]}
    )
    job.names.analysed = [columns[place] for place in state["order"]]
    return {"message": some(job.names.analysed), "order": job.names.analysed}


def _select(names: Names, options: Options) -> None:
    names.analysed = list(options["columns"])


@step(plan=_select, on_numbers=False)
def select_columns(job: Job, columns: Columns) -> None:
    """Analyse these columns from now on."""
    _select(job.names, {"columns": columns})


def _omit(names: Names, options: Options) -> None:
    names.set_aside(options["columns"])
    names.omitted.update(options["columns"])


@step(plan=_omit, on_numbers=False)
def drop_columns(job: Job, columns: Columns) -> None:
    """Neither analyse nor write these columns."""
    _omit(job.names, {"columns": columns})


def _label(x: Array, out: Array, limits: tuple[float, float] | None, keep: bool) -> None:
    xp = namespace(x)
    if xp.any(xp.isnan(x)):
        raise BadValues
    chosen = x != 0 if limits is None else (x >= limits[0]) & (x <= limits[1])
    out[...] = xp.astype(chosen == keep, xp.int8) - 1


def label_rows(
    job: Job, where: str, low: float | None = None, high: float | None = None, keep: bool = True
) -> Rows:
    """0 where a column is true or within the limits, and −1 elsewhere; reversed if not `keep`."""
    limits = -math.inf if low is None else low, math.inf if high is None else high
    vector = replace(job.vector(where), dtype=np.dtype(np.float64))
    return vector.map(_label, None if low is high is None else limits, keep, dtype=np.int8)


def _limits_ascend(options: Options) -> None:
    if None not in (limits := (options["minimum"], options["maximum"])) and limits[0] > limits[1]:
        raise ValueError("minimum is above maximum, so no row lies between them")


@step(agree=_limits_ascend)
def keep_rows(job: Job, where: Column, minimum: Limit = None, maximum: Limit = None) -> Findings:
    """Keep only the rows where a column is true, or lies from `minimum` to `maximum`."""
    return job.keep(label_rows(job, where, minimum, maximum))


@step(agree=_limits_ascend)
def drop_rows(job: Job, where: Column, minimum: Limit = None, maximum: Limit = None) -> Findings:
    """Drop the rows where a column is true, or lies from `minimum` to `maximum`."""
    return job.keep(label_rows(job, where, minimum, maximum, keep=False))


def _label_finite(block: Array, out: Array) -> None:
    xp = namespace(block)
    out[...] = xp.astype(xp.all(xp.isfinite(block), axis=1), xp.int8) - 1


@step()
def drop_missing(job: Job, columns: Columns) -> Findings:
    """Drop the rows that have a missing value, a NaN or an infinity in any of these columns."""
    return job.keep(job.rows(columns).map(_label_finite, row=(), dtype=np.int8))
