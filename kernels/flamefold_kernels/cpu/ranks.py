"""The loop behind exact quantiles."""

import numpy as np

from flamefold_kernels.compiling import Array, loop


@loop
def between(x: Array, low: float, high: float, start: int, step: int) -> tuple[Array, Array]:
    """Count the values under `low`, up to `low`, under `high` and up to `high`.

    Also returns those of the places `start::step` whose values are strictly between the two.
    """
    a = b = c = d = 0
    for place in range(len(x)):
        value = x[place]
        a, b, c, d = a + (value < low), b + (value <= low), c + (value < high), d + (value <= high)
    places, count = np.empty(max(c - b, 0) + 1, np.int64), np.uint64(0)
    for place in range(start, len(x), step):
        value = x[np.uint64(place)]
        places[count] = place
        count += np.uint64((value > low) & (value < high))
    return np.array([a, b, c, d]), places[:count]
