"""`model.npz`: a recipe with what its steps fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flamefold import storage
from flamefold._columns.names import numbered
from flamefold._core.errors import within
from flamefold._core.fitted import Fitted, State
from flamefold.jobs.job import ALTERED
from flamefold.jobs.names import Start
from flamefold.jobs.recipe import Recipe, read_recipe
from flamefold.storage import files


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    start: Start
    states: list[State]

    def start_on(self, inputs: Sequence[str]) -> Start:
        """Columns without names can be matched only by place, and so must be as many."""
        fitted, given = _unnamed(self.start.known), _unnamed(inputs)
        if "X1" in fitted and fitted < given:
            raise ValueError(
                f"the input has {len(given)} unnamed columns, but the model was fitted with "
                f"{len(fitted)}; name them with --names"
            )
        return self.start

    def save(self, path: Path) -> None:
        recipe, columns = self.recipe.written(), self.start._asdict()
        files.write({"recipe": recipe, "columns": columns, "fitted": self.states}, path, version=2)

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
            if len(states) != len(recipe.calls) or not all(map(_are_names, lists)):
                raise ValueError(ALTERED)
        steps = (call.step.name for call in recipe.calls)
        return Model(recipe, Start(*lists), list(map(_upgraded, steps, states)))


def _unnamed(names: Sequence[str]) -> set[str]:
    return set(names) & set(numbered(len(names)))


def _are_names(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def _upgraded(step: str, state: Any) -> Any:
    """A step's state, if format version 1 saved it in another form."""
    match state:
        case {"pca": Fitted() as fitted} | {"scorer": Fitted() as fitted}:
            return fitted._state()
        case {"center": mean, "matrices": [whitening]} if step != "outlier_detection":
            return {"mean": mean, "whitening": whitening}
    return state
