"""Parsing and formatting on several threads, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from flamefold._core import settings

T = TypeVar("T")
U = TypeVar("U")


def map_ahead(function: Callable[[T], U], items: Iterable[T], most: int = 8) -> Iterator[U]:
    """Like `map`, with up to `most` threads working ahead of the consumer."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2 or not most:
        yield from map(function, chain(first, items))
        return
    threads = min(settings.threads(), most)
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[U]] = deque()
        for item in chain(first, items):
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
