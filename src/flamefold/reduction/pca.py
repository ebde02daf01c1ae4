"""Principal component analysis of centred and scaled data."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from flamefold._engine import (
    Array,
    ArrayLike,
    ReadOnly,
    Rows,
    as_new_rows,
    as_rows,
    as_weights,
    dispatched,
    to_host,
)
from flamefold._engine.callers import NUMPY
from flamefold._summaries import spectrum
from flamefold._summaries.moments import (
    Moments,
    matrix_work,
    moments,
    require_crossable,
    warn_of_noise,
)
from flamefold._summaries.projection import project
from flamefold._summaries.scales import Scaling, fit_scaling, scaling_name
from flamefold._summaries.stored import stored_array, stored_names
from flamefold.reduction.components import count_components, find_components
from flamefold.reduction.errors import projected, r_squared, squared_errors, unit_of


def _squared_errors(
    block: Array, center: np.ndarray, forth: np.ndarray, back: np.ndarray, unit: np.ndarray
) -> np.ndarray:
    origin = np.zeros(len(forth))
    rebuilt = projected(projected(block, center, forth, origin), origin, back, center)
    return squared_errors(rebuilt, block, unit)[0]


class PCA(ReadOnly):
    """The directions in which centred and scaled data varies most.

    Args:
        X: Observations in rows, variables in columns. There may be more columns than rows.
        scaling: As for `center_scale`.
        n_components: How many components to keep: a count, 0 for all, a share of the variance
            between 0 and 1, or "kaiser" for those whose eigenvalue is above the mean, which for
            standardised data is the correlation matrix's 1. It can be set later.
        use_eigendec: False takes a slower QR factorisation, which resolves eigenvalues down to
            1e-24 of the largest instead of 1e-16.
        nocenter: Only scale.
        weights: How much each row counts in the centres, the scales and the covariance.

    Attributes:
        n_variables, variable_names: The number of columns of X, and their names if it had any.
    """

    @dispatched
    def __init__(
        self,
        X: ArrayLike,
        scaling: str = "std",
        n_components: int | float | str = 0,
        use_eigendec: bool = True,
        nocenter: bool = False,
        *,
        weights: ArrayLike | None = None,
    ) -> None:
        rows, scaling = as_rows(X), scaling_name(scaling)
        weights = as_weights(weights, rows)
        spectrum.require_two_rows(rows)
        rows = rows.resident(matrix_work(rows.size, min(rows.width, len(rows)) / 2))
        summary = moments(rows, weights, cross=rows.width <= len(rows))
        self._scaling = fit_scaling(rows, summary, scaling, nocenter, weights)
        warn_of_noise(rows, summary)
        self._spectrum = find_components(rows, weights, summary, self._scaling, not use_eigendec)
        self._summary, self._caller, self.variable_names = summary, rows.caller, rows.names
        self._probe = _some_rows(rows.at_home())
        self._training: tuple[Rows, Rows | None] | None = (
            rows.at_home(),
            weights and weights.at_home(),
        )
        self.scaling, self.n_variables = scaling, rows.width
        self.n_components = n_components
        self.n_components_init = self.n_components

    @property
    def n_components(self) -> int:
        """How many components are kept."""
        return self._kept

    @n_components.setter
    def n_components(self, wanted: int | float | str) -> None:
        values = self._spectrum.values  # Wide data has further eigenvalues, which are zero.
        self._kept = count_components(wanted, values, values.sum() / self.n_variables)

    @property
    def X_center(self) -> Array:
        return self._caller.copy(self._scaling.center)

    @property
    def X_scale(self) -> Array:
        return self._caller.copy(self._scaling.scale)

    @property
    def S(self) -> Array:
        """The covariance matrix, X_csᵀ X_cs / (n − 1)."""
        if self._summary.crossed:
            return self._caller.copy(spectrum.scaled_covariance(self._summary, self._scaling))
        require_crossable("X", self.n_variables)
        values, vectors = self._spectrum
        return self._caller.export((vectors * values) @ vectors.T)

    @property
    def A(self) -> Array:
        """All the eigenvectors, in columns. The largest entry of each is positive."""
        return self._caller.copy(self._spectrum.vectors)

    @property
    def eigenvalues(self) -> Array:
        """All the eigenvalues, largest first."""
        return self._caller.copy(self._spectrum.values)

    @property
    def L(self) -> Array:
        """Each component's share of the variance."""
        return self._caller.copy(self._spectrum.values / self._spectrum.values.sum())

    @property
    def loadings(self) -> Array:
        """The correlation of each variable (rows) with each kept component (columns)."""
        return self._caller.copy(self._loadings())

    @property
    def tqj(self) -> Array:
        """The share of each variable's variance that each kept component carries."""
        return self._caller.copy(self._loadings() ** 2)

    @property
    def tq(self) -> Array:
        """The share of each variable's variance that the kept components carry together."""
        return self._caller.copy(np.sum(self._loadings() ** 2, axis=1))

    @property
    def X_cs(self) -> Array:
        """The centred and scaled data. It is computed on first use, from X as it is then."""
        return self._scaled

    @cached_property
    @dispatched
    def _scaled(self) -> Array:
        if self._training is None:
            raise ValueError("X_cs is gone: a saved PCA does not keep the rows it was fitted on.")
        original, weights = self._training
        rows = original.resident()
        if _some_rows(original) != self._probe or not _agree(moments(rows, weights), self._summary):
            raise ValueError("X has changed since this PCA was fitted, so X_cs cannot be computed.")
        return self._scaling.apply(rows).result()

    def _loadings(self) -> np.ndarray:
        values, vectors = self._spectrum
        spread = np.hypot(*spectrum.scaled_spread(self._summary, self._scaling))
        sizes = vectors[:, : self._kept] * np.sqrt(values[: self._kept])
        return sizes / np.where(spread > 0, spread, np.inf)[:, None]

    def linear_maps(self, kept: int) -> tuple[np.ndarray, np.ndarray]:
        """The NumPy matrices from X − X_center to the first scores, and from those back."""
        vectors, scale = self._spectrum.vectors[:, :kept], self._scaling.scale
        return vectors / scale[:, None], vectors.T * scale

    def _center(self, nocenter: bool) -> np.ndarray:
        return np.zeros(self.n_variables) if nocenter else self._scaling.center

    @dispatched
    def transform(self, X: ArrayLike, nocenter: bool = False) -> Array:
        """Scores on the kept components. Source terms need `nocenter=True`."""
        center = self._center(nocenter)
        rows = as_new_rows(X, self.n_variables, self.variable_names, center)
        rows = rows.resident(matrix_work(rows.size, self._kept))
        return project(rows, center, self.linear_maps(self._kept)[0]).result()

    @dispatched
    def reconstruct(self, scores: ArrayLike, nocenter: bool = False) -> Array:
        """The variables, in their own units, from scores on the first few components."""
        rows, most = as_rows(scores, "scores"), len(self._spectrum.values)
        if rows.width > most:
            raise ValueError(f"scores must have at most {most} columns, not {rows.width}.")
        back = self.linear_maps(rows.width)[1]
        rows = rows.resident(matrix_work(rows.size, self.n_variables))
        return project(rows, np.zeros(rows.width), back, self._center(nocenter)).result()

    @dispatched
    def calculate_r2(self, X: ArrayLike) -> Array:
        """Each variable's R² when X is rebuilt from the kept components.

        A variable that is constant in X gets 1 if it comes back unchanged, and otherwise 0.
        """
        rows = as_new_rows(X, self.n_variables, self.variable_names, self._scaling.center)
        rows = rows.resident(matrix_work(rows.size, 2 * self._kept))
        return rows.caller.copy(r_squared(*self._errors(rows))[0])

    def _errors(self, rows: Rows) -> tuple[np.ndarray, Moments, np.ndarray]:
        """The squared errors of the rebuilt rows, the rows' moments, and the errors' units."""
        summary, maps = moments(rows), (matrix.T.copy() for matrix in self.linear_maps(self._kept))
        size = np.maximum(summary.magnitude, np.abs(self._scaling.scale))
        unit = unit_of(np.where(summary.std > 0, summary.std, size))
        return rows.reduce(_squared_errors, self._scaling.center, *maps, unit), summary, unit

    def _overall_r2(self, rows: Rows) -> float | None:
        """R² of all the scaled variables together, or None if the rows do not vary."""
        squares, summary, unit = self._errors(rows)
        error = r_squared(squares, summary, unit)[1] / unit / self._scaling.scale
        spread = math.hypot(*summary.std / self._scaling.scale)
        ratio = math.hypot(*error) / spread if spread else None
        return None if ratio is None else 1 - ratio * ratio

    def _state(self) -> dict[str, Any]:
        return {
            "names": self.variable_names,
            "scaling": self.scaling,
            "n_components": self.n_components,
            "n_components_init": self.n_components_init,
            "center": self._scaling.center,
            "scale": self._scaling.scale,
            "eigenvalues": self._spectrum.values,
            "eigenvectors": self._spectrum.vectors,
            "moments": self._summary.state(),
        }

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        self, width, count = cls.__new__(cls), len(state["center"]), len(state["eigenvalues"])
        self._scaling = Scaling(*(stored_array(state, k, (width,)) for k in ("center", "scale")))
        self._spectrum = spectrum.Spectrum(
            stored_array(state, "eigenvalues", (count,)),
            stored_array(state, "eigenvectors", (width, count)),
        )
        self._summary = Moments.restore(state["moments"], width)
        self._caller, self._training, self.variable_names = NUMPY, None, stored_names(state, width)
        self.scaling, self.n_variables = scaling_name(state["scaling"]), width
        self.n_components = state["n_components"]
        self.n_components_init = int(state["n_components_init"])
        return self


def _some_rows(rows: Rows) -> bytes:
    """A few values from all over an array in memory, since moments do not show a shuffle."""
    if rows.lazy or not hasattr(rows.data, "T"):
        return b""
    return to_host(rows.data[:: max(len(rows) // 16, 1), 0]).tobytes()


def _agree(now: Moments, then: Moments) -> bool:
    tolerance = 1e-11 * then.std + 1e-15 * then.magnitude
    return all(
        bool(np.all(np.abs(getattr(now, name) - getattr(then, name)) <= tolerance))
        for name in ("mean", "std", "minimum", "maximum")
    )
