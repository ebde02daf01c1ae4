"""Principal components in clusters, and those of a sample."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np

from flamefold._columns.names import numbered
from flamefold._core.fitted import Fitted
from flamefold._core.options import as_given, list_of
from flamefold._core.wording import plural
from flamefold._engine import Array, Rows, Work, count_labels, namespace
from flamefold._summaries.elementwise import is_not_zero
from flamefold._summaries.labels import label_counts, relabel
from flamefold.jobs.job import ALTERED, Job
from flamefold.jobs.memory import components_bytes, covariance_bytes
from flamefold.jobs.names import Names
from flamefold.jobs.options import Column, Columns, Name, new_name, one_column
from flamefold.jobs.registry import Findings, Options, adding, step, work_of_matrices
from flamefold.jobs.steps.components import most_components
from flamefold.jobs.steps.sources import sources_of
from flamefold.reduction import LPCA, PCA, VQPCA, SamplePCA
from flamefold.reduction.local import LocalModel
from flamefold.reduction.vqpca import start_name, work_of_quantizing

Prefix = Annotated[str | None, new_name]


class Naming(NamedTuple):
    """The options that name a step's columns. Without a prefix, those columns are not made."""

    name: str
    prefix: str
    source_prefix: str | None
    reconstructed_prefix: str | None


def _planner(count: Callable[[Options], int]) -> Callable[[Names, Options], None]:
    """Claims the new columns, of which `count(options)` are scores."""

    def plan(names: Names, options: Options) -> None:
        names.add([options["name"]])
        scores = numbered(count(options), options["prefix"])
        names.add(scores)
        if prefix := options["source_prefix"]:
            names.add(prefix + name for name in scores)
        if prefix := options["reconstructed_prefix"]:
            names.add(names.prefixed(prefix, options["columns"]))

    return plan


def _add_columns(
    job: Job, fitted: LocalModel, columns: list[str], places: Rows, naming: Naming
) -> Findings:
    """Add each row's cluster, which is given as its place among the fitted ones, and its scores."""
    places = job.held(places)
    every_place = np.arange(fitted.n_clusters)
    labels = job.held(relabel(places, every_place, fitted._labels))
    job.add([naming.name], labels)
    names = numbered(fitted.n_components, naming.prefix)
    scores = np.empty((len(labels), 0))
    if names:
        scores = job.held(fitted.transform(job.rows(columns), labels)).data
        job.add(names, scores)
    if names and (prefix := naming.source_prefix) and (terms := sources_of(job, columns, prefix)):
        job.add([prefix + name for name in names], fitted.transform(terms, labels, nocenter=True))
    if prefix := naming.reconstructed_prefix:
        job.add(job.names.prefixed(prefix, columns), fitted.reconstruct(scores, labels))
    clusters, kept = fitted.n_clusters, fitted.n_components
    message = f"{clusters} {plural('cluster', clusters)} with {kept} {plural('component', kept)}"
    return {
        "message": message,
        "columns": columns,
        "counts": places.reduce(count_labels, clusters),
        **fitted._findings(),
    }


def _work_of_vqpca(rows: int, options: Options) -> Work:
    values = rows * len(options["columns"])
    return work_of_quantizing(values, options["n_clusters"], options["n_components"])


@step(
    VQPCA,
    plan=_planner(lambda options: min(options["n_components"], len(options["columns"]))),
    needs=lambda rows, options: min(options["n_clusters"], rows) * covariance_bytes(rows, options),
    work=_work_of_vqpca,
    fit_reads=("weights", "idx"),
)
def vqpca(
    job: Job,
    columns: Columns,
    idx_init: Annotated[str, start_name],
    idx: Annotated[str | None, one_column] = None,
    name: Name = "vq_cluster",
    prefix: Name = "VQ",
    source_prefix: Prefix = None,
    reconstructed_prefix: Prefix = None,
    **options: Any,
) -> Findings:
    """Add the clusters that local components rebuild best, and each row's scores in its cluster."""
    options["random_state"] = job.seed(options["random_state"])

    def fit() -> VQPCA:
        fitting = job.fitting
        start = idx_init if idx is None else fitting.labels(idx)
        return VQPCA(fitting.rows(columns), idx_init=start, **fitting.arguments(options))

    fitted = job.fit_with(VQPCA, columns, fit)
    places = fitted._planes.nearest(job.rows(columns))
    naming = Naming(name, prefix, source_prefix, reconstructed_prefix)
    found = _add_columns(job, fitted, columns, places, naming)
    found["message"] += f"; the fitted rows' mean squared error is {found['fitted_error']:.4g}"
    return found


class Levels(Fitted):
    """The values of a column of labels, which for text are not the labels that number them."""

    levels: Annotated[list[Any], list_of(as_given)]

    def __init__(self, levels: list[Any]) -> None:
        self.levels = levels


def _known_or_nearest(places: Array, out: Array, nearest: Array) -> None:
    out[...] = namespace(places).where(places < 0, nearest, places)


def _places(job: Job, fitted: LPCA, columns: list[str], idx: str, levels: list[Any]) -> Rows:
    """A row whose label was not fitted, such as one outside all bins, gets the nearest cluster."""
    if len(levels) != fitted.n_clusters:
        raise ValueError(f"the model {ALTERED}")
    labels = job.labels(idx)
    known = {str(level): place for place, level in enumerate(levels)}
    new = np.array([known.get(str(level), -1) for level in job.levels(idx)])
    places = relabel(labels, label_counts(labels).values, new)
    if new.min() >= 0:
        return places
    return places.map(_known_or_nearest, fitted._planes.nearest(job.rows(columns)))


@step(LPCA, plan=_planner(most_components), needs=covariance_bytes, work=work_of_matrices)
def lpca(
    job: Job,
    columns: Columns,
    name: Name = "local_cluster",
    prefix: Name = "LPC",
    source_prefix: Prefix = None,
    reconstructed_prefix: Prefix = None,
    **options: Any,
) -> Findings:
    """Add each row's scores on the principal components of its cluster in the column `idx`."""
    fitted = job.fit(LPCA, columns, options)
    idx = options["idx"]
    levels = job.fit_with(Levels, [idx], lambda: Levels(job.fitting.levels(idx))).levels
    naming = Naming(name, prefix, source_prefix, reconstructed_prefix)
    found = _add_columns(job, fitted, columns, _places(job, fitted, columns, idx, levels), naming)
    found["message"] += f"; the lowest mean R² of the fitted rows is {min(fitted.R2):.4g}"
    return found | {"levels": levels}


def decomposition(job: Job, of: str | None) -> tuple[Any, list[str], Rows | None]:
    """The latest model of the step `of`, its columns, and its rows' clusters if it has any.

    By default that is the PCA, or else whichever local model the recipe has.
    """
    kinds = [
        kind for kind in (PCA, VQPCA, LPCA) if kind in job.latest and of in (None, kind.__name__)
    ]
    if not kinds:
        raise ValueError(f"of: no earlier step is {of!r}")
    kind = kinds[0]
    clusters = None if kind is PCA else job.labels(job.names.find(f"@{kind.__name__}")[0])
    return job.latest[kind], job.fitted_columns[kind], clusters


@step(
    SamplePCA,
    plan=adding(lambda options: numbered(most_components(options), options["prefix"])),
    needs=components_bytes,
    work=work_of_matrices,
    fit_reads=("sample",),
)
def sample_pca(
    job: Job, columns: Columns, sample: Column, prefix: Name = "SPC", **options: Any
) -> Findings:
    """Add the scores on components that are biased to the rows whose `sample` is true or not 0."""

    def fit() -> SamplePCA:
        mask = job.fitting.labels(sample).map(is_not_zero, dtype=bool).data
        return SamplePCA(job.fitting.rows(columns), mask, **options)

    fitted = job.fit_with(SamplePCA, columns, fit)
    job.add(numbered(fitted.n_components, prefix), fitted.transform(job.rows(columns)))
    return {"columns": columns, "explained_variance": fitted.eigenvalues}
