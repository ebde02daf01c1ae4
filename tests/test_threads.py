"""The engine's pool."""

import os
import threading
import time
import weakref

import numpy as np
import pytest

import flamefold
from flamefold._core import settings
from flamefold._core.threads import abandoned
from flamefold._engine import in_parallel


@pytest.fixture(autouse=True)
def three_threads():
    with flamefold.use(threads=3):
        yield


def test_all_the_threads_work_with_the_callers_settings():
    meeting = threading.Barrier(3, timeout=60)

    def meet(task):
        meeting.wait()
        return task, settings.threads()

    assert list(in_parallel(meet, range(3))) == [(0, 3), (1, 3), (2, 3)]


def test_passes_nest_and_keep_their_order():
    def row(i):
        return list(in_parallel(lambda j: 40 * i + j, range(40)))

    assert np.ravel(list(in_parallel(row, range(40)))).tolist() == list(range(1600))


def test_a_stream_of_tasks_is_read_only_a_little_ahead():
    drawn = []
    tasks = (drawn.append(task) or task for task in range(50))
    for result in in_parallel(abs, tasks, most_held=2):
        assert len(drawn) <= result + 2
    assert result == 49


def test_a_busy_pool_keeps_no_result_alive():
    meeting, finished = threading.Barrier(3, timeout=60), threading.Event()

    def work(task):
        meeting.wait()
        if task:
            return finished.wait(60)
        results = [weakref.ref(result) for result in in_parallel(np.ones, range(40))]
        alive = [result() is not None for result in results]
        finished.set()
        return alive

    assert next(in_parallel(work, range(3))) == [False] * 40


def test_the_first_error_is_raised_and_later_tasks_never_start():
    started = []

    def fail(task):
        started.append(task)
        if task >= 5:
            raise ValueError(task)

    with pytest.raises(ValueError, match=r"^5$"):
        list(in_parallel(fail, range(1000)))
    assert len(started) < 20


@pytest.mark.filterwarnings("ignore:.*fork")  # Other libraries leave threads.
def test_a_fork_finds_no_thread_and_no_array_left():
    X = np.ones(10)
    alive = weakref.ref(X)
    assert list(in_parallel(np.sum, [X] * 9)) == [10] * 9
    del X
    if not (child := os.fork()):
        os._exit(sum(in_parallel(abs, range(-3, 0))))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 6
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("flamefold")]
    assert alive() is None


def test_ctrl_c_is_passed_on_at_once_and_tells_the_other_tasks_to_stop():
    caller, started, waiting = threading.current_thread(), [], threading.Event()

    def work(task):
        started.append(task)
        if threading.current_thread() is not caller:
            waiting.set()
            while not abandoned():
                time.sleep(0.001)
            return
        waiting.wait(60)
        if task:  # The first ends well, so that an earlier task is still running at the signal.
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(in_parallel(work, range(99)))
    assert len(started) < 9
    assert not abandoned()
