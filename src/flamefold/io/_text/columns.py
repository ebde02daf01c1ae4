"""The blocks of a text file as columns. Those known to hold floats become one matrix."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa

from flamefold._columns.convert import Array, read_only, to_arrow, to_numpy
from flamefold._columns.scratch import PIECE_BYTES, Scratch
from flamefold._columns.stores import ArrayStore, ArrowStore, Column, Lazy
from flamefold._core.threads import in_parallel
from flamefold.io._text.blocks import Block
from flamefold.io._text.layout import Layout
from flamefold.io._text.parser import parse_block
from flamefold.io._text.spelling import formatted, is_number
from flamefold.io._text.values import NotANumber, parse_floats, settle_type

GAP = np.uint64(0x7FF8_0000_0000_07A2)  # the NaN that marks a missing value; "nan" is another


def find_line(layout: Layout, block_rows: list[int], row: int) -> int:
    """Find the line of a row by reading its block again, so that no line numbers are stored."""
    index = 0
    while row >= block_rows[index]:
        row, index = row - block_rows[index], index + 1
    return _line_in(next(islice(layout.blocks(), index, None)), layout, row)


def parse_columns(layout: Layout, scratch: Scratch) -> tuple[list[Column], list[str], list[int]]:
    """The columns, the names of those that are text with some numbers, and each block's length."""
    known, rest = sorted(layout.floats), sorted({*range(len(layout.names))} - layout.floats)
    block_rows, gaps = [], np.zeros(len(known), bool)
    pieces: list[pa.Table] = []  # the other columns, as text

    def matrices() -> Iterator[Array]:
        recent: list[pa.Table] = []  # Several blocks make a piece, which may become a scratch file.
        size = 0
        parse = partial(_parse, layout, known, rest)
        for floats, has_gap, others in in_parallel(parse, layout.blocks(), most_held=16):
            block_rows.append(len(floats))
            gaps[has_gap] = True
            if size > PIECE_BYTES:
                pieces.append(scratch.keep(pa.concat_tables(recent).combine_chunks()))
                recent, size = [], 0
            recent.append(others)
            size += others.nbytes
            yield floats
        if recent:
            pieces.append(scratch.keep(pa.concat_tables(recent).combine_chunks()))

    def typed(place: int) -> tuple[Column, bool]:
        fields = [piece.column(place).chunk(0) for piece in pieces if len(piece)]
        try:
            chunks, is_mixed = settle_type(fields, layout.decimal, scratch.keep_column)
        except NotANumber as error:
            line = find_line(layout, block_rows, error.index)
            raise _not_a_number(layout, line, rest[place], error.field) from None
        return Column(ArrowStore(pa.chunked_array(chunks or [pa.nulls(0)])), 0), is_mixed

    data = np.frombuffer(scratch.join(matrices()), np.float64)
    store = _FloatsWithGaps(data.reshape(sum(block_rows), len(known)), gaps)
    columns, mixed = dict(zip(known, store.columns(), strict=True)), []
    for index, (column, is_mixed) in zip(rest, in_parallel(typed, range(len(rest))), strict=True):
        columns[index] = column
        if is_mixed:
            mixed.append(layout.names[index])
    return [columns[index] for index in sorted(columns)], mixed, block_rows


def _parse(
    layout: Layout, known: list[int], rest: list[int], block: Block
) -> tuple[Array, Array, pa.Table]:
    """A block's floats, which of their columns have gaps, and its other columns as text."""
    columns = parse_block(block, layout)
    floats, has_gap = np.empty((len(columns[0]), len(known))), np.zeros(len(known), bool)
    faults = []
    for place, index in enumerate(known):
        try:
            values = parse_floats(columns[index], layout.decimal)
        except NotANumber as error:
            faults.append((error.index, index, error.field))
            continue
        floats[:, place] = to_numpy(values)
        if values.null_count:
            has_gap[place] = True
            floats.view(np.uint64)[to_numpy(values.is_null()), place] = GAP
    if faults:
        row, index, field = min(faults)
        raise _not_a_number(layout, _line_in(block, layout, row), index, field)
    return floats, has_gap, pa.table({str(index): columns[index] for index in rest})


class _FloatsWithGaps(ArrayStore):
    """A matrix in which `GAP` stands for null."""

    def __init__(self, matrix: Array, has_gap: Array) -> None:
        super().__init__(Lazy(read_only, matrix), matrix.shape, pa.float64())
        self._has_gap = has_gap

    def read(self, positions: list[int], start: int, stop: int) -> list[pa.Array]:
        columns = super().read(positions, start, stop)
        for index in np.flatnonzero(self._has_gap[positions]):
            values = columns[index]
            valid = to_arrow(to_numpy(values).view(np.uint64) != GAP).buffers()[1]
            buffers = [valid, values.buffers()[1]]
            columns[index] = pa.Array.from_buffers(values.type, len(values), buffers)
        return columns

    def complete(self, position: int) -> bool:
        return not self._has_gap[position]


def _line_in(block: Block, layout: Layout, row: int) -> int:
    return next(islice(layout.rows(block), row, None)).line


def _not_a_number(layout: Layout, line: int, column: int, field: str) -> ValueError:
    remedy = "correct it or leave the field empty (--skip-rows skips lines above the header)"
    if is_number(field) and not field.endswith((")", "-")):
        remedy = (
            f"the decimal mark is taken to be {layout.decimal!r}: set it with --decimal, and "
            "save numbers without thousands separators"
        )
    elif re.fullmatch(formatted(layout.decimal), field):
        remedy = "save it as a plain number such as -0.4 or, if it is a label, put ' before it"
    return ValueError(
        f"{layout.path}, line {line}: {field[:40]!r} in column {layout.names[column]!r} is not a "
        f"number; {remedy}"
    )
