"""Columns' names, and what they tell: that new columns have moved, or are source terms."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from flamefold._core.wording import listing

SOURCE_WORDS = {"s", "src", "source", "dot", "omega", "omegadot", "wdot", "rate", "rr"}


class NamedArray(np.ndarray):
    """A NumPy matrix that knows its columns' names, as does a choice of its rows.

    The results of arithmetic, of other indexing and of pickling are plain arrays.
    """

    variable_names: Sequence[str] | None = None

    def __getitem__(self, index: Any) -> Any:
        part = np.asarray(self)[index]
        whole_rows = not isinstance(index, tuple) or _is_every_column(index[1:])
        return with_names(part, self.variable_names) if whole_rows and part.ndim == 2 else part

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __repr__(self) -> str:
        plain = repr(np.asarray(self))
        return f"{plain}\nColumns: {listing(self.variable_names)}" if self.variable_names else plain

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)


def _is_every_column(index: tuple[Any, ...]) -> bool:
    return len(index) == 1 and isinstance(index[0], slice) and index[0] == slice(None)


def with_names(matrix: Any, names: Sequence[str] | None) -> Any:
    """A view that has the names, if there are any and the matrix is NumPy's."""
    if not (names and isinstance(matrix, np.ndarray)):
        return matrix
    named = matrix.view(NamedArray)
    named.variable_names = names
    return named


def names_of(X: Any) -> list[str] | None:
    """The names of the columns of a data frame, a table or a `NamedArray`."""
    if isinstance(X, NamedArray):
        labels = X.variable_names
    elif hasattr(type(X), "column_names"):  # pandas would answer for a column of that name.
        labels = X.column_names
    else:
        labels = getattr(X, "columns", None)
    return None if labels is None else list(map(str, labels))


def _without_shared_start(names: Sequence[str]) -> list[str]:
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    length = len(list(shared))
    return [name[length:] for name in names]


def _stems(names: Sequence[str]) -> list[str]:
    """The names without what they all start and end with, nor the Y_ of a mass fraction."""
    backwards = _without_shared_start([name[::-1] for name in _without_shared_start(names)])
    return [name[::-1].removeprefix("Y_") for name in backwards]


def moved_names(new: Sequence[str], old: Sequence[str]) -> set[str]:
    """The new names that are an old one in another place, or stand for one, as S_T does for T."""
    changed = {name for name, former in zip(new, old, strict=True) if name != former}
    moved = changed & {*old}
    if changed and not moved and sorted(mine := _stems(new)) == sorted(theirs := _stems(old)):
        return {name for name, a, b in zip(new, mine, theirs, strict=True) if a != b}
    return moved


def _words(name: str) -> set[str]:
    return set(re.split(r"[\W_]+", name.lower()))


def are_source_terms(new: Sequence[str], old: Sequence[str]) -> bool:
    """Whether most names have gained a word that marks a source term, as in S_T or T_dot."""
    changed = [(name, former) for name, former in zip(new, old, strict=True) if name != former]
    marked = [name for name, former in changed if (_words(name) - _words(former)) & SOURCE_WORDS]
    return 2 * len(marked) > len(new)
