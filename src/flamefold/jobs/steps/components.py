"""Principal components, and the steps that use the latest fitted ones."""

from typing import Annotated, Any

from flamefold._columns.names import numbered
from flamefold._core.wording import listing
from flamefold._engine import warn
from flamefold.jobs.job import Job, State
from flamefold.jobs.memory import components_bytes
from flamefold.jobs.names import Names
from flamefold.jobs.options import (
    Columns,
    Flag,
    MaybeColumn,
    Name,
    ScalingName,
    either,
    one_of,
    real,
    whole,
)
from flamefold.jobs.registry import Findings, Options, step, work_of_matrices
from flamefold.reduction import PCA


def count_or_share(key: str, value: Any) -> int | float:
    return value if 0 < real(0)(key, value) < 1 else int(whole(0)(key, value))


def most_components(options: Options) -> int:
    wanted, width = options["n_components"], len(options["columns"])
    return min(wanted, width) if isinstance(wanted, int) and wanted else width


def _plan(names: Names, options: Options) -> None:
    names.add(numbered(most_components(options), options["prefix"]))
    names.decomposed = options["columns"]


@step("PCA", plan=_plan, needs=components_bytes, work=work_of_matrices)
def pca(
    job: Job,
    columns: Columns,
    scaling: ScalingName = "std",
    n_components: Annotated[int | float | str, either(str, one_of("kaiser"), count_or_share)] = 0,
    use_eigendec: Flag = True,
    nocenter: Flag = False,
    weights: MaybeColumn = None,
    prefix: Name = "PC",
) -> Findings:
    """Add the scores on the principal components of the centred and scaled columns."""

    def fit() -> State:
        rows, wanted = job.rows(columns, crossed=weights is None), n_components
        if isinstance(wanted, int) and wanted > (most := min(len(rows), rows.width)):
            warn(f"the data has only {most} of the {wanted} components asked for")
            wanted = most
        counted = job.weights(weights)
        return {"pca": PCA(rows, scaling, wanted, use_eigendec, nocenter, weights=counted)}

    fitted = job.fitted(fit)["pca"]
    scores, kept = fitted.transform(job.rows(columns)), fitted.n_components
    added = job.add(numbered(kept, prefix), scores)
    job.names.decomposed, job.view.axes = columns, [*added, *columns][:2]
    shares = fitted.L[:kept]
    each = f" ({', '.join(f'{share:.1%}' for share in shares)})" * (1 < kept <= 10)
    count = f"{kept} component{'s' * (kept > 1)}"
    found: Findings = {"message": f"{shares.sum():.1%} of the variance is in {count}{each}"}
    if job.applies_model:
        r2 = fitted._overall_r2(job.rows(columns))
        here = "these rows do not vary" if r2 is None else f"these rows have an R² of {r2:.3f}"
        found = {"message": f"{here}; in the fitted data, {found['message']}", "overall_r2": r2}
    return {
        **found,
        "columns": columns,
        "eigenvalues": fitted.eigenvalues,
        "explained_variance": fitted.L,
        "loadings": fitted.loadings,
    }


def _prefixed(names: Names, prefix: str, columns: list[str] | None = None) -> list[str]:
    """A name for each of the columns, by default those of the latest PCA."""
    return [prefix + names.bare(column) for column in columns or names.decomposed]


def _plan_sources(names: Names, options: Options) -> None:
    wanted = _prefixed(names, options["source_prefix"])
    if not {*wanted} & {*names.known, *names.made}:  # Those without one may yet be set aside.
        raise ValueError(f"source_prefix: there is no source term such as {wanted[0]!r}")
    names.add(_prefixed(names, options["source_prefix"], names.find("@PCA")))


@step(after=("PCA",), plan=_plan_sources)
def project_sources(job: Job, source_prefix: Name = "S_") -> None:
    """Add `S_PC1`, …: the source terms `S_T`, … projected with the fitted scales, not centred."""
    names, wanted = job.names, _prefixed(job.names, source_prefix)
    if absent := sorted({*wanted} - {*names.known, *names.made}):
        raise ValueError(f"every column of the PCA needs a source term; missing: {listing(absent)}")
    scores = job.earlier("PCA")["pca"].transform(job.rows(names.find(wanted)), nocenter=True)
    job.add(_prefixed(names, source_prefix, names.find("@PCA")), scores)


@step(after=("PCA",), plan=lambda names, options: names.add(_prefixed(names, options["prefix"])))
def reconstruct(job: Job, prefix: Name = "reconstructed_") -> None:
    """Add the columns of the latest PCA, as its kept components rebuild them."""
    values = job.earlier("PCA")["pca"].reconstruct(job.rows(job.names.find("@PCA")))
    job.add(_prefixed(job.names, prefix), values)


@step(after=("PCA",))
def calculate_r2(job: Job) -> Findings:
    """Each variable's R² when it is rebuilt from the latest PCA's kept components."""
    columns = job.names.decomposed
    r2 = job.earlier("PCA")["pca"].calculate_r2(job.rows(columns, summarised=True))
    return {
        "message": f"the lowest R² is {r2.min():.4g}, of {columns[r2.argmin()]}",
        "r2": dict(zip(columns, r2, strict=True)),
    }
