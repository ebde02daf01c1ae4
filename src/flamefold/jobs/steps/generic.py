"""The usual ways in which a library call becomes a step. It keeps its options and its docstring."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from flamefold.jobs.job import Job, Scaled
from flamefold.jobs.options import LABELS, VECTORS, Columns, Name
from flamefold.jobs.registry import Findings, step
from flamefold.preprocess.scaling import CenterScale

Call = Callable[..., Any]


def apply_fit(job: Job, kind: Any, columns: list[str], prefix: str, **options: Any) -> Findings:
    """Fit a `Fitted` class to the columns, and add what its `transform` makes of them."""
    fitted = job.fit(kind, columns, options, summarised=True)
    made = job.derive(columns, prefix, fitted.transform(job.rows(columns)))
    if kind is CenterScale:
        scaled = map(Scaled, columns, fitted.center.tolist(), fitted.scale.tolist())
        job.scalings |= dict(zip(made, scaled, strict=True))
    return {"columns": columns, **fitted._findings()}


def transform(call: Call, prefix: str, fits: Any = None) -> None:
    """A step that makes a new column of each one, which is analysed in its place from then on.

    If the call learns from the data, `fits` is the class that holds what it learns.
    """

    @step(call)
    def run(job: Job, columns: Columns, prefix: Name = prefix, **options: Any) -> Findings:
        if fits is not None:
            return apply_fit(job, fits, columns, prefix, **options)
        job.derive(columns, prefix, call(job.rows(columns), **job.arguments(options)))
        return {}


def score(
    kind: Any, column: str, *, crossed: bool = False, dtype: Any = None, **traits: Any
) -> None:
    """A step that fits a `Fitted` class, and adds a column of its `score` for each row.

    `crossed` is as for `Job.rows`. The scores have the `dtype`, or else the columns' type.
    """

    @step(kind, **traits)
    def run(job: Job, columns: Columns, name: Name = column, **options: Any) -> Findings:
        fitted = job.fit(kind, columns, options, crossed=crossed)
        rows = job.rows(columns)
        job.add([name], fitted.score(replace(rows, dtype=dtype or rows.dtype)))
        return fitted._findings()


def describe(call: Call, report: Callable[[Any], Findings]) -> None:
    """A step that describes the sound rows. `report` puts the result as `summary.json` shows it."""

    @step(call)
    def run(job: Job, columns: Columns, **options: Any) -> Findings:
        sound = job.sound
        found = report(call(sound.rows(columns), **sound.arguments(options)))
        if options.get("idx") is not None:
            found["labels"] = sound.levels(options["idx"])
        named = {key: options[key] for key in (*VECTORS, *LABELS) if key in options}
        return {"columns": columns, **named, **found}
