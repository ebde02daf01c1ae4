"""Finding the fields of a block's rows, without copying them."""

import csv
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from flamefold.io._convert import Array
from flamefold.io._text.blocks import BLANKS, Block
from flamefold.io._text.header import ragged
from flamefold.io._text.layout import Layout
from flamefold.io._text.separator import unpaired_quote

NEWLINE, TAB, SPACE, QUOTE = b'\n\t "'


class Fields(NamedTuple):
    """`edges[row, column]` is where a field starts and stops in `data`."""

    data: bytes
    edges: Array

    def spaced(self, columns: list[int]) -> pa.Array:
        """Some columns' fields, row by row, with a null between any two. Empty ones are null."""
        edges = self.edges if len(columns) == self.edges.shape[1] else self.edges.take(columns, 1)
        if not len(offsets := np.asarray(edges, np.int32).ravel()):
            return pa.nulls(0, pa.string())
        filled = (offsets[::2] < offsets[1::2]).astype("<u2").view(bool)
        buffers = map(pa.py_buffer, (np.packbits(filled, bitorder="little"), offsets, self.data))
        return pa.Array.from_buffers(pa.string(), len(offsets) - 1, list(buffers))


def find_fields(block: Block, layout: Layout) -> Fields:
    """Plain rows are split all at once. Others go line by line, which finds a fault's place."""
    data = block.from_line(layout.first_line).data
    data = data if data.endswith(b"\n") else data + b"\n"
    return _split_plain(data, layout.delimiter, len(layout.names)) or _split_lines(block, layout)


def _split_plain(data: bytes, delimiter: str, width: int) -> Fields | None:
    """The fields, if every row is whole, none is a comment, and quotes only enclose fields."""
    if b"#" in data and re.search(r"\n\s*#", "\n" + data.decode()):
        return None
    if delimiter == BLANKS:
        edges = None if b'"' in data else _between_blanks(data, width)
        return None if edges is None else Fields(data, edges)
    chars, edges = np.frombuffer(data, np.uint8), _between_separators(data, delimiter, width)
    blanks = f" \t{delimiter}".encode()
    if edges is None or _may_be_empty(chars, edges, {*blanks, NEWLINE}):
        data = re.sub(b"\n[" + re.escape(blanks) + b"]*(?=\n)", b"", b"\n" + data)[1:]
        if 0 < len(data) < len(chars):
            return _split_plain(data, delimiter, width)
    if edges is None or not data or (b'"' in data and not _unquote(chars, edges)):
        return None
    if b" " in data and (padded := chars[edges[..., 0]] == SPACE).any():
        if b'"' in data:
            return None
        spaces = chars == SPACE
        after = np.flatnonzero(spaces[:-1] > spaces[1:]) + 1
        starts = edges[..., 0]
        starts[padded] = after[np.searchsorted(after, starts[padded], "right")]
    return Fields(data, edges)


def _between_blanks(data: bytes, width: int) -> Array | None:
    chars = np.frombuffer(data, np.uint8)
    blank = np.ones(len(chars) + 1, bool)
    line_ends = np.flatnonzero(np.equal(chars, NEWLINE, out=blank[1:]))
    for char in (SPACE, TAB) if b"\t" in data else (SPACE,):
        blank[1:] |= chars == char
    edges = np.flatnonzero(blank[1:] != blank[:-1])
    counts = np.diff(np.searchsorted(edges, line_ends, "right"), prepend=0)
    return edges.reshape(-1, width, 2) if (counts[counts > 0] == 2 * width).all() else None


def _between_separators(data: bytes, delimiter: str, width: int) -> Array | None:
    chars = np.frombuffer(data, np.uint8)
    is_stop = chars == NEWLINE
    n_rows = np.count_nonzero(is_stop)
    is_stop |= chars == ord(delimiter)
    stops = np.flatnonzero(is_stop)
    if b'"' in data:
        stops = stops[np.searchsorted(np.flatnonzero(chars == QUOTE), stops) % 2 == 0]
    if len(stops) != n_rows * width or (chars[stops[width - 1 :: width]] != NEWLINE).any():
        return None
    edges = np.empty(2 * len(stops), np.int32)
    edges[0], edges[1::2] = 0, stops
    np.add(edges[1:-1:2], 1, out=edges[2::2])
    return edges.reshape(n_rows, width, 2)


def _may_be_empty(chars: Array, edges: Array, blanks: set[int]) -> bool:
    """Whether a row both starts and ends with a blank."""
    is_blank = np.zeros(256, bool)
    is_blank[list(blanks)] = True
    return bool((is_blank[chars[edges[:, 0, 0]]] & is_blank[chars[edges[:, -1, 1] - 1]]).any())


def _unquote(chars: Array, edges: Array) -> bool:
    """Move the edges inside the quotes. Returns whether that accounts for every quote."""
    first, last = edges[..., 0], edges[..., 1] - 1
    quoted = (first < last) & (chars[first] == QUOTE) & (chars[last] == QUOTE)
    edges[..., 0] += quoted
    edges[..., 1] -= quoted
    return bool(2 * np.count_nonzero(quoted) == np.count_nonzero(chars == QUOTE))


def _split_lines(block: Block, layout: Layout) -> Fields:
    fields: list[bytes] = []
    width = len(layout.names)
    try:
        for record in layout.rows(block):
            if len(record.fields) != width:
                raise ragged(layout.path, record, width, "if it is a remark, start it with #")
            fields += map(str.encode, record.fields)
    except csv.Error as error:
        raise unpaired_quote(layout.path, error) from None
    borders = np.cumsum([0, *map(len, fields)])
    return Fields(b"".join(fields), borders.repeat(2)[1:-1].reshape(-1, width, 2))
