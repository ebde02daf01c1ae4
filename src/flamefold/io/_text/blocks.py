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

BLOCK_SIZE = 2**19  # characters, few enough to be parsed in the cache
BLANKS = " "  # as a delimiter, stands for any run of spaces and tabs
CARRIAGE_RETURN = "\0"  # stands in for one, which `csv` would take for the end of a line
PACKED = {".gz": "gzip", ".bz2": "bz2", ".lz4": "lz4", ".zst": "zstd"}


class Block(NamedTuple):
    line: int  # the number of its first line, from 1
    data: bytes  # UTF-8

    def from_line(self, line: int) -> "Block":
        """What is left of the block from `line` on."""
        if line <= self.line:
            return self
        pieces = self.data.split(b"\n", min(line - self.line, len(self.data)))
        return Block(line, pieces[-1] if len(pieces) > line - self.line else b"")


class Record(NamedTuple):
    line: int
    text: str
    fields: list[str]
    #: Whether it is one line that starts with #, but not with an error such as #DIV/0!.
    commented: bool


def read_blocks(path: Path, encoding: str | None) -> Iterator[Block]:
    """Decode a file, compressed or not, with every kind of line end turned into a line feed."""
    remedy = "name its encoding with --encoding (such as cp1252 or utf-16)"
    with reading(path, "text"), pa.input_stream(path.open("rb"), PACKED.get(path.suffix)) as stream:
        try:
            file = io.TextIOWrapper(stream, encoding or "utf-8", newline="")
        except LookupError:
            raise ValueError(f"--encoding {encoding!r} is not a known text encoding") from None
        line = 1
        try:
            while text := _whole_rows(file, path):
                if "\0" in text:
                    raise ValueError(f"{path}: holds binary data; if it is text, {remedy}")
                data = (text.removeprefix("\ufeff") if line == 1 else text).encode()
                yield Block(line, data)
                # This is several times faster than `count`, and lets the parsing threads run.
                line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        except UnicodeError as error:
            near = b""
            if isinstance(error, UnicodeDecodeError):
                near = error.object[max(error.start - 12, 0) : error.end + 12]
            raise ValueError(
                f"{path}: is not {encoding or 'UTF-8'} text near {repr(near)[1:]}; {remedy}"
            ) from None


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


def _recorded(lines: Iterator[str], record: list[str]) -> Iterator[str]:
    for line in lines:
        record.append(line)
        yield line


def split_records(block: Block, delimiter: str, *, strict: bool = True) -> Iterator[Record]:
    """The block's lines as fields, without the empty rows. A quoted field may span lines.

    Raises `csv.Error` with the line's number if the quotes do not pair up.
    """
    lines = enumerate(map(bytes.decode, io.BytesIO(block.data)), block.line)
    for number, text in lines:
        text = text.removesuffix("\n")
        if not text.strip(" \t" + delimiter):
            continue
        plain = text.replace("\t", " ").strip(" ") if delimiter == BLANKS else text
        if '"' in text:
            comment = re.match(r"\s*#[\s#]", text)  # whose quotes need not pair up
            further: list[str] = []
            rest = () if comment else _recorded((line for _, line in lines), further)
            record = itertools.chain([plain if comment else plain + "\n"], rest)
            reader = csv.reader(
                (line.replace("\r", CARRIAGE_RETURN) for line in record),
                delimiter=delimiter,
                skipinitialspace=True,
                strict=strict and not comment,
            )
            try:
                fields = [field.replace(CARRIAGE_RETURN, "\r") for field in next(reader)]
            except csv.Error:
                raise csv.Error(number) from None
            text = "".join([text, "\n", *further]).removesuffix("\n")
        elif delimiter == BLANKS:
            fields = [field for field in plain.split(" ") if field]
        else:
            fields = [field.lstrip(" ") for field in text.split(delimiter)]
        marked = "#" in text and re.match(r"\s*#(?!N/A|[A-Z/0]+[!?])", text)
        yield Record(number, text, fields, bool(marked) and "\n" not in "".join(fields))
