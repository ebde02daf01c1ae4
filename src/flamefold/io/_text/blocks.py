"""Text files as blocks of whole rows, and blocks as records that know their lines."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from flamefold.io._reading import LONGEST_LINE, SWAPPED, reading

BLOCK_SIZE = 2**20  # characters
BLANKS = " "  # as a delimiter, stands for any run of spaces and tabs
CARRIAGE_RETURN = "\0"  # stands in for one, which `csv` would take for the end of a line
PACKED = {".gz": "gzip", ".bz2": "bz2", ".lz4": "lz4", ".zst": "zstd"}

# `csv` has one limit for the whole process, of 131,072 characters. Blocks bound the fields here.
csv.field_size_limit(max(csv.field_size_limit(), 4 * LONGEST_LINE))


class Block(NamedTuple):
    path: Path
    line: int  # the number of its first line, from 1
    text: str


class Record(NamedTuple):
    line: int
    text: str
    fields: list[str]
    #: Whether it is one line that starts with #, but not with an error such as #DIV/0!.
    commented: bool


def read_blocks(
    path: Path, encoding: str | None, first_line: int = 1, least_size: int = 0
) -> Iterator[Block]:
    """Decode a file, compressed or not, with every kind of line end turned into a line feed."""
    remedy = "name its encoding with --encoding (such as cp1252 or utf-16)"
    packing = PACKED.get(path.suffix.lower())
    with reading(path, "text"), pa.input_stream(path.open("rb"), packing) as stream:
        try:
            file = io.TextIOWrapper(stream, encoding or "utf-8", newline="")
        except LookupError:
            raise ValueError(f"--encoding {encoding!r} is not a known text encoding") from None
        line = 1
        try:
            while text := _whole_rows(file, path, max(BLOCK_SIZE, least_size)):
                if "\0" in text:
                    raise ValueError(f"{path}: holds binary data; if it is text, {remedy}")
                text = text.removeprefix("\ufeff") if line == 1 else text
                count, unwanted = _count_lines(text), max(first_line - line, 0)
                if unwanted <= count and (text := text.split("\n", unwanted)[-1]):
                    yield Block(path, line + unwanted, text)
                line += count
        except UnicodeError as error:
            near = b""
            if isinstance(error, UnicodeDecodeError):
                near = error.object[max(error.start - 12, 0) : error.end + 12]
            raise ValueError(
                f"{path}: is not {encoding or 'UTF-8'} text near {repr(near)[1:]}; {remedy}"
            ) from None


def _count_lines(text: str) -> int:
    """Several times faster than `str.count`, and other threads run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))


def _whole_rows(file: io.TextIOWrapper, path: Path, size: int) -> str:
    """About `size` characters, which end at a line end outside quotes."""

    def next_line() -> str:
        if len(line := file.readline(LONGEST_LINE + 1)) > LONGEST_LINE:
            raise ValueError(
                f"{path}: has a line over the limit of {LONGEST_LINE:,} characters; {SWAPPED}"
            )
        return line

    lines, added = [file.read(size) + next_line()], 0
    quotes = lines[0].count('"') if '"' in lines[0] else 0
    while quotes % 2 and added <= LONGEST_LINE and (line := next_line()):
        lines.append(line)
        quotes, added = quotes + line.count('"'), added + len(line)
    return _with_line_feeds("".join(lines))


def _with_line_feeds(text: str) -> str:
    """Where rows end in bare line feeds, a carriage return within quotes is part of a value."""
    if "\r" not in text:
        return text
    if '"' in text and not text.endswith("\r\n"):
        pieces = text.split('"')
        unquoted = "".join(pieces[::2])
        if len(pieces) % 2 and "\n" in unquoted and "\r" not in unquoted:
            return text
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)


def split_records(block: Block, delimiter: str, *, strict: bool = True) -> Iterator[Record]:
    """The block's lines as `csv` splits them, without the empty rows. A field may span lines."""
    lines, has_returns = block.text.replace("\r", CARRIAGE_RETURN).split("\n"), "\r" in block.text
    numbered = enumerate(lines)
    for index, text in numbered:
        if not text.strip(" \t" + delimiter):
            continue
        first = text.replace("\t", " ").strip(" ") if delimiter == BLANKS else text
        is_remark = re.match(r"\s*#[\s#]", text)  # whose quotes need not pair up
        source = (
            [first] if is_remark else chain([first + "\n"], (more + "\n" for _, more in numbered))
        )
        reader = csv.reader(
            source, delimiter=delimiter, skipinitialspace=True, strict=strict and not is_remark
        )
        try:
            fields = next(reader)
        except csv.Error:
            raise ValueError(
                f"{block.path}, line {block.line + index}: a quoted field does not end properly "
                f"within {LONGEST_LINE:,} characters; close it, and double any quote within it"
            ) from None
        text = "\n".join(lines[index : index + reader.line_num]).replace(CARRIAGE_RETURN, "\r")
        if has_returns:
            fields = [field.replace(CARRIAGE_RETURN, "\r") for field in fields]
        marked = re.match(r"\s*#(?!N/A|[A-Z/0]+[!?])", text)
        yield Record(block.line + index, text, fields, bool(marked) and reader.line_num == 1)
