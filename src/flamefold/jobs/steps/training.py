"""Steps that split the rows by whole groups, and write the sets that a model is trained on."""

import json
from pathlib import Path
from typing import Annotated

import numpy as np

from flamefold._core.options import Seed, one_of, real
from flamefold._core.wording import first_few
from flamefold._engine import FIRST_ROW, Array, Rows, count_equal, count_labels, namespace, warn
from flamefold._summaries.chosen import chosen_pieces
from flamefold._summaries.draws import as_seed
from flamefold._summaries.labels import consecutive, relabel
from flamefold.jobs.job import Job
from flamefold.jobs.masks import having, masked
from flamefold.jobs.options import Columns, one_column
from flamefold.jobs.registry import Findings, Options, adding, step
from flamefold.jobs.steps.choosing import label_rows
from flamefold.preprocess.quotas import deal_groups

SETS = ("train", "validation", "test")
SIZES = "{train:,} training, {validation:,} validation and {test:,} test rows"
RUNS = 20  # Rows that have no groups are cut into so many runs.
MOST_NAMED = 1000  # groups that the summary lists
#: What these fit before a split would have seen the held-out rows.
FITS = (
    *("center_scale", "PreProcessing", "zero_pivot_transform", "PCA", "PrincipalComponents"),
    *("Standardize", "Normalize", "AutoTransform", "WeightOfEvidence"),
    *("VQPCA", "LPCA", "SamplePCA"),
)

Percentage = Annotated[float, real(0, 100)]


def _label_runs(zeros: Array, out: Array, first_row: int, rows: int) -> None:
    numbers = namespace(zeros).arange(first_row, first_row + zeros.shape[0], device=zeros.device)
    out[...] = numbers * min(RUNS, rows) // rows


def _leave_room_to_train(options: Options) -> None:
    for key in SETS[1:]:
        if 0 < options[key] < 1:
            raise ValueError(f"{key} is a percentage, so it must be 0 or at least 1")
    if options["validation"] + options["test"] >= 100:
        raise ValueError("validation and test are percentages, and must sum to less than 100")


def _groups(job: Job, column: str | None, fewest: int) -> tuple[Rows, list[object], str]:
    """Each row's group counted from 0, each group's label, and what the groups are."""
    source = job.data.source.source
    if column is None and source and len(job.sound.levels(source)) >= fewest:
        column = source
    if column is not None:
        return consecutive(job.labels(column))[0], job.levels(column), f"groups of {column}"
    rows = len(job.data)
    warn(
        f"the rows come from fewer than {fewest} files or flames, so they are split by runs of "
        "consecutive rows; if a column says which flame or snapshot a row is from, give it as the "
        "option groups"
    )
    runs = job.held(job.data.zeros()).column(0).map(_label_runs, FIRST_ROW, rows, dtype=np.int64)
    return runs, list(range(min(RUNS, rows))), "runs of rows"


@step(
    plan=adding(lambda options: SETS),
    agree=_leave_room_to_train,
    on_numbers=False,
    before=FITS,
    fit_only=True,
)
def split(
    job: Job,
    groups: Annotated[str | None, one_column] = None,
    validation: Percentage = 10,
    test: Percentage = 10,
    random_seed: Seed = None,
) -> Findings:
    """Flag whole groups as `train`, `validation` or `test`. Later fits use the training rows."""
    percentages = [validation, test]
    labels, levels, what = _groups(job, groups, 1 + sum(map(bool, percentages)))
    labels = masked(labels, job.sound_labels, -1)
    sizes = labels.reduce(count_labels, len(levels))
    dealt = deal_groups(sizes, percentages, as_seed(random_seed))
    sets = relabel(labels, np.arange(-1, len(levels)), np.append(-1, dealt))
    for label, name in enumerate(SETS):
        job.add([name], having(sets, label))
    job.fit_on(label_rows(job, job.names.made["train"]))
    counts = {name: int(sizes[dealt == label].sum()) for label, name in enumerate(SETS)}
    members = {
        name: [levels[group] for group in np.flatnonzero(dealt == label)[:MOST_NAMED]]
        for label, name in enumerate(SETS)
    }
    message = f"{SIZES.format(**counts)}, from {len(levels):,} {what}"
    return {"message": message, **counts, "groups": members}


def _write_matrix(path: Path, rows: Rows, flags: Rows, count: int, dtype: np.dtype) -> None:
    """Write the flagged rows as a `.npy` file in C order, a block at a time."""
    header = {"descr": dtype.str, "fortran_order": False, "shape": (count, rows.width)}
    with path.open("wb") as file, np.errstate(over="ignore"):
        np.lib.format.write_array_header_1_0(file, header)
        for _, values in chosen_pieces(rows, flags):
            if not np.isfinite(values := np.ascontiguousarray(values, dtype)).all():
                column = (rows.names or [])[int(np.argmin(np.isfinite(values).all(axis=0)))]
                raise ValueError(
                    f'{column!r} overflows float32; scale it, or set dtype = "float64"'
                )
            file.write(values.data)


@step(after=("split",), fit_only=True, writes="sets")
def export(
    job: Job,
    path: Path,
    inputs: Columns,
    targets: Columns,
    sample: Annotated[str | None, one_column] = None,
    dtype: Annotated[str, one_of("float32", "float64")] = "float32",
) -> Findings:
    """Write each set's `inputs` and `targets` as `.npy`. The latest sample is the training set."""
    path.mkdir()
    sample = sample or job.view.sample
    counts = {}
    for name in SETS:
        flags = masked(job.vector(job.names.made[name]), job.sound_labels)
        if name == "train" and sample is not None:
            flags = masked(flags, label_rows(job, sample))
        counts[name] = len(flags) - flags.reduce(count_equal, 0)
        for role, columns in (("inputs", inputs), ("targets", targets)):
            file = path / f"{name}_{role}.npy"
            _write_matrix(file, job.rows(columns), flags, counts[name], np.dtype(dtype))
    if not counts["train"]:
        raise ValueError("no training row is left to write")
    scalings = {c: job.scalings[c]._asdict() for c in (*inputs, *targets) if c in job.scalings}
    content = {"inputs": inputs, "targets": targets, "rows": counts, "scalings": scalings}
    (path / "names.json").write_text(json.dumps(content, indent=2) + "\n")
    sizes = SIZES.format(**counts)
    message = f"{sizes} in {path.name}/, from {first_few(inputs, 4)} to {first_few(targets, 4)}"
    return {"message": message, "folder": path.name, "sample": sample, **content}
