"""Reading a delimited text file, once, into columns."""

import math
import re
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from flamefold._columns.names import note_of
from flamefold._columns.roles import analysed_by_default, recognise
from flamefold._columns.table import Origin, Table
from flamefold._core.wording import listing
from flamefold.io._reading import Options
from flamefold.io._text import flamemaster, tecplot
from flamefold.io._text.columns import find_line, parse_columns
from flamefold.io._text.layout import Layout, read_head, settle


def read_text(path: Path, options: Options) -> list[Table]:
    head = read_head(path, options)
    if tecplot.START.match(head.text):
        return tecplot.read_tecplot(path, options)
    if flamemaster.START.match(head.text):
        return flamemaster.read_flamemaster(path, options)
    return [_read_delimited(settle(head, options), options)]


def _read_delimited(layout: Layout, options: Options) -> Table:
    path, header = layout.path, layout.header
    found, mixed, block_rows = parse_columns(layout, options.scratch)
    columns = {
        name: column
        for index, (name, column) in enumerate(zip(layout.names, found, strict=True))
        if index not in layout.unnamed or column.type != pa.null()  # else a stray separator
    }
    if not columns:
        raise ValueError(f"{path}: holds no column of numbers; check that it was saved completely")
    line = partial(find_line, layout, block_rows)
    origin = Origin(str(path), sum(block_rows), line, header.unread, header.by_remark, decoded=True)
    units = {name: unit for name, unit in zip(layout.names, header.units, strict=False) if unit}
    table = Table(columns, (), {"units": units} if units else {}, (path,), header.notes, (origin,))
    row_index = layout.names[0] if 0 in layout.unnamed else None  # as pandas and R write it
    numeric = [name for name in table.numeric if name != row_index]
    if len(table) and not numeric:
        raise ValueError(f"{path}: no column holds only numbers; check --delimiter and --decimal")
    _check_no_totals(table)
    empty = [name for name, column in columns.items() if column.type == pa.null()]
    notes = [f"{path}: no values in {listing(empty)}"] if empty else []
    notes += note_of(path, "kept as text, though some values are numbers", mixed)
    usable = {*numeric, *empty}
    state = recognise([name for name in table.names if name in usable]).state
    analysed = tuple(state) or analysed_by_default(numeric)
    return table.with_analysed(analysed)._with_notes(*notes)


def _check_no_totals(table: Table) -> None:
    """Refuse a spreadsheet's last row of sums, which would pass for a state."""
    if (last := len(table) - 1) < 2:
        return
    texts = [name for name, column in table._columns.items() if column.type == pa.string()]
    labels = [column[0] for column in table.batch(last, names=texts).columns]
    if not any(re.match(r"(?i)(grand )?(total|sum)", str(text)) for text in labels):
        return
    for name in table.numeric:
        values = table[name]
        if values[last] and math.isclose(np.nansum(values[:last]), values[last], rel_tol=1e-3):
            raise ValueError(
                f"{table.place(last)}: is a row of totals; delete it or start it with '# '"
            )
