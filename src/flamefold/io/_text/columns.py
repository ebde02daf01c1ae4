"""The blocks of a text file as columns. Those known to hold floats become one matrix."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa

from flamefold.io._convert import Array, to_arrow, to_numpy
from flamefold.io._options import Options
from flamefold.io._scratch import PIECE_BYTES
from flamefold.io._stores import ArrayStore, ArrowStore, Column, Lazy
from flamefold.io._text.blocks import Block, read_blocks
from flamefold.io._text.fields import find_fields
from flamefold.io._text.layout import Layout
from flamefold.io._text.spelling import formatted, is_number
from flamefold.io._text.values import NotANumber, parse_floats, settle_type
from flamefold.io._threads import map_ahead

GAP = np.uint64(0x7FF8_0000_0000_07A2)  # the NaN that marks a missing value; "nan" is another


class Lines:
    """Finds the line of a row by reading its block again, so that no line numbers are stored."""

    def __init__(self, layout: Layout, encoding: str | None) -> None:
        self._layout, self._encoding = layout, encoding
        self.block_rows: list[int] = []

    def __call__(self, row: int) -> int:
        index = 0
        while row >= self.block_rows[index]:
            row, index = row - self.block_rows[index], index + 1
        block = next(islice(read_blocks(self._layout.path, self._encoding), index, None))
        return _line_in(block, self._layout, row)


def parse_columns(
    blocks: Iterable[Block], layout: Layout, options: Options
) -> tuple[list[Column], list[str], Lines]:
    """The columns, the names of those that are text with some numbers, and the rows' lines."""
    known, rest = sorted(layout.floats), sorted({*range(len(layout.names))} - layout.floats)
    lines, gaps = Lines(layout, options.encoding), np.zeros(len(known), bool)
    pieces: list[pa.Table] = []  # the other columns, as text
    recent: list[pa.Array] = []  # the same for the latest blocks, row by row

    def flush() -> None:
        fields = pa.concat_arrays(recent)
        places = np.arange(len(fields)).reshape(-1, len(rest)).T
        columns = [fields.take(to_arrow(column)) for column in places]
        pieces.append(options.scratch.keep(pa.Table.from_arrays(columns, [""] * len(rest))))
        recent.clear()

    def matrices() -> Iterator[Array]:
        size = 0
        for floats, has_gap, others in map_ahead(partial(_parse, layout, known, rest), blocks):
            lines.block_rows.append(len(floats))
            gaps[has_gap] = True
            recent.extend([others] * bool(rest))
            if (size := size + others.nbytes) > PIECE_BYTES:
                size = 0
                flush()
            yield floats
        if recent:
            flush()

    def keep(values: pa.Array) -> pa.Array:
        return options.scratch.keep(pa.Table.from_arrays([values], [""])).column(0).chunk(0)

    def typed(place: int) -> tuple[Column, bool]:
        fields = [piece.column(place).chunk(0) for piece in pieces if len(piece)]
        try:
            chunks, is_mixed = settle_type(fields, layout.decimal, keep)
        except NotANumber as error:
            raise _not_a_number(layout, lines(error.args[0]), rest[place], error.args[1]) from None
        return Column(ArrowStore(pa.chunked_array(chunks or [pa.nulls(0)])), 0), is_mixed

    data = options.scratch.join(matrices())
    shape = sum(lines.block_rows), len(known)
    store = _Floats(np.frombuffer(data, np.float64).reshape(shape), gaps)
    columns = dict(zip(known, store.columns(), strict=True))
    mixed = []
    for index, (column, is_mixed) in zip(rest, map_ahead(typed, range(len(rest))), strict=True):
        columns[index] = column
        mixed += [layout.names[index]] * is_mixed
    return [columns[index] for index in sorted(columns)], mixed, lines


def _parse(
    layout: Layout, known: list[int], rest: list[int], block: Block
) -> tuple[Array, Array, pa.Array]:
    """A block's floats, which of their columns have gaps, and its other fields row by row."""
    fields = find_fields(block, layout)
    shape = len(fields.edges), len(known)
    try:
        parsed = parse_floats(fields.spaced(known), layout.decimal)
    except NotANumber as error:
        row, place = divmod(error.args[0] // 2, len(known))
        line = _line_in(block, layout, row)
        raise _not_a_number(layout, line, known[place], error.args[1]) from None
    values = np.frombuffer(parsed.buffers()[1] or b"", np.float64, len(parsed))
    floats, has_gap = values[::2].copy().reshape(shape), np.zeros(len(known), bool)
    if len(parsed) - parsed.null_count < floats.size:
        missing = to_numpy(parsed.is_null())[::2].reshape(shape)
        floats.view(np.uint64)[missing], has_gap[:] = GAP, missing.any(axis=0)
    others = fields.spaced(rest)
    return floats, has_gap, others.take(to_arrow(np.arange(0, len(others), 2)))


class _Floats(ArrayStore):
    """A matrix in which `GAP` stands for null."""

    def __init__(self, matrix: Array, has_gap: Array) -> None:
        matrix.flags.writeable = False
        super().__init__(Lazy(np.asarray, matrix), matrix.shape, pa.float64())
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
