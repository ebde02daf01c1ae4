"""Giving a column of text fields its type, from all of its values."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from flamefold.io._convert import text_array
from flamefold.io._text.spelling import MISSING, NUMBER_LIKE, UNGUARD, number
from flamefold.io._threads import map_ahead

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

    def convert(cast: Callable[[pa.Array], pa.Array]) -> list[pa.Array]:
        return list(map_ahead(lambda chunk: keep(cast(chunk)), fields.chunks))

    if all(chunk.null_count == len(chunk) for chunk in present()):
        return [pa.nulls(len(chunk)) for chunk in fields.chunks]
    for pattern, type in TYPES:
        if all_match(pattern):
            with suppress(pa.ArrowInvalid):  # such as 2023-02-30
                return convert(partial(_cast, type=type))
    if not all_match(f"{CODE}|{INTEGER}"):
        chunks: list[pa.Array] = []
        try:
            for chunk in map_ahead(partial(parse_floats, decimal=decimal), fields.chunks):
                chunks.append(keep(chunk))
            return chunks
        except NotANumber as error:
            if 2 * count(NUMBER_LIKE) >= count("(?s:.*)"):
                row, field = error.args
                raise NotANumber(sum(map(len, chunks)) + row, field) from None
    return convert(lambda chunk: pc.replace_substring_regex(chunk, *UNGUARD))


def has_numbers(column: pa.ChunkedArray) -> bool:
    """Whether a column is text, and some of it looks like numbers."""
    return column.type == pa.string() and any(
        _matches(chunk, NUMBER_LIKE).true_count for chunk in column.chunks
    )


def _cast(fields: pa.Array, type: pa.DataType) -> pa.Array:
    return pc.ascii_ltrim(_present(fields), "+").cast(type)


def parse_floats(fields: pa.Array, decimal: str) -> pa.Array:
    """Fields as float64, correctly rounded."""
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            return fields.cast(pa.float64())
    fields = _present(fields)
    valid = _matches(fields, number(decimal))
    if valid.false_count:
        row = valid.to_pylist().index(False)
        raise NotANumber(row, fields[row].as_py())
    for old, new in ((",", "."), ("−", "-"), ("D", "e"), ("d", "e")):
        fields = pc.replace_substring(fields, old, new)
    try:
        return fields.cast(pa.float64())
    except pa.ArrowInvalid:  # Fortran leaves out the letter before an exponent of three digits
        return pc.replace_substring_regex(fields, "([0-9])([-+])", r"\1e\2").cast(pa.float64())


def _present(fields: pa.Array) -> pa.Array:
    """The fields without blanks around them, and null where missing."""
    fields = pc.utf8_trim_whitespace(fields)
    missing = pc.is_in(fields, text_array(list(MISSING)))
    return pc.if_else(missing, pa.nulls(len(fields), fields.type), fields)


def _matches(fields: pa.Array, pattern: str) -> pa.BooleanArray:
    return pc.match_substring_regex(fields, f"^(?:{pattern})$")
