"""Sending messages between Dask tasks, for the work in which rows must meet other chunks' rows."""

import math
from collections.abc import Sequence
from typing import Any

import dask

from flamefold._engine.cluster import Delayed

#: The number of the task to reach, and anything.
Message = tuple[int, Any]

DIRECT = 32**2  # With more pairs of sender and receiver than this, messages go through relays.


def _addressed(outbox: list[Message], receivers: range) -> list[Message]:
    return [message for message in outbox if message[0] in receivers]


def _pooled(*outboxes: list[Message]) -> list[Message]:
    return [message for outbox in outboxes for message in outbox]


def _opened(*outboxes: list[Message]) -> list[Any]:
    return [content for _, content in _pooled(*outboxes)]


def exchange(outboxes: Sequence[Delayed], receivers: range) -> list[Delayed]:
    """Turn lazy lists of messages into each receiver's list of contents, in the senders' order."""

    def sorted_out(wanted: range) -> list[Delayed]:
        return [dask.delayed(_addressed, traverse=False)(outbox, wanted) for outbox in outboxes]

    if len(outboxes) * len(receivers) <= DIRECT or len(receivers) < 4:
        return [dask.delayed(_opened)(*sorted_out(range(i, i + 1))) for i in receivers]
    step, inboxes = math.isqrt(len(receivers)), []
    for first in range(0, len(receivers), step):
        district = receivers[first : first + step]
        mail = sorted_out(district)
        relays = [dask.delayed(_pooled)(*mail[i : i + step]) for i in range(0, len(mail), step)]
        inboxes += exchange(relays, district)
    return inboxes
