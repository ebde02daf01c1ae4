"""Seeded data for tests."""

from importlib.util import find_spec

import numpy as np


def correlated(rows, width, seed=0):
    """Skewed, positive, correlated columns in different units."""
    rng = np.random.default_rng(seed)
    mixing = np.eye(width) + rng.random((width, width)) / width**0.5
    return rng.gamma(2.0, size=(rows, width)) @ mixing * rng.uniform(0.5, 20, width)


if find_spec("hypothesis"):  # `make check-gpu` does without it.
    from hypothesis import strategies as st

    matrices = st.builds(correlated, st.integers(20, 300), st.integers(1, 7), st.integers(0, 2**32))
