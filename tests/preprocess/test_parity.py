"""What PCAfold 2.2.0 returns for 501 rows of the H2 flames. Each key is the call that gave it."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import flamefold

with np.load(Path(__file__).with_name("pcafold_reference.npz")) as file:
    REFERENCE = dict(file)
INPUTS = {name: REFERENCE.pop(name) for name in ("X", "S", "Z", "Z_stoich", "idx")}


def test_all_calls_are_there():
    assert len(REFERENCE) == 111


@pytest.mark.parametrize("call", REFERENCE)
def test_agrees_with_pcafold(on, call):
    if on.name == "simulator":
        pytest.skip("too slow there")
    names = {name: on(getattr(flamefold, name)) for name in flamefold.__all__}
    expected, rtol = REFERENCE[call], 1e-5 if "neighbor_density" in call else 1e-7
    got = np.asarray(eval(call, names | INPUTS))
    assert got.shape == expected.shape
    assert_allclose(got, expected, rtol=rtol, atol=1e-11 * np.abs(expected).max())
