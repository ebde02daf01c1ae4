"""The steps that a recipe can name.

A step is a function of the `Job` and of options. It has the options of the library call that it
stands for, with their checks and defaults, and any that its own signature annotates. It may return
what it found, for `summary.json`, with a `message` for people.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from flamefold._core.errors import within
from flamefold._core.options import Check, check_of, flag
from flamefold._core.wording import nearest
from flamefold._engine import Work
from flamefold._summaries.moments import matrix_work
from flamefold.jobs.names import Names
from flamefold.jobs.options import IN_A_RECIPE, LABELS, one_column, some_columns

Findings = dict[str, Any]
Options = dict[str, Any]
Function = TypeVar("Function", bound=Callable[..., Findings | None])
REQUIRED = inspect.Parameter.empty


class Option(NamedTuple):
    check: Check
    default: Any


def options_of(call: Callable[..., Any], special: Mapping[str, Check]) -> dict[str, Option]:
    """The arguments of a function or a class that have a check: a special one, or their own."""
    function = inspect.unwrap(call.__init__ if inspect.isclass(call) else call)
    options = {}
    for key, parameter in inspect.signature(function).parameters.items():
        annotation = getattr(function, "__annotations__", {}).get(key, parameter.annotation)
        check = flag if annotation is bool else special.get(key) or check_of(annotation)
        if check is not None and key != "verbose":
            options[key] = Option(check, parameter.default)
    return options


def usual_plan(names: Names, options: Options) -> None:
    """The option `name` is a new column, and `prefix` makes one for each of `columns`."""
    if "name" in options:
        names.add([options["name"]])
    if "prefix" in options:
        names.derive(options["columns"], options["prefix"])


def adding(new_names: Callable[[Options], Iterable[str]]) -> Callable[[Names, Options], object]:
    """The plan of a step whose new columns' names follow from its options."""
    return lambda names, options: names.add(new_names(options))


def usual_work(rows: int, options: Options) -> Work:
    """Two cheap passes over the step's columns."""
    return Work(values=2 * rows * (len(options["columns"]) if "columns" in options else 1))


def work_of_matrices(rows: int, options: Options) -> Work:
    return matrix_work(rows * len(options["columns"]), len(options["columns"]))


@dataclass(frozen=True)
class Step:
    """A kind of step.

    Attributes:
        calls: The library's functions or classes whose options it takes.
        plan: Claims the columns that the step may make, before any data is read.
        after: Steps of which one must come earlier.
        before: Steps of which none may come earlier.
        agree: Raises if options that are each sound do not go together.
        on_numbers: Whether the columns that it is given, other than labels, must hold numbers.
        needs: The bytes that it cannot move to scratch files, from the number of rows.
        work: How much it computes, from the same, which decides whether a job goes to a GPU.
        writes: The name of a file or a folder of its own among the results, given to it as `path`.
        fit_only: Whether `apply` leaves it out, unless the recipe says otherwise.
        only_drops: Whether it only discards its columns, so that new data need not have them.
        fit_reads: If it fits something, the options whose column only that fit reads.
        unread: In `apply`, the options whose columns are not looked up.
        lenient: In `apply`, whether columns that are absent are passed over.
    """

    name: str
    run: Callable[..., Findings | None]
    calls: Sequence[Callable[..., Any]] = ()
    plan: Callable[[Names, Options], object] = usual_plan
    after: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    agree: Callable[[Options], None] | None = None
    on_numbers: bool = True
    needs: Callable[[int, Options], int] | None = None
    work: Callable[[int, Options], Work] = usual_work
    writes: str | None = None
    fit_only: bool = False
    only_drops: bool = False
    fit_reads: tuple[str, ...] = ("weights",)
    unread: tuple[str, ...] = ()
    lenient: bool = False

    def library_calls(self) -> Sequence[Callable[..., Any]]:
        return self.calls

    @cached_property
    def options(self) -> dict[str, Option]:
        """An option of the step's own that has no default takes the library's."""
        own = options_of(self.run, {})
        options = {}
        if "columns" in own:
            options["columns"] = Option(some_columns, None)
        for call in self.library_calls():
            options |= options_of(call, IN_A_RECIPE)
        for key, (check, default) in own.items():
            inherits = default is REQUIRED and key in options
            options[key] = Option(check, options[key].default if inherits else default)
        return options

    @property
    def purpose(self) -> str:
        """The first line of the step's own docstring, or else of the library's."""
        own = self.run.__doc__ if inspect.isfunction(self.run) else None
        return (own or self.library_calls()[0].__doc__ or "").partition("\n")[0]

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
        if self.agree is not None:
            self.agree(options)
        return options

    def resolved(self, options: Options, names: Names) -> Options:
        """The options, with columns in place of names and patterns."""
        resolved: Options = options | {key: None for key in self.unread if key in options}
        for key, (check, _) in self.options.items():
            value, is_one = resolved[key], check is one_column
            if check not in (one_column, some_columns) or (value is None and key != "columns"):
                continue
            with within(key):
                find = names.present if self.lenient else names.find
                found = find([value] if is_one else value)
                if is_one and len(found) > 1:
                    raise ValueError(f"{value!r} must match only one column")
                if self.on_numbers and key not in LABELS:
                    names.require_numbers(found)
            resolved[key] = found[0] if is_one else found
        return resolved


STEPS: dict[str, Step] = {}


def step(*calls: Any, name: str = "", **traits: Any) -> Callable[[Function], Function]:
    """Register a function as a step, by default under the name of its first call or its own."""

    def register(run: Function) -> Function:
        known_as = name or (calls[0] if calls else run).__name__
        STEPS[known_as] = Step(known_as, run, calls, **traits)
        return run

    return register
