"""What `apply` leaves out: the steps of the fit alone, and the columns that only a fit reads."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from flamefold._core.fitted import State
from flamefold._engine import Work
from flamefold.jobs.names import Names
from flamefold.jobs.recipe import Call, Recipe
from flamefold.jobs.registry import Findings, Step


def _unread(call: Call, state: State) -> tuple[str, ...]:
    return call.step.fit_reads if state else ()


def with_dependants_marked(recipe: Recipe, names: Names, states: Sequence[State]) -> Recipe:
    """A recipe that has just run, with `fit_only` on each step that needed such a step's work."""
    calls: list[Call] = []
    withheld: set[str] = set()  # the columns that `apply` will not make
    analysed_differs = False  # whether it will not know which columns are analysed
    for call, use, state in zip(recipe.calls, names.uses, states, strict=True):
        read = list(use.read)
        for name in filter(None, map(call.options.get, _unread(call, state))):
            if (column := names.made.get(name, name)) in read:
                read.remove(column)
        needed = [earlier for earlier in calls if earlier.step.name in call.step.after]
        depends = (
            not withheld.isdisjoint(read)
            or (bool(needed) and needed[-1].fit_only)
            or (analysed_differs and use.read_analysed)
        )
        fit_only = call.fit_only or (depends and not call.step.only_drops)
        calls.append(call._replace(fit_only=fit_only))
        if fit_only:
            withheld.update(use.made)
            analysed_differs |= use.changed_analysed
    return replace(recipe, calls=calls)


def _leave_out(job: Any, **options: Any) -> Findings:
    return {"message": "left out, as a step of the fit alone", "left_out": True}


def _as_applied(call: Call, state: State) -> Call:
    if call.fit_only:
        idle = Step(call.step.name, _leave_out, plan=lambda *_: None, work=lambda *_: Work())
        return call._replace(step=idle, file=None)
    step = replace(call.step, unread=_unread(call, state), lenient=call.step.only_drops)
    return call._replace(step=step)


def for_inference(recipe: Recipe, states: Sequence[State]) -> Recipe:
    """The recipe as `apply` runs it. Each step keeps its number and its options."""
    return replace(recipe, calls=list(map(_as_applied, recipe.calls, states)))
