"""The step that computes a column from a formula."""

from typing import Annotated, Any

from flamefold._core.errors import within
from flamefold._core.options import text
from flamefold._core.wording import nearest
from flamefold._engine import FIRST_ROW
from flamefold.jobs.formulas import evaluate, parse
from flamefold.jobs.job import Job
from flamefold.jobs.names import Names
from flamefold.jobs.registry import Options, step


def _readable(key: str, value: Any) -> str:
    formula = text(key, value)
    with within(key):
        parse(formula)
    return str(formula)


def _columns(names: Names, formula: str) -> list[str]:
    """The columns that a formula reads. Its names are exact, and never patterns."""
    wanted = parse(formula).columns
    with within("formula"):
        for name in wanted:
            if name not in names.visible and not names.open_ended:
                raise ValueError(f"there is no column {name!r}; {nearest(name, names.visible)}")
        columns = [names.find([name])[0] for name in wanted]
        names.require_numbers(columns)
    return columns


def _plan(names: Names, options: Options) -> None:
    _columns(names, options["formula"])
    names.add([parse(options["formula"]).name])


@step(plan=_plan)
def derive(job: Job, formula: Annotated[str, _readable]) -> None:
    """Add a column from a formula, such as "c = Y_CO2 + Y_H2O". Quote names like 'Y_CH2(S)'."""
    parsed, rows = parse(formula), job.rows(_columns(job.names, formula))
    job.add([parsed.name], rows.map(evaluate, parsed, job.sound_labels, FIRST_ROW, row=()))
