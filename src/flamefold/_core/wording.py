"""Phrases that many messages share."""

import difflib
from collections.abc import Collection, Iterable


def first_few(texts: Iterable[str], most: int = 8) -> str:
    """Such as "a, b and 7 more"."""
    texts = list(texts)
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def listing(names: Iterable[object], most: int = 8) -> str:
    """The first few names, quoted."""
    return first_few(map(repr, names), most)


def nearest(word: object, known: Collection[str]) -> str:
    """The end of a message about a word that is not known."""
    folded = {name.casefold(): name for name in known}
    if near := difflib.get_close_matches(str(word).casefold(), folded, n=1, cutoff=0.5):
        return f"did you mean {folded[near[0]]!r}?"
    return f"choose from {listing(known, 20)}"
