import datetime
import gzip
import math
from pathlib import Path

import numpy as np
import pytest

from flamefold.io import read
from flamefold.io._text import blocks

CANTERA = Path(__file__).parents[1] / "data" / "cantera_flame.csv"
CLEAN = "T,Y_H2,step\n300.5,0.25,1\n1200.25,1e-05,2\n2100.0,-0.5,3\n"
VALUES = {"T": [300.5, 1200.25, 2100.0], "Y_H2": [0.25, 1e-5, -0.5], "step": [1, 2, 3]}
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        path = tmp_path / "flame.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(path, **options)

    return load


def values(table):
    return table.batch().to_pydict()


SAVED = {
    "clean": CLEAN,
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "aligned": "  " + CLEAN.replace(",", " \t  ").replace("\n", " \n   "),
    "blank after comma": CLEAN.replace(",", ", "),
    "blanks around commas": CLEAN.replace(",", " , "),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "empty rows": CLEAN.replace("\n", "\n,,\n"),
    "comments": '# run 4, 1 atm, 5" burner\n' + CLEAN.replace("\n", "\n# 1,2,3\n"),
    "a coloured comment": "\x1b[32m# jet,lean,hot\x1b[0m\n" + CLEAN,
    "a coloured header": f"\x1b[1;32m{HEADER}\x1b[0m\n" + BODY,
    "title": "Counterflow flame at 1 atm\n" + CLEAN,
    "padded titles": "Flame,,\nPressure,101325,\n,,\n" + CLEAN,
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "header in a comment": "# made by hand\n# " + CLEAN.replace(",", " "),
    "all quoted": '"' + CLEAN.rstrip().replace(",", '","').replace("\n", '"\n"') + '"\n',
    "separators at the end": CLEAN.replace("\n", ",\n"),
    "separators after rows only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "separator after the header only": HEADER + ",\n" + BODY,
    "units": HEADER + "\nK,-,-\n" + BODY,
    "a few units": HEADER + "\nK,,\n" + BODY,
    "fortran": CLEAN.replace("1e-05", "1.0D-05"),
    "signs": CLEAN.replace("-0.5", "−0.5").replace("300", "+300").replace(",3\n", ",+3\n"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_text_as_people_save_it_gives_the_clean_result(load, text):
    table = load(text)
    assert values(table) == VALUES
    assert table.analysed == ("T", "Y_H2")
    assert table["step"].dtype == np.int64


REFUSED = {
    "long row": (CLEAN + "1,2,3,4\n", "line 5: has 4 fields where the table has 3"),
    "short first row": ("1,2\n" + BODY, "line 1: .*--skip-rows"),
    "first row with an empty end": ("1,2,3,\n" + BODY, "line 1: has 4 fields"),
    "cut short": (CLEAN + "12.5,0.", "line 5: has 2 fields"),
    "short header": ("T,Y\n" + BODY, "line 1: has 2 fields"),
    "word": ("# c\n\n" + CLEAN.replace("1200.25", "oops"), "line 5: 'oops' in column 'T'"),
    "word in the first row": (CLEAN.replace("300.5", "#DIV/0!"), "line 2: '#DIV/0!'"),
    "a row of errors": (CLEAN + "#REF!,#REF!,#REF!\n", "line 5: '#REF!'"),
    "word among integers": (CLEAN.replace(",2\n", ",two\n"), "line 3: 'two' in column 'step'"),
    "words among tabs": ("x\tT\nabout 0.5\t1.5\n1.5\t2.5\n2.5\t3.5\n", "line 2: 'about 0.5'"),
    "accounting": ("a,b\n(0.4),1\n(0.5),2\n0.6,3\n", r"line 2: '\(0.4\)'.*plain number"),
    "all accounting": ("a,b\n(0.4),1\n(0.5),2\n", r"line 2: '\(0.4\)'.*plain number"),
    "accounting without a header": ("(0.4),(0.5)\n0.6,0.7\n", r"line 1: '\(0.4\)'.*plain number"),
    "minus behind": ("a;b\n0,4-;1,5\n0,5-;2,5\n", "line 2: '0,4-'.*plain number"),
    "percentages": ("a,b\n4%,1\n5.5 %,2\n", "line 2: '4%'.*plain number"),
    "currency": ("a,b\n$4,1\n-$5.50,2\n", r"line 2: '\$4'.*plain number"),
    "bounds": ("a,b\n0.2,1\n<0.01,2\n<0.01,3\n", "line 3: '<0.01'.*plain number"),
    "numbers above the header": ("3 4\n" + CLEAN.replace(",", " "), "line 1: .*--skip-rows"),
    "second header": (CLEAN + CLEAN, "line 5: 'T' in column 'T'"),
    "two headers": (HEADER + "\na,b,c\n" + BODY, "lines 1 and 2: .*--skip-rows 2 with --names"),
    "a few more names": (HEADER + "\nhot,,\n" + BODY, "lines 1 and 2: "),
    "thousands or decimals": ("a;b\n1,200;3\n2,500;4\n", "line 2: in '1,200'.*--decimal"),
    "points among semicolons": ("a;b\n1.200;3\n2.500;4\n", "line 2: in '1.200'.*--decimal"),
    "thousands": ("a\tb\n1,200.5\t3\n2,500.5\t4\n", "line 2: '1,200.5'.*thousands"),
    "both marks": ("a;b\n1,5;3\n2,5;4\n2.5;5\n", "line 4: '2.5'.*--decimal"),
    "one column of decimal commas": ("T\n1,5\n2,5\n", "line 1: .*--delimiter"),
    "open quote": ('T,note\n1.5,ok\n2.5,"hot\n3.5,ok\n', "line 3: a quoted field"),
    "totals": ("case,T\na,1.5\nb,2.5\nTotal,4.0\n", "line 4: is a row of totals"),
    "only words": ("a,b\nc,d\n", "no column of numbers"),
    "nothing": ("", "is empty"),
    "gzip without its suffix": (gzip.compress(CLEAN.encode()), r"end its name with \.gz"),
    "latin-1": ("T °C\n1.5\n".encode("latin-1"), "not UTF-8.*--encoding"),
    "utf-16": (CLEAN.encode("utf-16"), "not UTF-8.*--encoding"),
    "binary": (b"\0\1\2\3", "binary data.*--encoding"),
    "workbook": (b"PK\x03\x04...", "spreadsheet.*CSV"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_doubtful_text_is_refused_with_its_place(load, text, message):
    with pytest.raises(ValueError, match=r"flame\.csv.*" + message):
        load(text)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a;b\n1,200;3\n", {"decimal": ","}, {"a": [1.2], "b": [3]}),
        ("a;b\n1.200;3\n", {"decimal": "."}, {"a": [1.2], "b": [3]}),
        ("T\n1,5\n2,5\n", {"decimal": ","}, {"T": [1.5, 2.5]}),
        ("a:b\n1:2\n", {"delimiter": ":"}, {"a": [1], "b": [2]}),
        ("a b\tc\n1\t2\n", {"delimiter": "tab"}, {"a b": [1], "c": [2]}),
        ("3,4\na,b\n1,2\n", {"skip_rows": 1}, {"a": [1], "b": [2]}),
        ("a,b\nK,m\n1,2\n", {"skip_rows": 2, "names": ["T", "x"]}, {"T": [1], "x": [2]}),
        ("a,a\n1,2\n", {"names": ["T", "x"]}, {"T": [1], "x": [2]}),
        ("°C\n1\n".encode("cp1252"), {"encoding": "cp1252"}, {"°C": [1]}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}, VALUES),
    ],
)
def test_options_settle_doubt(load, text, options, expected):
    assert values(load(text, **options)) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"delimiter": ",,"},
        {"decimal": ";"},
        {"skip_rows": -1},
        {"encoding": "rot13"},
        {"names": []},
    ],
)
def test_a_bad_option_is_named(load, options):
    with pytest.raises(ValueError, match="--" + next(iter(options)).replace("_", "-")):
        load(CLEAN, **options)


@pytest.mark.parametrize("title", ["", "Report,,\n", "Report\n\n"])
def test_a_first_row_of_numbers_is_data(load, tmp_path, title):
    assert values(load(title + BODY)) == dict(zip(["X1", "X2", "X3"], VALUES.values(), strict=True))
    names = tmp_path / "names.txt"
    names.write_bytes("\ufeffT\r\nY_H2\r\nstep\r\n\r\n".encode())
    table = load(title + BODY, names=names)
    assert values(table) == VALUES
    assert names in table.files
    assert len(table.notes) == bool(title)


def test_names_stay_as_written(load):
    assert load("T,t,Co,CO,CH2(S)\n1,2,3,4,5\n").names == ("T", "t", "Co", "CO", "CH2(S)")
    assert load("#,T\n1,2\n").names == ("#", "T")
    assert load("T [K] u (m/s)\n1 2\n").names == ("T [K]", "u (m/s)")
    assert load("heat release   mixture fraction\n1 2\n").names[0] == "heat release"
    assert load('"heat release" T\n1 2\n').names == ("heat release", "T")


def test_other_columns_keep_their_values_and_types(load):
    table = load(
        "id,code,day,at,lit,count,note,T,long\n"
        '#1,007,2024-01-05,2024-01-05 12:30:00,true,9007199254740993,"hot, ""rich""\n\n# x",1.5,1\n'
        "#2,12,,2024-01-06T00:00,FALSE,NA,NA,,12345678901234567890123\n"
    )
    assert values(table) == {
        "id": ["#1", "#2"],
        "code": ["007", "12"],
        "day": [datetime.date(2024, 1, 5), None],
        "at": [datetime.datetime(2024, 1, 5, 12, 30), datetime.datetime(2024, 1, 6)],
        "lit": [True, False],
        "count": [2**53 + 1, None],
        "note": ['hot, "rich"\n\n# x', "NA"],
        "T": [1.5, None],
        "long": ["1", "12345678901234567890123"],
    }
    assert table.analysed == ("count", "T")
    assert table.notes[0].endswith("some values are numbers: 'code', 'long'")


@pytest.mark.parametrize("cell", ["0 m", "300K", "1.5e3 kg m-3", "2\xa0psi", "1,5 m/s"])
def test_numbers_with_units_stay_text_with_a_note(load, cell):
    table = load(f"x;T;fuel;run\n{cell};300;H2;1a\n{cell};900;1-butene;2b\n")
    assert table["x"].tolist() == [cell] * 2
    assert [note.rpartition("csv: ")[2] for note in table.notes] == [
        "kept as text, though some values are numbers: 'x'"
    ]


def test_labels_that_look_like_formatted_numbers(load):
    assert values(load("25%,(2)\n1.5,'5%\n")) == {"25%": [1.5], "(2)": ["5%"]}
    assert load("T,case\n1.5,(a)\n2.5,(b)\n3.5,(1)\n")["case"].tolist() == ["(a)", "(b)", "(1)"]


def test_floats_form_one_matrix_in_which_missing_is_not_nan(load):
    table = load("a,b,note\n0.5,,x\nnan,1.5,y\nNA,2.5,z\n")
    assert isinstance(table.matrix(), np.ndarray)
    assert repr(values(table.keep("a,b"))) == "{'a': [0.5, nan, None], 'b': [None, 1.5, 2.5]}"
    assert np.isnan(table.matrix()).sum() == 3


def test_solver_spellings_of_numbers(load):
    column = load("a b\n1.5-100 1\n1.D0 2\n-Infinity 3\nNaN 4\n")["a"]
    np.testing.assert_array_equal(column, [1.5e-100, 1, -math.inf, math.nan])


def test_a_row_index_is_carried_and_not_analysed(load):
    table = load(",T\n0,1.5\n1,2.5\n")
    assert (table.names, table.analysed) == (("X1", "T"), ("T",))


def test_canteras_state_is_analysed(load):
    table = read(CANTERA)
    assert table.analysed == ("T", *table.select("Y_*"))
    expected = np.loadtxt(CANTERA, delimiter=",", skiprows=1)
    np.testing.assert_array_equal(table.matrix("*")[:], expected)
    assert load("T,D,Y_H2,Y_O2\n300,1.5,,0.5\n").analysed == ("T", "Y_H2", "Y_O2")


@pytest.mark.parametrize("comment", ["", "# read line by line\n"])
@pytest.mark.parametrize("piece", ["ab, ", 'a "b"\n'])
def test_a_very_long_quoted_field(load, piece, comment):
    note = piece * 300_000 + "end"  # longer than a block, and than `csv` allows by default
    quoted = note.replace('"', '""')
    table = load(f'T,note\n1.5,"{quoted}"\n{comment}2.5,short\n')
    assert values(table) == {"T": [1.5, 2.5], "note": [note, "short"]}


def test_the_first_fault_is_named_whichever_column_it_is_in(load):
    with pytest.raises(ValueError, match="line 5: 'x' in column 'Y_H2'"):
        load(CLEAN + "1.5,x,4\ny,0.5,5\n")


@pytest.mark.parametrize("name", ["flame.csv.gz", "FLAME.CSV.GZ"])
def test_compressed_text(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(gzip.compress(CLEAN.encode()))
    assert values(read(path)) == VALUES
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(ValueError, match="cut short"):
        read(path)


@pytest.mark.parametrize("memory", [0, 2**20])
def test_late_rows_decide_types_and_keep_their_lines(load, monkeypatch, tmp_path, memory):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 500)
    text = "T,Y,note\n" + '1.5,0,"a\nb"\n' * 300 + "\n# late\n"
    table = load(text + "2.5,0.25,c\n", memory=memory, scratch=tmp_path)
    assert table["Y"].tolist() == [0] * 300 + [0.25]
    assert table["note"].tolist() == ["a\nb"] * 300 + ["c"]
    assert table.place(300).endswith("flame.csv, line 604")
    assert [path.name for path in tmp_path.iterdir()] == ["flame.csv"]
    for row in ("x,0,c", "1.5,x,c", "1.5,0"):
        with pytest.raises(ValueError, match="line 604"):
            load(text + row)
