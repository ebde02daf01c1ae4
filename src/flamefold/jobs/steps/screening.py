"""The step that flags corrupt rows, and keeps them out of all that follows."""

from collections.abc import Sequence
from typing import Annotated, Any

import pyarrow as pa

from flamefold import preprocess
from flamefold._columns.convert import text_array
from flamefold._engine import Work
from flamefold._summaries.moments import moments
from flamefold.jobs.data import SPARE
from flamefold.jobs.job import Job
from flamefold.jobs.options import Columns, Name, one_column, some_columns
from flamefold.jobs.registry import Findings, Options, adding, step
from flamefold.jobs.steps.choosing import label_rows
from flamefold.preprocess import Reason, Screening
from flamefold.preprocess.screening.screen import screening_work


def _new_names(name: str) -> list[str]:
    return [name, f"{name}_reason"]


def _work(rows: int, options: Options) -> Work:
    return screening_work(rows * len(options["columns"]))


def _in_words(batch: pa.RecordBatch, first_row: int) -> list[pa.Array]:
    words = text_array([reason.words for reason in Reason])
    return [pa.DictionaryArray.from_arrays(batch.column(0), words)]


def _message(found: Screening, rows: int) -> str:
    flagged = sum(found.counts.values())
    message = f"flagged {flagged:,} of {rows:,} rows ({flagged / rows:.2%})"
    if flagged:
        counts = (f"{count:,} {reason.words}" for reason, count in found.counts.items() if count)
        message += f": {', '.join(counts)}"
    if Reason.OFF_MANIFOLD not in found.counts:
        message += "; the rows trace no manifold to judge them by"
    return message


def _ranges(job: Job, columns: Sequence[str]) -> dict[str, Any]:
    summary = moments(job.sound.rows(columns, summarised=True))
    keys = ("minimum", "mean", "maximum", "std")
    return {key: getattr(summary, key) for key in keys}


@step(plan=adding(lambda options: _new_names(options["name"])), work=_work)
def screen(
    job: Job,
    columns: Columns,
    mass_fractions: Annotated[list[str] | None, some_columns] = None,
    temperature: Annotated[str | None, one_column] = None,
    name: Name = "outlier",
) -> Findings:
    """Flag corrupt rows, which are written but enter no later fit, density or statistic."""
    roles = job.names.roles()
    columns = list(dict.fromkeys([*columns, *(mass_fractions or ()), *filter(None, [temperature])]))
    fractions = mass_fractions or roles.mass_fractions or roles.mole_fractions
    fractions = [column for column in fractions if column in columns]
    temperature = temperature or (roles.temperature if roles.temperature in columns else None)
    found = preprocess.screen(job.rows(columns), mass_fractions=fractions, temperature=temperature)
    flagged, rows = sum(found.counts.values()), len(job.data)
    if flagged == rows:
        fault = found.worst[0]
        raise ValueError(
            f"every row is corrupt, as is {job.data.place(fault.row)}, where "
            f"{columns[fault.column]!r} is {fault.value:.6g} ({fault.reason.words}); leave such a "
            "column out with --columns"
        )

    flag_name, reason_name = _new_names(name)
    [flags] = job.add([flag_name], found.outlier)
    job.data.add([SPARE], found.reason[:, None])
    job.data.extend(_in_words, [SPARE], job.names.add([reason_name]))
    if flagged:
        job.set_unsound(label_rows(job, flags, keep=False))
    job.limits |= {columns[place]: limit for place, limit in found._overflowing().items()}
    job.view.temperature = temperature
    worst: list[dict[str, Any]] = [
        {
            "place": job.data.place(fault.row),
            "reason": fault.reason.words,
            "column": columns[fault.column],
            "value": fault.value,
        }
        for fault in found.worst
    ]
    return {
        "message": _message(found, rows),
        "details": ["{place}: {column} = {value:.6g} ({reason})".format(**row) for row in worst],
        "flagged": flagged,
        "rows": rows,
        "reasons": {reason.words: count for reason, count in found.counts.items()},
        "worst": worst,
        "columns": columns,
        "temperature": temperature,
        "mass_fractions": fractions,
        "ranges": _ranges(job, columns),
    }
