"""Finding rows that lie far from the rest."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from flamefold._core.fitted import Fitted, PerColumn, finite_floats
from flamefold._core.options import Share, list_of, one_of, real
from flamefold._engine import (
    Array,
    ArrayLike,
    Rows,
    as_rows,
    dispatched,
    extremes,
    namespace,
    split,
)
from flamefold._summaries import spectrum
from flamefold._summaries.moments import Moments, matrix_work
from flamefold._summaries.projection import projected_length
from flamefold._summaries.quantiles import quantiles
from flamefold._summaries.scales import Scaling, ScalingName, fit_scaling
from flamefold.preprocess.scoring import MahalanobisScorer

TRIMMING, CLASSIFIER = "MULTIVARIATE TRIMMING", "PC CLASSIFIER"
MAJOR_SHARE, MINOR_SHARE = 0.5, 0.8


@dispatched
def mahalanobis_distance(X: ArrayLike) -> Array:
    """Distance of each row from the mean, measured in the data's own spread.

    It depends neither on units nor on the order of columns, and columns may be constant or sum to
    one. The covariance is over n − 1.
    """
    rows = as_rows(X)
    rows = rows.resident(matrix_work(rows.size, rows.width))
    return MahalanobisScorer(rows).score(rows)


def _pseudo_whitening(spread: Moments, scaling: Scaling) -> np.ndarray:
    """A square root of the pseudo-inverse of the scaled covariance."""
    values, vectors = spectrum.of_matrix(spectrum.scaled_covariance(spread, scaling))
    kept = values > 1e-15 * values[0]
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept]))


def _classifiers(spread: Moments, scaling: Scaling) -> list[np.ndarray]:
    """Whitenings of the major components alone, and of the minor ones."""
    correlated = spectrum.of_matrix(spread.correlation)
    rank = np.count_nonzero(correlated.values > spectrum.FLOOR * correlated.values[0])
    std, mean = spectrum.scaled_spread(spread, scaling)
    size = np.abs([std, mean * (std != 0)]).max() or 1
    if np.allclose(std, size, rtol=1e-14, atol=0) and not mean.any():  # standardised
        values, vectors = correlated
    else:
        factor = (correlated.vectors * np.sqrt(correlated.values)).T * std
        values, vectors = spectrum.of_factor(np.vstack([factor, mean * (std != 0)]) / size)
    major, minor = (spectrum.count_reaching(values, share) for share in (MAJOR_SHARE, MINOR_SHARE))
    whitening = (
        vectors[:, :rank] / np.sqrt(values[:rank]) * ((std != 0) / scaling.scale / size)[:, None]
    )
    return [whitening[:, :major], whitening[:, minor - 1 :]]


def _exceeds(first: Array, out: Array, limits: list[float], *others: Array) -> None:
    beyond = first[:, 0] > limits[0]
    for scores, limit in zip(others, limits[1:], strict=True):
        beyond |= scores[:, 0] > limit
    out[...] = namespace(first).astype(beyond, out.dtype)


def _matrix(name: str, value: Any) -> np.ndarray:
    """Data that does not vary has no components, so the matrix may have no columns."""
    return finite_floats(name, value) if np.size(value) else np.asarray(value)


class OutlierRule(Fitted):
    """A row is an outlier if any of its distances, one for each matrix, is beyond its limit.

    It takes the options of `outlier_detection`, and holds the fitted rows' `own_distances`.
    """

    center: PerColumn
    matrices: Annotated[list[np.ndarray], list_of(_matrix)]
    limits: Annotated[list[float], list_of(real())]
    own_distances: Sequence[Rows] = ()

    def __init__(
        self,
        rows: Rows,
        scaling: str,
        method: str,
        trimming_threshold: float,
        quantile_threshold: float,
        deviations: str,
    ) -> None:
        spread = spectrum.spread_of(rows)
        if method == TRIMMING and deviations == "scaled":
            self.center, self.matrices = spread.mean, [spectrum.whitening(spread)]
        else:
            scales = fit_scaling(rows, spread, scaling, ignored=spread.range == 0)
            if method == TRIMMING:
                self.center, self.matrices = spread.mean, [_pseudo_whitening(spread, scales)]
            else:
                self.center, self.matrices = scales.center, _classifiers(spread, scales)
        self.own_distances = distances = self.distances(rows)
        if method == TRIMMING:
            self.limits = [trimming_threshold * extremes(distances[0].column(0)).maximum]
        else:
            self.limits = [quantiles(each, [quantile_threshold]).item() for each in distances]

    def _finish_restoring(self) -> None:
        fitting = [matrix.shape[:-1] == self.center.shape for matrix in self.matrices]
        if not (all(fitting) and len(fitting) == len(self.limits)):
            raise ValueError("matrices has the wrong shape")

    def distances(self, rows: Rows) -> list[Rows]:
        return [projected_length(rows, self.center, matrix, np.float64) for matrix in self.matrices]

    def flags(self, distances: Sequence[Rows], dtype: Any = np.int8) -> Rows:
        return distances[0].map(_exceeds, self.limits, *distances[1:], row=(), dtype=dtype)


@dispatched
def outlier_detection(
    X: ArrayLike,
    scaling: ScalingName,
    method: Annotated[str, one_of(TRIMMING, CLASSIFIER)] = TRIMMING,
    trimming_threshold: Share = 0.5,
    quantile_threshold: Share = 0.9899,
    verbose: bool = False,
    *,
    deviations: Annotated[str, one_of("scaled", "raw")] = "scaled",
) -> tuple[Array, Array]:
    """Sort the rows into ordinary ones and outliers.

    Flames are far from normally distributed: trimming at the default threshold flags 13 to 19% of
    a clean set of them, and nearly all of a single one. Look at what is flagged before you drop it.

    Args:
        X: Observations in rows, variables in columns.
        scaling: As for `center_scale`. It has no effect on trimming with scaled deviations.
        method: "MULTIVARIATE TRIMMING" goes by the Mahalanobis distance. "PC CLASSIFIER" goes by
            the distances within the major and within the minor principal components.
        trimming_threshold: Trimming flags the rows beyond this share of the largest distance.
        quantile_threshold: The classifier flags the rows beyond this quantile of either distance.
        verbose: Print how many rows are flagged.
        deviations: "raw" makes trimming pair unscaled deviations with the pseudo-inverse of the
            scaled covariance, which depends on units.

    Returns:
        The numbers of the ordinary rows and of the outliers, each in order.
    """
    rows = as_rows(X)
    rows = rows.resident(matrix_work(rows.size, rows.width))
    rule = OutlierRule(rows, scaling, method, trimming_threshold, quantile_threshold, deviations)
    ordinary, outliers = map(rows.caller.export, split(rule.flags(rule.own_distances), 2)[0])
    if verbose:
        count = outliers.shape[0]
        print(f"{method.capitalize()} flags {count} of {len(rows)} rows ({count / len(rows):.2%}).")
    return ordinary, outliers
