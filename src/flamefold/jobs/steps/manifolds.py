"""Steps that judge a manifold, and that rank several. They read the sound rows."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from flamefold import analysis
from flamefold._columns.roles import recognise
from flamefold._core.options import list_of, real, whole
from flamefold._core.wording import listing
from flamefold._engine import Rows, Work, extremes, warn
from flamefold._summaries.gaussian_sums import sums_work
from flamefold._summaries.moments import moments
from flamefold.analysis.cost import NORMS, Norm, Penalty
from flamefold.analysis.judging import Candidate
from flamefold.analysis.overlap import overlap, overlap_map
from flamefold.analysis.ranking import USUAL_SCALINGS, ranked, search_for_ranking
from flamefold.jobs.job import Job
from flamefold.jobs.options import Columns, Name, some_columns
from flamefold.jobs.registry import Findings, Options, step

OVERLAP_BANDWIDTH = 0.01

Bandwidth = Annotated[float, real(1e-16, 1e16)]
BandwidthCount = Annotated[int, whole(5, 2000)]
SomeColumns = Annotated[list[str] | None, some_columns]


def _ascend(options: Options) -> None:
    if options["min_bandwidth"] >= options["max_bandwidth"]:
        raise ValueError("min_bandwidth must be less than max_bandwidth")


def _curves(found: analysis.VarianceData) -> Findings:
    return {
        "bandwidths": found.bandwidth_values,
        "normalized_variance": found.normalized_variance,
        "derivative": analysis.normalized_variance_derivative(found)[0],
    }


def _map(x: Rows, y: Rows, errors: Rows, bandwidth: float) -> Findings:
    """The errors over the first two coordinates, or over the only one and the first variable."""
    places = [(x, 0), (x, 1) if x.width > 1 else (y, 0)]
    axes = [rows.column(column).as_column() for rows, column in places]
    spans = [extremes(axis.column(0)) for axis in axes]
    return {
        "axes": [(rows.names or [])[column] for rows, column in places],
        "limits": [[span.minimum, span.maximum] for span in spans],
        "bandwidth": bandwidth,
        "errors": overlap_map(errors, *axes).round(3),
    }


def _varying(job: Job, columns: list[str]) -> list[str]:
    ranges = moments(job.rows(columns)).range
    return [column for column, span in zip(columns, ranges, strict=True) if span > 0]


def _work_of_variance(rows: int, options: Options) -> Work:
    work = sums_work(rows, len(options["coordinates"]), options["npts_bandwidth"])
    return replace(work, searches=work.searches * len(options["columns"]) / 3)


@step(
    analysis.cost_function_normalized_variance_derivative,
    name="compute_normalized_variance",
    agree=_ascend,
    work=_work_of_variance,
)
def compute_normalized_variance(
    job: Job,
    columns: Columns,
    coordinates: Columns = "@PCA",  # type: ignore[assignment]
    npts_bandwidth: BandwidthCount = 200,
    min_bandwidth: Bandwidth = 1e-7,
    max_bandwidth: Bandwidth = 1e3,
    penalty_function: Penalty = "log-sigma-over-peak",
    norm: Norm = "average",
    overlap_bandwidth: Bandwidth = OVERLAP_BANDWIDTH,
    name: Name = "overlap",
    **options: Any,
) -> Findings | None:
    """Judge how well the columns lie on the coordinates, and add each row's `overlap`."""
    sound = job.sound
    varying = _varying(sound, columns)
    if job.applies_model and not (varying and _varying(sound, coordinates) == coordinates):
        warn(f"these rows do not span the manifold, so {name} is NaN")
        job.add([name], job.data.zeros() * np.nan)
        return None
    if varying and (constant := [column for column in columns if column not in varying]):
        warn(f"constant columns have no normalized variance: {listing(constant)}")
    columns = varying or columns
    x, y = sound.rows(coordinates), sound.rows(columns)
    grid = npts_bandwidth, min_bandwidth, max_bandwidth
    found = analysis.compute_normalized_variance(x, y, columns, *grid)
    areas: Any = analysis.cost_function_normalized_variance_derivative(
        found, penalty_function, **options
    )
    errors = job.held(overlap(x, y, overlap_bandwidth))
    job.add([name], job.among_all(errors))
    cost, worst = float(NORMS[str(norm)](areas)), int(np.argmax(areas))
    return {
        "message": f"the cost on {', '.join(coordinates)} is {cost:.3g}, and {columns[worst]} has "
        f"the highest, {areas[worst]:.3g}",
        "coordinates": coordinates,
        "cost": cost,
        "costs": dict(zip(columns, areas, strict=True)),
        "overlap_map": _map(x, y, errors, overlap_bandwidth),
        **_curves(found),
    }


def _recognised_sources(job: Job, columns: list[str]) -> list[str] | None:
    """Each column's source term, in any usual spelling, or None if no column has one."""
    known = recognise([*filter(job.names.has, job.names.known), *job.names.made]).sources
    if (missing := [column for column in columns if column not in known]) == columns:
        return None
    if missing:
        raise ValueError(
            f"no source term was found for {listing(missing)}; leave them out of `columns`, or "
            "list one for each column in `sources`"
        )
    return job.names.find([known[column] for column in columns])


def _work_of_ranking(rows: int, options: Options) -> Work:
    dimensions = np.ravel(options["dimensions"]).tolist()
    scalings = options["scalings"] or USUAL_SCALINGS
    return sum((sums_work(rows, min(q, 99), 200) for q in dimensions for _ in scalings), Work())


@step(analysis.rank_manifolds, work=_work_of_ranking, fit_only=True)
def rank_manifolds(
    job: Job,
    columns: Columns,
    scalings: Any,
    dimensions: Any,
    sources: SomeColumns = None,
    target_variables: SomeColumns = None,
    bandwidth_values: Annotated[list[float] | None, list_of(real(1e-16, 1e16))] = None,
    **options: Any,
) -> Findings:
    """Rank scalings and numbers of components by the cost of the manifold that they give."""
    sound = job.sound
    sources = sources or _recognised_sources(job, columns)
    if sources is not None and len(sources) != len(columns):
        raise ValueError(f"sources must name one column for each of the {len(columns)} analysed")
    if sources is None and target_variables is None:
        warn("there are no source terms, so the manifolds are judged by the state itself")
    terms = None if sources is None else sound.rows(sources)
    targets = None if target_variables is None else sound.rows(target_variables)
    bandwidths = None if bandwidth_values is None else np.array(bandwidth_values)
    search = search_for_ranking(sound.rows(columns), terms, targets, bandwidths, **options)
    best, *_ = ranking = ranked(search, scalings, dimensions, job.advance)
    x, y = search.judge.manifold(
        Candidate(best.scaling, tuple(range(len(columns))), best.n_components)
    )
    errors = overlap(x, y, OVERLAP_BANDWIDTH)
    return {
        "message": f"the best of {len(ranking)} is {best.scaling!r} scaling with n_components = "
        f"{best.n_components}, at a cost of {best.cost:.3g}; the worst costs "
        f"{ranking[-1].cost:.3g}",
        "columns": columns,
        "ranking": [
            {"scaling": scaling, "n_components": count, "cost": cost, "costs": costs}
            for scaling, count, cost, costs, _ in ranking
        ],
        "costs": best.costs,
        "overlap_map": _map(x, y, errors, OVERLAP_BANDWIDTH),
        **_curves(best.variance_data),
    }
