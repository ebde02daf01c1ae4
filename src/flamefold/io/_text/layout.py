"""Settling a text table's separator, decimal mark, header and first row from its first lines."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from flamefold.io._reading import Options
from flamefold.io._text.blocks import BLANKS, Block, Record, read_blocks, split_records
from flamefold.io._text.header import Header, Top, read_header
from flamefold.io._text.remarks import units_in
from flamefold.io._text.separator import best_split
from flamefold.io._text.spelling import is_number, is_word
from flamefold.io._text.vectors import Vectors, find_vectors

HEAD_BLOCKS = 4  # the most that the layout is settled from
# Each column of a block costs time, so a wide table's blocks are longer, up to a limit.
CHARACTERS_PER_COLUMN, LONGEST_BLOCK = 2**13, 2**24
#: Fluent's reports have their header in brackets, below a line that says the same in short.
FLUENT_HEADER = re.compile(r'^".*"[ \t]*(\n\s*)\((".*")\)[ \t]*$', re.MULTILINE)
COLOUR = re.compile(r"\x1b\[[0-9;]*m")  # a terminal's code, as in a solver's log


@dataclass(frozen=True)
class Layout:
    path: Path
    encoding: str | None
    delimiter: str
    decimal: str
    names: list[str]
    unnamed: set[int]  # the columns that the header leaves blank
    floats: set[int]  # the columns that start with fractions, and so can only hold floats
    first_line: int
    header: Header
    vectors: Vectors
    ends_in_words: bool  # whether the last column is one of words, which a row may leave blank

    def blocks(self) -> Iterator[Block]:
        size = min(CHARACTERS_PER_COLUMN * len(self.names), LONGEST_BLOCK)
        blocks = read_blocks(self.path, self.encoding, self.first_line, size)
        return map(self.vectors.flatten, blocks)

    def rows(self, block: Block) -> Iterator[Record]:
        records, width = split_records(block, self.delimiter), len(self.names)
        rows = (record for record in records if not _is_comment(record, width))
        return (_padded(row, width) for row in rows) if self.ends_in_words else rows


def read_head(path: Path, options: Options) -> Block:
    """The first lines below those that are to be skipped, without colour codes."""
    if options.decimal not in (None, ".", ","):
        raise ValueError(f"--decimal must be '.' or ',', not {options.decimal!r}")
    if (skipped := options.skip_rows or 0) < 0:
        raise ValueError(f"--skip-rows must be 0 or more, not {skipped}")
    blocks = islice(read_blocks(path, options.encoding, skipped + 1), HEAD_BLOCKS)
    return Block(path, skipped + 1, COLOUR.sub("", "".join(block.text for block in blocks)))


def settle(head: Block, options: Options) -> Layout:
    """Find the layout, or raise if the first lines allow two."""
    path, vectors = head.path, find_vectors(head)
    if '"' in head.text:  # which is far quicker to find
        head = head._replace(text=FLUENT_HEADER.sub(r"\1\2", head.text, count=1))
    head = vectors.flatten(head)
    delimiter, sample, numbers, width, _ = best_split(head, options)
    records = [record for record in sample if not _is_comment(record, width)]

    table = [record.fields for record in records if len(record.fields) == width]
    kinds = {cell: _kind(cell, numbers) for row in table for cell in row}
    numeric = [
        index
        for index, cells in enumerate(zip(*table, strict=True))
        if _holds_numbers([kinds[cell] for cell in cells])
    ]
    ends_in_words = delimiter == BLANKS and width > 1 and numeric == [*range(width - 1)]
    if ends_in_words:
        records = [_padded(record, width) for record in records]
        kinds |= {cell: _kind(cell, numbers) for record in records for cell in record.fields}
    if numeric:
        start = _first_row(records, width, numeric, options.skip_rows is not None)
        first_line = records[start].line
    elif len(records) == 1:  # a header without rows
        start, first_line = 1, records[0].line + 1 + "".join(records[0].fields).count("\n")
    else:
        raise ValueError(
            f"{path}: holds no column of numbers; if it should, check --delimiter and --skip-rows"
        )
    rows = records[start:]
    comments = [r for r in sample if r.line < first_line and _is_comment(r, width)]
    top = Top(path, rows, delimiter, width, vectors)
    header = read_header(top, records[:start], comments, options.names)

    whole = [row for row in rows if len(row.fields) == width]
    fractions = [
        (row.line, index, cell.strip())
        for index in numeric
        if sum(kinds[row.fields[index]] for row in whole) >= 0
        for row in whole
        if kinds[cell := row.fields[index]] > 0 and ("." in cell or "," in cell)
    ]
    return Layout(
        path,
        options.encoding,
        delimiter,
        options.decimal or _decimal(path, fractions, delimiter),
        [name or f"X{index + 1}" for index, name in enumerate(header.names)],
        {index for index, name in enumerate(header.names) if not name},
        {index for _, index, _ in fractions},
        first_line,
        header,
        vectors,
        ends_in_words,
    )


def _padded(record: Record, width: int) -> Record:
    """A row with an empty last field, if it lacks only that. Among blanks it leaves no trace."""
    if len(record.fields) == width - 1 and all(map(is_number, record.fields)):
        return record._replace(fields=[*record.fields, ""])
    return record


def _is_comment(record: Record, width: int) -> bool:
    """A line that starts with # is a comment, unless it is a whole row such as `#7,300,0.2`."""
    if not record.commented:
        return False
    row = len(record.fields) == width and re.match(r"\s*#[^\s#]", record.text)
    return not (row and any(map(is_number, record.fields)))


def _kind(cell: str, numbers: set[str]) -> int:
    """1 for a number, −1 for a word, and 0 for a missing value."""
    if cell in numbers:
        return 1
    return -1 if is_word(cell) else 0


def _holds_numbers(kinds: list[int]) -> bool:
    """Whether numbers (1) are no fewer than words (−1), below the words at a column's top."""
    if 1 not in kinds:
        return False
    first = kinds.index(1)
    return sum(kinds[first:]) >= 0 and first <= max(len(kinds) // 2, 8)


def _first_row(records: list[Record], width: int, numeric: list[int], told: bool) -> int:
    """The first whole row of numbers, or the first of the incomplete rows just above it."""

    def wordless(record: Record) -> bool:
        return len(record.fields) == width and not any(is_word(record.fields[i]) for i in numeric)

    def has_numbers(record: Record) -> bool:
        return len(record.fields) == width and any(is_number(record.fields[i]) for i in numeric)

    if told:
        if has_numbers(records[0]) or len(records) == 1:
            return 0
        has_units = len(records) > 2 and not has_numbers(records[1]) and units_in(records[1], "\t")
        return 2 if has_units else 1
    indices = [index for index, record in enumerate(records) if has_numbers(record)]
    start = next((index for index in indices if wordless(records[index])), indices[0])
    while start and (wordless(records[start - 1]) or has_numbers(records[start - 1])):
        start -= 1
    return start


def _decimal(path: Path, fractions: list[tuple[int, int, str]], delimiter: str) -> str:
    """The mark that the numbers use. In 1,234 (or 1.234 among semicolons) it could be either."""
    grouped = re.compile(r"[-+−]?[1-9][0-9]{0,2}([.,][0-9]{3})+")
    if clear := [text for _, _, text in fractions if not grouped.fullmatch(text)]:
        marks = Counter("." if text.rfind(".") > text.rfind(",") else "," for text in clear)
        return marks.most_common(1)[0][0]
    for line, _, text in fractions:
        if "," in text or delimiter == ";":
            raise ValueError(
                f"{path}, line {line}: in {text!r} the mark could separate decimals or thousands; "
                "name the decimal mark with --decimal"
            )
    return "."
