"""Choosing among the times that a simulation saved, and making them one data set."""

import math
from collections.abc import Callable, Iterable, Sequence

from flamefold._columns.roles import recognise
from flamefold._columns.stores import constant
from flamefold._columns.table import Table
from flamefold._core.wording import first_few, listing

Times = str | float | Iterable[str | float]
TOLERANCE = 1e-5  # so that a time may be typed with the six digits that messages show


def read_times(
    saved: Sequence[float], wanted: Times | None, place: object, read: Callable[[int], Table]
) -> list[Table]:
    """A table with a column `time` for each time that is wanted. `read` gets its place."""
    tables = []
    for index in choose_times(saved, wanted, place):
        table = read(index)
        tables.append(table._with_extra("time", constant(saved[index], len(table))))
    return with_common_columns(tables)


def choose_times(saved: Sequence[float], wanted: Times | None, place: object) -> list[int]:
    """The places in `saved` of the times that are wanted, earliest first."""
    if not saved and wanted is not None:
        raise no_times(place)
    if isinstance(wanted, str):
        wanted = wanted.split(",")
    if not isinstance(wanted, Iterable):
        wanted = ["latest" if wanted is None else wanted]
    chosen: set[float] = set()
    for item in (str(item).strip() for item in wanted):
        if not (found := _matching(saved, item)):
            times = first_few((f"{time:g}" for time in sorted(saved, reverse=True)), 12)
            raise ValueError(f"{place}: has no time {item}; give --times some of {times}")
        chosen.update(found)
    if saved and not chosen:
        raise ValueError("--times must name at least one time")
    return sorted((i for i, time in enumerate(saved) if time in chosen), key=saved.__getitem__)


def no_times(place: object) -> ValueError:
    return ValueError(f"{place}: has no times to choose from; leave out --times")


def _matching(saved: Sequence[float], item: str) -> list[float]:
    if item in ("latest", "all"):
        return [max(saved)] if item == "latest" else list(saved)
    try:
        if ":" not in item:
            nearest = min(saved, key=lambda time: abs(time - float(item)))
            return [nearest] if math.isclose(nearest, float(item), rel_tol=TOLERANCE) else []
        first, last = item.split(":")
        low, high = float(first or "-inf"), float(last or "inf")
    except ValueError:
        raise ValueError(
            f"--times takes times, ranges such as 0.1:0.5, latest or all, not {item!r}"
        ) from None
    slack = [1e-9 * abs(end) for end in (low, high)]  # for a sum of steps, such as 0.1 + 0.2
    return [time for time in saved if low - slack[0] <= time <= high + slack[1]]


def with_common_columns(tables: list[Table]) -> list[Table]:
    """The tables without the columns that only some have, of which none may be part of a state."""
    common = set.intersection(*({*table.names} for table in tables))
    for table in tables:
        for name in recognise(table.numeric).state:
            if name not in common:
                lacking = next(other for other in tables if name not in other)
                raise ValueError(
                    f"{lacking._label}: has no field {name!r}, which "
                    f"{table._label} has; read them apart, or choose other --times"
                )
    if not (rest := sorted({name for table in tables for name in table.names} - common)):
        return tables
    note = f"left out, since only some of the times or blocks have them: {listing(rest)}"
    return [table.drop(set(table) - common)._with_notes(note) for table in tables]
