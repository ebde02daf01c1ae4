"""Seeded inputs for the benchmarks."""

import numpy as np


def size(rows, width=None):
    text = f"{rows:.0e}".replace("e+0", "e")
    return text if width is None else f"{text} × {width}"


def correlated(rows, width):
    """Skewed, correlated columns in different units."""
    rng = np.random.default_rng(0)
    mixing = (np.eye(width) + rng.random((width, width)) / width) * rng.uniform(1, 100, width)
    return rng.gamma(2.0, size=(rows, width)) @ mixing


def cloud(rows, width):
    """Independent normal coordinates: the hardest case for a tree."""
    return np.random.default_rng(0).normal(size=(rows, width))


def manifold(rows, width):
    """Shuffled points on a curved surface of three dimensions, as flame states are."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(rows, 3)) @ rng.normal(size=(3, width))
    points /= 3
    return np.tanh(points, out=points)


def field(rows, width):
    """Smooth variables on a grid, in the grid's order: the easiest case for the peers."""
    rng, axis = np.random.default_rng(0), np.linspace(0, 1, round(rows ** (1 / width)))
    grid = np.stack(np.meshgrid(*[axis] * width, indexing="ij"), axis=-1).reshape(-1, width)
    return sum(
        np.sin(grid @ rng.normal(0, 3, (width, width)) + rng.random(width) * 6) for _ in range(3)
    )
