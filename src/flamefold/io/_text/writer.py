"""Formatting rows as CSV in which floats stay floats and text stays text.

Arrow spells the values and joins them. Its `write_csv` would put quotes around every text, and
write the float 1.0 as the integer 1.
"""

from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flamefold._columns.convert import is_numeric, text_array, to_numpy, value_type
from flamefold.io._text.spelling import BLANK, GUARD

NEEDS_QUOTES = f'(?s)^([#\ufeff].*|.*(?:{BLANK}|[",;|]).*)$'
COMMA, NEWLINE, NOTHING, POINT_ZERO = text_array([",", "\n", "", ".0"])


def format_header(schema: pa.Schema) -> bytes:
    for field in schema:
        if pa.types.is_nested(field.type) or "binary" in str(field.type):
            raise ValueError(
                f"column {field.name!r} holds {field.type}, which needs --format parquet"
            )
    return (",".join(_format_text(text_array(schema.names)).to_pylist()) + "\n").encode()


def format_rows(batch: pa.RecordBatch) -> pa.Buffer:
    fields: list[pa.Array] = []
    columns = (column.cast(value_type(column.type)) for column in batch.columns)
    for _, run in groupby(columns, lambda column: column.type):  # Each call costs time.
        texts = _format(pa.concat_arrays(list(run)))
        fields += (texts.slice(start, len(batch)) for start in range(0, len(texts), len(batch)))
    fields[-1] = pc.binary_join_element_wise(fields[-1], NOTHING, NEWLINE, null_handling="replace")
    lines = pc.binary_join_element_wise(*fields, COMMA, null_handling="replace")
    if to_numpy(pc.binary_length(lines)).min() == len(fields):  # Readers skip a row of nothing.
        lines = pc.replace_substring_regex(lines, "^(,*\n)$", r'""\1')
    _, offsets, data = lines.buffers()
    return data[: np.frombuffer(offsets, np.int32)[len(lines)]]


def _format(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        return _format_floats(values.cast(pa.float32()) if values.type == pa.float16() else values)
    fields = values.cast(pa.string())
    bare = is_numeric(values.type) or values.type == pa.bool_() or pa.types.is_temporal(values.type)
    return fields if bare else _format_text(fields)


def _format_floats(values: pa.Array) -> pa.Array:
    fields = values.cast(pa.string())
    is_whole = pc.equal(values, pc.trunc(values))
    if not is_whole.true_count:
        return fields
    wholes = fields.filter(is_whole)
    lacks_point = pc.ascii_is_decimal(pc.ascii_ltrim(wholes, "-"))  # unlike 1e+16 and inf
    endings = pc.if_else(lacks_point, POINT_ZERO, NOTHING)
    wholes = pc.binary_join_element_wise(wholes, endings, NOTHING)
    return pc.replace_with_mask(fields, is_whole, wholes)


def _format_text(values: pa.Array) -> pa.Array:
    """Text that no spreadsheet runs as a formula, in quotes where a reader needs them."""
    distinct = values.dictionary_encode()
    texts = pc.replace_substring(pc.replace_substring_regex(distinct.dictionary, *GUARD), '"', '""')
    texts = pc.replace_substring_regex(texts, NEEDS_QUOTES, r'"\1"')
    return texts.take(distinct.indices)
