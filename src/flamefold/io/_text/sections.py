"""Text in which lines of words alternate with runs of numbers, however those are wrapped."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flamefold._columns.convert import Array
from flamefold.io._reading import Options
from flamefold.io._text.blocks import Block, read_blocks
from flamefold.io._text.values import NotANumber, parse_numbers

WORDS = re.compile(r"^[ \t]*+((?![-+−.\d]|(?i:nan|inf|infinity)\b).+)", re.MULTILINE)


class Section(NamedTuple):
    place: str  # of the first number or, without any, of the heading
    heading: list[str]
    values: Array
    n_lines: int  # of numbers


def read_sections(path: Path, options: Options) -> Iterator[Section]:
    """Each heading with the numbers below it. Comments are left out."""
    heading: list[str] = []
    for are_words, run in groupby(_pieces(path, options), lambda piece: isinstance(piece, str)):
        if are_words:
            heading = list(map(str, run))
        else:
            yield _section(heading, (piece for piece in run if isinstance(piece, Block)), options)
            heading = []
    if heading:
        yield Section(str(path), heading, np.empty(0), 0)


def _pieces(path: Path, options: Options) -> Iterator[str | Block]:
    """Lines of words, and blocks of numbers."""
    for block in read_blocks(path, options.encoding, (options.skip_rows or 0) + 1):
        line = block.line
        for index, text in enumerate(WORDS.split(block.text)):
            if index % 2 and not text.startswith("#"):
                yield text.strip()
            elif not index % 2 and text.strip():
                yield Block(path, line, text)
            line += text.count("\n")


def _section(heading: list[str], blocks: Iterator[Block], options: Options) -> Section:
    places, n_lines = [], 0

    def numbers() -> Iterator[Array]:
        nonlocal n_lines
        for block in blocks:
            places.append(_place(block, block.text.lstrip()[0]))
            n_lines += sum(map(bool, map(str.strip, block.text.split("\n"))))
            try:
                yield parse_numbers(block.text.encode())
            except NotANumber as error:
                raise ValueError(
                    f"{_place(block, error.field)}: {error.field[:40]!r} is not a number; mend it"
                ) from None

    values = np.frombuffer(options.scratch.join(numbers()), np.float64)
    return Section(places[0], heading, values, n_lines)


def _place(block: Block, text: str) -> str:
    """The line on which some text first stands."""
    line = block.line + block.text.count("\n", 0, block.text.find(text))
    return f"{block.path}, line {line}"
