"""The one pool of threads, and keeping BLAS's own out of their way."""

import functools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import suppress
from contextvars import Context, ContextVar, copy_context
from itertools import islice
from queue import SimpleQueue
from typing import Any, TypeVar

from flamefold._core import settings

Task = TypeVar("Task")
Result = TypeVar("Result")

_pools: dict[int, "_Pool"] = {}
_stops: ContextVar[tuple[threading.Event, ...]] = ContextVar("flamefold stops", default=())


def abandoned() -> bool:
    """Whether this task's result is no longer wanted. A long task asks now and then."""
    return any(stop.is_set() for stop in _stops.get())


class _Job:
    """A call that the first thread to come makes, with the settings of the thread that asked.

    A busy pool may keep a finished job in its queue for long, so the job lets go of its arrays.
    """

    def __init__(self, context: Context, function: Callable[[Any], Any], task: Any) -> None:
        self._call: Any = functools.partial(context.run, function, task)
        self._running = threading.Lock()
        self._result: Any = None
        self._error: BaseException | None = None

    @property
    def is_done(self) -> bool:
        return self._call is None

    def run(self, wait: bool = False) -> None:
        """Make the call, unless another thread has begun it. Then `wait` for that, or return."""
        if not self._running.acquire(wait):
            return
        try:
            if call := self._call:
                self._result = call()
        except BaseException as error:
            self._error = error
            if not isinstance(error, Exception):  # Ctrl-C does not wait for its turn.
                raise
        finally:
            self._call = None
            self._running.release()

    def cancel(self) -> None:
        self._call = None

    def take_result(self) -> Any:
        if self._error:
            raise self._error
        result, self._result = self._result, None
        return result


class _Pool:
    """Threads that run the jobs in a queue.

    `ThreadPoolExecutor` holds the GIL several times as long for each, which many cores would feel.
    """

    def __init__(self, size: int) -> None:
        self.queue: SimpleQueue[_Job | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        with suppress(RuntimeError):  # Python is exiting, or the system allows no more threads.
            for number in range(size):
                thread = threading.Thread(None, self._work, f"flamefold_{number}", daemon=True)
                thread.start()
                self._threads.append(thread)

    def _work(self) -> None:
        while job := self.queue.get():
            with suppress(BaseException):  # The job keeps it for the thread that asked.
                job.run()
            del job  # Its result or its error may hold a large array.

    def stop(self) -> None:
        for _ in self._threads:
            self.queue.put(None)
        for thread in self._threads:
            thread.join()


def _pool_of(size: int) -> _Pool:
    if (pool := _pools.get(size)) is None:
        pool = _pools.setdefault(size, new := _Pool(size))
        if pool is not new:  # Another thread was quicker.
            new.stop()
    return pool


def in_parallel(
    function: Callable[[Task], Result], tasks: Iterable[Task], *, most_held: int = sys.maxsize
) -> Iterator[Result]:
    """The function's results in the order of the tasks, of which only a few are held at a time.

    The calling thread works too, so a pass never waits for a thread to wake or to become free.
    `most_held` limits the results that are made ahead of their turn, for when they are large.
    """
    others = 0 if isinstance(tasks, Sized) and len(tasks) < 2 else settings.threads() - 1
    if not others:
        yield from map(function, tasks)
        return
    queue, stop, context = _pool_of(others).queue, threading.Event(), copy_context()
    context.run(_stops.set, (*_stops.get(), stop))
    jobs = (_Job(context.copy(), function, task) for task in tasks)
    ahead: deque[_Job] = deque()
    untried: deque[_Job] = deque()  # This thread tries each job once, however many are ahead.
    try:
        while True:
            for job in islice(jobs, min(4 * (others + 1), most_held) - len(ahead)):
                ahead.append(job)
                untried.append(job)
                if len(ahead) > 1:  # The first is this thread's.
                    queue.put(job)
            if not ahead:
                return
            while untried and (untried[0] is ahead[0] or not ahead[0].is_done):
                untried.popleft().run()
            ahead[0].run(wait=True)
            yield ahead.popleft().take_result()
    finally:
        stop.set()
        for job in ahead:
            job.cancel()
        for job in ahead:
            job.run(wait=True)


def by_spans(function: Callable[[slice], Result], count: int, size: int) -> list[Result]:
    """The function's results for consecutive runs of `size` rows out of `count`, on all threads."""
    spans = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    return list(in_parallel(function, spans))


def _stop_pools() -> None:
    """A child would wait for ever for threads that it does not inherit."""
    while _pools:
        _pools.popitem()[1].stop()


class _SerialBlas:
    """Holds BLAS, whose setting is the whole process's, to one thread while any call needs that.

    Its threads would fight the pool's for the cores, and their number would change the round-off.
    """

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0
        self._before: list[tuple[Any, int]] = []

    @functools.cached_property
    def _libraries(self) -> list[Any]:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas").lib_controllers

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._before = [(blas, blas.num_threads) for blas in self._libraries]
                for blas in self._libraries:
                    blas.set_num_threads(1)
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                for blas, threads in self._before:
                    blas.set_num_threads(threads)

    def renew_lock(self) -> None:
        self._lock = threading.Lock()


serial_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_stop_pools, after_in_child=serial_blas.renew_lock)
    os.register_at_fork(after_in_child=_pools.clear)  # Another thread may have started one since.
