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

from flamefold._core.errors import within
from flamefold._core.options import integer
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
    """A step of a recipe, with all its options."""

    number: int
    step: Step
    options: Options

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
                if (widest := max(widest, len(options.get("columns", ())))) > WIDEST_STEP:
                    raise ValueError(
                        f"{widest:,} columns are over the limit of {WIDEST_STEP:,} for a step; "
                        f"choose fewer with --columns or, {SWAPPED}"
                    )
                call.step.plan(names, options)
                work += call.step.work(rows, options)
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
        steps = [_given({"do": call.step.name, **call.options}) for call in self.calls]
        return _given({"columns": self.columns, "seed": self.seed, "step": steps})


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def default_recipe(
    components: int | float | str | None = None, weight_on: str | Sequence[str] | None = None
) -> str:
    """The default job as TOML, with comments."""
    template = Template(Path(__file__).with_name("default.toml").read_text("utf-8"))
    return template.substitute(
        components=json.dumps(3 if components is None else components),
        weight_on=json.dumps("PC1" if weight_on is None else weight_on, ensure_ascii=False),
    )


def read_recipe(recipe: RecipeLike) -> Recipe:
    """From a TOML file, an earlier run's `summary.json`, a mapping, or a list of steps."""
    if not isinstance(recipe, str | os.PathLike):
        return _checked(recipe if isinstance(recipe, Mapping) else {"step": recipe})
    with within(path := Path(recipe)):
        try:
            return _checked(_parsed(path))
        except UnicodeDecodeError:
            raise ValueError("is not UTF-8 text; save it as that") from None
        except RecursionError:
            raise ValueError("its lists or tables are nested too deeply") from None


def _parsed(path: Path) -> Mapping[str, Any]:
    is_summary = path.suffix.lower() == ".json"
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


def _checked(recipe: Mapping[str, Any]) -> Recipe:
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
            if step.after and not any(call.step.name in step.after for call in calls):
                raise ValueError(f"it needs an earlier {' or '.join(step.after)} step")
            options = {key: value for key, value in given.items() if key != "do"}
            calls.append(Call(number, step, step.checked(options)))
    return Recipe(
        calls,
        None if columns is None else some_columns("columns", columns),
        None if seed is None else integer("seed", seed, 0),
    )


def _step(given: Any) -> Step:
    if not isinstance(given, Mapping) or "do" not in given:
        raise ValueError('it must say what to do, as in do = "PCA"')
    for name, step in STEPS.items():
        if name.casefold() == str(given["do"]).casefold():
            return step
    raise ValueError(f"do: there is no step {given['do']!r}; {nearest(given['do'], STEPS)}")
