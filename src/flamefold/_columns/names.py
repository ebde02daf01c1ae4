"""Column names: choosing them by pattern, and checking those that a file or a user gives."""

import fnmatch
import itertools
from collections import Counter
from collections.abc import Collection, Container, Iterable, Sequence

from flamefold._core.wording import listing, nearest

COMPONENTS = {2: "x y", 3: "x y z", 6: "xx xy xz yy yz zz", 9: "xx xy xz yx yy yz zx zy zz"}


def select(names: Collection[str], wanted: str | Iterable[str]) -> tuple[str, ...]:
    """The names that `wanted` picks, in the order asked for, each once."""
    found: list[str] = []
    for pattern in split_patterns(wanted, names) if isinstance(wanted, str) else wanted:
        if not (matches := _matches(pattern, names)):
            raise unknown(pattern.strip(), names)
        found += matches
    return tuple(dict.fromkeys(found))


def split_patterns(text: str, names: Collection[str]) -> list[str]:
    """Split at commas, but not at those within a name such as '1,3-C4H6'."""
    pieces, patterns = text.split(","), []
    longest = 1 + max((name.count(",") for name in names), default=0)
    while pieces:
        runs = range(min(len(pieces), longest), 1, -1)
        run = next((n for n in runs if _matches(",".join(pieces[:n]), names)), 1)
        patterns.append(",".join(pieces[:run]))
        del pieces[:run]
    return [pattern for pattern in patterns if pattern.strip()] or [text]


def _matches(pattern: str, names: Collection[str]) -> list[str]:
    for literal in (pattern, pattern.strip()):
        if literal in names:
            return [literal]
    wild = pattern.strip().replace("[", "[[]")
    if "*" not in wild and "?" not in wild:
        return []
    return [name for name in names if fnmatch.fnmatchcase(name, wild)]


def unknown(name: str, names: Collection[str]) -> ValueError:
    """The error for a name that no column has."""
    return ValueError(f"no column matches {name!r}; {nearest(name, names)}")


def numbered(count: int, prefix: str = "X") -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def unused(name: str, taken: Container[str], first: int = 2) -> str:
    """`name`, with a number from `first` on after it if it is taken."""
    choices = (f"{name}_{number}" for number in itertools.count(first))
    return next(new for new in choices if new not in taken) if name in taken else name


def all_unused(names: Iterable[str], taken: set[str]) -> list[str]:
    """An `unused` name for each of `names`, which is `taken` from then on."""
    found = []
    for name in names:
        found.append(unused(name, taken))
        taken.add(found[-1])
    return found


def check_count(names: Sequence[str], width: int, place: object) -> None:
    if len(names) != width:
        raise ValueError(
            f"{place}: {len(names)} names for {width} columns; give one name for each column "
            "with --names, one a line"
        )


def check_distinct(names: Iterable[str], place: object, remedy: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{place}: more than one column is named {listing(repeated)}; {remedy}")


def with_repeats_numbered(names: Sequence[str], place: object) -> tuple[list[str], list[str]]:
    """The names with a number after each that came before, and a note if there is any such."""
    taken, counts = set(names), Counter[str]()
    distinct = []
    for name in names:
        counts[name] += 1
        distinct.append(name if counts[name] == 1 else unused(name, taken, counts[name]))
        taken.add(distinct[-1])
    changed = [name for name in distinct if name not in counts]
    return distinct, note_of(place, "repeated names were numbered", changed)


def note_of(place: object, remark: str, names: Collection[str]) -> list[str]:
    """A note that lists some names, or none if there are no names."""
    return [f"{place}: {remark}: {listing(names)}"] if names else []


def component_names(name: str, count: int) -> list[str]:
    """The columns of a scalar, a vector or a tensor. Six are a symmetric one, row by row."""
    if count == 1:
        return [name]
    if count not in COMPONENTS or name in ("X", "Y"):  # Those hold species.
        return numbered(count, f"{name}_")
    return [f"{name}_{ending}" for ending in COMPONENTS[count].split()]
