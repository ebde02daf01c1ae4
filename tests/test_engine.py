"""Settings, the choice of a back end, and what importing and installing do."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import flamefold
from flamefold import doctor
from flamefold._core import settings
from flamefold._engine import Work, devices, dispatch
from libraries import blocks_of
from samples import correlated


def test_settings_nest_and_stay_in_their_thread(monkeypatch):
    monkeypatch.setenv("FLAMEFOLD_BACKEND", "CPU")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")

    def current():
        return settings.backend(), settings.threads()

    with flamefold.use(backend="auto"), flamefold.use(threads=7), ThreadPoolExecutor() as pool:
        assert (current(), pool.submit(current).result()) == (("auto", 7), ("cpu", 1))
    assert current() == ("cpu", 1)
    monkeypatch.setenv("FLAMEFOLD_BACKEND", "tpu")
    with pytest.raises(ValueError, match="FLAMEFOLD_BACKEND must be one of"):
        flamefold.center_scale([1, 2], "auto")


def test_without_a_gpu(capsys):
    with patch.object(dispatch, "find_spec", lambda _: None):
        obstacle = dispatch.gpu_obstacle.__wrapped__()
    with patch.object(dispatch, "gpu_obstacle", lambda: obstacle):
        assert dispatch.place_for("a long call", 8, Work(searches=1e15)) is dispatch.Place.HOST
        with flamefold.use(backend="gpu"), pytest.raises(flamefold.GpuError, match="extra cuda12"):
            flamefold.center_scale([1, 2], "auto")
        assert doctor.main() == 0
    assert "GPU: none in use, since cupy and numba_cuda cannot be found" in capsys.readouterr().out


def test_a_matrix_on_disk_with_results_on_disk(tmp_path):
    X = correlated(500, 3)
    expected = (
        flamefold.kernel_density_weights(X),
        flamefold.DensityEstimation(X, 3).average_knn_distance(),
    )
    with (
        h5py.File(tmp_path / "x.h5", "w") as file,
        patch.object(devices, "SCRATCH_BYTES", 1),
        flamefold.use(scratch=tmp_path),
        blocks_of(64),
    ):
        data = file.create_dataset("X", data=X)
        results = (
            flamefold.kernel_density_weights(data),
            flamefold.DensityEstimation(data, 3).average_knn_distance(),
        )
    assert_allclose(results, expected, rtol=1e-13)
    assert isinstance(results[1].base, np.memmap)
    assert [path.name for path in tmp_path.iterdir()] == ["x.h5"]


def test_offsets_beyond_32_bits(tmp_path):
    """Two columns of a sparse file whose rows are 64 MB apart."""
    far = np.memmap(tmp_path / "sparse", np.float32, "w+", shape=(160, 2**24))[:, :: 2**23]
    far[:] = near = correlated(160, 2).astype(np.float32)
    assert_array_equal(flamefold.PCA(far).transform(far), flamefold.PCA(near).transform(near))


def run_python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_large_libraries_are_imported_only_on_need():
    code = "import sys, flamefold; print(*sys.modules); flamefold.PCA([1, 2]); print(*sys.modules)"
    imported, used = (set(line.split()) for line in run_python(code).splitlines())
    never = {"cupy", "numba.cuda", "sklearn", "matplotlib", "pyarrow", "dask"}
    assert not imported & (never | {"numba"})
    assert not used & never


def test_a_callable_without_annotations_can_be_dispatched():
    """Dask's tasks are any callable, such as NumPy's functions."""

    class Doubling:
        def __call__(self, x):
            return 2 * x

    assert dispatch.dispatched(Doubling())(4) == 8
