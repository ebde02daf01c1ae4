"""Text files as blocks of whole rows, and blocks as records."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from flamefold.io._errors import reading
from flamefold.io._limits import LONGEST_LINE, SWAPPED

BLOCK_SIZE = 2**22  # characters
BLANKS = " "  # as a delimiter, stands for any run of spaces and tabs


class Block(NamedTuple):
    line: int  # the number of its first line, from 1
    text: str

    def from_line(self, line: int) -> "Block":
        """What is left of the block from `line` on."""
        if line <= self.line:
            return self
        pieces = self.text.split("\n", min(line - self.line, len(self.text)))
        return Block(line, pieces[-1] if len(pieces) > line - self.line else "")


class Record(NamedTuple):
    line: int
    text: str
    fields: list[str]

    @property
    def commented(self) -> bool:
        """Whether it is one line that starts with #, but not with an error such as #DIV/0!."""
        marked = re.match(r"\s*#(?!N/A|[A-Z/0]+[!?])", self.text)
        return marked is not None and not any("\n" in field for field in self.fields)


def read_blocks(path: Path, encoding: str | None) -> Iterator[Block]:
    """Decode a file, compressed or not, with every kind of line end turned into a line feed."""
    remedy = "name its encoding with --encoding (such as cp1252 or utf-16)"
    with reading(path, "text"), pa.input_stream(str(path)) as stream:
        try:
            file = io.TextIOWrapper(stream, encoding or "utf-8")
        except LookupError:
            raise ValueError(f"--encoding {encoding!r} is not a known text encoding") from None
        line = 1
        try:
            while text := _whole_rows(file, path):
                if "\0" in text:
                    raise ValueError(f"{path}: holds binary data; if it is text, {remedy}")
                yield Block(line, text.removeprefix("\ufeff") if line == 1 else text)
                line += _count_lines(text)
        except UnicodeError as error:
            near = b""
            if isinstance(error, UnicodeDecodeError):
                near = error.object[max(error.start - 12, 0) : error.end + 12]
            raise ValueError(
                f"{path}: is not {encoding or 'UTF-8'} text near {repr(near)[1:]}; {remedy}"
            ) from None


def _count_lines(text: str) -> int:
    """Several times faster than `str.count`, which would also hold up the parsing threads."""
    return int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))


def _whole_rows(file: io.TextIOWrapper, path: Path) -> str:
    """About a block of text, which ends at a line end outside quotes."""

    def next_line() -> str:
        if len(line := file.readline(LONGEST_LINE + 1)) > LONGEST_LINE:
            raise ValueError(
                f"{path}: has a line over the limit of {LONGEST_LINE:,} characters; {SWAPPED}"
            )
        return line

    lines = [file.read(BLOCK_SIZE) + next_line()]
    quotes = lines[0].count('"') if '"' in lines[0] else 0
    while quotes % 2 and len(lines) < 10_000 and (line := next_line()):
        lines.append(line)
        quotes += line.count('"')
    return "".join(lines)


def split_records(block: Block, delimiter: str, *, strict: bool = True) -> Iterator[Record]:
    """The block's lines as fields, without the empty rows. A quoted field may span lines.

    Raises `csv.Error` with the line's number if the quotes do not pair up.
    """
    lines = enumerate(io.StringIO(block.text), block.line)
    for number, text in lines:
        text = text.removesuffix("\n")
        if not text.strip(" \t" + delimiter):
            continue
        plain = text.replace("\t", " ").strip(" ") if delimiter == BLANKS else text
        if '"' in text:
            comment = re.match(r"\s*#[\s#]", text)  # whose quotes need not pair up
            rest = () if comment else (line for _, line in lines)
            reader = csv.reader(
                itertools.chain([plain if comment else plain + "\n"], rest),
                delimiter=delimiter,
                skipinitialspace=True,
                strict=strict and not comment,
            )
            try:
                fields = next(reader)
            except csv.Error:
                raise csv.Error(number) from None
        elif delimiter == BLANKS:
            fields = [field for field in plain.split(" ") if field]
        else:
            fields = [field.lstrip(" ") for field in text.split(delimiter)]
        yield Record(number, text, fields)
