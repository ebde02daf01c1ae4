"""What happens around the kernels. The tests of each call run in the simulator too."""

import logging
from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose

import flamefold
import naive
from flamefold import doctor
from flamefold._summaries import gauss
from flamefold_kernels.cuda import launching
from samples import correlated
from simulator import simulated_gpu

X = correlated(70, 3)


@pytest.fixture
def gpu():
    with simulated_gpu() as gpu:
        yield gpu


# At this size, the summaries of the two left out are as large as the data.
@pytest.mark.parametrize("check", sorted(set(doctor.CHECKS) - {"sampling", "kernel sums"}))
def test_no_rows_go_to_the_host(gpu, check):
    with patch.object(gauss, "MOST_CELLS", 8), patch.object(gauss, "CORE", 2):
        assert gpu.holds(doctor.CHECKS[check](gpu.take(X)))
    assert gpu.largest_download < 20


def test_doctor_streams_host_data_through_every_kernel(gpu, capsys):
    with patch.object(doctor, "ROWS", 70), patch.multiple(gauss, MOST_CELLS=65, CORE=32):
        assert doctor.main() == 0
    assert capsys.readouterr().out.count("  ok ") == len(doctor.CHECKS)


def test_doctor_reports_a_failing_gpu(gpu, capsys):
    with patch.object(doctor, "ROWS", 70), patch.object(launching, "cuda", None):
        assert doctor.main() == 1
    assert "FAILED neighbour distances" in capsys.readouterr().out


def test_the_cpu_can_work_on_device_data(gpu):
    with flamefold.use(backend="cpu"), patch.object(gpu, "run", None):
        results = [check(gpu.take(X)) for check in list(doctor.CHECKS.values())[:-1]]
    assert all(map(gpu.holds, results))
    assert_allclose(gpu.give(results[1]), naive.mahalanobis(X))


def test_auto_leaves_small_host_data_on_the_host_and_says_why(gpu, caplog):
    with caplog.at_level(logging.DEBUG, "flamefold"):
        flamefold.mahalanobis_distance(X)
        assert {message.partition(" runs ")[2][:10] for message in caplog.messages} == {
            "on the CPU"
        }
        flamefold.mahalanobis_distance(gpu.take(X))
    assert caplog.messages[-1].endswith("runs on the GPU: the data is on the GPU")


OutOfMemoryError = type("OutOfMemoryError", (MemoryError,), {"__module__": "cupy.cuda.memory"})
FAILURES = [
    (
        lambda gpu: patch.object(gpu.xp, "zeros", side_effect=OutOfMemoryError("1 GB")),
        "out of memory.*Free",
    ),
    (
        lambda _: patch.object(launching.cuda, "to_device", side_effect=TypeError("x")),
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


def test_duplicates_and_padding_in_the_device_tree(gpu):
    points = np.random.default_rng(0).integers(0, 3, (131, 2)).astype(np.float32)
    found = flamefold.DensityEstimation(gpu.take(points), 17).average_knn_distance()
    assert_allclose(gpu.give(found), naive.neighbor_distances(points, 17).mean(1), rtol=1e-6)
