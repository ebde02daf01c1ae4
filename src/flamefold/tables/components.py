"""Replacing numerical columns with their principal components."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import field, replace
from typing import Annotated, Any

import numpy as np

from flamefold._columns.names import all_unused, numbered
from flamefold._core.fitted import finite_floats
from flamefold._core.options import one_of
from flamefold._engine import Array, BadValues, Rows, count_equal, namespace
from flamefold._engine.callers import NUMPY
from flamefold._summaries.projection import project_block
from flamefold.reduction import PCA
from flamefold.reduction.components import component_count, count_components
from flamefold.tables._base import Invertible, Learned, NumberByColumn, transformation
from flamefold.tables._frames import Column, Editable, Frame
from flamefold.tables.scaling import by_name, finite_moments


def _complete(block: Array, out: Array) -> None:
    xp = namespace(block)
    out[...] = xp.astype(~xp.any(xp.isnan(block), axis=1), out.dtype)


def _project(
    block: Array, out: Array, center: np.ndarray, matrix: np.ndarray, offset: np.ndarray
) -> None:
    with suppress(BadValues):  # NaN goes through.
        project_block(block, out, center, matrix, offset, False)


@transformation
class PrincipalComponents(Invertible):
    """Replace the numerical columns with `PC1`, `PC2`, …, which follow the copied columns.

    This is `PCA` as a step of a pipeline. A row's scores are the products of (x − mean) / scale
    with each kept eigenvector. Rows with a missing value take no part in the fit, and their scores
    are missing. The number of rows or that of numerical columns must be at most 10,000.

    Args:
        n_components: How many to keep: a count, 0 for all, or a share of the variance.
        criterion: "number" goes by `n_components`. "kaiser" keeps the components whose eigenvalue
            is above 1, and at least one.
        standardize: Divide each column by its standard deviation first.
        usage, liberal: As for `Standardize`.

    Attributes:
        mean_, scale_: What is subtracted from each column, and what it is divided by.
        components_: The kept eigenvectors in rows, with an entry for each of `columns_`.
        eigenvalues_: All the eigenvalues, largest first.

    References:
        Kaiser (1960). The application of electronic computers to factor analysis. Educational and
        Psychological Measurement 20, 141–151.

    Examples:
        >>> import flamefold as ff
        >>> import pandas as pd
        >>> runs = pd.DataFrame({"u": [0.0, 6.0], "v": [0.0, 8.0], "fuel": ["H2", "CH4"]})
        >>> ff.tables.PrincipalComponents(1).fit_transform(runs)
          fuel  PC1
        0   H2 -5.0
        1  CH4  5.0
    """

    n_components: Annotated[int | float | None, component_count] = 1
    criterion: Annotated[str, one_of("number", "kaiser")] = "number"
    standardize: bool = False
    mean_: NumberByColumn = field(init=False)
    scale_: NumberByColumn = field(init=False)
    components_: Annotated[np.ndarray, finite_floats] = field(init=False)
    eigenvalues_: Annotated[np.ndarray, finite_floats] = field(init=False)

    def _finish_restoring(self) -> None:
        if self.components_.shape[1:] != (len(self.columns_),):
            raise ValueError("the components do not match the columns")

    def _analyse(self, frame: Frame, names: list[str], gaps: bool) -> Learned:
        rows, weights, count = replace(frame.matrix(names), caller=NUMPY), None, frame.length
        if gaps:
            weights = rows.map(_complete, row=(), dtype=np.float64)
            count = weights.reduce(count_equal, 1)
        if count < 2:
            raise ValueError(f"X has {count} sample without a missing value, but two are needed.")
        pca = PCA(rows, "std" if self.standardize else "none", weights=weights)
        bessel = count / (count - 1)  # PCA's own correction counts the incomplete rows too.
        values = pca.eigenvalues * (bessel * (frame.length - 1) / frame.length if gaps else 1)
        wanted: Any = self.n_components if self.criterion == "number" else "kaiser"
        kept = count_components(wanted, values, bessel if self.standardize else 1.0)
        return {
            "mean": by_name(names, pca.X_center),
            "scale": by_name(names, pca.X_scale),
            "components": pca.A.T[:kept].copy(),
            "eigenvalues": values,
        }

    def _learn(self, frame: Frame, names: list[str], y: Any) -> Learned:
        if names:
            try:
                return self._analyse(frame, names, gaps=False)
            except ValueError:  # Only now is it worth a pass to find gaps and unfit columns.
                pass
        varying = self.standardize and frame.length > 1
        usable, summary = finite_moments(frame, names, self._skip, varying=varying)
        if not usable:
            raise ValueError("X has no numerical column to find the components of.")
        return self._analyse(frame, usable, gaps=summary.weight.min() < frame.length)

    def _copied(self) -> list[str]:
        return [name for name in super()._outputs() if name not in self.mean_]

    def _scores(self) -> list[str]:
        return all_unused(numbered(len(self.components_), "PC"), set(self._copied()))

    def _outputs(self) -> list[str]:
        return self._copied() + self._scores()

    def _compute(self, frame: Editable, first_row: int) -> dict[str, Column]:
        mean, scale = np.array([list(self.mean_.values()), list(self.scale_.values())], np.float64)
        maps = mean, self.components_ / scale, np.zeros(len(self.components_))
        return _projected(frame, frame.matrix(self.columns_), maps, self._scores())

    def _invert(self, frame: Editable) -> dict[str, Column]:
        mean, scale = np.array([list(self.mean_.values()), list(self.scale_.values())], np.float64)
        maps = np.zeros(len(self.components_)), (self.components_ * scale).T.copy(), mean
        return _projected(frame, frame.matrix(self._scores()), maps, self.columns_)


def _projected(
    frame: Editable, rows: Rows, maps: Sequence[np.ndarray], names: Sequence[str]
) -> dict[str, Column]:
    columns = frame.computed(rows, _project, *maps, width=len(names), dtype=rows.dtype)
    return dict(zip(names, columns, strict=True))
