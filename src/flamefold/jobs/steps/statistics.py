"""Steps that describe the data in `summary.json` and the report, and add no column."""

import warnings
from typing import Annotated

from flamefold import preprocess
from flamefold.jobs.job import Job
from flamefold.jobs.options import Bins, Column, Columns, Flag, MaybeColumn, list_of, real
from flamefold.jobs.registry import Findings, step

STATISTICS = ("mean", "minimum", "maximum", "standard_deviation")


@step("ConditionalStatistics")
def conditional_statistics(
    job: Job,
    columns: Columns,
    conditioning_variable: Column,
    k: Bins = 20,
    split_values: Annotated[list[float] | None, list_of(real())] = None,
    weights: MaybeColumn = None,
) -> Findings:
    """The mean, extremes and spread of each column, in each occupied bin of one."""
    rows, vector = job.rows(columns), job.vector(conditioning_variable)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* bins are empty")  # about labels, which are not kept
        found = preprocess.ConditionalStatistics(
            rows, vector, k, split_values, weights=job.weights(weights)
        )
    names = ["borders", "centroids", "counts", *(f"conditional_{name}" for name in STATISTICS)]
    return {
        "conditioning_variable": conditioning_variable,
        "columns": columns,
        "weights": weights,
        **{name: getattr(found, name) for name in names},
    }


@step()
def get_populations(job: Job, idx: Column) -> Findings:
    """The number of rows with each label."""
    counts = preprocess.get_populations(job.labels(idx))
    return {"populations": dict(zip(job.levels(idx), counts, strict=True))}


@step()
def get_centroids(job: Job, columns: Columns, idx: Column, weights: MaybeColumn = None) -> Findings:
    """The mean of each cluster's rows."""
    labels = job.labels(idx)
    centroids = preprocess.get_centroids(job.rows(columns), labels, weights=job.weights(weights))
    return {"columns": columns, "labels": job.levels(idx), "centroids": centroids}


@step()
def get_average_centroid_distance(
    job: Job, columns: Columns, idx: Column, weighted: Flag = False
) -> Findings:
    """The mean distance from a row to its cluster's centroid."""
    mean = preprocess.get_average_centroid_distance(job.rows(columns), job.labels(idx), weighted)
    return {"message": f"{mean:.6g}", "distance": mean}
