"""Clustering rows by the value of one variable.

Bins are closed on the left, and the last also holds the maximum. Each function returns `idx`, each
row's bin, and the k + 1 `borders`. Labels skip empty bins, with a warning.
"""

from typing import Annotated

import numpy as np

from flamefold._core.options import Percentage, Share, whole
from flamefold._engine import (
    Array,
    ArrayLike,
    Rows,
    as_vector,
    dispatched,
    extremes,
    namespace,
    warn,
)
from flamefold._summaries.bins import MOST_BINS, bin_labels
from flamefold._summaries.counts import Counts
from flamefold._summaries.labels import consecutive, label_counts, relabel
from flamefold.preprocess import borders as place

BinCount = Annotated[int, whole(1, MOST_BINS)]


def _if_weighted(labels: Array, out: Array, weights: Array) -> None:
    out[...] = namespace(labels).where(weights > 0, labels, -1)


def occupied_bins(
    vector: Rows, borders: np.ndarray, verbose: bool, weights: Rows | None = None
) -> tuple[Rows, Counts]:
    """Consecutive labels, and the bins that they stand for. Only rows with weight occupy a bin."""
    labels = bin_labels(vector, borders)
    if weights is None:
        labels, occupied = consecutive(labels, out=labels.data)
    else:
        found = label_counts(labels.map(_if_weighted, weights))
        everyone = label_counts(labels).values
        occupied = Counts(found.values[found.values >= 0], found.counts[found.values >= 0])
        places = np.searchsorted(occupied.values, everyone)
        labels = relabel(labels, everyone, np.where(np.isin(everyone, occupied.values), places, -1))
    if empty := len(borders) - 1 - len(occupied):
        warn(
            f"{empty} of {len(borders) - 1} bins are empty, so the others are renumbered from 0 to "
            f"{len(occupied) - 1} and no longer match the borders one to one."
        )
    if verbose:
        for label, (i, count) in enumerate(zip(occupied.values, occupied.counts, strict=True)):
            print(f"Bin {label}: {count} rows from {borders[i]:.6g} to {borders[i + 1]:.6g}")
    return labels, occupied


def _binned(vector: Rows, borders: np.ndarray, verbose: bool) -> tuple[Array, list[float]]:
    return occupied_bins(vector, borders, verbose)[0].result(), borders.tolist()


@dispatched
def variable_bins(var: ArrayLike, k: BinCount, verbose: bool = False) -> tuple[Array, list[float]]:
    """Cut a variable's range into k bins of equal width.

    Returns each row's label, and the borders.
    """
    vector = as_vector(var, "var")
    return _binned(vector, place.equal(extremes(vector), k), verbose)


@dispatched
def predefined_variable_bins(
    var: ArrayLike, split_values: ArrayLike, verbose: bool = False
) -> tuple[Array, list[float]]:
    """Cut a variable's range at the given values, each of which starts a bin."""
    vector = as_vector(var, "var")
    return _binned(vector, place.predefined(extremes(vector), split_values), verbose)


@dispatched
def mixture_fraction_bins(
    Z: ArrayLike, k: BinCount, Z_stoich: Share, verbose: bool = False
) -> tuple[Array, list[float]]:
    """Cut the mixture fraction at `Z_stoich`, and each side into half of the k bins.

    If k is odd, the extra bin goes to the rich side when `Z_stoich` is at most 0.5, and otherwise
    to the lean side.
    """
    vector = as_vector(Z, "Z")
    return _binned(vector, place.lean_and_rich(extremes(vector), k, Z_stoich), verbose)


@dispatched
def zero_neighborhood_bins(
    var: ArrayLike,
    k: BinCount,
    zero_offset_percentage: Percentage = 0.1,
    split_at_zero: bool = False,
    verbose: bool = False,
) -> tuple[Array, list[float]]:
    """Give the values near zero, such as idle source terms, a bin of their own.

    Args:
        var: A vector with values of both signs.
        k: The number of bins in all: at least 3, or 4 with `split_at_zero`. The two outer sides
            share the rest equally, and an odd bin goes to the longer side.
        zero_offset_percentage: How far "near zero" reaches, as a percentage of the range.
        split_at_zero: Make two bins near zero, one for each sign.
        verbose: Print each bin's borders and population.
    """
    vector = as_vector(var, "var")
    borders = place.around_zero(extremes(vector), k, zero_offset_percentage, split_at_zero)
    return _binned(vector, borders, verbose)
