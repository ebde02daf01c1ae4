"""The calls that run a job."""

import os
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from flamefold.io._read import PathLike
from flamefold.jobs.execution import Execution
from flamefold.jobs.model import Model
from flamefold.jobs.recipe import RecipeLike, default_recipe, read_recipe
from flamefold.jobs.request import Inputs, Request
from flamefold.jobs.summary import Summary


def run(
    inputs: Inputs,
    output: PathLike,
    recipe: RecipeLike | None = None,
    *,
    columns: str | Sequence[str] | None = None,
    components: int | float | str | None = None,
    weight_on: str | Sequence[str] | None = None,
    **options: Any,
) -> Summary:
    """Fit a recipe's steps to the inputs, write the results, and return `summary.json`'s content.

    Args:
        inputs: One file or several, a `flamefold.io.Table`, or a pandas, Polars or Arrow frame.
        output: The folder for the results.
        recipe: A TOML file, an earlier `summary.json`, or a list of steps as dictionaries.
        columns: The names or patterns of the columns to analyse.
        components, weight_on: The default recipe's principal components and weighting variable.
        options: Those of the command line, such as `overwrite=True` or `memory="4GB"`.
            `scheduler` may also be a Dask client.
    """
    if recipe is None:
        recipe = tomllib.loads(default_recipe(components, weight_on))
    elif components is not None or weight_on is not None:
        raise ValueError("--components and --weight-on are for the default job; edit the recipe")
    steps = read_recipe(recipe)
    if columns is not None:
        steps = replace(steps, columns=columns if isinstance(columns, str) else list(columns))
    source = Path(recipe) if isinstance(recipe, str | os.PathLike) else None
    return Execution(Request(inputs, output, **options), steps, None, source).run()


def apply(model: PathLike, inputs: Inputs, output: PathLike, **options: Any) -> Summary:
    """Run a `model.npz`'s recipe on new inputs with what it fitted. The rest is as for `run`."""
    fitted = Model.load(Path(model))
    return Execution(Request(inputs, output, **options), fitted.recipe, fitted, Path(model)).run()
