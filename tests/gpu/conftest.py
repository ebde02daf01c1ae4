"""These tests run on a card if there is one, or in the simulator if that is switched on."""

from types import SimpleNamespace

import numpy as np
import pytest

from flamefold._engine import blocks, devices, transfers
from flamefold._engine.dispatch import gpu_obstacle
from libraries import SIMULATED


@pytest.fixture
def gpu():
    if SIMULATED:
        from simulator import simulated_gpu

        with simulated_gpu() as simulated:
            yield simulated
    elif obstacle := gpu_obstacle():
        pytest.skip(obstacle)
    else:
        yield devices.gpu


@pytest.fixture
def full_card(gpu, monkeypatch):
    """A card without room for the rows, through which they stream in many blocks and parts."""
    monkeypatch.setattr(gpu, "has_room", lambda size: False)
    monkeypatch.setattr(blocks, "STREAMED_VALUES", 130 if SIMULATED else 2**13)
    monkeypatch.setattr(transfers, "PART_BYTES", 700 if SIMULATED else 20_000)


@pytest.fixture
def traffic(gpu, monkeypatch):
    """`traffic(call)` counts the bytes that cross the bus, the kernels' own tables included."""
    sent, fetched = [], []

    def watch(name, sizes, size_of):
        usual = getattr(gpu, name)

        def watched(*arguments):
            result = usual(*arguments)
            sizes.append(size_of(result, *arguments))
            return result

        monkeypatch.setattr(gpu, name, watched)

    watch("take_small", sent, lambda _, array: array.nbytes if isinstance(array, np.ndarray) else 0)
    watch("send", sent, lambda _, pinned, target: pinned.nbytes)
    watch("give_small", fetched, lambda result, _: result.nbytes)
    watch("fetch", fetched, lambda _, source, pinned: pinned.nbytes)

    def count(call):
        sent.clear()
        fetched.clear()
        result = call()
        return SimpleNamespace(sent=sum(sent), fetched=sum(fetched), result=result)

    return count
