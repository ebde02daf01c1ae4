"""Steps that transform each column. `prefix` names the new columns, which are then analysed."""

from typing import Any

from flamefold import preprocess
from flamefold.jobs.job import Job
from flamefold.jobs.options import Columns, Name
from flamefold.jobs.registry import Findings, step
from flamefold.jobs.steps.choosing import set_constants_aside
from flamefold.jobs.steps.generic import apply_fit, transform
from flamefold.preprocess.nonlinear import ZeroPivot
from flamefold.preprocess.scaling import CenterScale

transform(preprocess.center_scale, "scaled_", fits=CenterScale)
transform(preprocess.log_transform, "log_")
transform(preprocess.power_transform, "power_")
transform(preprocess.zero_pivot_transform, "pivoted_", fits=ZeroPivot)


@step(preprocess.PreProcessing)
def preprocessing(job: Job, columns: Columns, prefix: Name = "scaled_", **options: Any) -> Findings:
    """Set constant columns aside, and centre and scale the others."""
    found = set_constants_aside(job, columns, weights=options["weights"])
    kept = [column for column in columns if column not in found["set_aside"]]
    return found | apply_fit(job, CenterScale, kept, prefix, **options)


def _undo(job: Job, kind: type[CenterScale | ZeroPivot], columns: list[str], prefix: str) -> None:
    if (count := len(job.fitted_columns[kind])) != len(columns):
        raise ValueError(f"columns must name {count} columns, as were fitted, not {len(columns)}")
    job.derive(columns, prefix, job.latest[kind].transform(job.rows(columns), invert=True))


@step(after=("center_scale", "PreProcessing"))
def invert_center_scale(job: Job, columns: Columns, prefix: Name = "restored_") -> None:
    """Undo the latest scaling, on as many columns as it scaled."""
    _undo(job, CenterScale, columns, prefix)


@step(after=("zero_pivot_transform",))
def invert_zero_pivot_transform(job: Job, columns: Columns, prefix: Name = "restored_") -> None:
    """Undo the latest `zero_pivot_transform`, on as many columns as it scaled."""
    _undo(job, ZeroPivot, columns, prefix)
