"""Parsing a block of rows whose layout is known.

Arrow's CSV reader does it. It knows no comments and no line numbers, and it lets a stray quote
pass, so a block with a doubtful line or a fault goes through `csv`, which is slower.
"""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from flamefold._columns.convert import Array, concatenate, text_array
from flamefold.io._text.blocks import BLANKS, Block
from flamefold.io._text.header import ragged
from flamefold.io._text.layout import Layout
from flamefold.io._text.spelling import BLANK

SPACE, NEWLINE, QUOTE = b' \n"'


def parse_block(block: Block, layout: Layout) -> list[pa.Array]:
    """The columns: as floats where those are expected and plainly spelled, and else as text."""
    data = _for_arrow(block.text, layout.delimiter)
    if data is not None and (columns := _read_with_arrow(data, layout)):
        texts = [index for index, column in enumerate(columns) if column.type == pa.string()]
        padded = [index for index in texts if pc.starts_with(columns[index], " ").true_count]
        if not (padded and '"' in block.text):  # Spaces within quotes belong to the value.
            for index in padded:
                columns[index] = pc.ascii_ltrim(columns[index], " ")
            return columns
    rows, width = [], len(layout.names)
    for record in layout.rows(block):
        if len(record.fields) != width:
            raise ragged(block.path, record, width, "if it is a remark, start it with #")
        rows.append(record.fields)
    return [text_array([row[index] for row in rows]) for index in range(width)]


def _for_arrow(text: str, delimiter: str) -> Array | None:
    """The text as bytes without comments and empty rows, or None if `csv` must judge it."""
    text = "\n" + (text.replace("\t", " ") if delimiter == BLANKS else text)
    text = text if text.endswith("\n") else text + "\n"
    empty_row = f"[ \t{re.escape(delimiter)}]+"
    whole, unwanted = text_array([text]), f"\n(?:{BLANK}*#|{empty_row}\n)"
    if pc.match_substring_regex(whole, unwanted).true_count:
        if '"' in text:  # Such a line could be part of a value.
            return None
        whole = text_array([re.sub(f"\n(?: *#[ #].*|{empty_row})(?=\n)", "", text)])
        if pc.match_substring_regex(whole, unwanted).true_count:  # such as #7,300, which is a row
            return None
    chars = np.frombuffer(whole.buffers()[2], np.uint8)
    if '"' not in text:
        return _with_single_spaces(chars) if delimiter == BLANKS else chars
    quotes = np.flatnonzero(chars == QUOTE)
    outside = np.concatenate([chars[quotes[::2] - 1], chars[quotes[1::2] + 1]])
    enclose = len(quotes) % 2 == 0 and np.isin(outside, [ord(delimiter), NEWLINE, QUOTE]).all()
    return chars if enclose and delimiter != BLANKS else None


def _with_single_spaces(chars: Array) -> Array:
    """Lines with one space between their fields, and none around them."""
    is_gap = chars <= SPACE
    if not (is_gap[1:] & is_gap[:-1]).any():
        return chars
    blank = chars == SPACE
    chars = chars[~(blank & np.roll(blank | (chars == NEWLINE), 1))]
    trailing = (chars == SPACE) & np.roll(chars == NEWLINE, -1)
    return chars[~trailing] if trailing.any() else chars


def _read_with_arrow(data: Array, layout: Layout) -> list[pa.Array] | None:
    """Spellings that Arrow does not know, such as 1.5D+03, stay text. None if a row is ragged."""
    names = [str(index) for index in range(len(layout.names))]
    reading = pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data))
    parsing = pyarrow.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=True)
    # Arrow's own thread may be the last to hold its input, and cannot free Python's at exit.
    copy = pa.allocate_buffer(len(data))
    np.frombuffer(copy, np.uint8)[:] = data
    for floats in (layout.floats, set()):
        converting = pyarrow.csv.ConvertOptions(
            column_types={n: pa.float64() if int(n) in floats else pa.string() for n in names},
            decimal_point=layout.decimal,
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        )
        with suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(copy, reading, parsing, converting)
            return [concatenate(column.chunks, column.type) for column in table.columns]
    return None
