"""Fixtures that run a test on every array library, and with any size of block."""

import os
from importlib.util import find_spec

import pytest

from flamefold._engine.rates import measured_rates
from flamefold.datasets import h2_flamelets
from libraries import LIBRARIES

os.environ.setdefault("MPLBACKEND", "Agg")
if find_spec("hypothesis"):  # `make check-gpu` does without it.
    from hypothesis import HealthCheck, settings

    settings.register_profile(
        "seeded",
        derandomize=True,
        deadline=None,
        database=None,
        max_examples=25,
        suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
    )
    settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _default_rates(tmp_path_factory, monkeypatch):
    """No test reads or replaces the rates that were measured on this machine."""
    unused = tmp_path_factory.getbasetemp() / f"rates-{os.urandom(8).hex()}.json"
    monkeypatch.setenv("FLAMEFOLD_RATES", str(unused))
    measured_rates.cache_clear()


@pytest.fixture(params=LIBRARIES, ids=lambda library: library.name)
def on(request):
    """`on(function)(...)` calls with arrays of one library, and returns NumPy arrays."""
    with request.param.active():
        yield request.param


@pytest.fixture(scope="session")
def flames():
    return h2_flamelets()
