"""Steps that draw rows at random. They mark rows, and drop none."""

from typing import Annotated, Any

from flamefold import preprocess
from flamefold._engine import split
from flamefold.jobs.job import Job
from flamefold.jobs.names import Names
from flamefold.jobs.options import (
    Column,
    Columns,
    MaybeColumn,
    Name,
    Seed,
    by_label,
    list_of,
    one_of,
    real,
    text,
    whole,
)
from flamefold.jobs.registry import Findings, Options, step
from flamefold.jobs.steps.choosing import label_rows
from flamefold.preprocess.sample_size import METHODS, MOST_RESAMPLES

WHOLE = ("balanced", "groups")  # These test on all the rows that they do not train on.


def _marks(prefix: str) -> list[str]:
    return [f"{prefix}train", f"{prefix}test"]


def _plan(names: Names, options: Options) -> None:
    names.add(_marks(options["prefix"]))


def _has_its_amount(options: Options) -> None:
    needed, unused = "perc", "sampling_dictionary"
    if (method := options["method"]) == "manual":
        needed, unused = unused, needed
    if options[needed] is None or options[unused] is not None:
        raise ValueError(f"method = {method!r} needs the option {needed!r}, and not {unused!r}")
    if options["idx"] is None and method != "random":
        raise ValueError(f"method = {method!r} needs the option 'idx', a column of labels")
    if method in WHOLE and options["test_selection_option"] != 1:
        raise ValueError(f"method = {method!r} has no test_selection_option")


@step("DataSampler", plan=_plan, agree=_has_its_amount)
def data_sampler(
    job: Job,
    idx: MaybeColumn = None,
    method: Annotated[str, one_of("random", "percentage", "number", "manual", *WHOLE)] = "random",
    perc: Annotated[float | None, real(0, 100)] = None,
    sampling_dictionary: Annotated[dict[int, float] | None, by_label(real(0))] = None,
    sampling_type: Annotated[str, one_of("percentage", "number")] = "percentage",
    test_selection_option: Annotated[int, whole(1, 2)] = 1,
    idx_test: MaybeColumn = None,
    random_seed: Seed = None,
    prefix: Annotated[str, text] = "",
) -> Findings:
    """Add the flags `train` and `test`. `idx_test` is a column that is true for the test rows."""
    fixed = None if idx_test is None else split(label_rows(job, idx_test), 1)[0][0]
    seed = job.seed(random_seed)
    sampler = preprocess.DataSampler(
        job.data.zeros() if idx is None else job.labels(idx), fixed, seed
    )
    amount = (sampling_dictionary, sampling_type) if method == "manual" else (perc,)
    samples = getattr(sampler, method)(*amount, *[test_selection_option] * (method not in WHOLE))
    for name, flags in zip(_marks(prefix), list(map(job.data.marks, samples)), strict=True):
        job.add([name], flags)
    train, test = (sample.shape[0] for sample in samples)
    message = f"{train:,} training and {test:,} test rows"
    return {"message": message, "train": train, "test": test, "random_seed": seed}


@step()
def weighted_sample(
    job: Job,
    weights: Column,
    n_samples: Annotated[int, whole(1)],
    random_seed: Seed = None,
    name: Name = "sampled",
) -> Findings:
    """Flag rows drawn without replacement, with chances proportional to a column."""
    seed = job.seed(random_seed)
    drawn = preprocess.weighted_sample(job.vector(weights), n_samples, seed)
    job.add([name], job.data.marks(drawn))
    return {"message": f"{n_samples:,} rows drawn by {weights}", "random_seed": seed}


def _ascending(key: str, value: Any) -> list[float]:
    percentages = list(list_of(real(0, 100, strict=True))(key, value))
    if not percentages or percentages != sorted(percentages):
        raise ValueError(f"{key} must be a list that ascends")
    return percentages


@step()
def representative_sample_size(
    job: Job,
    columns: Columns,
    percentages: Annotated[list[float], _ascending],
    thresholds: Annotated[list[float], list_of(real(0))],
    method: Annotated[str, one_of(*METHODS)] = "kl-divergence",
    statistics: Annotated[str, one_of("min", "max", "mean", "median")] = "median",
    n_resamples: Annotated[int, whole(1, MOST_RESAMPLES)] = 10,
    random_seed: Seed = None,
) -> Findings:
    """The sample size that stands for each column. One threshold serves all, or one for each."""
    limits = thresholds * len(columns) if len(thresholds) == 1 else thresholds
    seed = job.seed(random_seed)
    _, sizes, values = preprocess.representative_sample_size(
        job.rows(columns), percentages, limits, columns, method, statistics, n_resamples, seed
    )
    enough = sizes.min() > 0
    return {
        "message": f"{sizes.max():,} rows stand for all" if enough else "no size tried is enough",
        "sample_sizes": dict(zip(columns, sizes[0], strict=True)),
        "statistics": values,
        "random_seed": seed,
    }
