"""Reading FlameMaster's flames: a header of settings, then each variable's name and values."""

import re
from pathlib import Path
from typing import Any

from flamefold._columns.stores import columns_of
from flamefold._columns.table import Origin, Table
from flamefold.io._reading import Options, table_of
from flamefold.io._text.sections import read_sections
from flamefold.io._text.spelling import number

START = re.compile(r"(?:\s|#.*)*+header *\n(?:.*\n){0,2000}?[ \t]*body\s*\n")


def read_flamemaster(path: Path, options: Options) -> list[Table]:
    body, notes = [], []
    for section in read_sections(path, options):
        if "trailer" in section.heading:
            break
        body.append(section)
    else:
        notes.append(f"{path}: has no trailer, so it may be cut short")
    if not body:
        raise ValueError(f"{path}: has no variable in its body; save it again")
    settings = _settings(body[0].heading)
    n_points = int(settings.get("gridPoints", len(body[0].values)))
    for section in body:
        if len(section.values) != n_points:
            raise ValueError(
                f"{section.place}: {section.heading[-1]!r} has {len(section.values)} values for "
                f"{n_points} grid points; it may be cut short, so save it again"
            )
    columns = [(section.heading[-1], columns_of(section.values[:, None])[0]) for section in body]
    return [table_of(columns, Origin(str(path), n_points, decoded=True), [path], settings, notes)]


def _settings(lines: list[str]) -> dict[str, Any]:
    """Lines such as `chi_st = 10 [1/s]`, but not the two streams' own, from `begin` to `end`."""
    settings: dict[str, Any] = {}
    outside = re.sub(r"(?ms)^begin$.*?^end$", "", "\n".join(lines))
    for key, value in re.findall(r"(?m)^(\S+) *= *(.*?) *(?:\[.*\])?$", outside):
        is_number = re.fullmatch(r"[-+.\deE]+", value) and re.fullmatch(number("."), value)
        settings[key] = float(value) if is_number else value.strip('"')
    if "Z_st" in settings:
        settings["Z_stoich"] = settings["Z_st"]  # the name by which steps look for it
    return settings
