"""Reading a delimited text file, once, into columns."""

import csv
import math
import re
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from flamefold.io._errors import listing
from flamefold.io._names import cantera_state
from flamefold.io._options import Options
from flamefold.io._stores import ArrowStore
from flamefold.io._table import Origin, Table
from flamefold.io._text.blocks import Block, read_blocks
from flamefold.io._text.layout import Layout, settle
from flamefold.io._text.parse import line_in, not_a_number, parse_block, unpaired_quote
from flamefold.io._text.values import NotANumber, has_numbers, settle_type
from flamefold.io._threads import map_ahead


@dataclass(frozen=True)
class LineFinder:
    """Finds the line of a row by reading its block again, so that no line numbers are stored."""

    layout: Layout
    encoding: str | None
    block_rows: list[int]

    def __call__(self, row: int) -> int:
        index = 0
        while row >= self.block_rows[index]:
            row, index = row - self.block_rows[index], index + 1
        block = next(islice(read_blocks(self.layout.path, self.encoding), index, None))
        return line_in(block, self.layout, row)


def read_text(path: Path, options: Options) -> list[Table]:
    blocks = read_blocks(path, options.encoding)
    head = [next(blocks, Block(1, ""))]
    while head[-1].line <= (options.skip_rows or 0) and (block := next(blocks, None)):
        head.append(block)
    try:
        layout = settle(path, Block(1, "".join(block.text for block in head)), options)
    except csv.Error as error:
        raise unpaired_quote(path, error) from None

    def parse(block: Block) -> pa.Table:
        return options.scratch.keep(parse_block(block, layout))

    def keep(chunk: pa.Array) -> pa.Array:
        return options.scratch.keep(pa.Table.from_arrays([chunk], [""])).column(0).chunk(0)

    pieces = list(map_ahead(parse, chain(head, blocks)))
    line = LineFinder(layout, options.encoding, [len(piece) for piece in pieces])
    columns = {}
    for index, name in enumerate(layout.names):
        chunks = [chunk for piece in pieces for chunk in piece.column(index).chunks if len(chunk)]
        if index not in layout.floats:
            try:
                chunks = settle_type(pa.chunked_array(chunks, pa.string()), layout.decimal, keep)
            except NotANumber as error:
                row, field = error.args
                raise not_a_number(layout, line(row), index, field) from None
        column = pa.chunked_array(chunks or [pa.nulls(0)])
        if index not in layout.unnamed or column.type != pa.null():  # else a stray separator
            columns[name] = column

    if not columns:
        raise ValueError(f"{path}: holds no column of numbers; check that it was saved completely")
    table = Table(
        dict(zip(columns, ArrowStore(list(columns.values())).columns(), strict=True)),
        files=(path,),
        notes=layout.notes,
        _origins=(Origin(str(path), sum(line.block_rows), line),),
    )
    row_index = layout.names[0] if 0 in layout.unnamed else None  # as pandas and R write it
    numeric = [name for name in table.numeric if name != row_index]
    if len(table) and not numeric:
        raise ValueError(f"{path}: no column holds only numbers; check --delimiter and --decimal")
    _check_no_totals(table)
    empty = [name for name, column in columns.items() if column.type == pa.null()]
    notes = [f"{path}: no values in {listing(empty)}"] if empty else []
    if mixed := [name for name, column in columns.items() if has_numbers(column)]:
        notes.append(f"{path}: kept as text, though some values are numbers: {listing(mixed)}")
    state = cantera_state([name for name in table.names if name in numeric or name in empty])
    return [replace(table, analysed=tuple(state or numeric), notes=(*table.notes, *notes))]


def _check_no_totals(table: Table) -> None:
    """Refuse a spreadsheet's last row of sums, which would pass for a state."""
    if (last := len(table) - 1) < 2:
        return
    labels = [column[0] for column in table.batch(last).columns if column.type == pa.string()]
    if not any(re.match(r"(?i)(grand )?(total|sum)", str(text)) for text in labels):
        return
    for name in table.numeric:
        values = table[name]
        if values[last] and math.isclose(np.nansum(values[:last]), values[last], rel_tol=1e-3):
            raise ValueError(
                f"{table.place(last)}: is a row of totals; delete it or start it with '# '"
            )
