"""Telling from their names that the columns of new rows are in another order."""

from collections.abc import Sequence
from itertools import takewhile


def _without_shared_start(names: Sequence[str]) -> list[str]:
    shared = takewhile(lambda letters: len({*letters}) == 1, zip(*names, strict=False))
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
