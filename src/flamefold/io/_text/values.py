"""Turning text into numbers, and giving a column of fields its type from all of its values."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flamefold._columns.convert import Array, text_array, to_numpy
from flamefold.io._text.spelling import MISSING, NUMBER_LIKE, QUANTITY, UNGUARD, formatted, number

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
PROBE = 64  # fields that are tried first, since Arrow is slow to fail on many
PUNCTUATION = b"(),"
AS_BLANKS = bytes.maketrans(PUNCTUATION, b"   ")


class NotANumber(Exception):
    """A field that is not a number, among numbers."""

    def __init__(self, index: int, field: str) -> None:
        self.index, self.field = index, field


def settle_type(
    pieces: list[pa.Array], decimal: str, keep: Callable[[pa.Array], pa.Array]
) -> tuple[list[pa.Array], bool]:
    """A column's pieces in the narrowest type that loses nothing, each stored by `keep`.

    Also tells whether it stays text though some of it is numbers, with or without a unit.
    """

    def all_match(pattern: str) -> bool:
        if _matches(first, pattern).false_count:
            return False
        return not any(_matches(_present(piece), pattern).false_count for piece in pieces)

    if all(piece.null_count == len(piece) for piece in map(_present, pieces)):
        return [pa.nulls(len(piece)) for piece in pieces], False
    with suppress(pa.ArrowInvalid):
        return [keep(_plain_integers(piece)) for piece in pieces], False
    first = _present(pieces[0][:PROBE])
    for pattern, type in TYPES:
        if all_match(pattern):
            with suppress(pa.ArrowInvalid):  # such as 2023-02-30
                return [keep(pc.ascii_ltrim(_present(p), "+").cast(type)) for p in pieces], False
    fault = None
    if not all_match(f"{CODE}|{INTEGER}"):
        floats: list[pa.Array] = []
        try:
            for piece in pieces:
                floats.append(keep(parse_floats(piece, decimal)))
            return floats, False
        except NotANumber as error:
            fault = NotANumber(sum(map(len, floats)) + error.index, error.field)
    numbers = words = quantities = 0
    for piece in pieces:
        texts, counts = piece.value_counts().flatten()
        texts = _present(texts)
        found = _matches(texts, f"{NUMBER_LIKE}|{formatted(decimal)}")
        numbers += pc.sum(counts.filter(found)).as_py() or 0
        words += pc.sum(counts.filter(pc.invert(found))).as_py() or 0
        quantities += _matches(texts, QUANTITY).true_count
    if fault and numbers >= words:
        raise fault
    return [keep(_as_text(piece)) for piece in pieces], numbers + quantities > 0


def parse_floats(fields: pa.Array, decimal: str) -> pa.Array:
    """Fields as float64, correctly rounded. Each attempt is slower, and allows more spellings."""
    if fields.type == pa.float64():
        return fields
    spelled = fields
    if decimal == ",":  # A point then spoils the number.
        spelled = pc.replace_substring(pc.replace_substring(fields, ".", "?"), ",", ".")
    if (floats := _as_floats(spelled)) is not None:
        return floats
    if (floats := _as_floats(spelled := _present(spelled))) is not None:
        return floats
    if (valid := _matches(spelled, number("."))).false_count:
        index = valid.to_pylist().index(False)
        raise NotANumber(index, fields[index].as_py().strip())
    for old, new in (("−", "-"), ("D", "e"), ("d", "e")):
        spelled = pc.replace_substring(spelled, old, new)
    if (floats := _as_floats(spelled)) is not None:
        return floats
    # Fortran leaves out the letter before an exponent of three digits.
    return pc.replace_substring_regex(spelled, "([0-9])([-+])", r"\1e\2").cast(pa.float64())


def parse_numbers(text: bytes) -> Array:
    """The numbers between blanks, commas and brackets. Raises `NotANumber` for any other word."""
    numbers = parse_floats(words := _words(text), ".")
    if numbers.null_count:
        index = numbers.is_null().to_pylist().index(True)
        raise NotANumber(index, words[index].as_py())
    return to_numpy(numbers)


def _words(text: bytes) -> pa.Array:
    if any(mark in text for mark in PUNCTUATION):
        text = text.translate(AS_BLANKS)
    buffers = [None, pa.py_buffer(np.array([0, len(text)], np.int32)), pa.py_buffer(text)]
    whole = pa.Array.from_buffers(pa.binary(), 1, buffers).cast(pa.string())
    words = pc.ascii_split_whitespace(whole).flatten()
    # Blanks at either end give an empty word.
    first = int(not words[0].as_py())
    return words[first : len(words) - int(not words[-1].as_py())]


def _as_floats(fields: pa.Array) -> pa.Array | None:
    with suppress(pa.ArrowInvalid):
        fields[:PROBE].cast(pa.float64())
        return fields.cast(pa.float64())
    return None


def _plain_integers(fields: pa.Array) -> pa.Array:
    """Raises unless they are spelled as Arrow spells them, which 007 and 0x1F are not."""
    for part in (fields[:PROBE], fields):
        if not (integers := part.cast(pa.int64())).cast(pa.string()).equals(part):
            raise pa.ArrowInvalid
    return integers


def _as_text(fields: pa.Array) -> pa.Array:
    """The fields without their guarding apostrophes, and null where empty."""
    if pc.starts_with(fields, "'").true_count:
        fields = pc.replace_substring_regex(fields, *UNGUARD)
    is_filled = pc.binary_length(fields).cast(pa.bool_())
    return pc.if_else(is_filled, fields, pa.nulls(len(fields), fields.type))


def _present(fields: pa.Array) -> pa.Array:
    """The fields without blanks around them, and null where missing."""
    fields = pc.utf8_trim_whitespace(fields)
    missing = pc.is_in(fields, text_array(list(MISSING)))
    return pc.if_else(missing, pa.nulls(len(fields), fields.type), fields)


def _matches(fields: pa.Array, pattern: str) -> pa.BooleanArray:
    return pc.match_substring_regex(fields, f"^(?:{pattern})$")
