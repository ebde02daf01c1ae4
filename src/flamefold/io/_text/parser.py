"""Parsing a block of rows whose layout is known.

Arrow's CSV reader does it. It knows no comments and no line numbers, and it lets a stray quote
pass, so a block with a comment or a fault goes through `csv`, which is slower.
"""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from flamefold._columns.convert import concatenate, text_array
from flamefold.io._text.blocks import BLANKS, Block
from flamefold.io._text.header import ragged
from flamefold.io._text.layout import Layout
from flamefold.io._text.spelling import BLANK

SPACE, NEWLINE = b" \n"


def parse_block(block: Block, layout: Layout) -> list[pa.Array]:
    """The columns: as floats where those are expected and plainly spelled, and else as text."""
    if (data := _for_arrow(block.text, layout.delimiter)) is not None:
        for floats in (layout.floats, set()):
            with suppress(pa.ArrowInvalid):
                columns = _read_with_arrow(data, layout, floats)
                return columns if '"' in block.text else list(map(_unpadded, columns))
    rows = []
    for record in layout.rows(block):
        if len(record.fields) != len(layout.names):
            raise ragged(
                block.path, record, len(layout.names), "if it is a remark, start it with #"
            )
        rows.append(record.fields)
    return [text_array([row[index] for row in rows]) for index in range(len(layout.names))]


def _for_arrow(text: str, delimiter: str) -> pa.Buffer | None:
    """The text as bytes, if it has no comment or empty row, and its quotes enclose whole fields."""
    if delimiter == BLANKS:
        text = text.replace("\t", " ")
    whole, mark = text_array([f"\n{text}\n"]), re.escape(delimiter)
    empty_row = "" if delimiter == BLANKS else f"|[ \t{mark}]+\n"
    if pc.match_substring_regex(whole, f"\n(?:{BLANK}*#{empty_row})").true_count:
        return None
    if '"' in text:
        fields = f'^(?:(?:"(?:[^"]|"")*"|[^" \n{mark}][^"\n{mark}]*)?[\n{mark}])*$'
        if delimiter == BLANKS or not pc.match_substring_regex(whole, fields).true_count:
            return None
    data = whole.buffers()[2]
    return _with_single_spaces(data) if delimiter == BLANKS else data


def _with_single_spaces(data: pa.Buffer) -> pa.Buffer:
    """Lines with one space between their fields, and none around them."""
    chars = np.frombuffer(data, np.uint8)
    blank = chars == SPACE
    if (extra := blank & np.roll(blank | (chars == NEWLINE), 1)).any():
        chars = chars[~extra]
    if (extra := (chars == SPACE) & np.roll(chars == NEWLINE, -1)).any():
        chars = chars[~extra]
    return pa.py_buffer(chars)


def _read_with_arrow(data: pa.Buffer, layout: Layout, floats: set[int]) -> list[pa.Array]:
    width = len(layout.names)
    types = {str(index): pa.float64() if index in floats else pa.string() for index in range(width)}
    table = pyarrow.csv.read_csv(
        data,
        pyarrow.csv.ReadOptions(column_names=list(types), use_threads=False, block_size=len(data)),
        pyarrow.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=types,
            decimal_point=layout.decimal,
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    return [concatenate(column.chunks, column.type) for column in table.columns]


def _unpadded(column: pa.Array) -> pa.Array:
    return pc.ascii_ltrim(column, " ") if column.type == pa.string() else column
