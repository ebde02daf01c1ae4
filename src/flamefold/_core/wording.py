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


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"


def did_you_mean(word: object, known: Collection[str]) -> str:
    """A question about the most similar known word, or nothing if none is similar."""
    folded = {name.casefold(): name for name in known}
    near = difflib.get_close_matches(str(word).casefold(), folded, n=1, cutoff=0.5)
    return f"did you mean {folded[near[0]]!r}?" if near else ""


def nearest(word: object, known: Collection[str]) -> str:
    """The end of a message about a word that is not known."""
    return did_you_mean(word, known) or f"choose from {listing(known, 20)}"
