"""Several tables as one data set."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from flamefold._columns.combined import stacked
from flamefold._columns.convert import value_type
from flamefold._columns.table import Table
from flamefold._core.wording import listing


def stack(tables: Sequence[Table]) -> Table:
    """Put tables below each other, matching their columns by name."""
    first = tables[0]
    if len(tables) == 1:
        return first
    for table in tables[1:]:
        for one, other in ((table, first), (first, table)):
            if missing := [name for name in other.names if name not in one]:
                raise ValueError(
                    f"{one._label}: has no column {listing(missing)}, which {other._label} has; "
                    "all inputs need the same columns"
                )
    _check_headers(tables)
    columns = stacked(
        [table._find(first.names) for table in tables],
        [_common_type(name, tables) for name in first.names],
    )
    return Table(
        dict(zip(first.names, columns, strict=True)),
        tuple(dict.fromkeys(name for table in tables for name in table.analysed)),
        _merge_attributes(tables),
        tuple(dict.fromkeys(file for table in tables for file in table.files)),
        tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        tuple(origin for table in tables for origin in table._origins),
    )


def _check_headers(tables: Sequence[Table]) -> None:
    """Columns without names are matched by place, which a header that was not read may forbid."""
    first, *others = (table._origins[0] for table in tables)
    for other in others:
        if other.unread_header != first.unread_header:
            one = other if other.unread_header else first
            raise ValueError(
                f"{one.label}: {' '.join(one.unread_header)[:60]!r} may be a header that does not "
                "fit the columns, so they cannot be matched with the other inputs'; mend it or, "
                "if all inputs have the same columns in the same order, give --names"
            )


def _common_type(name: str, tables: Sequence[Table]) -> pa.DataType:
    common, holder = pa.null(), tables[0]
    for table in tables:
        type = table._columns[name].type
        if type == common or pa.types.is_null(type):
            continue
        try:
            common, holder = _promote(common, type), table
        except pa.ArrowException:
            raise ValueError(
                f"{table._label}: column {name!r} holds {type}, but {common} in "
                f"{holder._label}; save it with one type in all inputs"
            ) from None
    return common


def _promote(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    if pa.types.is_null(one):
        return other
    types = value_type(one), value_type(other)
    if any(map(pa.types.is_integer, types)) and any(map(pa.types.is_floating, types)):
        return pa.float64()
    schemas = [pa.schema([("column", type)]) for type in types]
    return pa.unify_schemas(schemas, promote_options="permissive").field(0).type


def _merge_attributes(tables: Sequence[Table]) -> dict[str, Any]:
    """An attribute on which the tables differ becomes a dictionary of each one's value."""
    merged: dict[str, Any] = {}
    for key in dict.fromkeys(key for table in tables for key in table.attributes):
        values = {t._label: t.attributes[key] for t in tables if key in t.attributes}
        first, *others = values.values()
        same = len(values) == len(tables) and all(other == first for other in others)
        merged[key] = first if same else values
    return merged
