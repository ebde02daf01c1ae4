"""Principal components, and the steps that use the latest fitted ones."""

from typing import Any

from flamefold._columns.names import numbered
from flamefold._core.wording import plural
from flamefold._engine import warn
from flamefold.jobs.job import Job
from flamefold.jobs.memory import components_bytes
from flamefold.jobs.names import Names
from flamefold.jobs.options import Columns, Name
from flamefold.jobs.registry import Findings, Options, step, work_of_matrices
from flamefold.reduction import PCA


def most_components(options: Options) -> int:
    wanted, width = options["n_components"], len(options["columns"])
    return min(wanted, width) if isinstance(wanted, int) and wanted else width


def _plan(names: Names, options: Options) -> None:
    names.add(numbered(most_components(options), options["prefix"]))
    names.decomposed = options["columns"]


@step(PCA, plan=_plan, needs=components_bytes, work=work_of_matrices)
def pca(job: Job, columns: Columns, prefix: Name = "PC", **options: Any) -> Findings:
    """Add the scores on the principal components of the centred and scaled columns."""
    wanted, most = options["n_components"], min(len(job.fitting.data), len(columns))
    if isinstance(wanted, int) and wanted > most and not job.applies_model:
        warn(f"the data has only {most} of the {wanted} components asked for")
        options["n_components"] = most
    fitted = job.fit(PCA, columns, options, crossed=True)
    scores = fitted.transform(job.rows(columns))
    kept = fitted.n_components
    added = job.add(numbered(kept, prefix), scores)
    job.names.decomposed = columns
    job.view.axes = [*added, *columns][:2]
    shares = fitted.L[:kept]
    message = f"{shares.sum():.1%} of the variance is in {kept} {plural('component', kept)}"
    if 1 < kept <= 10:
        message += f" ({', '.join(f'{share:.1%}' for share in shares)})"
    found: Findings = {"message": message}
    if job.applies_model:
        r2 = fitted._overall_r2(job.sound.rows(columns))
        here = "these rows do not vary" if r2 is None else f"these rows have an R² of {r2:.3f}"
        found = {"message": f"{here}; in the fitted data, {message}", "overall_r2": r2}
    return {
        **found,
        "columns": columns,
        "eigenvalues": fitted.eigenvalues,
        "explained_variance": fitted.L,
        "loadings": fitted.loadings,
    }


def _plan_rebuilding(names: Names, options: Options) -> None:
    names.add(names.prefixed(options["prefix"], names.decomposed))


@step(after=("PCA",), plan=_plan_rebuilding)
def reconstruct(job: Job, prefix: Name = "reconstructed_") -> None:
    """Add the columns of the latest PCA, as its kept components rebuild them."""
    values = job.latest[PCA].reconstruct(job.rows(job.names.find("@PCA")))
    job.add(job.names.prefixed(prefix, job.names.decomposed), values)


@step(after=("PCA",))
def calculate_r2(job: Job) -> Findings:
    """Each variable's R² when it is rebuilt from the latest PCA's kept components."""
    columns = job.names.decomposed
    r2 = job.latest[PCA].calculate_r2(job.sound.rows(columns, summarised=True))
    return {
        "message": f"the lowest R² is {r2.min():.4g}, of {columns[r2.argmin()]}",
        "r2": dict(zip(columns, r2, strict=True)),
    }
