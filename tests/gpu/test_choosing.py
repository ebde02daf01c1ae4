"""The doctor, the choice of a device, and what happens when the card fails."""

import json
import logging
from unittest.mock import patch

import pytest
from numpy.testing import assert_allclose

import flamefold
import naive
from flamefold import calibration, cli, doctor
from flamefold._engine import dispatch, rates
from flamefold._summaries import gauss
from libraries import SIMULATED
from samples import correlated

X = correlated(70, 3)


@pytest.fixture(autouse=True)
def _few_rows(monkeypatch):
    monkeypatch.setattr(doctor, "ROWS", 70)
    monkeypatch.setattr(gauss, "MOST_CELLS", 65)
    monkeypatch.setattr(gauss, "CORE", 32)


def test_the_doctor_passes_a_sound_card(gpu, capsys):
    assert cli.main(["doctor"]) == 0
    assert capsys.readouterr().out.count("  ok ") == len(doctor.CHECKS)


def test_the_doctor_reports_a_failing_card(gpu, capsys):
    with patch.object(gpu.kernels, "launching_on", None):
        assert cli.main(["doctor", "--calibrate"]) == 1
    assert "FAILED neighbour distances" in capsys.readouterr().out
    assert rates.measured_rates() is None


def test_calibration_is_kept_and_used(gpu, capsys, monkeypatch):
    monkeypatch.setattr(doctor, "CHECKS", {})
    for name in ("NARROW", "WIDE", "POINTS"):
        monkeypatch.setattr(calibration, name, (88 if SIMULATED else 9000, 2))
    monkeypatch.setattr(calibration, "_first_call_seconds", {"cpu": 0.5, "gpu": 7.5}.get)
    monkeypatch.setattr(calibration.timeit, "repeat", lambda *_, **__: [0.25])
    assert cli.main(["doctor", "--calibrate"]) == 0
    kept = json.loads(rates.rates_file().read_text())
    assert (kept["start"], kept["launches"], rates.measured_rates().start) == (7, 0.25, 7)
    assert cli.main(["doctor"]) == 0
    assert f"Rates: measured, in {rates.rates_file()}" in capsys.readouterr().out


def test_the_cpu_can_work_on_device_data(gpu):
    with flamefold.use(backend="cpu"), patch.object(gpu, "run", None):
        results = [check(gpu.take(X)) for check in list(doctor.CHECKS.values())[:-1]]
    assert all(map(gpu.holds, results))
    assert_allclose(gpu.give(results[1]), naive.mahalanobis(X))


def test_auto_leaves_small_data_where_it_is_and_says_why(gpu, caplog):
    with caplog.at_level(logging.DEBUG, "flamefold"):
        flamefold.mahalanobis_distance(X)
        assert all("on the CPU" in message for message in caplog.messages)
        assert any("s on the CPU against" in message for message in caplog.messages)
        caplog.clear()
        flamefold.mahalanobis_distance(gpu.take(X))
    assert {message.partition(" runs ")[2] for message in caplog.messages} == {"on the GPU"}


def test_auto_gives_back_the_memory_that_it_borrowed(gpu, traffic):
    with (
        patch.object(dispatch, "measured_rates", lambda: rates.Rates(core_search=1.0)),
        patch.object(gpu, "release_memory") as release,
    ):
        moved = traffic(lambda: flamefold.DensityEstimation(X, 3).average_knn_distance())
    assert (moved.sent >= X.nbytes, release.call_count) == (True, 1)
    assert_allclose(moved.result, naive.neighbor_distances(X, 3).mean(1))


OutOfMemoryError = type("OutOfMemoryError", (MemoryError,), {"__module__": "cupy.cuda.memory"})
FAILURES = [
    (
        lambda gpu: patch.object(gpu.xp, "zeros", side_effect=OutOfMemoryError("1 GB")),
        "out of memory.*Free",
    ),
    (
        lambda gpu: patch.object(gpu.kernels, "launching_on", side_effect=TypeError("x")),
        "failed.*cuda12 or cuda13",
    ),
]


@pytest.mark.parametrize(("failure", "message"), FAILURES)
def test_a_failing_gpu_gives_the_cpus_result_and_one_warning(gpu, failure, message):
    with failure(gpu):
        with pytest.warns(UserWarning, match=f"{message}.*CPU instead") as caught:
            weights = flamefold.KernelDensity(gpu.take(X), gpu.take(X)).weights
        with flamefold.use(backend="gpu"), pytest.raises(flamefold.GpuError, match=message):
            flamefold.KernelDensity(X, X)
    assert len(caught) == 1
    assert_allclose(gpu.give(weights)[:, 0], naive.kernel_weights(X))
