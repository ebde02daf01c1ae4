"""Seeded data for tests."""

import numpy as np
from hypothesis import strategies as st


def correlated(rows, width, seed=0):
    """Skewed, positive, correlated columns in different units."""
    rng = np.random.default_rng(seed)
    mixing = np.eye(width) + rng.random((width, width)) / width**0.5
    return rng.gamma(2.0, size=(rows, width)) @ mixing * rng.uniform(0.5, 20, width)


matrices = st.builds(correlated, st.integers(20, 300), st.integers(1, 7), st.integers(0, 2**32))
