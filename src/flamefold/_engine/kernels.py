"""Calling the compiled loops of `flamefold_kernels`, on the device that holds the block."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from flamefold._core.errors import BadValues
from flamefold._engine.devices import HOST, Array, Function, device_of


@dataclass(frozen=True)
class Kernel:
    """The compiled loop of this name, on the CPU or in CUDA as its first argument requires.

    A loop cannot raise cheaply, so one that meets a bad value returns False, and this raises.
    """

    name: str

    def __call__(self, block: Array, *arguments: Any) -> Any:
        result = device_of(block).run(self.name, block, *arguments)
        if result is False:
            raise BadValues
        return None if result is True else result


def accelerated(cpu: str, cuda: str | None = None) -> Callable[[Function], Function]:
    """Name the loops that take a formula's place. The formula serves a device that has none."""

    def replace(formula: Function) -> Function:
        @functools.wraps(formula)
        def run(block: Array, *arguments: Any) -> Any:
            name = cpu if device_of(block) is HOST else cuda
            return formula(block, *arguments) if name is None else Kernel(name)(block, *arguments)

        return cast(Function, run)

    return replace
