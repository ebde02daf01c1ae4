"""Masks of a job's rows, made from its labels, in which 0 keeps a row and −1 leaves it out."""

import numpy as np

from flamefold._engine import Array, Rows, namespace
from flamefold.jobs.job import Job


def _masked(values: Array, out: Array, labels: Array, fill: float) -> None:
    out[...] = namespace(values).where(labels >= 0, values, fill)


def masked(vector: Rows, labels: Rows | None, fill: int = 0) -> Rows:
    """A vector with `fill` at the rows that the labels leave out."""
    return vector if labels is None else vector.map(_masked, labels, fill)


def _is_kept(labels: Array, out: Array) -> None:
    out[...] = namespace(labels).astype(labels >= 0, out.dtype)


def weights_within(job: Job, column: str | None, labels: Rows | None) -> Rows | None:
    """A column's weights or else equal ones, with 0 at the rows that the labels leave out."""
    if column is not None:
        return masked(job.vector(column), labels)
    return None if labels is None else labels.map(_is_kept, dtype=np.int8)
