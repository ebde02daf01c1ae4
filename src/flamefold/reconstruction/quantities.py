"""The one pass over observed and predicted values from which all the metrics follow."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np

from flamefold._core.errors import BadValueError
from flamefold._core.options import real
from flamefold._engine import (
    Array,
    ArrayLike,
    BadValues,
    Rows,
    as_rows,
    device_of,
    namespace,
    require_finite,
    to_device,
    to_host,
)
from flamefold._engine.names import moved_names
from flamefold._summaries import sums
from flamefold._summaries.moments import Moments

DirectionTolerance = Annotated[float, real(0, 2)]
#: The fields of `Moments` that have a value for each column.
BY_COLUMN = ("origin", "offset", "unit", "products", "minimum", "maximum")


def as_pair(observed: ArrayLike, predicted: ArrayLike) -> tuple[Rows, Rows]:
    """Two matrices of one shape, whose columns are in one order if they have names."""
    first = as_rows(observed, "observed")
    second = as_rows(predicted, "predicted", length=len(first), width=first.width)
    if first.names and second.names and (moved := moved_names(second.names, first.names)):
        raise ValueError(f"predicted has its column {min(moved)!r} in another place than observed.")
    return first, second


def _directions(block: Array) -> tuple[Array, Array]:
    """The rows in float64, scaled if their sizes are extreme, and their squared lengths."""
    xp = namespace(block)
    block = xp.astype(block, xp.float64, copy=False)
    squares = device_of(block).squared_lengths(block)
    if not (xp.min(squares) > 1e-100 and xp.max(squares) < 1e100):
        size = xp.abs(block) @ xp.ones_like(block[0, :])
        if not xp.all(xp.isfinite(size)):
            raise BadValues
        block = block / xp.where(size > 0, size, 1.0)[:, None]
        squares = device_of(block).squared_lengths(block)
    return block, squares


def cosines(observed: Array, predicted: Array) -> Array:
    """Of the angle between each two rows. A row of zeros agrees only with another such row."""
    xp = namespace(observed)
    (o, first), (p, second) = _directions(observed), _directions(predicted)
    lengths, products = xp.sqrt(first * second), device_of(o).row_products(o, p)
    return xp.where(lengths > 0, products / lengths, xp.astype(first == second, xp.float64))


def _require_not_negative(block: Array, name: str, first_row: int) -> None:
    if namespace(block).min(block) < 0:
        require_finite(block)
        row, column = np.argwhere(to_host(block < 0))[0].tolist()
        fault, remedy = f"{name} has {float(block[row, column]):g}", "It must not be negative."
        raise BadValueError(
            fault, first_row + row, column if block.shape[1] > 1 else None, None, remedy
        )


@dataclass(frozen=True)
class Quantities:
    """Summarises a block as the moments of the `wanted` quantities, which stand side by side.

    For observed values o and predicted ones p, they are:

    - "error": |o − p|
    - "observed", "size" and "square": o, |o| and o²
    - "log error": |ln(1 + o) − ln(1 + p)|, and "log error of sizes": the same of |o| and |p|
    - "good direction": 1 where the rows' cosine is at least 1 − `tolerance`, and otherwise 0
    """

    wanted: tuple[str, ...]
    bins: int
    tolerance: float

    def summarise(
        self, observed: Array, predicted: Array, labels: Array, first_row: int, unit: np.ndarray
    ) -> Moments:
        xp, parts = namespace(observed), []
        o = xp.astype(observed, xp.float64, copy=False)
        for name, own_unit in zip(self.wanted, unit.reshape(len(self.wanted), -1), strict=True):
            if name == "square":
                parts.append(self._of_squares(xp.abs(o), labels, own_unit))
            else:
                values = self._quantity(name, o, predicted, first_row)
                parts.append(self._moments(values, labels, own_unit))
        joined: Any = {key: np.hstack([getattr(part, key) for part in parts]) for key in BY_COLUMN}
        return replace(parts[0], **joined)

    def _quantity(self, name: str, o: Array, p: Array, first_row: int) -> Array:
        xp = namespace(o)
        if name == "error":
            return abs(o - p)
        if name == "observed":
            return o
        if name == "size":
            return xp.abs(o)
        if name == "good direction":
            is_good = xp.astype(cosines(o, p) >= 1 - self.tolerance, xp.float64)
            return is_good[:, None] * xp.ones_like(o)
        p = xp.astype(p, xp.float64, copy=False)
        if name == "log error":
            _require_not_negative(o, "observed", first_row)
            _require_not_negative(p, "predicted", first_row)
        else:
            o, p = xp.abs(o), xp.abs(p)
        return xp.log1p(abs(o - p) / (1 + xp.minimum(o, p)))  # Two logarithms would cancel.

    def _moments(self, values: Array, labels: Array, unit: np.ndarray) -> Moments:
        count = values.shape[0]
        if labels is not None:
            found = sums.of_bins(values, labels, None, self.bins, unit)
        else:
            found = sums.Sums(*map(np.atleast_2d, sums.of_columns(values, None, unit)[:6]))
            found = found._replace(weight=found.weight.min(keepdims=True))  # NaN is not counted.
        if not np.isfinite(found.linear).all() or found.weight.sum() < count:
            raise BadValues
        return Moments.of(found, count, unit)

    def _of_squares(self, sizes: Array, labels: Array, unit: np.ndarray) -> Moments:
        """Squares are taken less that of a base near each bin's mean, to keep their differences.

        The base has 26 bits, so that its own square is exact.
        """
        fraction, exponent = np.frexp(self._moments(sizes, labels, np.ones_like(unit)).mean)
        base = np.ldexp(np.round(fraction * 2**26), exponent - 26)
        by_row = to_device(base, like=sizes)
        by_row = by_row if labels is None else namespace(sizes).take(by_row, labels, axis=0)
        found = self._moments((sizes - by_row) * (sizes + by_row), labels, unit)
        return replace(found, origin=base**2, offset=found.mean)
