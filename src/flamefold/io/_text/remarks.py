"""Finding names and units in the lines and the comments above a table."""

import re
from collections.abc import Sequence
from pathlib import Path

from flamefold._columns.roles import PLACES, recognise
from flamefold.io._text.blocks import BLANKS, Block, Record, split_records
from flamefold.io._text.spelling import UNIT, is_word

MOST_COMMENTS = 50  # nearest the table, of which one may be its header
LEAD = re.compile(r"\s*[#%]*\s*((?i:columns?|variables|fields|names)\s*[:=])?\s*")
BRACKETED = r"\[[^\[\]]*\]|\((?:[^()]|\([^()]*\))*\)"
ANY_UNIT = re.compile(f"-+|%|none|{UNIT}|{BRACKETED}")


def is_bracketed(line: Record) -> bool:
    """Whether it is nothing but entries such as `(K)` and `[m/s]`."""
    return re.fullmatch(rf'[#%\s,;|"]*(?:(?:{BRACKETED})[\s,;|"]*)+', line.text) is not None


def units_in(line: Record, delimiter: str) -> list[str]:
    """The units on a line, without their brackets, or nothing if most of it is not units."""
    fields = [field.strip().lstrip("#").strip() for field in line.fields]
    if is_bracketed(line):
        fields = re.findall(BRACKETED, line.text) if delimiter == BLANKS else fields
        return [field[1:-1].strip() for field in fields]
    fields = list(filter(None, fields)) if delimiter == BLANKS else fields
    known = [ANY_UNIT.fullmatch(field) for field in fields if field]
    return [field.strip("[]") for field in fields] if 2 * known.count(None) < len(known) else []


def spellings(line: Record, delimiter: str) -> list[list[str]]:
    """The ways in which a line could be a list of names, the likeliest first."""
    ways = [line.fields]
    if delimiter == BLANKS:  # Names such as "T [K]" and "heat release" hold blanks themselves.
        ways.append(re.split(r"\s+(?![\s\[(])", line.text.strip()))
        ways.append(re.split(r"\s{2,}|\t", line.text.strip()))
    elif not line.fields[-1]:  # Only the header ends with a separator.
        ways.append(line.fields[:-1])
    return ways


def names_in_comments(
    path: Path, comments: list[Record], last_line: int, delimiter: str, widths: Sequence[int]
) -> tuple[list[str], Record] | None:
    """The names in a comment, as `numpy.savetxt` writes them, and that comment.

    On the `last_line` of words, any names will do that are as many as one of `widths`. Further up,
    half of them must be known ones. Of several comments, the one with the most known names wins.
    """
    best, most = None, -1
    for comment in _with_probes_joined(comments[-MOST_COMMENTS:]):
        names = _fitting_names(path, comment, delimiter, widths)
        known = len(recognise([name.strip() for name in names]).of)
        if names and known >= most and (comment.line == last_line or 2 * known >= len(names)):
            best, most = (names, comment), known
    return best


def likeliest_header(lines: list[Record], width: int) -> tuple[int, list[str]] | None:
    """The number and the words of the line that looks most like a header, if any does."""
    found = []
    for line in lines[-MOST_COMMENTS:]:
        words = [word for word in re.split(r"[\s,;|#]+", line.text) if is_word(word)]
        if len(words) >= max(width / 2, 2):
            found.append((len(recognise(words).of), line.line, words))
    return max(found)[1:] if found else None


def _with_probes_joined(comments: list[Record]) -> list[Record]:
    """OpenFOAM may write `# Probe 0 1`, and below it `# Time`, for `# Time 0 1`."""
    match [comment.text.replace("#", " ").split() for comment in comments[-2:]]:
        case [["Probe", *numbers], ["Time"]]:
            return [comments[-1]._replace(text=" ".join(["Time", *numbers]))]
    return comments


def _fitting_names(path: Path, comment: Record, delimiter: str, widths: Sequence[int]) -> list[str]:
    if is_bracketed(comment):
        return []
    bare = Block(path, comment.line, LEAD.sub("", comment.text, count=1))
    ways = [comment.fields] if delimiter != BLANKS and comment.fields[0] == "#" else []  # "#,T,Y"
    for separator in dict.fromkeys([delimiter, ",", BLANKS]):
        for record in split_records(bare, separator, strict=False):
            ways += spellings(record, separator)
    ways += [re.sub("[()]", " ", bare.text).split()]  # as in "Time (F_x F_y F_z)"
    fitting = [names for names in ways if len(names) in widths and _are_names(names)]
    return min(fitting, key=_count_fragments, default=[])


def _count_fragments(names: list[str]) -> int:
    """Such as `T,` and `(F_x`, which show that the line was split in the wrong places."""
    return sum(name.endswith(",") or name.count("(") != name.count(")") for name in names)


def _are_names(names: list[str]) -> bool:
    """Words or, after the time or a coordinate, the numbers of probes."""
    first = names[0].strip()
    if recognise([first]).of.get(first) in PLACES:
        return all(is_word(name) or name.strip().isdecimal() for name in names)
    return all(map(is_word, names))
