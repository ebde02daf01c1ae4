"""What the transformations need of a table."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np

from flamefold._engine import Rows
from flamefold._summaries.categories import fill_missing
from flamefold._summaries.moments import Moments
from flamefold._summaries.present import present_moments, present_quantiles

#: A column of a result: `Computed`, or whatever the frame's own methods return.
Column = Any

T = TypeVar("T")
CODES = np.dtype(np.int32)
OVERHEAD = 2**19  # Even one column's blocks get so many values, as columns are tasks too.


class Kind(Enum):
    NUMERIC = "numerical"
    CATEGORICAL = "categorical"
    ORDINAL = "ordinal"
    OTHER = "neither numerical nor categorical"


class Computed(NamedTuple):
    """One column of a matrix of floats, in which NaN is a missing value."""

    rows: Rows
    place: int = 0
    nullable: bool = True  # NaN becomes null in the libraries that have both.


class Frame(ABC):
    """Named columns of equal length. `kinds` has them in order."""

    kinds: dict[str, Kind]
    length: int
    named = True  # False if the names were made up

    @abstractmethod
    def matrix(self, names: Sequence[str]) -> Rows:
        """Numerical columns side by side, with NaN for missing values."""

    @abstractmethod
    def tally(self, name: str, limit: float) -> Mapping[Any, int] | None:
        """How often each value occurs, an ordinal column's in order; None for too many values."""

    @abstractmethod
    def codes(self, name: str, levels: Sequence[Any]) -> Rows:
        """A column as the codes that `flamefold._summaries.categories` describes."""

    def groups(self, names: Sequence[str]) -> list[Sequence[str]]:
        """These columns, in the sets that are quickest to read together."""
        return [names] if names else []

    def _each_group(self, work: Callable[[Sequence[str]], T], names: Sequence[str]) -> list[T]:
        return [work(group) for group in self.groups(names)]

    def prepare_levels(self, names: Sequence[str]) -> None:  # noqa: B027
        """A hint that `tally` or `codes` will be asked for these columns."""

    def vector(self, name: str) -> Rows:
        return self.matrix([name]).column(0)

    def levels(self, name: str, limit: float = np.inf) -> dict[Any, int] | None:
        """The values present, in order, with their counts; None if there are more than `limit`."""
        if (tally := self.tally(name, limit)) is None:
            return None
        present = [level for level, count in tally.items() if count]
        present = present if self.kinds[name] is Kind.ORDINAL else sorted(present)
        return {level: tally[level] for level in present} if len(present) <= limit else None

    def moments(self, names: Sequence[str]) -> Moments:
        """A summary of the values present in each of some numerical columns."""
        parts = self._each_group(lambda group: present_moments(self.matrix(group), OVERHEAD), names)
        return Moments.side_by_side(parts)

    def quantiles(self, names: Sequence[str], shares: list[float]) -> dict[str, list[float] | None]:
        """Linear quantiles of the values present in each numerical column, if there are any."""
        parts = self._each_group(lambda group: present_quantiles(self.matrix(group), shares), names)
        return dict(zip(names, chain.from_iterable(parts), strict=True))


class Editable(Frame):
    """A frame from which a result of the same kind can be built."""

    @abstractmethod
    def column(self, name: str) -> Column:
        """A column as it is."""

    @abstractmethod
    def decoded(self, codes: Rows, levels: Sequence[Any]) -> Column:
        """The column that has these codes, missing where they number no level."""

    @abstractmethod
    def build(self, columns: Mapping[str, Column], keep: Rows | None = None) -> Any:
        """The caller's kind of table, with only the rows where `keep` is true."""

    def computed(
        self, rows: Rows, function: Callable[..., Any], *arguments: Any, width: int, dtype: Any
    ) -> list[Computed]:
        """The columns that a map of the rows makes."""
        out = self._room(width, np.dtype(dtype))
        result = rows.map(function, *arguments, row=(width,), dtype=dtype, out=out)
        return [Computed(result, place) for place in range(width)]

    def _room(self, width: int, dtype: np.dtype) -> np.ndarray | None:
        """Where computed columns go, unless the engine is to choose."""
        return None

    def mapped(
        self, function: Callable[..., Any], settings: Mapping[str, Sequence[float]]
    ) -> dict[str, Column]:
        """Map numerical columns. The function gets each of their settings as a vector."""

        def of_group(group: Sequence[str]) -> list[Computed]:
            vectors = np.array([settings[name] for name in group], np.float64).T.copy()
            rows = self.matrix(group)
            out = self._room(rows.width, rows.dtype)
            result = rows.map(function, *vectors, row=(rows.width,), out=out, overhead=OVERHEAD)
            return [Computed(result, place) for place in range(rows.width)]

        columns = chain.from_iterable(self._each_group(of_group, list(settings)))
        return {
            name: column._replace(nullable=function is not fill_missing and self.has_nulls(name))
            for name, column in zip(settings, columns, strict=True)
        }

    def has_nulls(self, name: str) -> bool:
        """Whether a column marks missing values in some other way than by NaN."""
        return False
