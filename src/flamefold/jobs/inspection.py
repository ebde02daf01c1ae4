"""A first look at an input's columns."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flamefold import io
from flamefold._columns.batches import map_batches
from flamefold._columns.convert import is_numeric, to_numpy, value_type
from flamefold._summaries.moments import nearly_constant
from flamefold.jobs.progress import printable

Description = dict[str, Any]


class _Survey(NamedTuple):
    """Of the values that are present. `ends` are their extremes, if they have an order."""

    present: int
    ends: list[Any]
    mean: float = 0.0


def _survey(values: pa.Array) -> _Survey:
    """NumPy and Arrow do this, since starting the compiled loops would take longer."""
    values = values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
    values = values.drop_null() if values.null_count else values
    if not len(values):
        return _Survey(0, [])
    if not is_numeric(values.type):
        values = values.cast(pa.int64()) if pa.types.is_duration(values.type) else values
        try:
            return _Survey(len(values), list(pc.min_max(values).as_py().values()))
        except pa.ArrowNotImplementedError:
            return _Survey(len(values), [])
    numbers = to_numpy(values)
    if np.isnan(high := numbers.max()):
        if not len(numbers := numbers[~np.isnan(numbers)]):
            return _Survey(0, [])
        high = numbers.max()
    with np.errstate(all="ignore"):
        mean = np.multiply(numbers, 1 / len(numbers), dtype=np.float64).sum()
    return _Survey(len(numbers), [numbers.min().item(), high.item()], float(mean))


def inspect(inputs: Any, **reading: Any) -> list[Description]:
    """Describe each column of some files, read as by `flamefold.io.read`, or of any table.

    Args:
        inputs: One file or folder or several, a `flamefold.io.Table`, or a data frame.
        reading: The options of `flamefold.io.read`, such as `times="all"`.

    Returns:
        A dictionary for each column, with its `name`, `type`, `minimum`, `maximum`, `mean` and
        `missing` count. `analysed` tells whether a job analyses it by default, and `constant`
        whether `remove_constant_vars` would remove it. `role` is what its name says that it
        means, such as "temperature", or None.

    Examples:
        >>> import flamefold as ff
        >>> first = ff.jobs.inspect(ff.datasets.H2_FLAMELETS_PATH)[0]
        >>> first["name"], first["role"], first["analysed"]
        ('T', 'temperature', True)
    """
    table = io.read(inputs, **reading)
    batches = map_batches(table, lambda batch: list(map(_survey, batch.columns)))
    described, analysed, roles = [], set(table.analysed), table.roles
    for field, *surveys in zip(table.schema, *batches, strict=True):
        ends = [end for s in surveys for end in s.ends]
        count = sum(s.present for s in surveys)
        low, high, mean = min(ends, default=None), max(ends, default=None), None
        constant = bool(ends) and low == high
        type = str(value_type(field.type))
        if is_numeric(field.type) and low is not None and high is not None:
            mean = float(np.clip(sum(s.present / count * s.mean for s in surveys), low, high))
            with np.errstate(all="ignore"):
                constant |= bool(nearly_constant(float(low), float(high)))
        described.append(
            {
                "name": field.name,
                "type": {"double": "float64", "float": "float32"}.get(type, type),
                "minimum": low,
                "maximum": high,
                "mean": mean,
                "missing": len(table) - count,
                "constant": constant,
                "analysed": field.name in analysed,
                "role": roles.get(field.name),
            }
        )
    return described


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    text = "" if value is None else printable(value)
    return text if len(text) <= 26 else text[:23] + "..."


def as_text(table: io.Table) -> str:
    titles = "column type minimum maximum mean missing constant analysed role"
    lines = [titles.split()]
    for column in inspect(table):
        exactly = "yes" if column["minimum"] == column["maximum"] else "nearly"
        cells = [_cell(column[key]) for key in lines[0][1:6]]
        marks = [exactly if column["constant"] else "no", "yes" if column["analysed"] else "no"]
        lines.append([printable(column["name"]), *cells, *marks, column["role"] or ""])
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    template = "  ".join(
        f"{{:{side}{width}}}" for side, width in zip("<<>>>>>><", widths, strict=True)
    )
    return "\n".join(
        [
            f"{len(table):,} rows, {len(table.names):,} columns",
            *(template.format(*cells).rstrip() for cells in lines),
            *(f"attribute {printable(k)} = {_cell(v)}" for k, v in table.attributes.items()),
            *(f"note: {printable(note)}" for note in table.notes),
        ]
    )
