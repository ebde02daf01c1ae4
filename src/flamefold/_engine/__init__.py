"""Reduce and map over blocks of rows, wherever those are and whatever runs them."""

from flamefold._engine.columnwise import map_columns
from flamefold._engine.devices import (
    Array,
    accelerated,
    all_finite,
    beside,
    clipped,
    count_equal,
    device_of,
    kernel,
    namespace,
    to_host,
)
from flamefold._engine.dispatch import dispatched
from flamefold._engine.extremes import extremes
from flamefold._engine.faults import NotFinite, NotFiniteError, warn
from flamefold._engine.groups import count_labels, split
from flamefold._engine.inputs import (
    ArrayLike,
    as_integers,
    as_new_rows,
    as_rows,
    as_small,
    as_vector,
    as_weights,
)
from flamefold._engine.options import ReadOnly, choice, integer, number
from flamefold._engine.rates import Work
from flamefold._engine.rows import CHEAP, FIRST_ROW, Rows, tiled
from flamefold._engine.threads import in_parallel

__all__ = [
    "CHEAP",
    "FIRST_ROW",
    "Array",
    "ArrayLike",
    "NotFinite",
    "NotFiniteError",
    "ReadOnly",
    "Rows",
    "Work",
    "accelerated",
    "all_finite",
    "as_integers",
    "as_new_rows",
    "as_rows",
    "as_small",
    "as_vector",
    "as_weights",
    "beside",
    "choice",
    "clipped",
    "count_equal",
    "count_labels",
    "device_of",
    "dispatched",
    "extremes",
    "in_parallel",
    "integer",
    "kernel",
    "map_columns",
    "namespace",
    "number",
    "split",
    "tiled",
    "to_host",
    "warn",
]
