"""Giving a column of text fields its type, from all of its values."""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from flamefold.io._text.spelling import MISSING, NUMBER_LIKE, UNGUARD, number

INTEGER = "[-+]?(?:0|[1-9][0-9]*)"
CODE = "0[0-9]+|[-+]?[0-9]{19,}"  # digits that a number would lose: 007, or more than 64 bits
DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
TIME = DATE + r"[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?"
# The first of these that fits every value present is the column's type.
TYPES = [
    (INTEGER, pa.int64()),
    ("(?i:true|false)", pa.bool_()),
    (DATE, pa.date32()),
    *((TIME, pa.timestamp(unit)) for unit in ("us", "ns")),
    *((TIME + "(?:Z|[-+][0-9:]+)", pa.timestamp(unit, "UTC")) for unit in ("us", "ns")),
]


class NotANumber(Exception):
    """A field that is not a number, in a column of numbers. Its arguments: the row, the field."""


def settle_type(
    fields: pa.ChunkedArray, decimal: str, keep: Callable[[Any], Any]
) -> list[pa.Array]:
    """The column's chunks in the narrowest type that loses nothing. `keep` stores each one."""

    def present() -> Iterator[pa.Array]:
        return (_present(chunk) for chunk in fields.chunks)

    def count(pattern: str) -> int:
        return sum(_matches(chunk, pattern).true_count for chunk in present())

    def all_match(pattern: str) -> bool:
        return not any(_matches(chunk, pattern).false_count for chunk in present())

    total = sum(len(chunk) - chunk.null_count for chunk in present())
    if not total:
        return [pa.nulls(len(chunk)) for chunk in fields.chunks]
    for pattern, type in TYPES:
        if all_match(pattern):
            try:
                return [keep(pc.utf8_ltrim(chunk, "+").cast(type)) for chunk in present()]
            except pa.ArrowInvalid:  # such as 2023-02-30
                continue
    codes = count(CODE) and all_match(f"{CODE}|{INTEGER}")
    if codes or 2 * count(NUMBER_LIKE) < total:
        return [keep(pc.replace_substring_regex(chunk, *UNGUARD)) for chunk in fields.chunks]
    chunks, first_row = [], 0
    for chunk in fields.chunks:
        chunks.append(keep(parse_floats(chunk, decimal, first_row)))
        first_row += len(chunk)
    return chunks


def parse_floats(fields: pa.Array, decimal: str, first_row: int = 0) -> pa.Array:
    """Fields as float64, correctly rounded."""
    fields = _present(fields)
    valid = _matches(fields, number(decimal))
    if valid.false_count:
        row = valid.to_pylist().index(False)
        raise NotANumber(first_row + row, fields[row].as_py())
    for old, new in ((",", "."), ("−", "-"), ("D", "e"), ("d", "e")):
        fields = pc.replace_substring(fields, old, new)
    try:
        return fields.cast(pa.float64())
    except pa.ArrowInvalid:  # Fortran leaves out the letter before an exponent of three digits
        return pc.replace_substring_regex(fields, "([0-9])([-+])", r"\1e\2").cast(pa.float64())


def _present(fields: pa.Array) -> pa.Array:
    """The fields without blanks around them, and null where missing."""
    fields = pc.utf8_trim_whitespace(fields)
    missing = _matches(fields, "|".join(MISSING))
    return pc.if_else(missing, pa.nulls(len(fields), fields.type), fields)


def _matches(fields: pa.Array, pattern: str) -> pa.BooleanArray:
    return pc.match_substring_regex(fields, f"^(?:{pattern})$")
