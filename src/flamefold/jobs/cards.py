"""Giving each local Dask worker a card of its own."""

import os
from typing import Any

import distributed

from flamefold._core import settings
from flamefold._engine import devices, dispatch


class OwnCard(distributed.WorkerPlugin):  # type: ignore[misc]
    """Lets a worker see only one card. A worker that restarts keeps its number, and so its card."""

    def __init__(self, cards: list[str]) -> None:
        self.cards = cards

    def setup(self, worker: Any) -> None:
        os.environ["CUDA_VISIBLE_DEVICES"] = self.cards[int(worker.name) % len(self.cards)]


def share_out_cards(client: Any) -> None:
    """Call this before the workers start CUDA. With fewer cards than workers, they share evenly."""
    if settings.backend() == "cpu" or dispatch.gpu_obstacle():
        return
    count = len(devices.gpu.cards())
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")  # Slurm sets it, to numbers or to UUIDs.
    cards = allowed.split(",")[:count] if allowed else list(map(str, range(count)))
    client.register_plugin(OwnCard(cards))
