"""Steps that draw rows. They mark rows and drop none, and `apply` leaves them out."""

from typing import Annotated, Any

import numpy as np

from flamefold import preprocess
from flamefold._core.options import Count, list_of, one_of, real, text
from flamefold._core.wording import first_few
from flamefold._engine import Array, Rows, count_equal, split, warn
from flamefold.jobs.job import Job
from flamefold.jobs.masks import masked
from flamefold.jobs.options import Columns, Name, by_label, one_column
from flamefold.jobs.registry import Findings, Options, adding, step
from flamefold.jobs.steps.choosing import label_rows

#: These methods test on all the rows that they do not train on.
NO_SECOND_DRAW = ("balanced", "groups")
METHODS = ("random", "percentage", "number", "manual", *NO_SECOND_DRAW)


def _flag_names(prefix: str) -> list[str]:
    return [f"{prefix}train", f"{prefix}test"]


def _has_its_amount(options: Options) -> None:
    needed, unused = "perc", "sampling_dictionary"
    if (method := options["method"]) == "manual":
        needed, unused = unused, needed
    if options[needed] is None or options[unused] is not None:
        raise ValueError(f"method = {method!r} needs the option {needed!r}, and not {unused!r}")
    if options["idx"] is None and method != "random":
        raise ValueError(f"method = {method!r} needs the option 'idx', a column of labels")
    if method in NO_SECOND_DRAW and options["test_selection_option"] != 1:
        raise ValueError(f"method = {method!r} has no test_selection_option")


@step(
    preprocess.DataSampler,
    preprocess.DataSampler.manual,
    plan=adding(lambda options: _flag_names(options["prefix"])),
    agree=_has_its_amount,
    fit_only=True,
)
def data_sampler(
    job: Job,
    idx: Annotated[str | None, one_column] = None,
    method: Annotated[str, one_of(*METHODS)] = "random",
    perc: Annotated[float | None, real(0, 100)] = None,
    sampling_dictionary: Annotated[dict[int, float] | None, by_label(real(0))] = None,
    prefix: Annotated[str, text] = "",
    **options: Any,
) -> Findings:
    """Add the flags `train` and `test`. `idx_test` is a column that is true for the test rows."""
    sound = job.sound
    labels = sound.data.zeros() if idx is None else sound.labels(idx)
    fixed = None
    if options["idx_test"] is not None:
        fixed = split(label_rows(sound, options["idx_test"]), 1)[0][0]
    arguments = [sampling_dictionary, options["sampling_type"]] if method == "manual" else [perc]
    if method not in NO_SECOND_DRAW:
        arguments.append(options["test_selection_option"])
    sampler = preprocess.DataSampler(labels, fixed, options["random_seed"])
    samples = getattr(sampler, method)(*arguments)
    for name, flags in zip(_flag_names(prefix), list(map(sound.data.marks, samples)), strict=True):
        job.add([name], job.among_all(Rows(flags, np.dtype(bool))))
    train, test = (sample.shape[0] for sample in samples)
    message = f"{train:,} training and {test:,} test rows"
    return {"message": message, "train": train, "test": test}


def _flag_sample(job: Job, name: str, ascending_numbers: Array) -> None:
    [job.view.sample] = job.add([name], job.data.marks(ascending_numbers))


@step(preprocess.weighted_sample, fit_only=True)
def weighted_sample(job: Job, weights: str, name: Name = "sampled", **options: Any) -> Findings:
    """Flag rows drawn without replacement, with chances proportional to a column."""
    chances = masked(job.vector(weights), job.fitting_labels)
    _flag_sample(job, name, preprocess.weighted_sample(chances, **options))
    return {"message": f"{options['n_samples']:,} rows drawn by {weights}"}


@step(preprocess.farthest_point_sample, fit_only=True)
def farthest_point_sample(
    job: Job,
    columns: Columns,
    n_samples: Count,
    weights: Annotated[str | None, one_column],
    name: Name = "sampled",
    **options: Any,
) -> Findings:
    """Flag rows that lie as far apart as possible in some columns, which should be scaled."""
    allowed = job.weights_within(weights, job.fitting_labels)
    most = len(job.data) - (0 if allowed is None else allowed.reduce(count_equal, 0))
    if 0 < most < n_samples:
        warn(f"only {most:,} rows can be sampled, of the {n_samples:,} asked for")
        n_samples = most
    rows = job.rows(columns)
    picked = preprocess.farthest_point_sample(rows, n_samples, weights=allowed, **options)
    _flag_sample(job, name, np.sort(picked))
    message = f"{n_samples:,} of {most:,} rows, far apart in {first_few(columns)}"
    return {"message": message, "columns": columns, "sampled": n_samples}


def _ascending(key: str, value: Any) -> list[float]:
    percentages = list(list_of(real(0, 100, strict=True))(key, value))
    if not percentages or percentages != sorted(percentages):
        raise ValueError(f"{key} must be a list that ascends")
    return percentages


@step(preprocess.representative_sample_size, fit_only=True)
def representative_sample_size(
    job: Job,
    columns: Columns,
    percentages: Annotated[list[float], _ascending],
    thresholds: Annotated[list[float], list_of(real(0))],
    **options: Any,
) -> Findings:
    """The sample size that stands for each column. One threshold serves all, or one for each."""
    limits = thresholds * len(columns) if len(thresholds) == 1 else thresholds
    _, sizes, values = preprocess.representative_sample_size(
        job.sound.rows(columns), percentages, limits, columns, **options
    )
    enough = sizes.min() > 0
    return {
        "message": f"{sizes.max():,} rows stand for all" if enough else "no size tried is enough",
        "sample_sizes": dict(zip(columns, sizes[0], strict=True)),
        "statistics": values,
    }
