"""The steps that a recipe can name.

A step is a function of the `Job` and of options, whose annotations (see `options`) check a recipe
before any work. It may return what it found, for `summary.json`, with a `message` for people.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from flamefold._core.wording import nearest
from flamefold._engine import Work
from flamefold._summaries.moments import matrix_work
from flamefold.jobs.names import Names
from flamefold.jobs.options import Check, one_column, some_columns, within

Findings = dict[str, Any]
Options = dict[str, Any]
Function = TypeVar("Function", bound=Callable[..., Findings | None])
REQUIRED = inspect.Parameter.empty


class Option(NamedTuple):
    check: Check
    default: Any


def usual_plan(names: Names, options: Options) -> None:
    """The option `name` is a new column, and `prefix` makes one for each of `columns`."""
    if "name" in options:
        names.add([options["name"]])
    if "prefix" in options:
        names.derive(options["columns"], options["prefix"])


def usual_work(rows: int, options: Options) -> Work:
    """Two cheap passes over the step's columns."""
    return Work(values=2 * rows * len(options.get("columns", [None])))


def work_of_matrices(rows: int, options: Options) -> Work:
    return matrix_work(rows * len(options["columns"]), len(options["columns"]))


@dataclass(frozen=True)
class Step:
    """A kind of step.

    Attributes:
        plan: Claims the columns that the step may make, before any data is read.
        after: Steps of which one must come earlier.
        agree: Raises if options that are each sound do not go together.
        on_numbers: Whether the columns that it is given, other than labels, must hold numbers.
        needs: The bytes that it cannot move to scratch files, from the number of rows.
        work: How much it computes, from the same, which decides whether a job goes to a GPU.
    """

    name: str
    run: Callable[..., Findings | None]
    plan: Callable[[Names, Options], object] = usual_plan
    after: tuple[str, ...] = ()
    agree: Callable[[Options], object] = bool
    on_numbers: bool = True
    needs: Callable[[int, Options], int] | None = None
    work: Callable[[int, Options], Work] = usual_work

    @cached_property
    def options(self) -> dict[str, Option]:
        _, *parameters = inspect.signature(self.run).parameters.values()
        return {
            p.name: Option(p.annotation.__metadata__[0], None if p.name == "columns" else p.default)
            for p in parameters
        }

    @property
    def purpose(self) -> str:
        return (self.run.__doc__ or "").partition("\n")[0]

    def checked(self, given: Mapping[str, Any]) -> Options:
        """All the options, with the defaults for those that are not given."""
        for key in given:
            if key not in self.options:
                raise ValueError(f"there is no option {key!r}; {nearest(key, self.options)}")
        options = {}
        for key, (check, default) in self.options.items():
            options[key] = default if given.get(key) is None else check(key, given[key])
            if options[key] is REQUIRED:
                raise ValueError(f"the option {key!r} is missing")
        self.agree(options)
        return options

    def resolved(self, options: Options, names: Names) -> Options:
        """The options, with columns in place of names and patterns."""
        resolved = dict(options)
        for key, (check, _) in self.options.items():
            value, is_one = options[key], check is one_column
            if check not in (one_column, some_columns) or (value is None and key != "columns"):
                continue
            with within(key):
                found = names.find([value] if is_one else value)
                if is_one and len(found) > 1:
                    raise ValueError(f"{value!r} must match only one column")
                if self.on_numbers and key != "idx":
                    names.require_numbers(found)
            resolved[key] = found[0] if is_one else found
        return resolved


STEPS: dict[str, Step] = {}


def step(name: str | None = None, **traits: Any) -> Callable[[Function], Function]:
    """Register a function as a step, by default under its own name."""

    def register(function: Function) -> Function:
        STEPS[name or function.__name__] = Step(name or function.__name__, function, **traits)
        return function

    return register
