"""Fixtures that run a test on every array library, and with any size of block."""

import os

import pytest
from hypothesis import HealthCheck, settings

from flamefold.datasets import h2_flamelets
from libraries import LIBRARIES

os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(params=LIBRARIES, ids=lambda library: library.name)
def on(request):
    """`on(function)(...)` calls with arrays of one library, and returns NumPy arrays."""
    with request.param.active():
        yield request.param


@pytest.fixture(scope="session")
def flames():
    return h2_flamelets()
