"""Statistics of each variable within the bins of another."""

from flamefold._engine import (
    ArrayLike,
    ReadOnly,
    as_rows,
    as_vector,
    as_weights,
    dispatched,
    extremes,
    integer,
)
from flamefold._engine.extremes import Extremes
from flamefold._summaries.binned import binned_moments
from flamefold._summaries.bins import MOST_BINS
from flamefold._summaries.moments import moments
from flamefold.preprocess import borders as place
from flamefold.preprocess.binning import occupied_bins


class ConditionalStatistics(ReadOnly):
    """The mean, extremes and standard deviation of each column, in each occupied bin.

    Args:
        X: Observations in rows, variables in columns.
        conditioning_variable: The vector whose range is cut into bins.
        k: The number of equal bins.
        split_values: Where to cut instead.
        verbose: Print each bin's borders and population.
        weights: How much each row counts; the density gives Favre statistics. A row of weight 0
            sets no border and is not counted; its label is −1 unless other rows occupy its bin.

    Attributes:
        idx: Each row's bin, counting the occupied ones only.
        borders: The borders of all the bins.
        centroids, counts: The middle and the number of rows of each occupied bin.
        conditional_mean, conditional_minimum, conditional_maximum, conditional_standard_deviation:
            One row for each occupied bin, and one column for each of X.
        variable_names: The names of those columns, if they had any.
    """

    @dispatched
    def __init__(
        self,
        X: ArrayLike,
        conditioning_variable: ArrayLike,
        k: int = 20,
        split_values: ArrayLike | None = None,
        verbose: bool = False,
        *,
        weights: ArrayLike | None = None,
    ) -> None:
        rows = as_rows(X)
        vector = as_vector(conditioning_variable, "conditioning_variable", length=len(rows))
        if (weights := as_weights(weights, rows)) is None:
            span = extremes(vector)
        else:
            weighted = moments(vector.as_column(), weights)
            span = Extremes(weighted.minimum.item(), weighted.maximum.item())
        if split_values is None:
            borders = place.equal(span, integer("k", k, 1, MOST_BINS))
        else:
            borders = place.predefined(span, split_values)
        labels, occupied = occupied_bins(vector, borders, verbose, weights)
        summary = binned_moments(rows, labels, len(occupied), weights)
        self.idx = rows.caller.export(labels.data)
        self.borders: list[float] = borders.tolist()
        self.centroids: list[float] = (borders[:-1] / 2 + borders[1:] / 2)[occupied.values].tolist()
        self.counts = rows.caller.copy(occupied.counts)
        self.conditional_mean = rows.caller.copy(summary.mean)
        self.conditional_minimum = rows.caller.copy(summary.minimum)
        self.conditional_maximum = rows.caller.copy(summary.maximum)
        self.conditional_standard_deviation = rows.caller.copy(summary.std)
        self.variable_names = rows.names
