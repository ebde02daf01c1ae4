"""Reading Tecplot's ASCII files. Each zone is a table."""

import math
import re
from pathlib import Path

from flamefold._columns.convert import Array
from flamefold._columns.names import check_count
from flamefold._columns.stores import columns_of
from flamefold._columns.table import Origin, Table
from flamefold.io._reading import Options, table_of
from flamefold.io._text.sections import Section, read_sections

#: It is Tecplot's if this comes before any line of numbers.
START = re.compile(r"(?:[ \t]*+(?![-+.\d]).*\n){0,50}?[ \t]*VARIABLES\s*=", re.IGNORECASE)
VARIABLES = re.compile(
    r"^VARIABLES\s*=(.*?)(?=^(?:ZONE|TITLE|FILETYPE|TEXT|GEOMETRY|\w*AUXDATA)\b|\Z)",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)
NAME = re.compile(r"""\"([^"]*)"|'([^']*)'|((?:[^\s,(]|\([^)]*\))+)""")
#: The settings that list variables whose values are not in the zone.
NOT_STORED = {"VARSHARELIST", "PASSIVEVARLIST", "D"}
SETTING = re.compile(r"""(\w+)\s*=\s*("[^"]*"|\([^)]*\)|[^\s,]+)""")


def read_tecplot(path: Path, options: Options) -> list[Table]:
    sections = list(read_sections(path, options))
    listed = VARIABLES.search("\n".join(sections[0].heading))
    if not (own := ["".join(ways).strip() for ways in NAME.findall(listed[1] if listed else "")]):
        raise ValueError(f"{path}: has no names after VARIABLES; list them there")
    names = options.names or own
    check_count(names, len(own), path)
    zones = [
        section
        for section in sections
        if section.n_lines or section is sections[0] or _settings(section)
    ]
    tables = []
    for number, zone in enumerate(zones, 1):
        if number > 1 and not any(line.upper().startswith("ZONE") for line in zone.heading):
            raise ValueError(f"{zone.place}: follows {zone.heading[0][:40]!r}, not a ZONE; mend it")
        matrix, label = _matrix(zone, len(names)), f"{path}:zone {number}"
        origin = Origin(
            label if len(zones) > 1 else str(path), len(matrix), named_by_remark=True, decoded=True
        )
        columns = zip(names, columns_of(matrix), strict=True)
        title = {"zone": title} if (title := _settings(zone).get("T")) else {}
        tables.append(table_of(columns, origin, [path], title))
    return tables


def _settings(zone: Section) -> dict[str, str]:
    _, *records = re.split(r"(?im)^ZONE\b", "\n".join(zone.heading))
    return {key.upper(): value.strip('"') for key, value in SETTING.findall(" ".join(records))}


def _matrix(zone: Section, width: int) -> Array:
    """The zone's values as points × variables. Finite elements' corners, which follow, are cut."""
    settings = {key: value.upper() for key, value in _settings(zone).items()}
    if "CELLCENTERED" in settings.get("VARLOCATION", "") or NOT_STORED & {*settings}:
        raise ValueError(
            f"{zone.place}: the zone has cell-centred, shared or passive variables; save it with "
            "every variable at the nodes, or as CGNS"
        )
    packing = next((settings[key] for key in ("DATAPACKING", "F", "FORMAT") if key in settings), "")
    nodes = [settings[key] for key in ("N", "NODES") if key in settings]
    lengths = nodes or [settings[key] for key in "IJK" if key in settings] or [str(zone.n_lines)]
    if not all(map(str.isdecimal, lengths)):
        raise ValueError(f"{zone.place}: the zone's size is not a whole number; correct it")
    n_points = math.prod(map(int, lengths))
    values = zone.values[: n_points * width] if nodes else zone.values
    if len(values) != n_points * width:
        raise ValueError(
            f"{zone.place}: the zone has {len(values)} numbers, but {n_points} points of {width} "
            "variables; it may be cut short, so save it again"
        )
    if not packing and not nodes and zone.n_lines != n_points:
        raise ValueError(f"{zone.place}: the zone's order is in doubt; give it a DATAPACKING")
    return values.reshape(width, -1).T if "BLOCK" in packing else values.reshape(-1, width)
