"""All the metrics at once, and tables of them."""

import math
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np

from flamefold._columns.names import numbered
from flamefold._core.options import list_of, one_of
from flamefold._engine import Array, ArrayLike, ReadOnly, dispatched
from flamefold.reconstruction.comparison import NORMS, Comparison, NormName
from flamefold.reconstruction.quantities import DirectionTolerance, as_pair

#: Each metric's name in tables, and as an attribute.
METRICS = {
    "R2": "coefficient_of_determination",
    "MAE": "mean_absolute_error",
    "MaxAE": "max_absolute_error",
    "MSE": "mean_squared_error",
    "MSLE": "mean_squared_logarithmic_error",
    "RMSE": "root_mean_squared_error",
    "NRMSE": "normalized_root_mean_squared_error",
}


def _float_format(name: str, value: Any) -> str:
    try:
        format(0.5, value)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a format such as '.4f', not {value!r}.") from None
    return str(value)


TableFormats = Annotated[Sequence[str], list_of(one_of("raw", "tex", "pandas"))]
FloatFormat = Annotated[str, _float_format]
MetricNames = Annotated[Sequence[str] | None, list_of(one_of(*METRICS, "GDE"))]


def _in_tex(cell: str) -> str:
    """Text between dollar signs is TeX already. In other text, TeX's own signs are escaped."""
    if re.fullmatch(r"\$[^$]+\$", cell):
        return cell
    words = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    return re.sub(r"[\\~^&%$#_{}]", lambda sign: words.get(sign[0], "\\" + sign[0]), cell)


def _print_table(table_format: str, rows: Sequence[str], columns: Mapping[str, list[str]]) -> None:
    lines = [["", *columns], *map(list, zip(rows, *columns.values(), strict=True))]
    if table_format == "pandas":
        import pandas as pd

        show = sys.modules["IPython"].display.display if "IPython" in sys.modules else print
        show(pd.DataFrame(dict(columns), index=list(rows)))
    elif table_format == "tex":
        head, *body = (" & ".join(map(_in_tex, line)) + r" \\" for line in lines)
        start = r"\begin{tabular}{l" + "r" * len(columns) + "}"
        print(start, head, r"\hline", *body, r"\end{tabular}", sep="\n")
    else:
        first, *widths = (max(map(len, cells)) for cells in zip(*lines, strict=True))
        for name, *cells in lines:
            print(name.ljust(first), *map(str.rjust, cells, widths), sep="  ")


def _all_metrics(
    found: Comparison, use_global_mean: bool, norm: str, use_global_norm: bool
) -> dict[str, np.ndarray]:
    options: dict[str, list[Any]] = {"R2": [use_global_mean], "NRMSE": [norm, use_global_norm]}
    return {key: getattr(found, name)(*options.get(key, [])) for key, name in METRICS.items()}


class RegressionAssessment(ReadOnly):
    """Compute all the metrics of a prediction in one pass, and print them as tables.

    Each of the attributes `coefficient_of_determination`, `mean_absolute_error`,
    `max_absolute_error`, `mean_squared_error`, `mean_squared_logarithmic_error`,
    `root_mean_squared_error` and `normalized_root_mean_squared_error` is the result of the function
    of that name, with the shape (1, variables). The logarithmic error is that of the absolute
    values, so that negative ones do not stop the others.

    With `stratified_` before it, each of those names is a list with a number for each bin. That
    needs `idx` and a single variable, and is otherwise None.

    Args:
        observed: The true values, of shape (n,) or (n, variables).
        predicted: A model's values, of the same shape.
        idx: Each row's bin, as a whole number.
        variable_names: The variables' names in tables. By default they are those of a data frame's
            columns, or else X1, X2 and so on.
        use_global_mean: As for `stratified_coefficient_of_determination`.
        norm: As for `normalized_root_mean_squared_error`.
        use_global_norm: As for `stratified_normalized_root_mean_squared_error`.
        tolerance: As for the function `good_direction_estimate`.

    Attributes:
        good_direction_estimate: The percentage of rows whose predicted vector points the right way,
            or NaN for a single variable.
        variable_names: The variables' names.

    Examples:
        >>> import flamefold as ff
        >>> found = ff.RegressionAssessment([1, 2, 3, 6], [1, 3, 3, 4], variable_names=["T"])
        >>> found.print_metrics(metrics=["R2", "MAE"])
               R2     MAE
        T  0.6429  0.7500
    """

    coefficient_of_determination: Array
    mean_absolute_error: Array
    max_absolute_error: Array
    mean_squared_error: Array
    mean_squared_logarithmic_error: Array
    root_mean_squared_error: Array
    normalized_root_mean_squared_error: Array
    stratified_coefficient_of_determination: list[float] | None
    stratified_mean_absolute_error: list[float] | None
    stratified_max_absolute_error: list[float] | None
    stratified_mean_squared_error: list[float] | None
    stratified_mean_squared_logarithmic_error: list[float] | None
    stratified_root_mean_squared_error: list[float] | None
    stratified_normalized_root_mean_squared_error: list[float] | None

    @dispatched
    def __init__(
        self,
        observed: ArrayLike,
        predicted: ArrayLike,
        idx: ArrayLike | None = None,
        variable_names: Sequence[str] | None = None,
        use_global_mean: bool = False,
        norm: NormName = "std",
        use_global_norm: bool = False,
        tolerance: DirectionTolerance = 0.05,
    ) -> None:
        observed, predicted = as_pair(observed, predicted)
        width = observed.width
        given = observed.names if variable_names is None else variable_names
        names = numbered(width) if given is None else list(map(str, np.ravel(given)))
        if len(names) != width:
            raise ValueError(f"variable_names must have {width} names, not {len(names)}.")
        wanted = ["error", "observed", "log error of sizes", NORMS[norm][0]]
        if width > 1:
            wanted, idx = [*wanted, "good direction"], None
        self._by_bin = Comparison.of(observed, predicted, idx, wanted, tolerance)
        overall = self._by_bin.overall()
        self._overall = _all_metrics(overall, False, norm, False)
        self._stratified = {}
        if idx is not None:
            self._stratified = _all_metrics(self._by_bin, use_global_mean, norm, use_global_norm)
        good = overall.moments["good direction"].mean[0, 0] if width > 1 else math.nan
        exported = {key: observed.caller.copy(values) for key, values in self._overall.items()}
        self.variable_names, self.good_direction_estimate = names, 100 * float(good)
        for key, name in METRICS.items():
            setattr(self, name, exported[key])
            by_bin = self._stratified[key].ravel().tolist() if self._stratified else None
            setattr(self, f"stratified_{name}", by_bin)

    @dispatched
    def print_metrics(
        self,
        table_format: TableFormats = ("raw",),
        float_format: FloatFormat = ".4f",
        metrics: MetricNames = None,
    ) -> None:
        """Print a table with a row for each variable and a column for each metric.

        Args:
            table_format: Any of "raw" for plain text, "tex" for a LaTeX `tabular`, and "pandas"
                for a data frame, which a notebook shows as a table.
            float_format: How to write the numbers, as for Python's `format`.
            metrics: Which of "R2", "MAE", "MaxAE", "MSE", "MSLE", "RMSE", "NRMSE" and "GDE", the
                good direction estimate, to show. The default is all.
        """
        direction = np.full(len(self.variable_names), self.good_direction_estimate)
        columns = _formatted(self._overall | {"GDE": direction}, metrics, float_format)
        for one in table_format:
            _print_table(one, self.variable_names, columns)

    @dispatched
    def print_stratified_metrics(
        self,
        table_format: TableFormats = ("raw",),
        float_format: FloatFormat = ".4f",
        metrics: MetricNames = None,
    ) -> None:
        """Print a table with a row for each bin: its label, its count of rows and its metrics.

        Args:
            table_format: As for `print_metrics`.
            float_format: As for `print_metrics`.
            metrics: As for `print_metrics`, except that a single variable has no "GDE".
        """
        if not self._stratified:
            raise ValueError("Stratified metrics need idx, and a single variable in observed.")
        columns = {"Rows": list(map(str, self._by_bin.populations))}
        columns |= _formatted(self._stratified, metrics, float_format)
        for one in table_format:
            _print_table(one, [f"Bin {label}" for label in self._by_bin.labels], columns)


def _formatted(
    values: Mapping[str, np.ndarray], metrics: Sequence[str] | None, float_format: str
) -> dict[str, list[str]]:
    shown = [key for key in metrics or values if key in values]
    return {key: [format(value, float_format) for value in values[key].ravel()] for key in shown}
