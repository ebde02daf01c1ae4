"""Labels that choose some of a job's rows: 0 keeps a row, and −1 leaves it out."""

from typing import Any

from flamefold._engine import Array, Rows, namespace


def _masked(values: Array, out: Array, labels: Array, fill: float) -> None:
    out[...] = namespace(values).where(labels >= 0, values, fill)


def masked(vector: Rows, labels: Rows | None, fill: int = 0) -> Rows:
    """A vector with `fill` at the rows that the labels leave out."""
    return vector if labels is None else vector.map(_masked, labels, fill)


def _equals(labels: Array, out: Array, label: int) -> None:
    out[...] = namespace(labels).astype(labels == label, out.dtype)


def having(labels: Rows, label: int, dtype: Any = bool) -> Rows:
    """A flag for each row, which is true or 1 where it has this label."""
    return labels.map(_equals, label, dtype=dtype)


def _reversed(labels: Array, out: Array) -> None:
    out[...] = -1 - labels


def the_others(labels: Rows) -> Rows:
    """The labels that keep the rows which these leave out."""
    return labels.map(_reversed)
