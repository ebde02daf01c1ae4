"""Telling people how a job is getting on."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from flamefold._engine import warn

Advance = Callable[[float], object]
LOG_SECONDS = 30  # between the lines about one long stage


def printable(text: object) -> str:
    """One line, in which users' text cannot steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


class Progress:
    """Times the stages. This one shows nothing, and turns notes into Python's warnings."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.notes: list[str] = []

    @contextmanager
    def stage(self, title: str) -> Iterator[Advance]:
        """Yields a function to call with the share that is done."""
        start = time.perf_counter()
        with self._showing(title) as advance:
            yield advance
        self.seconds[title] = round(time.perf_counter() - start, 4)
        self._say(f"{title} took {self.seconds[title]:.2f} s")

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)
            self._warn(message)

    @contextmanager
    def _showing(self, title: str) -> Iterator[Advance]:
        yield lambda share: None

    def _say(self, message: str) -> None:
        pass

    def _warn(self, message: str) -> None:
        warn(message)


class Log(Progress):
    """Plain lines with the time, for a batch system's log."""

    @contextmanager
    def _showing(self, title: str) -> Iterator[Advance]:
        self._say(f"{title} started")
        latest = time.monotonic()

        def advance(share: float) -> None:
            nonlocal latest
            if time.monotonic() - latest >= LOG_SECONDS:
                latest = time.monotonic()
                self._say(f"{title} is at {share:.0%}")

        yield advance

    def _say(self, message: str) -> None:
        print(
            f"{datetime.now():%Y-%m-%d %H:%M:%S} {printable(message)}", file=sys.stderr, flush=True
        )

    def _warn(self, message: str) -> None:
        self._say(f"note: {message}")


class Bars(Progress):
    """A bar for the job and one for its current stage, for a terminal."""

    def __init__(self, stages: int) -> None:
        super().__init__()
        self._stages = stages

    def _display(self) -> Any:
        from rich import progress
        from rich.console import Console

        columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
        return progress.Progress(
            *columns,
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )

    @contextmanager
    def _showing(self, title: str) -> Iterator[Advance]:
        with self._display() as display:
            display.add_task("job".ljust(36), total=self._stages, completed=len(self.seconds))
            display.tasks[0].start_time -= sum(self.seconds.values())
            task = display.add_task(title, total=None)
            display.refresh()
            yield lambda share: display.update(task, total=1, completed=share)

    def _warn(self, message: str) -> None:
        print(f"note: {printable(message)}", file=sys.stderr)


def choose_progress(wanted: bool, stages: int) -> Progress:
    if not wanted:
        return Progress()
    return Bars(stages) if sys.stderr.isatty() else Log()
