"""A first look at an input's columns."""

import math
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from flamefold import io
from flamefold._engine import as_rows
from flamefold._summaries.present import present_moments
from flamefold.io._writers import Batches
from flamefold.jobs.progress import printable

Description = dict[str, Any]


def _survey(values: pa.Array) -> tuple[int, list[Any]]:
    """How many values are missing, and the extremes of the others if they have an order."""
    values = values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
    values = values.cast(pa.float32()) if values.type == pa.float16() else values
    missing = pc.is_null(values, nan_is_null=True).true_count
    values = values.cast(pa.int64()) if pa.types.is_duration(values.type) else values
    try:
        return missing, list(pc.min_max(values).as_py().values()) * (missing < len(values))
    except pa.ArrowNotImplementedError:
        return missing, []


def inspect(inputs: Any, **reading: Any) -> list[Description]:
    """Describe each column of some files, read as by `flamefold.io.read`, or of a table.

    Each has its `name`, `type`, `minimum`, `maximum`, `mean` and `missing` count, and whether it is
    `analysed` by default and `constant`, by the measure of `remove_constant_vars`.
    """
    table = inputs if isinstance(inputs, io.Table) else io.read(inputs, **reading)
    batches = Batches(table).map(lambda batch: list(map(_survey, batch.columns)))
    numeric = table.numeric if len(table) else ()
    parts = (
        map(present_moments(as_rows(table.matrix(numeric))).only, range(len(numeric)))
        if numeric
        else []
    )
    summaries, described = dict(zip(numeric, parts, strict=True)), []
    for field, *surveys in zip(table.schema, *batches, strict=True):
        ends = [end for _, extremes in surveys for end in extremes]
        low, high = min(ends, default=None), max(ends, default=None)
        summary = summaries.get(field.name) if ends else None
        mean = None if summary is None else summary.mean.item()
        if summary is not None and any(map(math.isinf, ends)):
            mean = sum(filter(math.isinf, ends))
        nearly = (
            summary is not None
            and all(map(math.isfinite, ends))
            and summary.nearly_constant().item()
        )
        type = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        described.append(
            {
                "name": field.name,
                "type": {"double": "float64", "float": "float32"}.get(str(type), str(type)),
                "minimum": low,
                "maximum": high,
                "mean": mean,
                "missing": sum(missing for missing, _ in surveys),
                "constant": bool(nearly or (ends and low == high)),
                "analysed": field.name in table.analysed,
            }
        )
    return described


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    text = "" if value is None else printable(value)
    return text if len(text) <= 26 else text[:23] + "..."


def as_text(table: io.Table) -> str:
    lines = [["column", "type", "minimum", "maximum", "mean", "missing", "constant", "analysed"]]
    for column in inspect(table):
        exactly = "yes" if column["minimum"] == column["maximum"] else "nearly"
        cells = [_cell(column[key]) for key in lines[0][1:6]]
        marks = [exactly if column["constant"] else "no", "yes" if column["analysed"] else "no"]
        lines.append([printable(column["name"]), *cells, *marks])
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    template = "  ".join(
        f"{{:{side}{width}}}" for side, width in zip("<<>>>>>>", widths, strict=True)
    )
    return "\n".join(
        [
            f"{len(table):,} rows, {len(table.names):,} columns",
            *(template.format(*cells) for cells in lines),
            *(f"attribute {printable(k)} = {_cell(v)}" for k, v in table.attributes.items()),
            *(f"note: {printable(note)}" for note in table.notes),
        ]
    )
