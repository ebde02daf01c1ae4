"""Print how much of each heavy call cannot be shared among threads, and how many tasks it makes.

Each call is told that it has 128 threads, but no other thread ever comes, so this one runs every
task and clocks its CPU time. The figures therefore hold on a small or a busy machine.

Alone     The share of the CPU time that lies outside the pool's tasks, or in the longest task of a
          pass that has fewer than 8.
GIL       The share of the CPU time, beyond that, in which the thread holds the GIL.
Tasks     The number of tasks in a pass. Half of the work is in passes that have at least so many.
Estimate  The speed-up on 128 cores that these allow. It leaves out the bandwidth of the memory,
          which limits the cheap calls long before, and the cost of waking threads.
"""

import argparse
import sys
import time
import warnings
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np

import flamefold as ff
import gil_clock
from flamefold._core import threads
from scaling import HEAVY_CALLS, Inputs

THREADS, FEW_TASKS = 128, 8
FEWEST_SECONDS = 1.5  # A quicker call is repeated.


@dataclass
class Pass:
    title: str
    most_threads: int
    seconds_before: float  # since its parent began, or since the last pass's last task
    tasks: list = field(default_factory=list)


@dataclass
class Task:
    """A whole call, or one task of a pass, with the passes that it runs in its turn."""

    seconds: float = 0.0
    held: float = 0.0
    passes: list = field(default_factory=list)
    resumed: float = 0.0

    def own(self):
        """The CPU time outside its passes' tasks, and the part of that which holds the GIL."""
        inner = [(task.seconds, task.held) for each in self.passes for task in each.tasks]
        return np.subtract((self.seconds, self.held), np.reshape(inner, (-1, 2)).sum(axis=0))

    def alone(self):
        """The same two, along the longest tasks of the passes that have few."""
        few = [each.tasks for each in self.passes if 0 < len(each.tasks) < FEW_TASKS]
        return self.own() + sum(max(map(Task.alone, tasks), key=max) for tasks in few)

    def seconds_on_all_threads(self):
        """A pass takes as long as its longest task, its even share, or its time with the GIL."""
        total = self.own()[0]
        for each in self.passes:
            longest = max(map(Task.seconds_on_all_threads, each.tasks), default=0)
            even = sum(task.seconds for task in each.tasks) / each.most_threads
            total += max(longest, even, sum(task.held for task in each.tasks))
        return total

    def every_pass(self):
        for each in self.passes:
            yield each
            for task in each.tasks:
                yield from task.every_pass()


def title_of(frame):
    """The innermost functions, outside the engine, from which a pass was asked for."""
    names = []
    while frame and len(names) < 2:
        if not frame.f_globals["__name__"].startswith(("flamefold._engine", "flamefold._core")):
            names.append(frame.f_code.co_name)
        frame = frame.f_back
    return " < ".join(names)


@contextmanager
def recording():
    """Yields a `Task` that holds, at the end, all that ran in the block."""
    in_parallel, running = threads.in_parallel, []

    def begin():
        now = time.thread_time()
        running.append(Task(-now, -gil_clock.seconds_held(), [], now))
        return running[-1]

    def end():
        task = running.pop()
        task.held += gil_clock.seconds_held()
        task.seconds += time.thread_time()
        return task

    def recorded(function, tasks, most_held=sys.maxsize):
        parent = running[-1]
        waited = time.thread_time() - parent.resumed
        this = Pass(title_of(sys._getframe(1)), min(most_held, THREADS), waited)
        parent.passes.append(this)

        def timed(task):
            begin()
            try:
                return function(task)
            finally:
                this.tasks.append(end())

        yield from in_parallel(timed, tasks, most_held=most_held)
        parent.resumed = time.thread_time()

    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if name.startswith("flamefold") and vars(module).get("in_parallel") is in_parallel:
                stack.enter_context(mock.patch.object(module, "in_parallel", recorded))
        stack.enter_context(mock.patch.object(threads, "_pools", {THREADS - 1: threads._Pool(0)}))
        stack.enter_context(ff.use(backend="cpu", threads=THREADS))
        stack.enter_context(gil_clock.running())
        yield begin()
        end()


def measure(call):
    """The joined records of some runs of a call, and their number."""
    call()  # This makes the inputs. And memory that is new is slow, which would flatter the shares.
    runs = []
    while sum(run.seconds for run in runs) < FEWEST_SECONDS:
        with recording() as run:
            result = call()
        del result  # Freeing it is no part of the call.
        runs.append(run)
    seconds, held = sum(run.seconds for run in runs), sum(run.held for run in runs)
    return Task(seconds, held, [each for run in runs for each in run.passes]), len(runs)


def usual_tasks(whole):
    work = defaultdict(float)
    for each in whole.every_pass():
        work[len(each.tasks)] += sum(task.own()[0] for task in each.tasks)
    counts = sorted(work) or [1]
    running = np.cumsum([work[count] for count in counts])
    return counts[np.searchsorted(running, running[-1] / 2)]


def print_passes(whole, runs):
    sums = defaultdict(lambda: np.zeros(5))
    for each in whole.every_pass():
        seconds = [task.seconds for task in each.tasks] or [0]
        held = sum(task.held for task in each.tasks)
        sums[each.title, len(each.tasks)] += (
            1e-3,
            each.seconds_before,
            sum(seconds),
            max(seconds),
            held,
        )
    print("    passes  before    work  longest     GIL  tasks (times in ms)")
    for (title, tasks), figures in sums.items():
        print("  ", *(f"{1e3 * figure / runs:7.1f}" for figure in figures), f"{tasks:6}  {title}")


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("words", nargs="*", help="run only the calls whose title has one of these")
    parser.add_argument("--rows", type=float, default=1e7)
    parser.add_argument("--passes", action="store_true", help="show where each call's time goes")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # such as that VQPCA has not converged
    print("| Call | CPU time | Alone | GIL | Serial share | Tasks | Estimate for 128 cores |")
    print("|---" * 7 + "|")
    with TemporaryDirectory() as small, TemporaryDirectory() as large:
        for title, call in HEAVY_CALLS.items():
            if options.words and not any(word in title for word in options.words):
                continue
            with ff.use(backend="cpu", threads=1):
                call(Inputs(small, 600_000))  # This compiles, and imports what the call needs.
            whole, runs = measure(partial(call, Inputs(large, int(options.rows))))
            alone, held_alone = whole.alone() / whole.seconds
            held = whole.held / whole.seconds - held_alone
            print(
                f"| {title} | {whole.seconds / runs:.2g} s | {alone:.1%} | {held:.1%} | "
                f"{alone + held:.1%} | {usual_tasks(whole)} | "
                f"{whole.seconds / whole.seconds_on_all_threads():.0f}× |",
                flush=True,
            )
            if options.passes:
                print_passes(whole, runs)


if __name__ == "__main__":
    main()
