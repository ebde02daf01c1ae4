"""Steps that give each row a score."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from flamefold import preprocess
from flamefold._engine import Rows, Work, count_equal, extremes, warn
from flamefold._neighbors.trees import search_work
from flamefold._summaries.moments import moments
from flamefold._summaries.scales import fit_scaling
from flamefold._summaries.stored import stored_array
from flamefold.jobs.job import Job, State
from flamefold.jobs.memory import covariance_bytes
from flamefold.jobs.names import Names
from flamefold.jobs.options import (
    Columns,
    Flag,
    Name,
    ScalingName,
    Share,
    either,
    new_name,
    one_of,
    real,
    whole,
)
from flamefold.jobs.registry import Findings, Options, step, work_of_matrices
from flamefold.preprocess.kernel_density import multiply_rows
from flamefold.preprocess.outliers import CLASSIFIER, TRIMMING, OutlierRule, fit_outlier_rule

Bandwidth = Annotated[str | float | None, either(str, one_of("silverman"), real(0, strict=True))]
MEASURES = {
    "kth_nearest_neighbor_codensity": "codensity",
    "kth_nearest_neighbor_density": "knn_density",
    "average_knn_distance": "knn_distance",
}


def _distances(job: Job, columns: list[str], *settings: Any) -> tuple[OutlierRule, list[Rows]]:
    """The rule, fitted now or saved, and these rows' distances by it."""
    measured: list[Rows] = []

    def fit() -> State:
        rule, measured[:] = fit_outlier_rule(job.rows(columns, crossed=True), *settings)
        return {"center": rule.center, "matrices": rule.matrices, "limits": rule.limits}

    state = job.fitted(fit)
    center = stored_array(state, "center", (len(columns),))
    matrices = [np.reshape(matrix, (len(columns), -1)) for matrix in state["matrices"]]
    rule = OutlierRule(center, matrices, state["limits"])
    return rule, list(map(job.held, measured or rule.distances(job.rows(columns))))


@step("MahalanobisScorer", needs=covariance_bytes, work=work_of_matrices)
@step(needs=covariance_bytes, work=work_of_matrices)
def mahalanobis_distance(job: Job, columns: Columns, name: Name = "mahalanobis") -> None:
    """Add each row's distance from the mean, measured in the data's own spread."""
    job.add([name], _distances(job, columns, "auto", TRIMMING, 1.0, 1.0, False)[1][0])


def _work_of_search(rows: int, options: Options) -> Work:
    return search_work(rows, len(options["columns"]), options["n_neighbors"])


@step("NeighborScorer", work=_work_of_search)
def neighbor_scorer(
    job: Job,
    columns: Columns,
    n_neighbors: Annotated[int, whole(1)] = 1,
    name: Name = "training_distance",
) -> None:
    """Add the distance to the k-th nearest fitted row. The model stores those rows."""
    state = job.fitted(
        lambda: {"scorer": preprocess.NeighborScorer(job.rows(columns), n_neighbors)}
    )
    job.add([name], state["scorer"].score(job.rows(columns)))


def _outlier_columns(method: str, deviations: str, name: str) -> list[str]:
    if method == CLASSIFIER:
        return [f"{name}_major", f"{name}_minor", name]
    usual = name == "outlier" and deviations == "scaled"
    return ["mahalanobis" if usual else f"{name}_distance", name]


def _plan_outliers(names: Names, options: Options) -> None:
    names.add(_outlier_columns(options["method"], options["deviations"], options["name"]))


@step(plan=_plan_outliers, needs=covariance_bytes, work=work_of_matrices)
def outlier_detection(
    job: Job,
    columns: Columns,
    scaling: ScalingName = "auto",
    method: Annotated[str, one_of(TRIMMING, CLASSIFIER)] = TRIMMING,
    trimming_threshold: Share = 0.5,
    quantile_threshold: Share = 0.9899,
    deviations: Annotated[str, one_of("scaled", "raw")] = "scaled",
    name: Name = "outlier",
) -> Findings:
    """Flag outliers, and add the distances that they are judged by. No row is dropped."""
    settings = scaling, method, trimming_threshold, quantile_threshold, deviations == "raw"
    rule, distances = _distances(job, columns, *settings)
    flags = rule.flags(distances, bool)
    count, rows = flags.reduce(count_equal, True), len(flags)
    names = _outlier_columns(method, deviations, name)
    for column, values in zip(names, [*distances, flags], strict=True):
        [job.view.flags] = job.add([column], values)
    return {
        "message": f"flagged {count:,} of {rows:,} rows ({count / rows:.1%})",
        "flagged": count,
        "rows": rows,
        "limits": rule.limits,
    }


def _weights(
    job: Job, variables: Sequence[str], bandwidth: str | float | None, standardize: bool
) -> tuple[Rows, Findings]:
    rows = replace(job.rows(variables), dtype=np.dtype(np.float64))
    if standardize:
        summary = moments(rows)
        rows = job.held(fit_scaling(rows, summary, "auto", ignored=summary.range == 0).apply(rows))
    weights = job.held(preprocess.kernel_density_weights(rows, bandwidth=bandwidth)).column(0)
    least = extremes(weights).minimum
    message = f"weights on {', '.join(variables)} run from {least:.3g} to 1"
    return weights, {"message": message, "variables": variables, "smallest": least}


@step()
def kernel_density_weights(
    job: Job,
    variables: Columns,
    bandwidth: Bandwidth = None,
    standardize: Flag = True,
    name: Name = "weight",
) -> Findings:
    """Add weights: the inverse kernel density of some variables, with the largest 1."""
    weights, found = _weights(job, variables, bandwidth, standardize)
    job.view.colours += job.add([name], weights)
    return found


@step("KernelDensity")
def kernel_density(
    job: Job,
    columns: Columns,
    conditioning_variable: Columns,
    bandwidth: Bandwidth = None,
    standardize: Flag = True,
    name: Name = "weight",
    prefix: Name = "weighted_",
) -> Findings:
    """Add the same weights, and each column multiplied by them."""
    weights, found = _weights(job, conditioning_variable, bandwidth, standardize)
    job.derive(columns, prefix, job.rows(columns).map(multiply_rows, weights))
    job.view.colours += job.add([name], weights)
    return found


def _plan_density(names: Names, options: Options) -> None:
    names.add([options["name"] or MEASURES[options["method"]]])


@step("DensityEstimation", plan=_plan_density, work=_work_of_search)
def density_estimation(
    job: Job,
    columns: Columns,
    n_neighbors: Annotated[int, whole(1)],
    method: Annotated[str, one_of(*MEASURES)] = "kth_nearest_neighbor_codensity",
    name: Annotated[str | None, new_name] = None,
) -> Findings | None:
    """Add `codensity`, `knn_density` or `knn_distance`, from each row's nearest neighbours."""
    if (count := len(job.data)) == 1:
        warn("a single row has no neighbour, so its value is NaN")
        job.add([name or MEASURES[method]], job.data.zeros() * np.nan)
        return None
    if count <= n_neighbors:
        warn(f"{count} rows have only {count - 1} of the {n_neighbors} neighbours asked for")
        n_neighbors = count - 1
    values = job.held(
        getattr(preprocess.DensityEstimation(job.rows(columns), n_neighbors), method)()
    )
    if method == "kth_nearest_neighbor_density":  # which may be infinite
        job.add([name or MEASURES[method]], values)
        return None
    span = extremes(values.column(0))
    job.view.colours += job.add([name or MEASURES[method]], values)
    ends = f"{span.minimum:.3g} to {span.maximum:.3g}"
    return {"message": f"{MEASURES[method]} (k = {n_neighbors}) runs from {ends}", **vars(span)}
