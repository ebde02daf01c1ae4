"""The kinds of option that a step can declare, each a type with its check."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any

from flamefold._core.wording import nearest
from flamefold._engine import integer, number
from flamefold._summaries.scales import SCALES

MOST_BINS = 100_000  # Each one has its entries in summary.json.

#: Takes an option's key and value, and returns the value as the step wants it or raises.
Check = Callable[[str, Any], Any]


@contextmanager
def within(place: object) -> Iterator[None]:
    """Say where a `ValueError` arose."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def one_of(*allowed: str) -> Check:
    def check(key: str, value: Any) -> str:
        for name in allowed:
            if isinstance(value, str) and value.casefold() == name.casefold():
                return name
        raise ValueError(f"{key} cannot be {value!r}; {nearest(value, allowed)}")

    return check


def whole(low: float = -math.inf, high: float = math.inf) -> Check:
    return partial(integer, low=low, high=high)


def real(low: float = -math.inf, high: float = math.inf, *, strict: bool = False) -> Check:
    return partial(number, low=low, high=high, strict=strict)


def of_type(kind: type, description: str) -> Check:
    def check(key: str, value: Any) -> Any:
        if not isinstance(value, kind):
            raise ValueError(f"{key} must be {description}, not {value!r}")
        return value

    return check


flag, text = of_type(bool, "true or false"), of_type(str, "text in quotes")


def list_of(item: Check) -> Check:
    """One value stands for a list of one."""
    return lambda key, values: [
        item(key, value) for value in (values if isinstance(values, list | tuple) else [values])
    ]


def table_of(item: Check) -> Check:
    def check(key: str, values: Any) -> dict[Any, Any]:
        of_type(dict, "a table, written { key = value }")(key, values)
        return {name: item(f"{key}.{name}", value) for name, value in values.items()}

    return check


def by_label(item: Check) -> Check:
    """A table whose keys are cluster labels, which TOML holds as text."""

    def label(key: str, name: Any) -> int:
        digits = isinstance(name, str) and name.removeprefix("-").isdecimal()
        return integer(f"A key of {key}", int(name) if digits else name)

    return lambda key, values: {
        label(key, name): value for name, value in table_of(item)(key, values).items()
    }


def either(kind: type, check: Check, otherwise: Check) -> Check:
    return lambda key, value: (check if isinstance(value, kind) else otherwise)(key, value)


def one_column(key: str, value: Any) -> str:
    return str(of_type(str, "a column's name")(key, value))


def some_columns(key: str, value: Any) -> str | list[str]:
    if not value:
        raise ValueError(f"{key} must name at least one column")
    return value if isinstance(value, str) else list(list_of(one_column)(key, value))


def new_name(key: str, value: Any) -> str:
    if not text(key, value):
        raise ValueError(f"{key} must not be empty")
    return str(value)


#: Columns are looked up before the step is called. The option `columns` defaults to the analysed.
Column = Annotated[str, one_column]
MaybeColumn = Annotated[str | None, one_column]
Columns = Annotated[list[str], some_columns]
Name = Annotated[str, new_name]

Flag = Annotated[bool, flag]
Number = Annotated[float, real()]
Numbers = Annotated[list[float], list_of(real())]
Share = Annotated[float, real(0, 1)]
Percentage = Annotated[float, real(0, 100)]
Tolerance = Annotated[float, real(0)]
Bins = Annotated[int, whole(1, MOST_BINS)]
Seed = Annotated[int | None, whole()]
ScalingName = Annotated[str, one_of(*SCALES)]
