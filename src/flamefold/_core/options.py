"""Checks of the arguments that are not arrays."""

import math
from collections.abc import Collection
from typing import Any

from flamefold._core.libraries import is_lazy


def choice(name: str, value: object, allowed: Collection[str]) -> str:
    """The allowed name that `value` spells, in any letter case."""
    for option in allowed:
        if isinstance(value, str) and value.casefold() == option.casefold():
            return option
    raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}.")


def _real(value: Any) -> float:
    """NaN for anything but a real number or an array that holds just one."""
    if isinstance(value, str | bytes | bool):
        return math.nan
    try:
        return float(value.compute() if is_lazy(value) else value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _limits(low: float, high: float, strict: bool = False) -> str:
    lower = [f"{'above' if strict else 'at least'} {low}"] if low > -math.inf else []
    upper = [f"at most {high}"] if high < math.inf else []
    return " " + " and ".join(lower + upper) if lower or upper else ""


def number(
    name: str,
    value: object,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    strict: bool = False,
) -> float:
    """A finite number from `low` (which `strict` excludes) to `high`."""
    real = _real(value)
    if not (math.isfinite(real) and low <= real <= high) or (strict and real == low):
        raise ValueError(
            f"{name} must be a finite number{_limits(low, high, strict)}, not {value!r}."
        )
    return real


def integer(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> int:
    """A whole number from `low` to `high`."""
    value = value.compute() if is_lazy(value) else value
    if not (_real(value).is_integer() and low <= int(value) <= high):
        raise ValueError(f"{name} must be a whole number{_limits(low, high)}, not {value!r}.")
    return int(value)


class ReadOnly:
    """An object whose public attributes are set once, when it is built.

    Set them after all the work, which is done again on the CPU if the GPU fails.
    """

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self) and not name.startswith("_"):
            raise AttributeError(f"{type(self).__name__}.{name} is read-only.")
        super().__setattr__(name, value)
