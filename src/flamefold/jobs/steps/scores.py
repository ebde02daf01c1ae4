"""Steps that give each row a score."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from flamefold import preprocess
from flamefold._core.options import Count, one_of
from flamefold._engine import Rows, Work, count_equal, extremes, warn
from flamefold._neighbors import AVERAGE, KTH, distances_from_rows
from flamefold._neighbors.trees import search_work
from flamefold._summaries.moments import moments
from flamefold._summaries.scales import ScalingName, fit_scaling
from flamefold.jobs.job import Job
from flamefold.jobs.memory import covariance_bytes
from flamefold.jobs.names import Names
from flamefold.jobs.options import Columns, Name, new_name
from flamefold.jobs.registry import Findings, Options, adding, step, work_of_matrices
from flamefold.jobs.steps.generic import score
from flamefold.preprocess.kernel_density import MOST_JOINT, multiply_rows
from flamefold.preprocess.neighbors import densities
from flamefold.preprocess.outliers import CLASSIFIER, OutlierRule

MEASURES = {
    "kth_nearest_neighbor_codensity": "codensity",
    "kth_nearest_neighbor_density": "knn_density",
    "average_knn_distance": "knn_distance",
}


def _work_of_search(rows: int, options: Options) -> Work:
    return search_work(rows, len(options["columns"]), options["n_neighbors"])


score(preprocess.NeighborScorer, "training_distance", work=_work_of_search)
for name in ("mahalanobis_distance", "MahalanobisScorer"):
    score(
        preprocess.MahalanobisScorer,
        "mahalanobis",
        name=name,
        crossed=True,
        dtype=np.dtype(np.float64),
        needs=covariance_bytes,
        work=work_of_matrices,
    )


def _outlier_columns(options: Options) -> list[str]:
    name = options["name"]
    if options["method"] == CLASSIFIER:
        return [f"{name}_major", f"{name}_minor", name]
    usual = name == "outlier" and options["deviations"] == "scaled"
    return ["mahalanobis" if usual else f"{name}_distance", name]


@step(
    preprocess.outlier_detection,
    plan=adding(_outlier_columns),
    needs=covariance_bytes,
    work=work_of_matrices,
)
def outlier_detection(
    job: Job,
    columns: Columns,
    scaling: ScalingName = "auto",
    name: Name = "outlier",
    **options: Any,
) -> Findings:
    """Flag outliers, and add the distances that they are judged by. No row is dropped."""
    rule = job.fit(OutlierRule, columns, {"scaling": scaling, **options}, crossed=True)
    own = [each for each in rule.own_distances if len(each) == len(job.data)]
    distances = list(map(job.held, own or rule.distances(job.rows(columns))))
    rule.own_distances = ()  # The job keeps the rule, and would keep their memory with it.
    flags = rule.flags(distances, bool)
    count, rows = flags.reduce(count_equal, True), len(flags)
    names = _outlier_columns({"name": name, **options})
    for column, values in zip(names, [*distances, flags], strict=True):
        added = job.add([column], values)
    job.view.flags = added[0]
    return {
        "message": f"flagged {count:,} of {rows:,} rows ({count / rows:.1%})",
        "flagged": count,
        "rows": rows,
        "limits": rule.limits,
    }


def _weights(
    job: Job, variables: Sequence[str], standardize: bool, options: Options
) -> tuple[Rows, Findings]:
    rows = replace(job.sound.rows(variables), dtype=np.dtype(np.float64))
    if standardize:
        summary = moments(rows)
        rows = job.held(fit_scaling(rows, summary, "auto", ignored=summary.range == 0).apply(rows))
    weights = job.held(preprocess.kernel_density_weights(rows, **options)).column(0)
    least = extremes(weights).minimum
    message = f"weights on {', '.join(variables)} run from {least:.3g} to 1"
    return job.among_all(weights), {"message": message, "variables": variables, "smallest": least}


def _plan_weights(names: Names, options: Options) -> None:
    if options["joint"] and len(options["variables"]) > MOST_JOINT:
        raise ValueError(
            f"a joint density takes up to {MOST_JOINT} columns, not {len(options['variables'])}; "
            "choose fewer, such as --weight-on PC1,PC2,PC3, or set joint = false in a recipe for "
            "the product of their densities"
        )
    names.add([options["name"]])


@step(preprocess.kernel_density_weights, plan=_plan_weights)
def kernel_density_weights(
    job: Job, variables: Columns, standardize: bool = True, name: Name = "weight", **options: Any
) -> Findings:
    """Add weights: the inverse kernel density of some variables, with the largest 1."""
    weights, found = _weights(job, variables, standardize, options)
    job.view.colours += job.add([name], weights)
    return found


@step(preprocess.KernelDensity)
def kernel_density(
    job: Job,
    columns: Columns,
    conditioning_variable: Columns,
    standardize: bool = True,
    name: Name = "weight",
    prefix: Name = "weighted_",
    **options: Any,
) -> Findings:
    """Add the same weights, and each column multiplied by them."""
    weights, found = _weights(job, conditioning_variable, standardize, options)
    job.derive(columns, prefix, job.rows(columns).map(multiply_rows, weights))
    job.view.colours += job.add([name], weights)
    return found


def _plan_density(names: Names, options: Options) -> None:
    names.add([options["name"] or MEASURES[options["method"]]])


@step(preprocess.DensityEstimation, plan=_plan_density, work=_work_of_search)
def density_estimation(
    job: Job,
    columns: Columns,
    n_neighbors: Count,
    method: Annotated[str, one_of(*MEASURES)] = "kth_nearest_neighbor_codensity",
    name: Annotated[str | None, new_name] = None,
) -> Findings | None:
    """Add `codensity`, `knn_density` or `knn_distance`, from each row's nearest neighbours."""
    name = name or MEASURES[method]
    sound, flagged = job.sound, job.flagged
    if (count := len(sound.data)) == 1:
        warn("a single row has no neighbour, so its value is NaN")
        job.add([name], job.data.zeros() * np.nan)
        return None
    if count <= n_neighbors:
        warn(f"{count} rows have only {count - 1} of the {n_neighbors} neighbours asked for")
        n_neighbors = count - 1
    others = None if flagged is None else flagged.rows(columns)
    own, of_others = distances_from_rows(sound.rows(columns), n_neighbors, others)
    column = AVERAGE if method == "average_knn_distance" else KTH
    own = job.held(own.column(column))
    values = job.among_all(own, None if of_others is None else of_others.column(column))
    if method == "kth_nearest_neighbor_density":  # which may be infinite
        job.add([name], densities(values, n_neighbors))
        return None
    span = extremes(own)
    job.view.colours += job.add([name], values)
    ends = f"{span.minimum:.3g} to {span.maximum:.3g}"
    return {"message": f"{MEASURES[method]} (k = {n_neighbors}) runs from {ends}", **vars(span)}
