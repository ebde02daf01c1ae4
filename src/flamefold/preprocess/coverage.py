"""Drawing rows with unequal chances, to cover a manifold evenly."""

import numpy as np

from flamefold._core.options import Count, Seed
from flamefold._engine import (
    FIRST_ROW,
    Array,
    ArrayLike,
    count_equal,
    dispatched,
    integer,
    namespace,
    split,
)
from flamefold._engine.inputs import as_ratios
from flamefold._summaries.draws import KEYS, as_seed, row_keys
from flamefold._summaries.quantiles import values_at


def _arrival(weights: Array, out: Array, first_row: int, seed: int) -> None:
    """The logarithm of an exponential waiting time whose rate is the row's weight."""
    xp = namespace(weights)
    keys = xp.astype(row_keys(weights, first_row, seed), xp.float64)
    uniform = (keys + 0.5) * ((1 - 2e-16) / KEYS)
    out[:, 0] = xp.log(-xp.log1p(-uniform)) - xp.log(weights)


def _arrived_by(arrivals: Array, out: Array, deadline: float) -> None:
    out[...] = namespace(arrivals).astype(arrivals[:, 0] <= deadline, out.dtype) - 1


@dispatched
def weighted_sample(weights: ArrayLike, n_samples: Count, random_seed: Seed = None) -> Array:
    """Draw rows without replacement, each draw with a chance proportional to the row's weight.

    With `kernel_density_weights`, or the codensity to the power of the manifold's dimension, the
    sample covers the states evenly instead of following the mesh. A row of weight 0 is never drawn.

    Returns:
        The sorted numbers of the rows. A seed gives the same rows on every back end.
    """
    vector = as_ratios(weights)
    most = len(vector) - vector.reduce(count_equal, 0)
    count = integer("n_samples (of the rows with a positive weight)", n_samples, 1, most)
    arrivals = vector.map(_arrival, FIRST_ROW, as_seed(random_seed), row=(1,))
    deadline = values_at(arrivals, None, np.array([[count - 1]])).item()
    labels = arrivals.map(_arrived_by, deadline, row=(), dtype=np.int8)
    return vector.caller.export(split(labels, 1)[0][0])
