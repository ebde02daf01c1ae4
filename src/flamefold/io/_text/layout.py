"""Settling a text table's separator, decimal mark, header and first row from its first lines."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from flamefold.io._limits import check_width
from flamefold.io._options import Options
from flamefold.io._text.blocks import BLANKS, Block, Record, split_records
from flamefold.io._text.header import column_names
from flamefold.io._text.spelling import is_number, is_word, mostly_numbers

SAMPLE = 200  # rows
DELIMITERS = ("\t", ";", "|", ",", BLANKS)
SPOKEN = {"tab": "\t", "\\t": "\t", "space": BLANKS, "whitespace": BLANKS}


@dataclass(frozen=True)
class Layout:
    path: Path
    delimiter: str
    decimal: str
    names: list[str]
    unnamed: set[int]  # the columns that the header leaves blank
    floats: set[int]  # the columns that start with fractions, and so can only hold floats
    first_line: int
    notes: tuple[str, ...]

    def rows(self, block: Block) -> Iterator[Record]:
        records = split_records(block.from_line(self.first_line), self.delimiter)
        return (record for record in records if not _is_comment(record, len(self.names)))


def settle(path: Path, head: Block, options: Options) -> Layout:
    """Find the layout, or raise if the first lines allow two."""
    _check_options(options)
    head = head.from_line((options.skip_rows or 0) + 1)
    given = SPOKEN.get(options.delimiter or "", options.delimiter)
    choices = [given] if given else [d for d in DELIMITERS if d != options.decimal]
    samples = {delimiter: _sample(head, delimiter) for delimiter in choices}
    check_width(max((len(r.fields) for s in samples.values() for r in s), default=0), path)
    delimiter = max(choices, key=lambda delimiter: _merit(samples[delimiter], delimiter))
    width = _width(samples[delimiter])
    records = [record for record in samples[delimiter] if not _is_comment(record, width)]

    table = [record.fields for record in records if len(record.fields) == width]
    numeric = [i for i, cells in enumerate(zip(*table, strict=True)) if _holds_numbers(cells)]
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
    comments = [r for r in samples[delimiter] if r.line < first_line and _is_comment(r, width)]
    names, titles = column_names(path, records[:start], comments, rows, delimiter, width, options)

    whole = [row for row in rows if len(row.fields) == width]
    fractions = [
        (row.line, index, row.fields[index].strip())
        for index in numeric
        if mostly_numbers([row.fields[index] for row in whole])
        for row in whole
        if re.search("[.,]", row.fields[index]) and is_number(row.fields[index])
    ]
    return Layout(
        path,
        delimiter,
        options.decimal or _decimal(path, fractions, delimiter),
        [name or f"X{index + 1}" for index, name in enumerate(names)],
        {index for index, name in enumerate(names) if not name},
        {index for _, index, _ in fractions},
        first_line,
        (f"{path}: took the text down to line {titles[-1].line} for a title",) if titles else (),
    )


def _check_options(options: Options) -> None:
    delimiter = SPOKEN.get(options.delimiter or "", options.delimiter)
    if delimiter is not None and not re.fullmatch(r"[\t !$%&*,/:;<=>?@\\^_`|~]", delimiter):
        raise ValueError(
            f"--delimiter must be one character such as ',' or ';', 'tab' or 'space', "
            f"not {delimiter!r}"
        )
    if options.decimal not in (None, ".", ","):
        raise ValueError(f"--decimal must be '.' or ',', not {options.decimal!r}")
    if (options.skip_rows or 0) < 0:
        raise ValueError(f"--skip-rows must be 0 or more, not {options.skip_rows}")


def _sample(head: Block, delimiter: str) -> list[Record]:
    """The first rows, and the comments among them."""
    sample, rows = [], 0
    for record in islice(split_records(head, delimiter, strict=False), 25 * SAMPLE):
        sample.append(record)
        rows += not record.commented
        if rows == SAMPLE:
            break
    return sample


def _uncommented(sample: list[Record]) -> list[Record]:
    rows = [record for record in sample if not record.commented]
    return rows if any(is_number(f) for record in rows for f in record.fields) else sample


def _is_comment(record: Record, width: int) -> bool:
    """A line that starts with # is a comment, unless it is a whole row such as `#7,300,0.2`."""
    if not record.commented:
        return False
    row = len(record.fields) == width and re.match(r"\s*#[^\s#]", record.text)
    return not (row and any(map(is_number, record.fields)))


def _width(sample: list[Record]) -> int:
    """The number of fields in the lines that hold the most numbers."""
    votes: Counter[int] = Counter()
    for record in _uncommented(sample):
        votes[len(record.fields)] += sum(map(is_number, record.fields))
    return max(votes, key=votes.__getitem__, default=0)


def _merit(sample: list[Record], delimiter: str) -> tuple[int, bool]:
    """The right separator leaves the most digits in fields that are numbers."""
    digits, width = 0, _width(sample)
    for record in _uncommented(sample):
        numbers = [field for field in record.fields if is_number(field)]
        words = "".join(set(record.fields).difference(numbers))
        other_separator = delimiter == BLANKS and re.search("[,;|]", words)
        if len(record.fields) == width and not other_separator:
            digits += len(re.sub("[^0-9na]", "", "".join(numbers).lower()))
    return digits, width > 1


def _holds_numbers(cells: Sequence[str]) -> bool:
    """Whether numbers are in the majority below the words at the column's top."""
    first = next((index for index, cell in enumerate(cells) if is_number(cell)), len(cells))
    return mostly_numbers(cells[first:]) and first <= max(len(cells) // 2, 8)


def _first_row(records: list[Record], width: int, numeric: list[int], told: bool) -> int:
    """The first whole row of numbers, or the first of the incomplete rows just above it."""

    def wordless(record: Record) -> bool:
        return len(record.fields) == width and not any(is_word(record.fields[i]) for i in numeric)

    def has_numbers(record: Record) -> bool:
        return len(record.fields) == width and any(is_number(record.fields[i]) for i in numeric)

    if told:
        return 0 if has_numbers(records[0]) or len(records) == 1 else 1
    indices = [index for index, record in enumerate(records) if has_numbers(record)]
    start = next((index for index in indices if wordless(records[index])), indices[0])
    while start and (wordless(records[start - 1]) or has_numbers(records[start - 1])):
        start -= 1
    return start


def _decimal(path: Path, fractions: list[tuple[int, int, str]], delimiter: str) -> str:
    """The mark that the numbers use. In 1,234 (or 1.234 among semicolons) it could be either."""
    grouped = re.compile(r"[-+−]?[1-9][0-9]{0,2}([.,][0-9]{3})+")
    if clear := [text for _, _, text in fractions if not grouped.fullmatch(text)]:
        marks = Counter(re.findall("[.,]", text)[-1] for text in clear)
        return str(marks.most_common(1)[0][0])
    for line, _, text in fractions:
        if "," in text or delimiter == ";":
            raise ValueError(
                f"{path}, line {line}: in {text!r} the mark could separate decimals or thousands; "
                "name the decimal mark with --decimal"
            )
    return "."
