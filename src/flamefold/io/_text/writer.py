"""Formatting rows as CSV in which floats stay floats and text stays text."""

from collections.abc import Callable
from functools import partial
from itertools import groupby

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from flamefold.io._convert import is_numeric, text_array, to_arrow, to_numpy
from flamefold.io._matrix import Matrix
from flamefold.io._stores import Column, read_columns
from flamefold.io._table import Table
from flamefold.io._text.spelling import BLANK, GUARD

#: Gives one text for each row from a start to a stop.
Formatter = Callable[[int, int], pa.Array]
NEEDS_QUOTES = f'(?s)^([#\ufeff].*|.*(?:{BLANK}|[",;|]).*)$'
NOT_FINITE = np.array([b"", b"nan", b"inf", b"-inf"], object)


def format_header(table: Table) -> bytes:
    return (",".join(_text(text_array(list(table.names))).to_pylist()) + "\n").encode()


def row_formatter(table: Table) -> Callable[[int, int], pa.Buffer]:
    """A function that gives the lines of a range of rows."""
    for field in table.schema:
        if pa.types.is_nested(field.type) or "binary" in str(field.type):
            raise ValueError(
                f"column {field.name!r} holds {field.type}, which needs --format parquet"
            )
    runs: list[Formatter] = []
    for type, run in groupby(table._columns.values(), lambda column: column.type):
        runs.append(partial(_floats if pa.types.is_floating(type) else _others, list(run)))
    width = len(table.names)
    comma, newline, nothing = text_array([",", "\n", ""])

    def lines(start: int, stop: int) -> pa.Buffer:
        *parts, last = (run(start, stop) for run in runs)
        joined = _joined([*parts, _joined([last, nothing], newline)], comma)
        if to_numpy(pc.binary_length(joined)).min() == width:  # Readers skip a row of nothing.
            joined = pc.replace_substring_regex(joined, "^(,*\n)$", r'""\1')
        _, offsets, data = joined.buffers()
        return data[: np.frombuffer(offsets, np.int32)[len(joined)]]

    return lines


def _joined(parts: list[pa.Array], separator: pa.Scalar) -> pa.Array:
    if len(parts) == 1:
        return parts[0]
    return pc.binary_join_element_wise(*parts, separator, null_handling="replace")


def _floats(columns: list[Column], start: int, stop: int) -> pa.Array:
    """orjson spells floats several times faster than Arrow. It gives [[1.0,null],[0.5,2.0]]."""
    block = np.ascontiguousarray(Matrix(columns)[start:stop])
    text = orjson.dumps(block, option=orjson.OPT_SERIALIZE_NUMPY)
    if (odd := ~np.isfinite(block)).any():
        kinds = 1 + (block == np.inf) + 2 * (block == -np.inf)
        for index, values in enumerate(read_columns(columns, start, stop)):
            if values.null_count:
                kinds[to_numpy(values.is_null()), index] = 0
        text = text.replace(b"null", b"%b") % tuple(NOT_FINITE[kinds[odd]])
    stops = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("]"))[:-1]
    edges = np.column_stack([np.r_[2, stops[:-1] + 3], stops]).astype(np.int32)
    buffers = [None, pa.py_buffer(edges), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.string(), edges.size - 1, buffers).take(
        to_arrow(np.arange(0, edges.size, 2))
    )


def _others(columns: list[Column], start: int, stop: int) -> pa.Array:
    return _joined(list(map(_format, read_columns(columns, start, stop))), text_array([","])[0])


def _format(values: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        return _format(values.dictionary).take(values.indices)
    fields = values.cast(pa.string())
    bare = is_numeric(values.type) or values.type == pa.bool_() or pa.types.is_temporal(values.type)
    return fields if bare else _text(fields)


def _text(values: pa.Array) -> pa.Array:
    """Text that no spreadsheet runs as a formula, in quotes where a reader needs them."""
    distinct = values.dictionary_encode()
    texts = pc.replace_substring(pc.replace_substring_regex(distinct.dictionary, *GUARD), '"', '""')
    texts = pc.replace_substring_regex(texts, NEEDS_QUOTES, r'"\1"')
    return texts.take(distinct.indices)
