"""Choosing a scaling and a number of components by the cost of the manifold that they give."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

from flamefold._core.options import Check, Number, list_of, one_of, whole
from flamefold._engine import ArrayLike, dispatched, warn
from flamefold._summaries.scales import SCALES
from flamefold.analysis.cost import Penalty, Power
from flamefold.analysis.judging import Candidate, Norm, Search, ShowProgress, SourceSpace
from flamefold.analysis.variance import Bandwidths
from flamefold.analysis.variance_data import VarianceData

USUAL_BANDWIDTHS = np.logspace(-7, 3, 200)
USUAL_SCALINGS = ("auto", "pareto", "vast", "range", "level", "max", "poisson", "none")


def _some(item: Check) -> Check:
    """A check for one value or several, of which repeats count once."""

    def check(name: str, values: Any) -> list[Any]:
        given = list(values) if np.iterable(values) and not isinstance(values, str) else values
        if not (found := list(dict.fromkeys(list_of(item)(name, given)))):
            raise ValueError(f"{name} must not be empty.")
        return found

    return check


class RankedManifold(NamedTuple):
    """One of the manifolds that `rank_manifolds` has judged.

    `PCA(X, scaling, n_components)` gives its coordinates.

    Attributes:
        scaling: The name of the scaling.
        n_components: The number of principal components.
        cost: The norm of `costs`. Lower is better.
        costs: Each variable's cost by name. The projected source terms are `S_PC1`, `S_PC2`, ….
        variance_data: Their curves, for `plot_normalized_variance_derivative`.
    """

    scaling: str
    n_components: int
    cost: float
    costs: dict[str, float]
    variance_data: VarianceData

    def __repr__(self) -> str:
        shown = f"scaling={self.scaling!r}, n_components={self.n_components}, cost={self.cost:.4g}"
        return f"RankedManifold({shown})"


def search_for_ranking(
    X: ArrayLike,
    X_source: ArrayLike | None,
    target_variables: ArrayLike | None,
    bandwidth_values: np.ndarray | None,
    **options: Any,
) -> Search:
    targets = X if X_source is None and target_variables is None else target_variables
    bandwidths = USUAL_BANDWIDTHS if bandwidth_values is None else bandwidth_values
    return Search(X, X_source, targets, bandwidths, **options)


def ranked(
    search: Search,
    scalings: Sequence[str] | None,
    dimensions: Sequence[int] | int,
    progress: ShowProgress,
) -> list[RankedManifold]:
    """Of the usual scalings, those that cannot scale the state are left out."""
    width, refusals = search.rows.width, []
    dimensions = [dimensions] if isinstance(dimensions, int) else dimensions
    if max(dimensions) > width:
        raise ValueError(
            f"dimensions must be at most the {width} columns of X, not {max(dimensions)}."
        )
    for scaling in scalings or USUAL_SCALINGS:
        try:
            search.add_scaling(scaling)
        except ValueError as error:
            if scalings or scaling == "auto":  # Nothing suits what `auto` cannot scale.
                raise
            refusals.append(f"{scaling!r} is left out of the ranking: {error}")
    columns = tuple(range(width))
    candidates = [Candidate(name, columns, q) for name in search.judge.scaled for q in dimensions]
    search.start(len(candidates), progress)
    verdicts, found = search.verdicts(candidates), []
    for (scaling, _, q), (cost, costs, curves) in zip(candidates, verdicts, strict=True):
        if curves is None:
            refusals.append(
                f"{scaling!r} with {q} components is left out of the ranking: one of its scores or "
                "source terms is constant."
            )
        else:
            found.append(RankedManifold(scaling, q, cost, costs, curves))
    if not found:
        raise ValueError(refusals[-1])
    for refusal in refusals:
        warn(refusal)
    return sorted(found, key=lambda manifold: manifold.cost)


@dispatched
def rank_manifolds(
    X: ArrayLike,
    X_source: ArrayLike | None = None,
    scalings: Annotated[Sequence[str] | None, _some(one_of(*SCALES))] = None,
    dimensions: Annotated[Sequence[int] | int, _some(whole(1))] = 2,
    *,
    target_variables: ArrayLike | None = None,
    bandwidth_values: Bandwidths = None,
    source_space: SourceSpace = None,
    penalty_function: Penalty = "log-sigma-over-peak",
    power: Power = 1,
    vertical_shift: Number = 1,
    norm: Norm = "average",
    integrate_to_peak: bool = False,
    progress: ShowProgress = True,
) -> list[RankedManifold]:
    """Try scalings and numbers of principal components, and rank the manifolds that they give.

    Each manifold is the first scores of `PCA(X, scaling)`, mapped onto the unit box. Its cost is
    `cost_function_normalized_variance_derivative` of the source terms, projected like the scores,
    and of the target variables. Without either, it is that of the columns of X.

    Args:
        X: The state, with the shape (n, p). Drop constant columns first.
        X_source: Its source terms, with the same shape.
        scalings: Names as for `center_scale`. The default is "auto", "pareto", "vast", "range",
            "level", "max", "poisson" and "none", less any that cannot scale X, with a warning.
        dimensions: One number of components, or several.
        target_variables: Further variables that the manifold must represent, with the shape (n, m).
        bandwidth_values: The default is `numpy.logspace(-7, 3, 200)`.
        source_space: "symlog" or "continuous-symlog" judges that logarithm of the projected source
            terms, with a threshold of 1e-4. "original-and-" before either name judges both forms.
        penalty_function, power, vertical_shift, norm, integrate_to_peak: As for
            `cost_function_normalized_variance_derivative`.
        progress: Whether a long search prints a line to standard error every ten seconds. A
            function is called instead, with the share that is done.

    Returns:
        A list of `RankedManifold`, the best first.

    References:
        K. Zdybał, E. Armstrong, J. C. Sutherland and A. Parente, "Cost function for low-dimensional
        manifold topology assessment", Scientific Reports 12 (2022).

    Examples:
        >>> import flamefold as ff
        >>> flames = ff.datasets.h2_flamelets()
        >>> kept = [name != "AR" for name in flames.names]
        >>> X, S = flames.X[::10, kept], flames.S[::10, kept]
        >>> ranking = ff.rank_manifolds(X, S, ["auto", "pareto"])
        >>> [manifold.scaling for manifold in ranking]
        ['auto', 'pareto']
    """
    search = search_for_ranking(
        X,
        X_source,
        target_variables,
        bandwidth_values,
        source_space=source_space,
        norm=norm,
        penalty_function=penalty_function,
        power=power,
        vertical_shift=vertical_shift,
        integrate_to_peak=integrate_to_peak,
    )
    return ranked(search, scalings, dimensions, progress)
