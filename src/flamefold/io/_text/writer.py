"""Formatting rows as CSV in which floats stay floats and text stays text."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flamefold.io._convert import is_numeric, text_array, to_numpy
from flamefold.io._text.spelling import GUARD


def check_writable(schema: pa.Schema) -> None:
    for field in schema:
        if pa.types.is_nested(field.type) or "binary" in str(field.type):
            raise ValueError(
                f"column {field.name!r} holds {field.type}, which needs --format parquet"
            )


def format_header(names: Sequence[str]) -> bytes:
    return (",".join(_text(text_array(list(names))).to_pylist()) + "\n").encode()


def format_rows(batch: pa.RecordBatch) -> pa.Buffer:
    comma, newline, nothing, quotes = text_array([",", "\n", "", '""'])
    fields = [_format(column) for column in batch.columns]
    if all(column.null_count for column in fields):  # a row of nothing would be an empty line
        fields[0] = fields[0].fill_null(quotes)
    fields[-1] = pc.binary_join_element_wise(fields[-1], nothing, newline, null_handling="replace")
    lines = pc.binary_join_element_wise(*fields, comma, null_handling="replace")
    _, offsets, data = lines.buffers()
    return data[: np.frombuffer(offsets, np.int32)[len(lines)]]


def _format(values: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        return _format(values.dictionary).take(values.indices)
    if pa.types.is_floating(values.type):
        values = values.cast(pa.float32()) if values.type == pa.float16() else values
        numbers = to_numpy(values)
        fields = values.cast(pa.string())
        if (np.floor(numbers) < numbers).any():  # one fraction shows a reader the column's type
            return fields
        return pc.replace_substring_regex(fields, "^(-?[0-9]+)$", r"\1.0")
    fields = values.cast(pa.string())
    bare = is_numeric(values.type) or values.type == pa.bool_() or pa.types.is_temporal(values.type)
    return fields if bare else _text(fields)


def _text(values: pa.Array) -> pa.Array:
    """Text that no spreadsheet runs as a formula, in quotes where a reader needs them."""
    values = pc.replace_substring(pc.replace_substring_regex(values, *GUARD), '"', '""')
    return pc.replace_substring_regex(values, r'(?s)^(#.*|.*[\s",;|].*)$', r'"\1"')
