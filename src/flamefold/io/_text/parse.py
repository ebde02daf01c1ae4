"""One block of text as columns: floats where the layout says so, and otherwise text fields."""

import csv
import re
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from flamefold.io._convert import Array, text_array
from flamefold.io._text.blocks import BLANKS, Block
from flamefold.io._text.header import ragged
from flamefold.io._text.layout import Layout
from flamefold.io._text.spelling import MISSING, is_number
from flamefold.io._text.values import NotANumber, parse_floats


def parse_block(block: Block, layout: Layout) -> pa.Table:
    """Arrow parses plain rows. Others are split line by line, which also finds a fault's place."""
    block = block.from_line(layout.first_line)
    table = _parse_plain(block.text, layout, layout.floats)
    if table is None:  # perhaps only the numbers are spelled in a way that Arrow does not know
        table = _parse_plain(block.text, layout, set())
    columns = _split_lines(block, layout) if table is None else table.columns
    for index in sorted(layout.floats):
        if columns[index].type == pa.string():
            try:
                columns[index] = parse_floats(columns[index].combine_chunks(), layout.decimal)
            except NotANumber as error:
                row, field = error.args
                raise not_a_number(layout, line_in(block, layout, row), index, field) from None
    return pa.Table.from_arrays(columns, layout.names)


def line_in(block: Block, layout: Layout, row: int) -> int:
    return next(islice(layout.rows(block), row, None)).line


def not_a_number(layout: Layout, line: int, column: int, field: str) -> ValueError:
    remedy = "correct it or leave the field empty (--skip-rows skips lines above the header)"
    if is_number(field):
        remedy = (
            f"the decimal mark is taken to be {layout.decimal!r}: set it with --decimal, and "
            "save numbers without thousands separators"
        )
    return ValueError(
        f"{layout.path}, line {line}: {field[:40]!r} in column {layout.names[column]!r} is not a "
        f"number; {remedy}"
    )


def _parse_plain(text: str, layout: Layout, floats: set[int]) -> pa.Table | None:
    """The rows, if all are whole, none is a comment or empty, and any quotes are regular."""
    quoted = '"' in text
    if "#" in text and re.search(r"\n\s*#", "\n" + text):
        return None
    if text.startswith("\ufeff") or (quoted and not _quotes_are_regular(text, layout.delimiter)):
        return None
    data = _squeeze(text.encode()) if layout.delimiter == BLANKS else text.encode()
    names = layout.names
    types = {name: pa.float64() if i in floats else pa.string() for i, name in enumerate(names)}
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            arrow_csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=quoted),
            arrow_csv.ConvertOptions(
                column_types=types,
                null_values=MISSING,
                decimal_point=layout.decimal,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if not any(table.column(index).null_count == 0 for index in floats):
        blank = re.escape(" \t" + layout.delimiter)
        if re.search(f"\n[{blank}]+\n", f"\n{text}\n"):
            return None
    columns = [
        column
        if index in floats
        else _empty_to_null(column if quoted else pc.ascii_ltrim(column, " "))
        for index, column in enumerate(table.columns)
    ]
    return pa.Table.from_arrays(columns, names)


def _quotes_are_regular(text: str, delimiter: str) -> bool:
    """Whether quotes enclose whole fields. Arrow lets a stray one swallow the rows below."""
    if delimiter == BLANKS:
        return False
    separator = f"\\x{ord(delimiter):02x}"
    field = f'(?:"(?:[^"]|"")*"|[^" \\n{separator}][^\\n{separator}]*|)'
    pattern = f"^(?:{field}[\\n{separator}])*{field}$"
    return bool(pc.match_substring_regex(text_array([text]), pattern).true_count)


def _squeeze(data: bytes) -> Array:
    """Leave one space between fields, and none at either end of a line."""
    chars = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    spare = chars == ord(" ")
    spare[1:] &= spare[:-1] | (chars[:-1] == ord("\n"))  # all but the first after a field
    chars = chars[~spare] if spare.any() else chars
    spare = chars == ord(" ")
    spare[:-1] &= chars[1:] == ord("\n")
    return chars[~spare] if spare.any() else chars


def _split_lines(block: Block, layout: Layout) -> list[pa.ChunkedArray]:
    rows, width = [], len(layout.names)
    try:
        for record in layout.rows(block):
            if len(record.fields) != width:
                raise ragged(layout.path, record, width, "if it is a remark, start it with #")
            rows.append(record.fields)
    except csv.Error as error:
        raise unpaired_quote(layout.path, error) from None
    columns = (text_array([row[index] for row in rows]) for index in range(width))
    return [_empty_to_null(pa.chunked_array([column])) for column in columns]


def unpaired_quote(path: object, error: csv.Error) -> ValueError:
    return ValueError(
        f"{path}, line {error}: a quoted field does not end properly; close the quote, and "
        "double any quote within it"
    )


def _empty_to_null(fields: pa.ChunkedArray) -> pa.ChunkedArray:
    filled = pc.binary_length(fields).cast(pa.bool_())
    return pc.if_else(filled, fields, pa.nulls(len(fields), fields.type))
