"""Reading a recipe, and finding its mistakes before any work."""

import json
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from flamefold._columns.names import unused
from flamefold._core.errors import within
from flamefold._core.options import flag, integer
from flamefold._core.wording import nearest
from flamefold._engine import Work
from flamefold.io._reading import SWAPPED
from flamefold.jobs.names import Names
from flamefold.jobs.options import some_columns
from flamefold.jobs.registry import Options, Step
from flamefold.jobs.steps import STEPS

RecipeLike = str | os.PathLike[str] | Mapping[str, Any] | Sequence[Mapping[str, Any]]
KEYS = ("step", "columns", "seed")
MOST_STEPS, WIDEST_STEP = 1000, 10_000
LARGEST_RECIPE, LARGEST_SUMMARY = 10**6, 10**9  # bytes
#: The time that tomllib takes grows with the square of the number of a key's dots.
LONG_KEY = r"""(?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){100}"""


class Call(NamedTuple):
    """A step of a recipe, with all its options, and the name of the file that it writes, if any."""

    number: int
    step: Step
    options: Options
    fit_only: bool = False
    file: str | None = None

    def written(self) -> dict[str, Any]:
        is_marked = self.fit_only or STEPS[self.step.name].fit_only
        mark = self.fit_only if is_marked else None
        return _given({"do": self.step.name, **self.options, "fit_only": mark})

    def __str__(self) -> str:
        return f"step {self.number} ({self.step.name})"


@dataclass(frozen=True)
class Recipe:
    calls: list[Call]
    columns: str | list[str] | None
    seed: int | None

    def plan(self, names: Names, rows: int, memory: int) -> tuple[int, Work]:
        """Check every column name and step's size.

        Returns how many columns the widest step reads, and the work of all the steps.
        """
        widest, work = 1, Work()
        for call in self.calls:
            with within(call):
                options = call.step.resolved(call.options, names)
                if (widest := max(widest, _width(call.step, options))) > WIDEST_STEP:
                    raise ValueError(
                        f"{widest:,} columns are over the limit of {WIDEST_STEP:,} for a step; "
                        f"choose fewer with --columns or, {SWAPPED}"
                    )
                try:
                    call.step.plan(names, options)
                    work += call.step.work(rows, options)
                except ImportError as error:  # It says which extra the step needs.
                    raise ValueError(error) from None
                except OverflowError:
                    raise ValueError("one of its counts is far too large") from None
                if call.step.needs and (needed := call.step.needs(rows, options)) > memory:
                    raise ValueError(
                        f"{len(options['columns']):,} columns need about {needed / 1e6:,.0f} MB of "
                        f"memory, but the job has {memory / 1e6:,.0f} MB; give it --memory "
                        f"{needed // 10**6 + 1}MB, choose fewer with --columns or, {SWAPPED}"
                    )
            names.close(call.step.name)
        return widest, work

    def written(self) -> dict[str, Any]:
        """The recipe as plain values, with every default spelled out."""
        steps = [call.written() for call in self.calls]
        return _given({"columns": self.columns, "seed": self.seed, "step": steps})


def _width(step: Step, options: Options) -> int:
    return len(options["columns"]) if "columns" in step.options else 0


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def default_recipe(
    components: int | float | str | None = None, weight_on: str | Sequence[str] | None = None
) -> str:
    """The default job as TOML with comments, to edit and then to give to `run`.

    Args:
        components: How many principal components to keep, a share of the variance, or "kaiser".
            The default is 3.
        weight_on: The columns by whose density the rows are weighted, by default `PC1`.

    Returns:
        The text of the recipe, as `flamefold recipe` prints it.

    Examples:
        >>> import flamefold as ff
        >>> "n_components = 5" in ff.jobs.default_recipe(components=5)
        True
    """
    template = Template(Path(__file__).with_name("default.toml").read_text("utf-8"))
    return template.substitute(
        components=json.dumps(3 if components is None else components),
        weight_on=json.dumps("PC1" if weight_on is None else weight_on, ensure_ascii=False),
    )


def training_recipe(
    mechanism: str | os.PathLike[str] | None = None,
    *,
    pressure: float | None = None,
    groups: str | None = None,
    components: int | float | str = 3,
    samples: int = 1000,
) -> str:
    """The recipe from a solver's files to a training set, as TOML with comments.

    It screens the rows, splits them by whole groups, and fits principal components to the training
    rows. It then exports the standardised scores as inputs and their source terms as targets, for
    a sample of farthest points and for all the validation and test rows.

    Args:
        mechanism: A Cantera YAML file, to compute the source terms with. Without one, the input
            must have them, in columns such as `S_T`.
        pressure: The pressure in Pa, for an input that has neither a density nor a pressure.
        groups: The column that says which flame or snapshot a row is from. By default each input
            file or flame is a group.
        components: How many principal components to keep, a share of the variance, or "kaiser".
        samples: How many training rows to export.

    Returns:
        The text of the recipe, as `flamefold recipe training` prints it.

    Examples:
        >>> import flamefold as ff
        >>> 'mechanism = "h2o2.yaml"' in ff.jobs.training_recipe("h2o2.yaml").splitlines()
        True
    """

    def line(key: str, value: Any, example: Any) -> str:
        text = f"{key} = {json.dumps(example if value is None else value, ensure_ascii=False)}"
        return f"# {text}" if value is None else text

    template = Template(Path(__file__).with_name("training.toml").read_text("utf-8"))
    return template.substitute(
        mechanism=line("mechanism", mechanism and os.fspath(mechanism), "gri30.yaml"),
        pressure=line("pressure", pressure, 101325),
        groups=line("groups", groups, "flame"),
        components=json.dumps(components),
        samples=integer("samples", samples, 1),
    )


def read_recipe(recipe: RecipeLike, *, recorded: bool = False) -> Recipe:
    """From a TOML file, an earlier run's `summary.json`, a mapping, or a list of steps.

    A recipe that a job has `recorded` marks every step of the fit alone, and takes no defaults for
    that. So a model or a summary that has no marks applies all of its steps.
    """
    if not isinstance(recipe, str | os.PathLike):
        return _checked(recipe if isinstance(recipe, Mapping) else {"step": recipe}, recorded)
    with within(path := Path(recipe)):
        try:
            return _checked(_parsed(path), _is_summary(path))
        except UnicodeDecodeError:
            raise ValueError("is not UTF-8 text; save it as that") from None
        except RecursionError:
            raise ValueError("its lists or tables are nested too deeply") from None


def _is_summary(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def _parsed(path: Path) -> Mapping[str, Any]:
    is_summary = _is_summary(path)
    if path.stat().st_size > (most := LARGEST_SUMMARY if is_summary else LARGEST_RECIPE):
        raise ValueError(f"is over the limit of {most // 10**6:,} MB")
    text = path.read_text("utf-8-sig")
    if not is_summary:
        if re.search(LONG_KEY, text):
            raise RecursionError
        return tomllib.loads(text)
    summary = json.loads(text)
    if not (isinstance(summary, dict) and isinstance(summary.get("recipe"), dict)):
        raise ValueError("is not the summary.json of a job")
    return dict(summary["recipe"])


def _checked(recipe: Mapping[str, Any], recorded: bool) -> Recipe:
    for key in recipe:
        if key not in KEYS:
            raise ValueError(f"a recipe has no key {key!r}; {nearest(key, KEYS)}")
    steps, columns, seed = map(recipe.get, KEYS)
    if not (isinstance(steps, list | tuple) and steps):
        raise ValueError("a recipe needs steps, each under a line [[step]]; see `flamefold recipe`")
    if len(steps) > MOST_STEPS:
        raise ValueError(f"{len(steps):,} steps are over the limit of {MOST_STEPS:,}")
    calls: list[Call] = []
    for number, given in enumerate(steps, 1):
        with within(f"step {number}"):
            step = _step(given)
        with within(Call(number, step, {})):
            _check_order(step, calls)
            options = {key: value for key, value in given.items() if key != "do"}
            fit_only = flag("fit_only", options.pop("fit_only", step.fit_only and not recorded))
            calls.append(Call(number, step, step.checked(options), fit_only, _file(step, calls)))
    return Recipe(
        calls,
        None if columns is None else some_columns("columns", columns),
        None if seed is None else integer("seed", seed, 0),
    )


def _check_order(step: Step, earlier: list[Call]) -> None:
    if step.after and not any(call.step.name in step.after for call in earlier):
        raise ValueError(f"it needs an earlier {' or '.join(step.after)} step")
    for call in earlier:
        if call.step.name in step.before:
            raise ValueError(f"it must come before {call}, which would be fitted on held-out rows")


def _file(step: Step, earlier: list[Call]) -> str | None:
    """A step that comes again writes `name_2`, and so on."""
    if step.writes is None:
        return None
    name, taken = Path(step.writes), [Path(call.file).stem for call in earlier if call.file]
    return unused(name.stem, taken) + name.suffix


def _step(given: Any) -> Step:
    if not isinstance(given, Mapping) or "do" not in given:
        raise ValueError('it must say what to do, as in do = "PCA"')
    for name, step in STEPS.items():
        if name.casefold() == str(given["do"]).casefold():
            return step
    raise ValueError(f"do: there is no step {given['do']!r}; {nearest(given['do'], STEPS)}")
