"""A job from its inputs to its folder of results."""

import operator
import secrets
import warnings
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from flamefold import io
from flamefold._columns.scratch import Scratch
from flamefold._core import settings
from flamefold._core.errors import BadValueError, within
from flamefold._core.options import integer
from flamefold._engine import NotFiniteError, Work, dispatched, in_parallel
from flamefold.jobs import cluster, memory
from flamefold.jobs.card_data import CardData, belongs_on_card
from flamefold.jobs.data import Data, LocalData, has_levels
from flamefold.jobs.folder import Folder, output_folder
from flamefold.jobs.inference import with_dependants_marked
from flamefold.jobs.job import ALTERED, Job
from flamefold.jobs.model import Model
from flamefold.jobs.names import Names, Start
from flamefold.jobs.progress import choose_progress
from flamefold.jobs.recipe import Call, Recipe
from flamefold.jobs.registry import Findings, Options, Step
from flamefold.jobs.report import manifold
from flamefold.jobs.report.page import write_page
from flamefold.jobs.request import Request
from flamefold.jobs.summary import Summary, describe_data, describe_run, plain

MODEL, FIGURE, REPORT = "model.npz", "manifold.png", "report.html"
SEEDS = ("random_seed", "seed")  # The options that a step gets from the job unless they are given.


@dispatched
def _run_step(step: Step, job: Job, options: Options) -> Findings:
    return step.run(job, **options) or {}


class Execution:
    """Fits a recipe, or applies its `model`. `source` is the file that either came from."""

    def __init__(
        self, request: Request, recipe: Recipe, model: Model | None, source: Path | None
    ) -> None:
        self.request, self.recipe, self.model, self.source = request, recipe, model, source
        seed = recipe.seed if request.seed is None else integer("--seed", request.seed, 0)
        self.seed = secrets.randbits(32) if seed is None else seed
        stages = len(recipe.calls) + (3 if request.cluster else 2)
        self.progress = choose_progress(request.progress, stages)
        self._stack = ExitStack()

    def run(self) -> Summary:
        with self._stack:
            folder = self._begin()
            summary = describe_run(
                self.source if self.model else None, self.seed, self.request.budget
            )
            table = self._read(folder)
            start = self.model.start_on(table.names) if self.model else self._start(table)
            data = self._place(table, folder, *self._plan(table, start, folder))
            names = Names(table.schema, start, self.request.prefix)
            job = Job(data, names, self.seed, self.model.states if self.model else None)
            steps = [self._perform(call, job, folder) for call in self.recipe.calls]
            written = self._write(job, folder)
            if self.model is None:
                self.recipe = with_dependants_marked(self.recipe, names, job.states)
                Model(self.recipe, start, job.states).save(folder.new / MODEL)
            summary |= describe_data(table, start.analysed, written, len(data))
            summary = plain(summary | self._record(table, data, steps))
            write_page(summary, folder.new / FIGURE, folder.new / REPORT)
            folder.publish(summary)
        return summary

    def _begin(self) -> Folder:
        """Check the options, set the engine up, and take the output folder."""
        asked, enter = self.request, self._stack.enter_context
        with settings.use(asked.backend, asked.threads, scratch=asked.scratch):
            threads = memory.most_threads(asked.budget)
        enter(settings.use(asked.backend, threads))
        inputs = asked.paths if self.source is None else [*asked.paths, self.source]
        files = [asked.data_file, FIGURE, REPORT]
        files += [call.file for call in self.recipe.calls if call.file]
        if self.model is None:
            files.append(MODEL)
        folder = enter(output_folder(Path(asked.output), files, asked.overwrite))
        folder.check(inputs)
        return folder

    def _scratch(self, folder: Folder) -> Path:
        return Path(self.request.scratch or folder.work)

    def _read(self, folder: Folder) -> io.Table:
        asked = self.request
        with self.progress.stage("reading"):
            room = min(asked.budget // 4, cluster.DECODED_BYTES if asked.cluster else asked.budget)
            inputs = asked.paths or asked.inputs
            table = io.read(inputs, scratch=self._scratch(folder), memory=room, **asked.reading)
        if not len(table):
            place = table.files[0] if table.files else "the table"
            raise ValueError(f"{place}: holds no rows; check that it was saved completely")
        folder.check(table.files)
        return self.model.with_fitted_names(table) if self.model else table

    def _start(self, table: io.Table) -> Start:
        with within("columns"):
            chosen = self.recipe.columns
            analysed = table.analysed if chosen is None else table.select(chosen)
        levels = (f.name for f in table.schema if has_levels(f.type))
        text = [name for name in levels if name != table.source and chosen is None]
        return Start(list(table.names), list(analysed), text)

    def _plan(self, table: io.Table, start: Start, folder: Folder) -> tuple[int, int, Work]:
        """Find the mistakes that need no data.

        Returns how many columns the steps make, how many the widest reads, and their work.
        """
        names = Names(table.schema, start, self.request.prefix)
        widest, work = self.recipe.plan(names, len(table), self.request.most_memory)
        if carried := [name for name in self.request.written(names, table) if name in table]:
            io.write(table.keep(carried).slice(0, 0), folder.work / self.request.data_file)
        return len(names.made), widest, work

    def _place(self, table: io.Table, folder: Folder, made: int, widest: int, work: Work) -> Data:
        """Put the data on a cluster, in memory, or else in scratch files, and perhaps on a GPU."""
        asked, scratch = self.request, self._scratch(folder)
        if asked.cluster:
            with self.progress.stage("reaching the workers"):
                connection = cluster.connected(*asked.cluster, asked.budget, scratch)
                client = self._stack.enter_context(connection)
                return cluster.distribute(client, table, bool(asked.paths), folder.work)
        threads = memory.most_threads(asked.budget, len(table), widest)
        self._stack.enter_context(settings.use(threads=threads))
        room = asked.budget // 2
        if memory.bytes_needed(len(table), made, widest) > room:
            self._stack.enter_context(settings.use(scratch=scratch))
            room = 0
        if belongs_on_card(len(table), made + widest, work):
            return self._stack.enter_context(closing(CardData(table, Scratch(scratch, room))))
        return LocalData(table, Scratch(scratch, room))

    def _perform(self, call: Call, job: Job, folder: Folder) -> dict[str, Any]:
        """Run a step, and return its entry in the summary."""
        job.states.append({})
        with (
            self.progress.stage(title := str(call)) as job.advance,
            warnings.catch_warnings(record=True) as caught,
        ):
            warnings.simplefilter("always", UserWarning)
            warnings.filterwarnings("ignore", ".* bins are empty")  # Jobs do not renumber bins.
            try:
                options = call.step.resolved(call.options, job.names)
                seeds = {key: job.seed(options[key]) for key in SEEDS if key in options}
                path = {"path": folder.new / call.file} if call.file else {}
                found = _run_step(call.step, job, options | seeds | path) | seeds
                elsewhere = job.data.finish_step()
            except NotFiniteError as error:
                raise ValueError(job.explain(error)) from None
            except ValueError as error:
                text = str(error)
                if isinstance(error, BadValueError):
                    text = error.at(job.data.place(error.row))
                cause = f" ({caught[0].message})" if caught else ""
                raise ValueError(f"{call}: {text}{cause}") from None
            except (LookupError, TypeError, AttributeError) as error:
                if self.model is None:
                    raise
                cause = f"{call}: {type(error).__name__}: {error}"
                raise ValueError(f"{self.source}: {ALTERED} ({cause})") from error
        # Threads warn in any order.
        for message in sorted([*(str(warning.message) for warning in caught), *elsewhere]):
            self.progress.note(f"{call}: {message}")
        added = job.names.close(call.step.name)
        return {"do": call.step.name, "title": title, "added": added, **found}

    def _write(self, job: Job, folder: Folder) -> list[str]:
        """Write the data, and meanwhile draw the figure. Returns the columns written."""
        names, path = job.names, folder.new / self.request.data_file
        columns = self.request.written(names, job.data.source)
        analysed = [column for column in names.analysed if column in columns]
        with self.progress.stage("writing") as advance, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            tasks = [partial(job.data.write, columns, analysed, path, self.request.parts, advance)]
            if picture := manifold.gather(job):  # Workers would come to it only after writing.
                tasks.append(partial(picture.draw, folder.new / FIGURE))
            list(in_parallel(operator.call, tasks))
        return columns

    def _record(self, table: io.Table, data: Data, steps: list[dict[str, Any]]) -> Summary:
        asked = self.request
        return {
            "recipe": replace(self.recipe, seed=self.seed).written(),
            "options": asked.recorded,
            "workers": data.workers,
            "scratch_used": settings.scratch() is not None,
            "steps": steps,
            "notes": [*table.notes, *self.progress.notes],
            "seconds": self.progress.seconds,
        }
