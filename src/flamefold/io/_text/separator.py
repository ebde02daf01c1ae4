"""Choosing the separator that makes the best table of a text's first lines."""

import re
from itertools import islice
from typing import NamedTuple

from flamefold.io._reading import Options, check_width
from flamefold.io._text.blocks import BLANKS, Block, Record, split_records
from flamefold.io._text.spelling import is_number

SAMPLE, LONG_LINE = 200, 400  # rows; characters, past which a row counts as several
MOST_LINES = 25 * SAMPLE  # of those rows and the comments among them
DELIMITERS = ("\t", ";", "|", ",", BLANKS)
SPOKEN = {"tab": "\t", "\\t": "\t", "space": BLANKS, "whitespace": BLANKS}


class Split(NamedTuple):
    """The first lines, as one separator splits them."""

    delimiter: str
    records: list[Record]
    numbers: set[str]  # those of the fields that are
    width: int  # the number of fields in the lines that hold the most numbers
    digits: int  # in those lines' numbers; the right separator leaves the most


def best_split(head: Block, options: Options) -> Split:
    given = SPOKEN.get(options.delimiter or "", options.delimiter)
    if given is not None and not re.fullmatch(r"[\t !$%&*,/:;<=>?@\\^_`|~]", given):
        raise ValueError(
            f"--delimiter must be one character such as ',' or ';', 'tab' or 'space', not {given!r}"
        )
    choices = [given] if given else [d for d in DELIMITERS if d != options.decimal]
    present = {delimiter for delimiter in DELIMITERS if delimiter in head.text}
    if "\t" in present:
        present.add(BLANKS)
    absent = [delimiter for delimiter in choices if delimiter not in present]
    # Separators that do not occur split alike, so the first stands for all.
    splits = [_split(head, delimiter) for delimiter in choices if delimiter not in absent[1:]]
    best = max(splits, key=lambda split: (split.digits, split.width > 1))
    check_width(max((len(record.fields) for record in best.records), default=0), head.path)
    return best


def _sample(head: Block, delimiter: str) -> list[Record]:
    """The first rows, and the comments among them."""
    sample, rows = [], 0
    for record in islice(split_records(head, delimiter, strict=False), MOST_LINES):
        sample.append(record)
        rows += 0 if record.commented else min(1 + len(record.text) // LONG_LINE, 10)
        if rows >= SAMPLE:
            break
    return sample


def _split(head: Block, delimiter: str) -> Split:
    records = _sample(head, delimiter)
    numbers = set(filter(is_number, {field for record in records for field in record.fields}))
    rows = [record.fields for record in records if not record.commented]
    if all(map(numbers.isdisjoint, rows)):
        rows = [record.fields for record in records]
    votes: dict[int, int] = {}
    clean: dict[int, list[str]] = {}
    for row in rows:
        found = [field for field in row if field in numbers]
        votes[len(row)] = votes.get(len(row), 0) + len(found)
        if not (delimiter == BLANKS and found and re.search("[,;|]", "".join({*row} - numbers))):
            clean.setdefault(len(row), []).extend(found)
    width = max(votes, key=lambda length: votes[length], default=0)
    spelled = "".join(clean.get(width, ())).lower()
    digits = sum(spelled.count(digit) for digit in "0123456789na")  # nan and inf count too
    return Split(delimiter, records, numbers, width, digits)
