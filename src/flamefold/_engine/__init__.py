"""Reduce and map over blocks of rows, wherever those are and whatever runs them."""

from flamefold._core.errors import BadValues, NotFiniteError, warn
from flamefold._core.options import choice, integer, number
from flamefold._core.results import ReadOnly
from flamefold._core.threads import by_spans, in_parallel
from flamefold._engine.blocks import FIRST_ROW
from flamefold._engine.devices import (
    Array,
    clipped,
    count_equal,
    device_of,
    namespace,
    require_finite,
    to_device,
    to_host,
)
from flamefold._engine.dispatch import dispatched
from flamefold._engine.extremes import extremes
from flamefold._engine.groups import count_labels, split
from flamefold._engine.inputs import (
    ArrayLike,
    as_integers,
    as_new_rows,
    as_rows,
    as_small,
    as_vector,
    as_weights,
    with_nan_for_gaps,
)
from flamefold._engine.kernels import Kernel, accelerated
from flamefold._engine.rates import Work
from flamefold._engine.rows import Rows, tiled
