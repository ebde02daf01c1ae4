"""PCA that is biased towards a sample of the rows."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from flamefold._core.errors import within
from flamefold._core.fitted import ColumnNames, Fitted, PerColumn, finite_floats
from flamefold._core.options import Count, whole
from flamefold._engine import (
    FIRST_ROW,
    Array,
    ArrayLike,
    ReadOnly,
    Rows,
    as_new_rows,
    as_rows,
    count_labels,
    dispatched,
    to_device,
    to_host,
)
from flamefold._engine.callers import NUMPY, Caller
from flamefold._summaries.labels import as_row_numbers
from flamefold._summaries.moments import matrix_work, moments, warn_of_noise
from flamefold._summaries.projection import project
from flamefold._summaries.scales import Scaling, ScalingName, fit_scaling
from flamefold.reduction.components import ComponentCount, count_components, find_components


def _occurrences(block: Array, out: Array, first_row: int, numbers: np.ndarray) -> None:
    """Write how often each row's number occurs among the sorted `numbers`."""
    start, stop = np.searchsorted(numbers, [first_row, first_row + block.shape[0]])
    counts = count_labels(numbers[start:stop] - first_row, block.shape[0])
    out[...] = to_device(counts.astype(np.float64), like=block)


class SamplePCA(Fitted, ReadOnly):
    """Find principal components that are biased towards a sample of the rows.

    A mesh puts most of its points in a few states, and plain PCA follows those. A sample with as
    many rows from each zone of the flame lets every zone count alike. Below, C and D are the
    centres and scales of all rows, and C_r and D_r those of the sample.

    ====== ================================================== ========================
    Option The eigenvectors are those of                      Scores are computed with
    ====== ================================================== ========================
    1      the sample, centred and scaled by C_r and D_r      C and D
    2      the sample, centred and scaled by C and D          C and D
    3      the sample, centred and scaled by C_r and D_r      C_r and D_r
    4      all the rows, centred and scaled by C_r and D_r    C_r and D_r
    ====== ================================================== ========================

    Args:
        X: Observations in rows and variables in columns, of shape (n, p).
        idx_X_r: The numbers of the sample's rows, or a mask. A row counts as often as it is listed.
        scaling: As for `center_scale`.
        n_components: How many scores to compute, as for `PCA`: 0 is all.
        biasing_option: 1, 2, 3 or 4, from the table.
        X_source: Source terms to project, of shape (rows, p). They are scaled and not centred.

    Attributes:
        pc_scores: The scores of X, of shape (n, components). A loaded object has None.
        pc_sources: The projected source terms, or an empty list without any.
        n_components: The number of scores for each row.
        variable_names: The names of the columns if X had any, and otherwise None.

    Examples:
        >>> import flamefold as ff
        >>> flames = ff.datasets.h2_flamelets()
        >>> X = ff.remove_constant_vars(flames.X)[0]
        >>> idx = ff.mixture_fraction_bins(flames.Z, 4, flames.Z_stoich)[0]
        >>> sample = ff.DataSampler(idx, random_seed=0).number(10)[0]
        >>> ff.SamplePCA(X, sample, "auto", 2, biasing_option=1).pc_scores.shape
        (20020, 2)
    """

    variable_names: ColumnNames
    n_components: Count
    biasing_option: Annotated[int, whole(1, 4)]
    _center: PerColumn
    _scale: PerColumn
    _sample_center: PerColumn
    _sample_scale: PerColumn
    _shares: Annotated[np.ndarray, finite_floats, "components"]
    _eigenvectors: Annotated[np.ndarray, finite_floats, "columns", "components"]
    _caller: Caller = NUMPY

    @dispatched
    def __init__(
        self,
        X: ArrayLike,
        idx_X_r: ArrayLike,
        scaling: ScalingName,
        n_components: ComponentCount,
        biasing_option: Annotated[int, whole(1, 4)],
        X_source: ArrayLike | None = None,
    ) -> None:
        rows = as_rows(X)
        sources = None if X_source is None else as_rows(X_source, "X_source", width=rows.width)
        numbers = to_host(as_row_numbers(idx_X_r, "idx_X_r", len(rows)))
        if len(numbers) < 2:
            raise ValueError("idx_X_r must have at least two rows to have a covariance.")
        rows = rows.resident(matrix_work(rows.size, rows.width))
        cross = rows.width <= len(rows)
        counts = rows.map(_occurrences, FIRST_ROW, numbers, row=(), dtype=np.float64)
        of_all = moments(rows, cross=cross and biasing_option == 4)
        of_sample = replace(moments(rows, counts, cross=cross), count=len(numbers))
        overall = fit_scaling(rows, of_all, scaling)
        own = Scaling(np.zeros(rows.width), np.ones(rows.width))
        warn_of_noise(rows, of_all)
        with within("In the rows idx_X_r"):
            if biasing_option != 2:
                own = fit_scaling(rows, of_sample, scaling, False, counts)
            weights, summary = (None, of_all) if biasing_option == 4 else (counts, of_sample)
            scales = overall if biasing_option == 2 else own
            values, self._eigenvectors = find_components(rows, weights, summary, scales, False)
        self._center, self._scale = overall.center, overall.scale
        self._sample_center, self._sample_scale = own.center, own.scale
        self._shares = values / values.sum()
        self._caller = rows.caller
        kept = count_components(n_components, values, values.sum() / rows.width)
        used = overall if biasing_option <= 2 else own
        scores = self._project(rows, used, kept, nocenter=False)
        projected = [] if sources is None else self._project(sources, used, kept, nocenter=True)
        self.pc_sources: Array = projected
        self.pc_scores: Array = scores
        self.variable_names = rows.names
        self.n_components = kept
        self.biasing_option = biasing_option

    def _finish_restoring(self) -> None:
        self.pc_scores, self.pc_sources = None, []
        if self.n_components > len(self._shares):
            raise ValueError("the count of components does not match the eigenvectors")

    def _project(self, rows: Rows, used: Scaling, kept: int, nocenter: bool) -> Array:
        center = np.zeros(rows.width) if nocenter else used.center
        return project(rows, center, self._eigenvectors[:, :kept] / used.scale[:, None]).result()

    @property
    def eigenvalues(self) -> Array:
        """Each component's share of the variance, largest first, for all the components."""
        return self._caller.copy(self._shares)

    @property
    def eigenvectors(self) -> Array:
        """All the eigenvectors, in columns. The largest entry of each is positive."""
        return self._caller.copy(self._eigenvectors)

    @property
    def C(self) -> Array:
        """The centres of all the rows, of shape (p,)."""
        return self._caller.copy(self._center)

    @property
    def D(self) -> Array:
        """The scales of all the rows, of shape (p,)."""
        return self._caller.copy(self._scale)

    @property
    def C_r(self) -> Array:
        """The centres of the sample, or zeros with option 2."""
        return self._caller.copy(self._sample_center)

    @property
    def D_r(self) -> Array:
        """The scales of the sample, or ones with option 2."""
        return self._caller.copy(self._sample_scale)

    @dispatched
    def transform(self, X: ArrayLike, nocenter: bool = False) -> Array:
        """Compute the scores of new rows, as `pc_scores` has those of the fitted ones.

        Args:
            X: Rows with the fitted columns, of shape (n, p).
            nocenter: Do not subtract the centres, which is right for source terms.

        Returns:
            The scores, of shape (n, components).
        """
        used = Scaling(self._center, self._scale)
        if self.biasing_option > 2:
            used = Scaling(self._sample_center, self._sample_scale)
        center = None if nocenter else used.center
        rows = as_new_rows(X, len(used.scale), self.variable_names, center)
        rows = rows.resident(matrix_work(rows.size, self.n_components))
        return self._project(rows, used, self.n_components, nocenter)
