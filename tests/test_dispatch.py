"""Where `auto` works, on a card that is only described."""

import json
import os
import sys
from dataclasses import asdict
from types import ModuleType, SimpleNamespace
from unittest.mock import patch

import distributed
import pytest

import flamefold
from flamefold._engine import Work, devices, dispatch, rates
from flamefold._engine.dispatch import Place
from flamefold._neighbors.trees import search_work
from flamefold._summaries.moments import matrix_work
from flamefold.jobs import cluster

SEARCH = 24 * 5 * 10**7, search_work(5 * 10**7, 3, 10)
SMALL_SEARCH = 24 * 10**7, search_work(10**7, 3, 10)
SCALING = 88 * 10**8, Work(values=33 * 10**8)
COVARIANCE = 16 * 10**10, matrix_work(2 * 10**10, 1000)


def place(task, threads=8, free=80e9, slowdown=1.0, started=False, backend="auto"):
    card = SimpleNamespace(has_room=lambda size: size < free, float64_slowdown=lambda: slowdown)
    if started:
        card.kernels = None
    with (
        patch.object(devices, "gpu", card),
        patch.object(dispatch, "gpu_obstacle", lambda: None),
        flamefold.use(backend, threads),
    ):
        return dispatch.place_for("a task", *task)


@pytest.mark.parametrize(
    ("task", "conditions", "expected"),
    [
        (SEARCH, {}, Place.CARD),
        (SEARCH, {"slowdown": 32}, Place.CARD),
        (SEARCH, {"threads": 128}, Place.HOST),
        (SEARCH, {"free": 4e9}, Place.HOST),
        (SEARCH, {"backend": "cpu"}, Place.HOST),
        (SMALL_SEARCH, {}, Place.HOST),
        (SMALL_SEARCH, {"started": True}, Place.CARD),
        (SCALING, {}, Place.HOST),
        (SCALING, {"started": True}, Place.HOST),
        (SCALING, {"backend": "gpu"}, Place.CARD),
        (SCALING, {"backend": "gpu", "free": 10e9}, Place.STREAMED),
        (COVARIANCE, {}, Place.STREAMED),
        (COVARIANCE, {"slowdown": 32}, Place.HOST),
    ],
)
def test_the_place(task, conditions, expected):
    assert place(task, **conditions) is expected


def test_measured_rates_replace_the_defaults():
    rates.keep_rates(rates.Rates(start=99.0))
    assert place(SEARCH) is Place.HOST


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", '{"start": "soon"}', json.dumps(asdict(rates.Rates(start=-1.0)))]
)
def test_a_bad_file_of_rates_is_passed_over(text):
    rates.rates_file().write_text(text)
    assert rates.measured_rates() is None


def test_cuda_is_not_started_for_work_that_cannot_repay_it():
    with patch.object(dispatch, "gpu_obstacle", None), flamefold.use(threads=8):
        assert dispatch.place_for("a task", *SCALING) is Place.HOST


@pytest.mark.parametrize("module", ["cupy", "dask.array"])
def test_a_library_that_another_thread_is_importing(module):
    with patch.dict(sys.modules, {module: ModuleType(module)}):
        assert flamefold.center_scale([1, 3], "auto")[0].tolist() == [-1, 1]


@pytest.mark.parametrize(
    ("allowed", "expected"), [(None, ["0", "0", "1"]), ("5,GPU-a", ["5", "5", "GPU-a"])]
)
def test_each_local_worker_gets_its_own_card(tmp_path, monkeypatch, allowed, expected):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if allowed:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", allowed)
    monkeypatch.setattr(dispatch, "gpu_obstacle", lambda: None)
    monkeypatch.setattr(devices.gpu, "cards", lambda: ["one", "another"])
    with flamefold.use("gpu"), cluster.connected(None, None, 3, 10**9, tmp_path) as client:
        assert isinstance(client, distributed.Client)
        client.wait_for_workers(3)
        assert sorted(client.run(os.getenv, "CUDA_VISIBLE_DEVICES").values()) == expected
