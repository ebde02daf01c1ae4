import re
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flamefold.io import Table, read, write
from flamefold.io._text import parser

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
PIECES = [
    *",;\t|\" \n\r#.-+'",
    "\n",
    "1",
    "2.5",
    "1,5",
    "1e5",
    '"a, b"',
    "007",
    "NA",
    "nan",
    "T",
    "é",
    "\ufeff",
]
cells = st.lists(st.sampled_from(PIECES), max_size=2).map("".join) | st.sampled_from(["1.5", "2"])
near_tables = st.builds(
    lambda rows, delimiter: "\n".join(delimiter.join(row) for row in rows),
    st.integers(1, 3).flatmap(
        lambda n: st.lists(st.lists(cells, min_size=n, max_size=n), max_size=6)
    ),
    st.sampled_from(",;\t "),
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("text") / "any.csv"


def outcome(path):
    try:
        table = read(path)
    except ValueError as error:
        return error
    return repr(
        (table.schema, table.batch().to_pydict(), len(table) and table.place(len(table) - 1))
    )


@seeded
@given(near_tables.map(str.encode) | st.text().map(str.encode) | st.binary())
def test_any_bytes_give_a_table_or_one_clear_line(path, content):
    path.write_bytes(content)
    result = outcome(path)
    if not isinstance(result, str):
        assert type(result) is ValueError
        assert re.fullmatch(re.escape(str(path)) + r"(, lines? [\d and]+)?: .+; .+", str(result))


@seeded
@given(near_tables)
def test_arrow_agrees_with_splitting_each_line(path, text):
    path.write_bytes(text.encode())
    with mock.patch.object(parser, "_for_arrow", return_value=None):
        expected = outcome(path)
    assert str(outcome(path)) == str(expected)


@settings(seeded, max_examples=100)
@given(
    st.integers(2, 4).flatmap(
        lambda n: st.lists(st.lists(st.floats(), min_size=n, max_size=n), min_size=1, max_size=5)
    ),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", ","), ("  ", "."), (" ", ",")]),
    st.sampled_from(["", "Flame at 2 bar, lean\n\n", "# 1 2\n"]),
    st.sampled_from(["\n", "\r\n", "\n\n", "\n# note\n"]),
)
def test_numbers_are_read_exactly_in_any_dress(path, rows, marks, title, end):
    delimiter, decimal = marks
    names = [f"v{index}" for index in range(len(rows[0]))]
    lines = [names, *([f"{x:.16e}".replace(".", decimal) for x in row] for row in rows)]
    path.write_bytes((title + end.join(delimiter.join(line) for line in lines)).encode())
    table = read(path)
    assert table.analysed == tuple(names)
    np.testing.assert_array_equal(table.matrix()[:], rows)


words = st.lists(st.sampled_from("=+-@'\",;| \t\n\r\xa0\ufeff#1.éT"), min_size=1, max_size=4).map(
    "".join
)


@seeded
@given(words, st.lists(words, min_size=1, max_size=3))
def test_text_survives_csv(path, name, texts):
    texts = [text + "x" * text.isspace() for text in texts]
    table = Table.from_columns({name: texts, "value": np.arange(len(texts), dtype=float)})
    write(table, path)
    assert read(path).batch().equals(table.batch())
