from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from flamefold._engine import as_rows, as_weights
from flamefold._summaries import quantiles
from flamefold._summaries.present import present_quantiles
from libraries import blocks_of

KINDS = {
    "skewed": lambda rng, n: rng.lognormal(0, 8, n),
    "sorted": lambda rng, n: np.sort(rng.normal(size=n)),
    "few values": lambda rng, n: rng.integers(0, 3, n) * 1.0,
    "mostly equal": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.1),
    "periodic": lambda rng, n: np.arange(n) % 40 + rng.random(n),
}


@pytest.mark.parametrize("kind", KINDS)
@given(st.integers(1, 40_000), st.floats(0, 1), st.sampled_from([np.float32, np.float64]))
def test_quantiles_and_weighted_medians_are_exact(kind, n, share, dtype):
    rng = np.random.default_rng(n)
    x = KINDS[kind](rng, n).astype(dtype)
    repeats = rng.integers(0, 3, n) ** 3 + (np.arange(n) == 0)
    rows, exact = as_rows(x), x.astype(np.float64)
    with patch.multiple(quantiles, SAMPLE=500, WHOLE=0), blocks_of(4000):
        got = quantiles.quantiles(rows, [0, share, 1])
        middle = quantiles.median(rows, as_weights(repeats, rows), repeats.sum())
    assert_allclose(got[:, 0], np.quantile(exact, [0, share, 1]), rtol=1e-9)
    assert_allclose(middle, np.median(np.repeat(exact, repeats)), rtol=1e-14)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("gaps", [0, 0.05, 0.999])
def test_many_columns_with_gaps_and_infinities(order, gaps):
    rng = np.random.default_rng(0)
    X = np.array([make(rng, 30_011) for make in KINDS.values()]).T.copy(order)
    X[rng.random(X.shape) < gaps], X[:2, 0] = np.nan, (-np.inf, np.inf)
    with blocks_of(7001):
        found = present_quantiles(as_rows(X), [0.1, 0.5, 0.9])
    assert_allclose(found, np.nanquantile(X, [0.1, 0.5, 0.9], axis=0).T, rtol=1e-12)
