"""Reading a delimited text file, once, into columns."""

import math
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from flamefold._columns.names import cantera_state
from flamefold._columns.table import Origin, Table
from flamefold._core.wording import listing
from flamefold.io._reading import Options
from flamefold.io._text.columns import find_line, parse_columns
from flamefold.io._text.layout import settle


def read_text(path: Path, options: Options) -> list[Table]:
    layout = settle(path, options)
    found, mixed, block_rows = parse_columns(layout, options.scratch)
    columns = {
        name: column
        for index, (name, column) in enumerate(zip(layout.names, found, strict=True))
        if index not in layout.unnamed or column.type != pa.null()  # else a stray separator
    }
    if not columns:
        raise ValueError(f"{path}: holds no column of numbers; check that it was saved completely")
    table = Table(
        columns,
        files=(path,),
        notes=layout.notes,
        _origins=(Origin(str(path), sum(block_rows), partial(find_line, layout, block_rows)),),
    )
    row_index = layout.names[0] if 0 in layout.unnamed else None  # as pandas and R write it
    numeric = [name for name in table.numeric if name != row_index]
    if len(table) and not numeric:
        raise ValueError(f"{path}: no column holds only numbers; check --delimiter and --decimal")
    _check_no_totals(table)
    empty = [name for name, column in columns.items() if column.type == pa.null()]
    notes = [f"{path}: no values in {listing(empty)}"] if empty else []
    if mixed:
        notes.append(f"{path}: kept as text, though some values are numbers: {listing(mixed)}")
    usable = {*numeric, *empty}
    state = cantera_state([name for name in table.names if name in usable])
    return [replace(table, analysed=tuple(state or numeric), notes=(*table.notes, *notes))]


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
