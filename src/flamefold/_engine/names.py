"""Telling from their names that new columns are in another order, or are source terms."""

import re
from collections.abc import Sequence
from itertools import takewhile

SOURCE_WORDS = {"s", "src", "source", "dot", "omega", "omegadot", "wdot", "rate", "rr"}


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


def _words(name: str) -> set[str]:
    return set(re.split(r"[\W_]+", name.lower()))


def are_source_terms(new: Sequence[str], old: Sequence[str]) -> bool:
    """Whether most names have gained a word that marks a source term, as in S_T or T_dot."""
    changed = [(name, former) for name, former in zip(new, old, strict=True) if name != former]
    marked = [name for name, former in changed if (_words(name) - _words(former)) & SOURCE_WORDS]
    return 2 * len(marked) > len(new)
