"""Each metric's formula, in terms of the moments of a few quantities.

All the arrays here have a row for each bin and a column for each variable. The plain metrics are
those of a single bin, so each formula serves both them and the stratified ones.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Annotated, Any

import numpy as np

from flamefold._core.options import one_of
from flamefold._engine import FIRST_ROW, ArrayLike, as_integers, warn
from flamefold._engine.callers import Caller
from flamefold._summaries.labels import consecutive
from flamefold._summaries.moments import Moments, in_fitting_units
from flamefold.reconstruction.quantities import BY_COLUMN, Quantities, as_pair

#: For each norm, the quantity whose moments give it, and how.
NORMS: dict[str, tuple[str, Callable[[Moments], np.ndarray]]] = {
    "std": ("observed", lambda o: o.std),
    "range": ("observed", lambda o: o.range),
    "abs_mean": ("observed", lambda o: np.abs(o.mean)),
    "root_square_mean": ("observed", lambda o: np.hypot(o.mean, o.std)),
    "root_square_range": ("size", lambda s: np.sqrt(s.range) * np.sqrt(s.maximum + s.minimum)),
    "root_square_std": ("square", lambda squares: np.sqrt(squares.std)),
}
NormName = Annotated[str, one_of(*NORMS)]


def _part(summary: Moments, bins: slice, columns: slice) -> Moments:
    parts = {key: getattr(summary, key)[bins, columns] for key in BY_COLUMN if key != "unit"}
    return replace(summary, weight=summary.weight[bins], unit=summary.unit[columns], **parts)


def _of_all_bins(summary: Moments) -> Moments:
    every_bin = (slice(place, place + 1) for place in range(len(summary.weight)))
    return reduce(add, (_part(summary, one, slice(None)) for one in every_bin))


@dataclass(frozen=True)
class Comparison:
    """The moments of some quantities in each bin, and the bins' labels."""

    moments: dict[str, Moments]
    labels: list[int]
    caller: Caller

    @staticmethod
    def of(
        observed: ArrayLike,
        predicted: ArrayLike,
        idx: ArrayLike | None,
        wanted: Collection[str],
        tolerance: float = 0.0,
    ) -> "Comparison":
        """Without `idx` there is one bin. The `tolerance` is that of "good direction"."""
        observed, predicted = as_pair(observed, predicted)
        bins, labels, width = None, [0], observed.width
        if idx is not None:
            bins, found = consecutive(as_integers(idx, "idx", length=len(observed)))
            labels = found.values.tolist()
        task = Quantities(tuple(dict.fromkeys(wanted)), len(labels), tolerance)
        given = task.summarise, predicted, bins, FIRST_ROW
        summarise = partial(observed.reduce, *given, overhead=64 * len(labels) * width)
        summary = in_fitting_units(width * len(task.wanted), summarise)
        spans = {name: slice(i * width, (i + 1) * width) for i, name in enumerate(task.wanted)}
        parts = {name: _part(summary, slice(None), span) for name, span in spans.items()}
        return Comparison(parts, labels, observed.caller)

    def overall(self) -> "Comparison":
        """With all the bins as one."""
        merged = {name: _of_all_bins(by_bin) for name, by_bin in self.moments.items()}
        return Comparison(merged, [0], self.caller)

    @property
    def populations(self) -> list[int]:
        return next(iter(self.moments.values())).weight.ravel().astype(np.int64).tolist()

    def by_bin(self, values: np.ndarray) -> list[Any]:
        """A metric as the caller gets it: for each bin, a number or an array of several."""
        if values.shape[1] == 1:
            return values[:, 0].tolist()
        return list(map(self.caller.copy, values))

    def _root_mean_square(self, name: str) -> np.ndarray:
        return np.hypot(self.moments[name].mean, self.moments[name].std)

    def coefficient_of_determination(self, use_global_mean: bool = False) -> np.ndarray:
        o, error = self.moments["observed"], self.root_mean_squared_error()
        spread = o.std
        if use_global_mean:
            whole = _of_all_bins(o)
            spread = np.hypot(spread, (o.origin - whole.origin) + (o.offset - whole.offset))
        with np.errstate(all="ignore"):
            return np.where(spread > 0, 1 - (error / spread) ** 2, error == 0)

    def mean_absolute_error(self) -> np.ndarray:
        return self.moments["error"].mean

    def max_absolute_error(self) -> np.ndarray:
        return self.moments["error"].maximum

    def root_mean_squared_error(self) -> np.ndarray:
        return self._root_mean_square("error")

    def mean_squared_error(self) -> np.ndarray:
        with np.errstate(over="ignore"):
            return self.root_mean_squared_error() ** 2

    def mean_squared_logarithmic_error(self) -> np.ndarray:
        name = "log error" if "log error" in self.moments else "log error of sizes"
        return self._root_mean_square(name) ** 2

    def normalized_root_mean_squared_error(
        self, norm: str, use_global_norm: bool = False
    ) -> np.ndarray:
        name, formula = NORMS[norm]
        size = formula(_of_all_bins(self.moments[name]) if use_global_norm else self.moments[name])
        error = self.root_mean_squared_error()
        if np.any((size == 0) & (error > 0)):
            warn(f"The {norm!r} norm of observed is zero, so a normalized error is infinite.")
        with np.errstate(all="ignore"):
            return np.where(error > 0, error / size, 0.0)
