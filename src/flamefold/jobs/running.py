"""A job from its inputs to its folder of results."""

import os
import re
import secrets
import tomllib
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from flamefold import io
from flamefold._engine import NotFiniteError, dispatched, settings
from flamefold.io._scratch import Scratch
from flamefold.jobs import memory
from flamefold.jobs.folder import Folder, output_folder
from flamefold.jobs.job import Job
from flamefold.jobs.model import Model
from flamefold.jobs.names import Names, Start
from flamefold.jobs.options import one_of, whole, within
from flamefold.jobs.progress import Progress, choose_progress
from flamefold.jobs.recipe import Call, Recipe, RecipeLike, default_recipe, read_recipe
from flamefold.jobs.report import manifold
from flamefold.jobs.report.page import write_page
from flamefold.jobs.summary import Summary, describe_data, describe_run, plain

PathLike = str | os.PathLike[str]
Inputs = PathLike | Iterable[PathLike] | io.Table
MODEL, FIGURE, REPORT = "model.npz", "manifold.png", "report.html"
READING = ("names", "delimiter", "decimal", "skip_rows", "encoding")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keywords that `run` and `apply` share. Each is an option of the command line too."""

    prefix: str = ""
    format: str = "parquet"
    overwrite: bool = False
    seed: int | None = None
    memory: str | int | None = None
    scratch: PathLike | None = None
    backend: str | None = None
    threads: int | None = None
    progress: bool = False
    names: PathLike | Sequence[str] | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    encoding: str | None = None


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
        inputs: One file or several, or a `flamefold.io.Table`.
        output: The folder for the results.
        recipe: A TOML file, an earlier `summary.json`, or a list of steps as dictionaries.
        columns: The names or patterns of the columns to analyse.
        components, weight_on: The default recipe's principal components and weighting variable.
        options: Those of the command line, such as `overwrite=True` or `memory="4GB"`.
    """
    if recipe is None:
        recipe = tomllib.loads(default_recipe(components, weight_on))
    elif components is not None or weight_on is not None:
        raise ValueError("--components and --weight-on are for the default job; edit the recipe")
    steps = read_recipe(recipe)
    if columns is not None:
        steps = replace(steps, columns=columns if isinstance(columns, str) else list(columns))
    source = Path(recipe) if isinstance(recipe, str | os.PathLike) else None
    return _execute(inputs, Path(output), steps, None, source, Settings(**options))


def apply(model: PathLike, inputs: Inputs, output: PathLike, **options: Any) -> Summary:
    """Run a `model.npz`'s recipe on new inputs with what it fitted. The rest is as for `run`."""
    fitted = Model.load(Path(model))
    return _execute(inputs, Path(output), fitted.recipe, fitted, Path(model), Settings(**options))


def _execute(
    inputs: Inputs,
    output: Path,
    recipe: Recipe,
    model: Model | None,
    source: Path | None,
    asked: Settings,
) -> Summary:
    """`source` is the file that the recipe or the model came from."""
    format = one_of(*io.FORMATS)("--format", asked.format)
    data = f"data{io.FORMATS[format]}"
    budget = memory.default_memory() if asked.memory is None else memory.parse_size(asked.memory)
    seed = recipe.seed if asked.seed is None else whole(0)("--seed", asked.seed)
    seed = secrets.randbits(32) if seed is None else seed
    paths = _paths(inputs, output)
    progress = choose_progress(asked.progress, len(recipe.calls) + 2)
    with settings.use(asked.backend, asked.threads, scratch=asked.scratch):
        threads = min(settings.threads(), max(budget // memory.THREAD_BYTES, 1))

    files = [data, FIGURE, REPORT] + [MODEL] * (model is None)
    with (
        output_folder(output, files, asked.overwrite) as folder,
        settings.use(asked.backend, threads),
    ):
        folder.check(paths if source is None else [*paths, source])
        scratch, reading = Path(asked.scratch or folder.work), {k: vars(asked)[k] for k in READING}
        summary = describe_run(source if model else None, seed, budget)
        with progress.stage("reading"):
            table = inputs if isinstance(inputs, io.Table) else None
            table = table or io.read(paths, scratch=scratch, memory=budget // 4, **reading)
        folder.check(table.files)
        start = model.start if model else _start(table, recipe)
        planned, names = (Names(table.names, start, asked.prefix) for _ in range(2))
        widest = recipe.plan(planned)
        fits = memory.bytes_needed(len(table), len(planned.made), widest) <= budget // 2

        room = Scratch(scratch, budget // 2 * fits)
        job = Job(table, names, seed, room, model.states if model else None)
        with settings.use(scratch=None if fits else scratch):
            steps = [_perform(call, job, progress) for call in recipe.calls]
            with progress.stage("writing") as advance:
                written = _write(job, folder, data, advance)
        if model is None:
            states = [state for _, state in job.fits]
            Model(recipe, start, states).save(folder.new / MODEL)
        summary |= describe_data(table, written, start.analysed)
        summary |= {
            "recipe": replace(recipe, seed=seed).written(),
            "options": {"prefix": asked.prefix, "format": format, **reading},
            "scratch_used": not fits,
            "steps": steps,
            "notes": [*table.notes, *progress.notes],
            "seconds": progress.seconds,
        }
        summary = plain(summary)
        write_page(summary, folder.new / FIGURE, folder.new / REPORT)
        folder.publish(summary)
    return summary


def _paths(inputs: Inputs, output: Path) -> list[Path]:
    if isinstance(inputs, io.Table):
        return []
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    for path in paths:
        if output.resolve().is_relative_to(path.resolve()) and not (path / "info.json").exists():
            raise ValueError(f"{output}: would become part of the input {path}; choose another -o")
    return paths


def _start(table: io.Table, recipe: Recipe) -> Start:
    with within("columns"):
        analysed = table.analysed if recipe.columns is None else table.select(recipe.columns)
    others = {*table.numeric, table.source}
    text = [name for name in table.names if name not in others and recipe.columns is None]
    return Start(list(table.names), list(analysed), text)


def _perform(call: Call, job: Job, progress: Progress) -> dict[str, Any]:
    """Run a step, and return its entry in the summary."""
    job.fits.append((call.step.name, {}))
    with progress.stage(str(call)), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            options = call.step.resolved(call.options, job.names)
            found = dispatched(call.step.run)(job, **options) or {}
        except NotFiniteError as error:
            raise ValueError(job.explain(error)) from None
        except ValueError as error:
            placed = re.sub(r"(?<= at )row (\d+)", lambda n: job.table.place(int(n[1])), str(error))
            raise ValueError(f"{call}: {placed}") from None
    for warning in caught:
        progress.note(f"{call}: {warning.message}")
    made = job.names.close(call.step.name)
    seconds = progress.seconds[str(call)]
    return {"do": call.step.name, "added": made, "seconds": seconds, **found}


def _write(job: Job, folder: Folder, data: str, advance: Any) -> io.Table:
    """Write the data, and meanwhile draw the figure."""
    analysed = filter(job.names.has, job.names.analysed)
    table = job.table.with_analysed(analysed).drop(job.names.omitted)
    picture = manifold.gather(job)
    with warnings.catch_warnings(), ThreadPoolExecutor(1) as pool:
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        drawing = pool.submit(picture.draw, folder.new / FIGURE) if picture else None
        io.write(table, folder.new / data, progress=advance)
        if drawing:
            drawing.result()
    return table
