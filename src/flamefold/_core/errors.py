"""Errors and warnings that many calls share."""

import inspect
import warnings
from collections.abc import Sequence

INSTALL = "install flamefold with the extra cuda12 or cuda13, whichever the driver supports"


class BadValues(Exception):
    """Raised by a block's function. The engine finds the place, and raises a `ValueError`.

    Without arguments it means NaN, infinity or an overflow. For other values that the function
    cannot take, it has a mask of them and the reason.
    """


class NotFiniteError(ValueError):
    """A NaN, an infinity or a masked value, with its place counted from 0."""

    def __init__(
        self, argument: str, value: str, row: int, column: int | None, names: Sequence[str] | None
    ) -> None:
        super().__init__(argument, value, row, column, names)
        self.argument, self.value, self.row, self.column = argument, value, row, column
        self._names = names

    def __str__(self) -> str:
        place = name_place(self.row, self.column, self._names)
        return (
            f"{self.argument} has {self.value} at {place}. "
            "Drop such rows, or fill them with flamefold.tables.ReplaceMissing."
        )


class GpuError(RuntimeError):
    """The GPU cannot do what was asked of it."""


def gpu_error(error: Exception) -> GpuError:
    """An error of CuPy's or Numba's, with its remedy."""
    text = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
    if "outofmemory" in text.lower().replace("_", ""):
        return GpuError(f"The GPU is out of memory ({text}). Free what else is on the card.")
    return GpuError(f"The GPU failed ({text}). Check it with `flamefold doctor`, or {INSTALL}.")


def name_place(row: int, column: int | None, names: Sequence[str] | None) -> str:
    return f"row {row}" if column is None else f"row {row}, {name_columns([column], names)}"


def name_columns(columns: Sequence[int], names: Sequence[str] | None) -> str:
    """Such as "column 3", or "columns 0 ('T'), 9 ('AR')" where the columns have names."""
    listed = [f"{j} ({names[j]!r})" if names else str(j) for j in columns[:10]]
    more = f" and {len(columns) - 10} more" if len(columns) > 10 else ""
    return f"column{'s' * (len(columns) > 1)} {', '.join(listed)}{more}"


def warn(message: str) -> None:
    """Warn at the first line on the stack that is not flamefold's own."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("flamefold."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)
