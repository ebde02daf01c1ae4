"""Eigenvalues and eigenvectors of covariance matrices."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flamefold._engine import Array, Rows, device_of, to_host
from flamefold._summaries.moments import Moments, moments, warn_of_noise
from flamefold._summaries.scales import Scaling

#: Mass fractions sum to one, so covariances are singular. Smaller eigenvalues of the correlation
#: matrix, relative to the largest, are round-off. Raising them to this floor, instead of dropping
#: their directions, keeps flags stable and lets a row that breaks the sum stand out.
FLOOR = 1e-7


class Spectrum(NamedTuple):
    """Eigenvalues in descending order, and their eigenvectors in columns."""

    values: np.ndarray
    vectors: np.ndarray


def with_fixed_signs(vectors: np.ndarray) -> np.ndarray:
    """Make each column's largest entry positive, in place: the first of them, on a near tie."""
    high, low = vectors.max(axis=0), vectors.min(axis=0)
    leading, near = high + low, (1 - 1e-6) * np.maximum(high, -low)
    for column in np.flatnonzero(np.minimum(high, -low) >= near):
        leading[column] = vectors[np.argmax(np.abs(vectors[:, column]) >= near[column]), column]
    vectors *= np.where(leading < 0, -1.0, 1.0)
    return vectors


def of_matrix(symmetric: np.ndarray) -> Spectrum:
    values, vectors = np.linalg.eigh(symmetric)
    return Spectrum(np.maximum(values[::-1], 0), with_fixed_signs(vectors[:, ::-1].copy()))


def of_factor(factor: np.ndarray) -> Spectrum:
    """The spectrum of factor.T @ factor, with twice the range of magnitudes of `of_matrix`."""
    _, singular, vectors = np.linalg.svd(factor, full_matrices=False)
    return Spectrum(singular**2, with_fixed_signs(vectors.T))


@dataclass(frozen=True)
class Triangle:
    """The R of the QR factorisation of rows, which merges by factorising again."""

    r: np.ndarray

    @classmethod
    def of(cls, block: Array) -> "Triangle":
        return cls(to_host(device_of(block).triangle(block)))

    def __add__(self, other: "Triangle") -> "Triangle":
        return Triangle.of(np.vstack([self.r, other.r]))


def count_reaching(values: np.ndarray, share: float) -> int:
    """The fewest leading eigenvalues that carry this share of the variance."""
    running = np.cumsum(values)
    return int(np.searchsorted(running, share * running[-1] * (1 - 1e-12))) + 1


def require_two_rows(rows: Rows) -> None:
    if len(rows) < 2:
        raise ValueError(f"{rows.name} must have at least two rows to have a covariance.")


def spread_of(rows: Rows) -> Moments:
    """The crossed moments, for distances that count every varying column in full."""
    require_two_rows(rows)
    summary = moments(rows, cross=True)
    warn_of_noise(rows, summary)
    return summary


def _bessel(summary: Moments) -> float:
    return (summary.count / (summary.count - 1)) ** 0.5


def scaled_spread(summary: Moments, scaling: Scaling) -> tuple[np.ndarray, np.ndarray]:
    """Each scaled column's standard deviation and mean, both times √(n / (n − 1))."""
    bessel = _bessel(summary)
    return (
        summary.std / scaling.scale * bessel,
        (summary.mean - scaling.center) / scaling.scale * bessel,
    )


def scaled_covariance(summary: Moments, scaling: Scaling) -> np.ndarray:
    """X_csᵀ X_cs / (n − 1)"""
    spread, mean = scaled_spread(summary, scaling)
    return summary.correlation * np.outer(spread, spread) + np.outer(mean, mean)


def whitening(summary: Moments) -> np.ndarray:
    """The matrix that turns deviations from the mean into uncorrelated ones of unit variance.

    A constant column is a law like ΣY = 1. It adds nothing for the rows that keep it, and others'
    deviations are measured against its value (1, for zero) and the floor.
    """
    values, vectors = of_matrix(summary.correlation)
    size = np.where(summary.magnitude > 1e-150, summary.magnitude, 1.0)
    spread = np.where(summary.std > 0, summary.std * _bessel(summary), size)
    return vectors / np.sqrt(np.maximum(values, FLOOR * max(values[0], 1))) / spread[:, None]
