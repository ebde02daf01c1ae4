"""`model.npz`: a recipe with what its steps fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flamefold import storage
from flamefold._columns.names import numbered
from flamefold.jobs.job import State
from flamefold.jobs.names import Start
from flamefold.jobs.options import within
from flamefold.jobs.recipe import Recipe, read_recipe
from flamefold.storage.learned import are_names

ALTERED = "does not hold what its recipe fits; if it was altered, fit it again"


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    start: Start
    states: list[State]

    def start_on(self, inputs: Sequence[str]) -> Start:
        """Columns without names can be matched only by place, and so must be as many."""
        fitted, given = ({*names} & {*numbered(len(names))} for names in (self.start.known, inputs))
        if "X1" in fitted and fitted < given:
            raise ValueError(
                f"the input has {len(given)} unnamed columns, but the model was fitted with "
                f"{len(fitted)}; name them with --names"
            )
        return self.start

    def save(self, path: Path) -> None:
        recipe, columns = self.recipe.written(), self.start._asdict()
        storage.save({"recipe": recipe, "columns": columns, "fitted": self.states}, path)

    @staticmethod
    def load(path: Path) -> "Model":
        content: Any = storage.load(path)
        with within(path):
            match content:
                case {"recipe": dict(written), "columns": dict(columns), "fitted": list(states)}:
                    recipe = read_recipe(written)
                    lists: list[Any] = [columns.get(key) for key in Start._fields]
                case _:
                    raise ValueError(
                        "is not a job's model; `flamefold run` writes one as model.npz"
                    )
            if len(states) != len(recipe.calls) or not all(map(are_names, lists)):
                raise ValueError(ALTERED)
        return Model(recipe, Start(*lists), states)
