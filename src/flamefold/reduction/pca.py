"""Principal component analysis of centred and scaled data."""

import math
from functools import cached_property
from typing import Annotated

import numpy as np

from flamefold._core.fitted import ColumnNames, Fitted, PerColumn, State, finite_floats
from flamefold._core.options import Count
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
from flamefold._summaries.scales import Scaling, ScalingName, fit_scaling
from flamefold.reduction.components import ComponentCount, count_components, find_components
from flamefold.reduction.errors import projected, r_squared, squared_errors, unit_of


def _squared_errors(
    block: Array, center: np.ndarray, forth: np.ndarray, back: np.ndarray, unit: np.ndarray
) -> np.ndarray:
    origin = np.zeros(len(forth))
    rebuilt = projected(projected(block, center, forth, origin), origin, back, center)
    return squared_errors(rebuilt, block, unit)[0]


class PCA(Fitted, ReadOnly):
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

    variable_names: ColumnNames
    scaling: ScalingName
    n_components_init: Count
    _n_components: Count
    _center: PerColumn
    _scale: PerColumn
    _eigenvalues: Annotated[np.ndarray, finite_floats, "components"]
    _eigenvectors: Annotated[np.ndarray, finite_floats, "columns", "components"]
    _moments: Annotated[Moments, Moments.restore]
    _also_shown = ("n_variables", "n_components")

    @dispatched
    def __init__(
        self,
        X: ArrayLike,
        scaling: ScalingName = "std",
        n_components: ComponentCount = 0,
        use_eigendec: bool = True,
        nocenter: bool = False,
        *,
        weights: ArrayLike | None = None,
    ) -> None:
        rows = as_rows(X)
        weights = as_weights(weights, rows)
        spectrum.require_two_rows(rows)
        rows = rows.resident(matrix_work(rows.size, min(rows.width, len(rows)) / 2))
        summary = moments(rows, weights, cross=rows.width <= len(rows))
        scales = fit_scaling(rows, summary, scaling, nocenter, weights)
        warn_of_noise(rows, summary)
        found = find_components(rows, weights, summary, scales, not use_eigendec)
        self._center, self._scale, self._moments = scales.center, scales.scale, summary
        self._eigenvalues, self._eigenvectors = found
        self._caller, self._sample = rows.caller, _some_rows(rows.at_home())
        self._weights = None if weights is None else weights.at_home()
        self._training: Rows | None = rows.at_home()
        self.variable_names, self.scaling = rows.names, scaling
        self.n_components = n_components
        self.n_components_init = self.n_components

    def _state(self) -> State:
        return super()._state() | {"moments": self._moments.state()}

    def _finish_restoring(self) -> None:
        self._caller, self._training = NUMPY, None
        if self._moments.mean.shape != self._center.shape or self.n_components > len(self.L):
            raise ValueError("the moments or the count of components do not match the eigenvectors")

    @property
    def _scaling(self) -> Scaling:
        return Scaling(self._center, self._scale)

    @property
    def n_variables(self) -> int:
        return len(self._center)

    @property
    def n_components(self) -> int:
        """How many components are kept."""
        return self._n_components

    @n_components.setter
    def n_components(self, wanted: int | float | str) -> None:
        values = self._eigenvalues  # Wide data has further eigenvalues, which are zero.
        self._n_components = count_components(wanted, values, values.sum() / self.n_variables)

    @property
    def X_center(self) -> Array:
        return self._caller.copy(self._center)

    @property
    def X_scale(self) -> Array:
        return self._caller.copy(self._scale)

    @property
    def S(self) -> Array:
        """The covariance matrix, X_csᵀ X_cs / (n − 1)."""
        if self._moments.crossed:
            return self._caller.copy(spectrum.scaled_covariance(self._moments, self._scaling))
        require_crossable("X", self.n_variables)
        return self._caller.export((self._eigenvectors * self._eigenvalues) @ self._eigenvectors.T)

    @property
    def A(self) -> Array:
        """All the eigenvectors, in columns. The largest entry of each is positive."""
        return self._caller.copy(self._eigenvectors)

    @property
    def eigenvalues(self) -> Array:
        """All the eigenvalues, largest first."""
        return self._caller.copy(self._eigenvalues)

    @property
    def L(self) -> Array:
        """Each component's share of the variance."""
        return self._caller.copy(self._eigenvalues / self._eigenvalues.sum())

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
        rows = self._training.resident()
        same_order = _some_rows(self._training) == self._sample
        if not (same_order and _agree(moments(rows, self._weights), self._moments)):
            raise ValueError("X has changed since this PCA was fitted, so X_cs cannot be computed.")
        return self._scaling.apply(rows).result()

    def _loadings(self) -> np.ndarray:
        kept = self._n_components
        spread = np.hypot(*spectrum.scaled_spread(self._moments, self._scaling))
        sizes = self._eigenvectors[:, :kept] * np.sqrt(self._eigenvalues[:kept])
        return sizes / np.where(spread > 0, spread, np.inf)[:, None]

    def linear_maps(self, kept: int) -> tuple[np.ndarray, np.ndarray]:
        """The NumPy matrices from X − X_center to the first scores, and from those back."""
        vectors, scale = self._eigenvectors[:, :kept], self._scale
        return vectors / scale[:, None], vectors.T * scale

    def _origin(self, nocenter: bool) -> np.ndarray:
        return np.zeros(self.n_variables) if nocenter else self._center

    @dispatched
    def transform(self, X: ArrayLike, nocenter: bool = False) -> Array:
        """Scores on the kept components. Source terms need `nocenter=True`."""
        center = self._origin(nocenter)
        rows = as_new_rows(X, self.n_variables, self.variable_names, center)
        rows = rows.resident(matrix_work(rows.size, self._n_components))
        return project(rows, center, self.linear_maps(self._n_components)[0]).result()

    @dispatched
    def reconstruct(self, scores: ArrayLike, nocenter: bool = False) -> Array:
        """The variables, in their own units, from scores on the first few components."""
        rows, most = as_rows(scores, "scores"), len(self._eigenvalues)
        if rows.width > most:
            raise ValueError(f"scores must have at most {most} columns, not {rows.width}.")
        back = self.linear_maps(rows.width)[1]
        rows = rows.resident(matrix_work(rows.size, self.n_variables))
        return project(rows, np.zeros(rows.width), back, self._origin(nocenter)).result()

    @dispatched
    def calculate_r2(self, X: ArrayLike) -> Array:
        """Each variable's R² when X is rebuilt from the kept components.

        A variable that is constant in X gets 1 if it comes back unchanged, and otherwise 0.
        """
        rows = as_new_rows(X, self.n_variables, self.variable_names, self._center)
        rows = rows.resident(matrix_work(rows.size, 2 * self._n_components))
        return rows.caller.copy(r_squared(*self._errors(rows))[0])

    def _errors(self, rows: Rows) -> tuple[np.ndarray, Moments, np.ndarray]:
        """The squared errors of the rebuilt rows, the rows' moments, and the errors' units."""
        summary = moments(rows)
        maps = (matrix.T.copy() for matrix in self.linear_maps(self._n_components))
        size = np.maximum(summary.magnitude, np.abs(self._scale))
        unit = unit_of(np.where(summary.std > 0, summary.std, size))
        return rows.reduce(_squared_errors, self._center, *maps, unit), summary, unit

    def _overall_r2(self, rows: Rows) -> float | None:
        """R² of all the scaled variables together, or None if the rows do not vary."""
        squares, summary, unit = self._errors(rows)
        error = r_squared(squares, summary, unit)[1] / unit / self._scale
        spread = math.hypot(*summary.std / self._scale)
        if not spread:
            return None
        ratio = math.hypot(*error) / spread
        return 1 - ratio * ratio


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
