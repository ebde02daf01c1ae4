"""Steps that describe the data in `summary.json` and the report."""

import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from flamefold import io, preprocess
from flamefold._core.options import either, integer, list_of, real, whole
from flamefold._engine import Array
from flamefold.jobs.job import Job
from flamefold.jobs.masks import masked
from flamefold.jobs.names import Names
from flamefold.jobs.options import MOST_BINS, Columns, new_name
from flamefold.jobs.registry import Findings, Options, step
from flamefold.jobs.steps.generic import describe

STATISTICS = ("mean", "standard_deviation", "minimum", "maximum")
BinCounts = Annotated[
    int | list[int], either(list | tuple, list_of(whole(1, MOST_BINS)), whole(1, MOST_BINS))
]
SplitValues = Annotated[Any, list_of(either(list | tuple, list_of(real()), real()))]


def _plan(names: Names, options: Options) -> None:
    width, k = len(options["conditioning_variable"]), options["k"]
    if isinstance(k, list) and len(k) != width:
        raise ValueError(f"k must be one number, or one for each of the {width} variables")
    if options["split_values"] is None:
        integer("The number of cells", math.prod(np.broadcast_to(k, width).tolist()), 1, MOST_BINS)
    if options["name"] is not None:
        names.add([options["name"]])


def _write_table(found: Any, variables: list[str], columns: list[str], path: Path) -> None:
    """One line for each occupied cell. Every ending is used once, so that no two names clash."""
    table: dict[str, Array] = {}
    borders = [found.borders] if len(variables) == 1 else found.borders
    for name, own, bins in zip(variables, map(np.array, borders), found.cells.T, strict=True):
        low, high = own[bins], own[bins + 1]
        table |= {f"{name}_middle": low / 2 + high / 2, f"{name}_from": low, f"{name}_to": high}
    table["count"] = found.counts
    for statistic in STATISTICS:
        values = getattr(found, f"conditional_{statistic}").T
        table |= {f"{name}_{statistic}": own for name, own in zip(columns, values, strict=True)}
    io.write(io.Table.from_columns(table), path)


@step(preprocess.ConditionalStatistics, plan=_plan, writes="conditional_statistics.csv")
def conditional_statistics(
    job: Job,
    path: Path,
    columns: Columns,
    conditioning_variable: Columns,
    k: BinCounts,
    split_values: SplitValues,
    name: Annotated[str | None, new_name] = None,
    **options: Any,
) -> Findings:
    """Statistics in the bins of one or more columns, also as CSV. `name` adds each row's cell."""
    sound, variables = job.sound, conditioning_variable
    found = preprocess.ConditionalStatistics(
        sound.rows(columns), sound.rows(variables), k, split_values, **sound.arguments(options)
    )
    _write_table(found, variables, columns, path)
    if name is not None:
        job.add([name], masked(job.among_all(job.held(found.idx).column(0)), job.sound_labels, -1))
    return {
        "columns": columns,
        "conditioning_variable": variables[0] if len(variables) == 1 else variables,
        "weights": options["weights"],
        "file": path.name,
        **{
            key: value for key, value in vars(found).items() if key not in ("idx", "variable_names")
        },
    }


describe(preprocess.get_centroids, lambda centroids: {"centroids": centroids})
describe(
    preprocess.get_average_centroid_distance,
    lambda mean: {"message": f"{mean:.6g}", "distance": mean},
)


@step(preprocess.get_populations)
def get_populations(job: Job, idx: str) -> Findings:
    counts = preprocess.get_populations(job.sound.labels(idx))
    return {"populations": dict(zip(job.sound.levels(idx), counts, strict=True))}
