"""What the searches for a good manifold share: the cost of one candidate, and judging many."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

import numpy as np

from flamefold._columns.names import numbered
from flamefold._core import settings
from flamefold._core.options import one_of
from flamefold._engine import ArrayLike, Rows, as_rows, in_parallel
from flamefold._summaries import spectrum
from flamefold._summaries.moments import moments
from flamefold._summaries.scales import Scaling, fit_scaling
from flamefold.analysis import cost, variance
from flamefold.analysis.variance_data import VarianceData
from flamefold.preprocess import log_transform

THRESHOLD = 1e-4  # Of the symmetric logarithms of source terms.
BOTH = "original-and-"
LOGARITHMS = ("symlog", "continuous-symlog")
QUIET_SECONDS = 10  # Before the first line of progress, and between two.
ROWS_AT_ONCE = 2**20  # Candidates are judged side by side while they have no more rows in all.

SourceSpace = Annotated[str | None, one_of(*LOGARITHMS, *(BOTH + name for name in LOGARITHMS))]
Norm = Annotated[str, one_of(*cost.NORMS)]
#: Whether to print lines, or else a function that takes the share that is done.
ShowProgress = bool | Callable[[float], object]


class Candidate(NamedTuple):
    """The first principal components of some of the state's columns."""

    scaling: str
    columns: tuple[int, ...]
    dimensions: int


class Verdict(NamedTuple):
    """A candidate that has a constant score or source term has no curves, and an infinite cost."""

    cost: float
    costs: dict[str, float]
    variance_data: VarianceData | None


@dataclass
class Judge:
    """The data and the options of a search. `side` is that of the box which the scores fill."""

    state: np.ndarray
    sources: np.ndarray | None
    targets: np.ndarray | None
    target_names: list[str]
    scaled: dict[str, tuple[Scaling, np.ndarray]]  # Each scaling, and the covariance that it gives.
    bandwidths: np.ndarray
    source_space: str | None
    side: float
    norm: str
    cost_options: dict[str, Any]

    def manifold(self, candidate: Candidate) -> tuple[Rows, Rows]:
        """A candidate's scores, and the variables that it is judged by, both with names."""
        scaling, covariance = self.scaled[candidate.scaling]
        columns = list(candidate.columns)
        vectors = spectrum.of_matrix(covariance[np.ix_(columns, columns)])[1]
        forth = vectors[:, : candidate.dimensions] / scaling.scale[columns, None]
        scores = (self.state[:, columns] - scaling.center[columns]) @ forth
        variables, names = [], []
        if self.sources is not None:
            sources, space = self.sources[:, columns] @ forth, self.source_space
            if space is None or space.startswith(BOTH):
                variables, names = [sources], numbered(candidate.dimensions, "S_PC")
            if space is not None:
                variables.append(log_transform(sources, space.removeprefix(BOTH), THRESHOLD))
                names += numbered(candidate.dimensions, "symlog_S_PC")
        if self.targets is not None:
            variables.append(self.targets)
        names = [f"{name}'" if name in self.target_names else name for name in names]
        x = replace(as_rows(scores), names=numbered(candidate.dimensions, "PC"))
        return x, replace(as_rows(np.hstack(variables)), names=names + self.target_names)

    def verdict(self, candidate: Candidate) -> Verdict:
        x, y = self.manifold(candidate)
        span, names = moments(x), list(y.names or ())
        if not (span.range.all() and moments(y).range.all()):
            return Verdict(math.inf, {}, None)
        x = Scaling(span.minimum, span.range / self.side).apply(x)
        found = variance.variance_of(x, y, names, self.bandwidths)
        areas: Any = cost.cost_function_normalized_variance_derivative(found, **self.cost_options)
        total = float(cost.NORMS[self.norm](areas))
        return Verdict(total, dict(zip(names, areas, strict=True)), found)


def _on_host(rows: Rows) -> np.ndarray:
    return variance.in_float64(rows).on_host()


class Search:
    """Judges the candidates of one call, and tells how far it has got."""

    def __init__(
        self,
        X: ArrayLike,
        X_source: ArrayLike | None,
        target_variables: ArrayLike | None,
        bandwidths: np.ndarray,
        *,
        norm: str,
        source_space: str | None = None,
        side: float = 1.0,
        **cost_options: Any,
    ) -> None:
        if X_source is None and target_variables is None:
            raise ValueError("Give X_source with add_transformed_source=True, or target_variables.")
        self.rows = rows = variance.in_float64(as_rows(X))
        self._summary = spectrum.spread_of(rows)
        sources, targets, names = None, None, []
        if X_source is not None:
            given = as_rows(X_source, "X_source", length=len(rows), width=rows.width)
            if not moments(given).range.any():
                raise ValueError("X_source is constant in every column, so it can judge nothing.")
            sources = _on_host(given)
        if target_variables is not None:
            given = as_rows(target_variables, "target_variables", length=len(rows))
            variance.varying_moments(given)
            targets, names = _on_host(given), list(given.names or numbered(given.width, "target"))
        options = bandwidths, source_space, side, norm, cost_options
        self.judge = Judge(_on_host(rows), sources, targets, names, {}, *options)

    def add_scaling(self, name: str) -> None:
        """Raises if the state cannot be scaled in this way."""
        scaling = fit_scaling(self.rows, self._summary, name)
        self.judge.scaled[name] = scaling, spectrum.scaled_covariance(self._summary, scaling)

    def start(self, total: int, progress: ShowProgress) -> None:
        """Say how many candidates the whole search has."""
        self._total, self._done, self._progress = total, 0, progress
        self._began = self._spoke = time.monotonic()

    def verdicts(self, candidates: Sequence[Candidate]) -> list[Verdict]:
        found = []
        for verdict in self._each(candidates):
            found.append(verdict)
            self._advance()
        return found

    def _each(self, candidates: Sequence[Candidate]) -> Iterator[Verdict]:
        if self.rows.lazy:
            from flamefold._summaries.gaussian_sums import on_cluster

            judge = on_cluster.shared(self.judge)
            return iter(on_cluster.each(_verdict, [(judge, *each) for each in candidates]))
        at_once = 1 if settings.backend() == "gpu" else max(ROWS_AT_ONCE // len(self.rows), 1)
        return in_parallel(self.judge.verdict, candidates, most_held=at_once)

    def _advance(self) -> None:
        self._done += 1
        now = time.monotonic()
        if callable(self._progress):
            self._progress(self._done / self._total)
        elif self._progress and now - self._spoke >= QUIET_SECONDS and self._done < self._total:
            self._spoke = now
            left = (now - self._began) * (self._total / self._done - 1)
            done = f"Judged {self._done:,} of {self._total:,} manifolds"
            print(f"{done}; about {left:,.0f} s are left.", file=sys.stderr, flush=True)


def _verdict(judge: Judge, *candidate: Any) -> Verdict:
    return judge.verdict(Candidate(*candidate))
