"""Text as solvers write it: units, vectors, Tecplot, FlameMaster, Fluent and R."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flamefold.io import read
from flamefold.io._text.values import NotANumber, parse_numbers

ROWS = "0.5 300.5 0.25\n1.5 900.5 0.75\n2.5 700.5 0.5\n"
VALUES = [[0.5, 300.5, 0.25], [1.5, 900.5, 0.75], [2.5, 700.5, 0.5]]
COMMAS = ROWS.replace(" ", ",")
BLOCK = "0.5 1.5\n2.5 300.5 900.5 700.5\n0.25, 0.75, 5D-1\n"
TECPLOT = 'TITLE = "jet"\nVARIABLES = "x"\n"T", "O2"\n'
FLAMELET = (
    'header\n\ntitle = "jet"\nZ_st = 0.2\npressure = 1 [bar]\nFuelSide\nbegin\n\tpressure = 9\n'
    "end\ngridPoints = 3\n\nbody\nx\n\t0.5\t1.5\n\t2.5\nT\n\t300.5 900.5 700.5\nO2\n"
    "\t.25 .75 .5\ntrailer\nO2\t1.1\n"
)


@pytest.fixture
def load(tmp_path):
    def load(*texts, **options):
        paths = [tmp_path / f"{name}.dat" for name in "abc"[: len(texts)]]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return read(paths, **options)

    return load


LAYOUTS = {
    "CONVERGE": "# CONVERGE 3.0\n# column 1 2 3\n# x T O2\n# (m) (K) (none)\n#\n" + ROWS,
    "units": "x T O2\n[m] [K] [kg / kg]\n" + ROWS,
    "plain units": "x,T,O2\nm,K,kg/kg\n" + COMMAS,
    "units in a comment": "x T O2\n# (m) (K) (-)\n" + ROWS,
    "units below a comment": "# x T O2\n(m) (K) (-)\n" + ROWS,
    "too few units": "x T O2\n  (m) (K)\n" + ROWS,
    "prose below the header": "# x T O2\n# made by hand\n" + ROWS,
    "a title below the header": "# x T O2\nJet\n" + ROWS,
    "a rule below the header": "# x T O2\n# ---- ---- ----\n" + ROWS,
    "commas in the header only": "# x, T, O2\n" + ROWS,
    "commas in the rows only": "# x T O2\n" + COMMAS,
    "a rule of hashes": "#" * 80 + "\n# x T O2\n" + ROWS,
    "a lead": "# Columns: x T O2\n" + ROWS,
    "Fluent": '"jet-rfile"\n"x" "T etc.."\n("x" "T" "O2")\n' + ROWS,
    "Tecplot": TECPLOT + 'ZONE T="a b", I=3\n DATAPACKING=POINT\n DT=(DOUBLE DOUBLE)\n' + ROWS,
    "Tecplot without a zone": "variables=x,T,O2\n" + ROWS,
    "Tecplot in blocks": TECPLOT + "ZONE I=3, J=1, F=BLOCK\n# a remark\n" + BLOCK,
    "Tecplot with elements": TECPLOT + "ZONE N=3, E=1, F=FEPOINT, ET=TRIANGLE\n" + ROWS + "1 2 3",
    "FlameMaster": FLAMELET,
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_the_header_is_found(load, text):
    table = load(text)
    assert (table.names, table.analysed) == (("x", "T", "O2"), ("T", "O2"))
    assert table.matrix("*")[:].tolist() == VALUES


def test_what_lies_beside_the_columns_becomes_attributes(load):
    assert load(LAYOUTS["CONVERGE"]).attributes == {"units": {"x": "m", "T": "K", "O2": "none"}}
    assert load("skip\nx,T,O2\nm,K,\n" + COMMAS, skip_rows=1).attributes["units"]["T"] == "K"
    settings = load(FLAMELET).attributes
    assert (settings["Z_stoich"], settings["pressure"], settings["title"]) == (0.2, 1, "jet")


def test_a_flamelet_that_ends_between_its_variables_draws_a_note(load):
    assert not load(FLAMELET).notes
    assert "may be cut short" in load(FLAMELET.partition("O2")[0]).notes[0]


@pytest.mark.parametrize("start", ["", "# "])
def test_a_repeated_name_is_numbered(load, start):
    table = load(start + "T T T_2\n" + ROWS)
    assert table.names == ("T", "T_3", "T_2")
    assert "repeated names were numbered: 'T_3'" in table.notes[0]


def test_files_are_stacked_by_name_and_never_past_a_header(load):
    swapped = "# x O2 T\n# (m) (-) (K)\n3.5 0.125 500.5\n"
    assert load(LAYOUTS["CONVERGE"], swapped)["T"].tolist() == [300.5, 900.5, 700.5, 500.5]
    one, other = ("# crank angle " + names + "\n" + ROWS for names in ("p T", "T p"))
    assert "line 1 may be a header" in load(one).notes[0]
    for pair in ((one, other), (ROWS, other)):
        with pytest.raises(ValueError, match=r"b\.dat: 'crank angle T p' may be a header.*--names"):
            load(*pair)
    assert len(load(one, one)) == len(load(one, other, names=[*"abc"])) == 6
    assert load("# (m) (K) (-)\n" + ROWS).names == ("X1", "X2", "X3")


@pytest.mark.parametrize("header", ["# Time 0 1", "#  Probe 0 1\n#   Time"])
def test_openfoams_probes(load, header):
    header = f"# Probe 0 (0.1 0 0)\n# Probe 1 (0.2 0 0)\n{header}\n"
    assert load(header + ROWS).analysed == ("0", "1")
    table = load(header + "0 (1 0 1) (2 0 0)\n0.5  (1.5 -2e-3 3) (4 5 6)\n")
    assert table.names == ("Time", "0_x", "0_y", "0_z", "1_x", "1_y", "1_z")
    assert table.matrix("*")[1:].tolist() == [[0.5, 1.5, -0.002, 3, 4, 5, 6]]


@pytest.mark.parametrize(
    "text",
    [
        "# t  \tU\n0.5  \t(1 2 3)\n",
        "t,U\n0.5,(1 2 3)\n",
        "# t (U_x U_y U_z)\n0.5 ((1 2 3))\n",
    ],
)
def test_vectors_are_numbers(load, text):
    assert load(text).batch().to_pylist() == [{"t": 0.5, "U_x": 1, "U_y": 2, "U_z": 3}]


@pytest.mark.parametrize("quote", ['"', ""])
def test_rs_row_names_are_carried(load, quote):
    rows = (f"{quote}{n}{quote} {row}\n" for n, row in enumerate(ROWS.splitlines(), 1))
    table = load(" ".join(f"{quote}{name}{quote}" for name in "abc") + "\n" + "".join(rows))
    assert (table.names, table.matrix()[:].tolist()) == (("X1", "a", "b", "c"), VALUES)


def test_a_last_word_may_be_blank(load):
    table = load("# t dt limiter\n0.5 1.5 \n1.5 2.5 grow\n2.5 3.5 grow\n3.5 4.5 cfl\n")
    assert table["limiter"].tolist() == [None, "grow", "grow", "cfl"]


def test_tecplots_zones_are_sources(load):
    table = load(TECPLOT + 'ZONE T="one" I=3\n' + ROWS + 'ZONE T="two" I=3 F=BLOCK\n' + BLOCK)
    assert table.matrix("x,T,O2")[:].tolist() == 2 * VALUES
    assert table["source"][3].endswith("a.dat:zone 2")


REFUSED = {
    "a short zone": (TECPLOT + "ZONE I=4\n" + ROWS, "line 5: the zone has 9 numbers, but 4 points"),
    "a missing name": ("VARIABLES = x T\n" + ROWS, "9 numbers, but 3 points of 2 variables"),
    "no packing": (TECPLOT + "ZONE I=3\n" + ROWS.replace("\n", " "), "give it a DATAPACKING"),
    "cell centres": (TECPLOT + "ZONE I=3 VARLOCATION=([2]=CELLCENTERED)\n" + ROWS, "cell-centred"),
    "a word": (TECPLOT + "ZONE I=3\n" + ROWS.replace("900.5", "9x"), "line 6: '9x' is not a"),
    "a short flamelet": (FLAMELET.replace(" 700.5", ""), "line 17: 'T' has 2 values for 3"),
    "binary Tecplot": ("#!TDV112\0", "binary Tecplot data; save it as ASCII"),
    "Fluent's own": ('(0 "fluent")\n(4 (1 2))', "Fluent case or data file; export"),
    "one field": ("/* a */\nFoamFile\n{ class volScalarField; }", "give the case"),
    "Cantera's YAML": ("flame:\n  generator: Cantera SolutionArray\n", "Cantera's YAML"),
    "JSON": ('{"T": [1, 2]}', "is JSON"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_the_cause_is_named(load, text, message):
    with pytest.raises(ValueError, match=rf"a\.dat.*{message}"):
        load(text)


def test_numbers_are_rounded_as_python_rounds_them():
    generator = np.random.default_rng(0)
    floats = generator.integers(0, 2**64, 20_000, np.uint64).view(float).tolist()
    floats += generator.random(5000).tolist()
    words = [f"{x:.{digits}g}" for digits in (3, 6, 15, 17, 19, 25) for x in floats]
    words += [str(2**53 + odd) for odd in range(1, 99, 2)]  # halfway between two floats
    words += [
        "0",
        "-0.0",
        "+1",
        "1.",
        ".5",
        "0.000",
        "1e400",
        "4.9e-324",
        "0e999",
        "1E+0005",
        "inf",
    ]
    found, expected = parse_numbers(" ".join(words).encode()), np.array(list(map(float, words)))
    np.testing.assert_array_equal(found, expected)
    assert (np.signbit(found) == np.signbit(expected)).all()


@settings(max_examples=300)
@given(st.text("019.-+e", min_size=1, max_size=6))
def test_only_numbers_are_numbers(word):
    try:
        expected = [1, float(word), 2]
    except ValueError:
        with pytest.raises(NotANumber):
            parse_numbers(word.encode())
    else:
        assert parse_numbers(f"(1 {word})\n2".encode()).tolist() == expected


@pytest.mark.parametrize("text", [b"", b" ", b"\n)\n", b"1", b" 1", b"(1)\n", b"1,\r\n"])
def test_blanks_at_the_ends_are_no_numbers(text):
    assert parse_numbers(text).tolist() == [1] * text.count(b"1")
