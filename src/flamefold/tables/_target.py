"""Reading a target of two classes from a column or from `y`."""

from typing import Any

import numpy as np
import pyarrow as pa

from flamefold._core.wording import listing
from flamefold._engine import Rows, count_labels
from flamefold.tables._frames import Frame, as_frame


def _as_frame(y: Any) -> Frame:
    if isinstance(y, pa.Array | pa.ChunkedArray):
        return as_frame(pa.table({"y": y}))
    if hasattr(y, "categories"):  # a bare pandas Categorical
        y = list(y)
    if isinstance(y, list | tuple | np.ndarray) and np.size(y) == len(y):
        y = y.tolist() if np.ma.isMaskedArray(y) else y  # A masked value becomes None.
        values = np.ravel(y) if isinstance(y, np.ndarray) else np.ravel(np.array(y, object))
        try:
            return as_frame(pa.table({"y": pa.array(values, from_pandas=True)}))
        except pa.ArrowException as error:
            raise ValueError(f"y must hold values of one type: {error}.") from error
    return as_frame(y, "y")


def outcomes_of(frame: Frame, target: str | None, y: Any, positive: Any) -> Rows:
    """0 for a good row, 1 for one without a target, and 2 for a bad one."""
    if target is None:
        if y is None:
            raise ValueError("WeightOfEvidence requires y to be passed, but the target y is None.")
        length, frame = frame.length, _as_frame(y)
        if (shape := (frame.length, len(frame.kinds))) != (length, 1):
            raise ValueError(f"y must be one column of {length} rows, not of shape {shape}.")
        (target,) = frame.kinds
    if positive is None and not set(frame.levels(target, 2) or [None]) <= {0, 1}:
        raise ValueError("positive must name the good value, as the target is not 0/1 or boolean.")
    positive = 1 if positive is None else positive
    outcomes = frame.codes(target, [positive])
    good, _, bad = outcomes.reduce(count_labels, 3)
    if not (good and bad):
        found = frame.levels(target, 1000) or ()
        raise ValueError(
            f"The target needs positive={positive!r} as one class of several"
            + (f", but it has {listing(found)}." if found else ".")
        )
    return outcomes
