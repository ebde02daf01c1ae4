"""Greedy searches over the subsets of the state variables."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from flamefold._core.options import Count, Number
from flamefold._engine import ArrayLike, as_small, dispatched, integer
from flamefold._summaries.scales import ScalingName
from flamefold.analysis.cost import Penalty, Power
from flamefold.analysis.judging import Candidate, Norm, Search, ShowProgress, SourceSpace
from flamefold.analysis.variance_data import positive_values

#: The variables in order, those that are selected, their cost, and a list of costs.
Selection = tuple[list[int], list[int], float, list[float]]
Bandwidths = Annotated[ArrayLike, positive_values]


class _Subsets:
    """A search among the columns of one state, under one scaling."""

    def __init__(self, search: Search, names: Sequence[str], scaling: str, dimensions: int) -> None:
        self.search, self.scaling, self.dimensions = search, scaling, dimensions
        self.names = list(map(str, names))
        if len(self.names) != (width := search.rows.width):
            raise ValueError(f"variable_names must have {width} names, not {len(self.names)}.")
        search.add_scaling(scaling)

    def costs(self, subsets: Sequence[Sequence[int]]) -> list[float]:
        candidates = [
            Candidate(self.scaling, tuple(subset), min(len(subset), self.dimensions))
            for subset in subsets
        ]
        return [verdict.cost for verdict in self.search.verdicts(candidates)]

    def selection(self, order: list[int], count: int, cost: float, verbose: bool) -> list[int]:
        if verbose:
            names = ", ".join(self.names[column] for column in order[:count])
            print(f"The least cost is {cost:.4f}. Selected: {names}.")
        return order[:count]


@dispatched
def manifold_informed_backward_variable_elimination(
    X: ArrayLike,
    X_source: ArrayLike | None,
    variable_names: Sequence[str],
    scaling: ScalingName,
    bandwidth_values: Bandwidths,
    target_variables: ArrayLike | None = None,
    add_transformed_source: bool = True,
    source_space: SourceSpace = None,
    target_manifold_dimensionality: Count = 3,
    penalty_function: Penalty = None,
    power: Power = 1,
    vertical_shift: Number = 1,
    norm: Norm = "max",
    integrate_to_peak: bool = False,
    verbose: bool = False,
    *,
    progress: ShowProgress = True,
) -> Selection:
    """Drop one state variable after another, each time the one whose absence costs least.

    The manifold of a subset is its first t principal components, each mapped onto [−1, 1]. Its cost
    is `cost_function_normalized_variance_derivative` of the projected source terms and the target
    variables. It is infinite if a score or a projected source term is constant. The search goes on
    until t variables remain. It judges about p² / 2 manifolds, but never that of all the variables.

    Args:
        X: The state, with the shape (n, p). Drop constant columns first.
        X_source: Its source terms, with the same shape.
        variable_names: The p names, for what `verbose` prints.
        scaling: As for `center_scale`.
        bandwidth_values: The bandwidths, such as `numpy.logspace(-7, 3, 200)`.
        target_variables: Further variables that the manifold must represent, with the shape (n, m).
        add_transformed_source: Whether the projected source terms count.
        source_space: "symlog" or "continuous-symlog" judges that logarithm of the projected source
            terms, with a threshold of 1e-4. "original-and-" before either name judges both forms.
        target_manifold_dimensionality: t, which is less than p.
        penalty_function, power, vertical_shift, norm, integrate_to_peak: As for
            `cost_function_normalized_variance_derivative`.
        verbose: Whether to print each round's choice.
        progress: Whether a long search prints a line to standard error every ten seconds. A
            function is called instead, with the share that is done.

    Returns:
        The tuple `(ordered_variables, selected_variables, optimized_cost, costs)`. The first has
        the t survivors by falling column number, and then the others, the last dropped first.
        For j ≥ t, `costs[j]` is the cost of the first j of them. For j < t, it is the last round's
        cost without the j-th. The selection is the first j variables for the j ≥ t of least cost.

    References:
        K. Zdybał, J. C. Sutherland and A. Parente, "Manifold-informed state vector subset for
        reduced-order modeling", Proceedings of the Combustion Institute 39 (2023).

    Examples:
        >>> import flamefold as ff
        >>> import numpy as np
        >>> flames, sigma = ff.datasets.h2_flamelets(), np.logspace(-7, 3, 50)
        >>> X, S, names = flames.X[::40, :5], flames.S[::40, :5], flames.names[:5]
        >>> order, selected, cost, costs = ff.manifold_informed_backward_variable_elimination(
        ...     X, S, names, "auto", sigma, target_manifold_dimensionality=2
        ... )
        >>> cost == costs[len(selected)]
        True
    """
    t = target_manifold_dimensionality
    search = Search(
        X,
        X_source if add_transformed_source else None,
        target_variables,
        bandwidth_values,
        side=2.0,
        source_space=source_space,
        norm=norm,
        penalty_function=penalty_function,
        power=power,
        vertical_shift=vertical_shift,
        integrate_to_peak=integrate_to_peak,
    )
    subsets = _Subsets(search, variable_names, scaling, t)
    left = list(range(search.rows.width))
    integer("target_manifold_dimensionality", t, 1, len(left) - 1)
    search.start(sum(range(t + 1, len(left) + 1)), progress)
    dropped: list[tuple[int, float]] = []
    while len(left) > t:
        costs = subsets.costs([[column for column in left if column != gone] for gone in left])
        without = dict(zip(left, costs, strict=True))
        gone = left.pop(np.argmin(costs))
        dropped.append((gone, without[gone]))
        if verbose:
            print(f"Dropping {subsets.names[gone]} gives a cost of {min(costs):.4f}.")
    ranking = [*((column, without[column]) for column in left[::-1]), *dropped[::-1]]
    order, costs = [column for column, _ in ranking], [cost for _, cost in ranking]
    best = t + int(np.argmin(costs[t:]))
    return order, subsets.selection(order, best, costs[best], verbose), costs[best], costs


def _starting_columns(given: ArrayLike | None, width: int) -> list[int]:
    values = [] if given is None else as_small(given, "bootstrap_variables").tolist()
    columns = [integer("bootstrap_variables", value, 0, width - 1) for value in values]
    if len(set(columns)) < len(columns):
        raise ValueError(f"bootstrap_variables must all differ, unlike {columns}.")
    return columns


@dispatched
def manifold_informed_forward_variable_addition(
    X: ArrayLike,
    X_source: ArrayLike | None,
    variable_names: Sequence[str],
    scaling: ScalingName,
    bandwidth_values: Bandwidths,
    target_variables: ArrayLike | None = None,
    add_transformed_source: bool = True,
    target_manifold_dimensionality: Count = 3,
    bootstrap_variables: ArrayLike | None = None,
    penalty_function: Penalty = None,
    power: Power = 1,
    vertical_shift: Number = 1,
    norm: Norm = "max",
    integrate_to_peak: bool = False,
    verbose: bool = False,
    *,
    progress: ShowProgress = True,
) -> Selection:
    """Add one state variable after another, each time the one that gives the least cost.

    The manifold of a subset is its first t principal components, or all if it has fewer, each
    mapped onto [0, 1]. Its cost is as in `manifold_informed_backward_variable_elimination`.

    Args:
        X, X_source, variable_names, scaling, bandwidth_values: As for the backward elimination.
        target_variables, add_transformed_source: The same.
        target_manifold_dimensionality: t, which is at most p.
        bootstrap_variables: The numbers of the s columns to start from. By default the start is the
            one column that makes the best manifold for its own source term and the targets.
        penalty_function, power, vertical_shift, norm, integrate_to_peak, verbose, progress: As for
            the backward elimination.

    Returns:
        The tuple `(ordered_variables, selected_variables, optimized_cost, costs)`. The first has
        the columns in the order in which they were added, and `costs[j]` is the cost of the first
        s + j. The selection is those of the least cost, or the first t if they are fewer.

    References:
        K. Zdybał, J. C. Sutherland and A. Parente, "Manifold-informed state vector subset for
        reduced-order modeling", Proceedings of the Combustion Institute 39 (2023).

    Examples:
        >>> import flamefold as ff
        >>> import numpy as np
        >>> flames, sigma = ff.datasets.h2_flamelets(), np.logspace(-7, 3, 50)
        >>> X, S, names = flames.X[::40, :5], flames.S[::40, :5], flames.names[:5]
        >>> order, selected, cost, costs = ff.manifold_informed_forward_variable_addition(
        ...     X, S, names, "auto", sigma, bootstrap_variables=[0]
        ... )
        >>> order[0], len(costs)
        (0, 5)
    """
    t = target_manifold_dimensionality
    search = Search(
        X,
        X_source if add_transformed_source else None,
        target_variables,
        bandwidth_values,
        norm=norm,
        penalty_function=penalty_function,
        power=power,
        vertical_shift=vertical_shift,
        integrate_to_peak=integrate_to_peak,
    )
    subsets = _Subsets(search, variable_names, scaling, t)
    width = search.rows.width
    integer("target_manifold_dimensionality", t, 1, width)
    order = _starting_columns(bootstrap_variables, width)
    search.start(sum(range(width - len(order) + 1)) + bool(order), progress)
    start = max(len(order), 1)
    costs = subsets.costs([order]) if order else []
    while left := [column for column in range(width) if column not in order]:
        tried = subsets.costs([[*order, column] for column in left])
        order.append(left[np.argmin(tried)])
        costs.append(min(tried))
        if verbose:
            print(f"Adding {subsets.names[order[-1]]} gives a cost of {costs[-1]:.4f}.")
    count = max(start + int(np.argmin(costs)), t)
    return order, subsets.selection(order, count, min(costs), verbose), min(costs), costs
