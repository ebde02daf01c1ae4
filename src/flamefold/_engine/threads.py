"""The engine's threads: a pool for each pass, since one kept across a fork would hang."""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from flamefold._engine import settings

Task = TypeVar("Task")
Result = TypeVar("Result")


def in_parallel(function: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    """The function's results in the order of the tasks, of which only a few are held at a time."""
    threads = min(len(tasks), settings.threads()) if len(tasks) > 1 else 1
    if threads == 1:
        yield from map(function, tasks)
        return
    pool = ThreadPoolExecutor(threads, "flamefold")
    started: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            started.append(pool.submit(function, task))
            if len(started) > 3 * threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


class _SerialBlas:
    """Holds BLAS, whose setting is the whole process's, to one thread while any call needs that.

    Its threads would fight the pool's for the cores, and their number would change the round-off.
    """

    def __init__(self) -> None:
        self._lock, self._holders, self._limit = threading.Lock(), 0, ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limit.enter_context(_controller().limit(limits=1))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limit.close()

    def renew_lock(self) -> None:
        self._lock = threading.Lock()


@functools.cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


serial_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.renew_lock)
