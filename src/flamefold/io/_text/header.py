"""The lines above a text table's first row: its header, and titles that are safe to skip."""

import re
from pathlib import Path

from flamefold._columns.names import check_count, check_distinct, numbered
from flamefold.io._reading import Options
from flamefold.io._text.blocks import BLANKS, Block, Record, split_records
from flamefold.io._text.spelling import UNGUARD, is_number, is_word, mostly_numbers


def column_names(
    path: Path,
    above: list[Record],
    comments: list[Record],
    rows: list[Record],
    delimiter: str,
    width: int,
    options: Options,
) -> tuple[list[str], list[Record]]:
    """The columns' names (empty where the header has none), and the title lines."""
    names, titles, header = None, above, ""
    if comments and (not above or comments[-1].line > above[-1].line):
        names = _commented_names(path, comments, delimiter, width)
    if above and 2 * _filled(above[-1]) >= width:  # a shorter line is a title
        if own := _split_names(above[-1], delimiter, width, rows):
            names, titles, header = own, above[:-1], above[-1].text
            if titles:
                _check_one_header(path, titles[-1], above[-1])
        elif not names:
            raise ragged(path, above[-1], width, "if it is a title, skip it with --skip-rows")
    elif above and (headers := [r for r in above if len(r.fields) == width <= 2 * _filled(r)]):
        raise _two_headers(path, headers[-1], above[-1])  # the lower may hold a few units
    for title in titles:
        numbers, words = (sum(map(kind, title.fields)) for kind in (is_number, is_word))
        if numbers > words or (numbers and delimiter != BLANKS and _filled(title) == width):
            raise ValueError(
                f"{path}, line {title.line}: a line of numbers lies above the table's header or "
                "first row; mend it, or skip it with --skip-rows"
            )
    ends_blank = not any(row.fields[-1] for row in rows)  # as after a separator at each line's end
    if options.names is not None:
        if ends_blank and len(options.names) == width - 1:
            return [*options.names, ""], titles
        check_count(options.names, width, path)
        return list(options.names), titles
    if not names:
        return [*numbered(width - 1), "" if ends_blank else f"X{width}"], titles
    names = [_bare(name, header) for name in names]
    filled = (name or f"X{index + 1}" for index, name in enumerate(names))
    check_distinct(filled, path, "rename one, or give all names with --names")
    return names, titles


def _bare(name: str, header: str) -> str:
    """A name without a guarding apostrophe, and without blanks around it unless it is in quotes."""
    if name != name.strip() and '"{}"'.format(name.replace('"', '""')) not in header:
        name = name.strip()
    return re.sub(*UNGUARD, name) if "'" in name else name


def ragged(path: Path, record: Record, width: int, remedy: str) -> ValueError:
    return ValueError(
        f"{path}, line {record.line}: has {len(record.fields)} fields where the table has {width} "
        f"({record.text[:40]!r}); mend it or check --delimiter; {remedy}"
    )


def _split_names(header: Record, delimiter: str, width: int, rows: list[Record]) -> list[str]:
    """The header as `width` names, or nothing."""
    if len(header.fields) != width and mostly_numbers(header.fields):
        return []
    choices = [header.fields]
    if delimiter == BLANKS:  # names such as "T [K]" and "heat release" hold blanks themselves
        choices.append(re.split(r"\s+(?![\s\[(])", header.text.strip()))
        choices.append(re.split(r"\s{2,}|\t", header.text.strip()))
    elif not header.fields[-1]:  # only the header ends with a separator
        choices.append(header.fields[:-1])
    if delimiter != BLANKS and not any(row.fields[-1] for row in rows):  # only the rows do
        choices.append([*header.fields, ""])
    return next((names for names in choices if len(names) == width), [])


def _commented_names(path: Path, comments: list[Record], delimiter: str, width: int) -> list[str]:
    """The names in the last comment, as `numpy.savetxt` writes them, if they fit."""
    worded = [comment for comment in comments if any(map(str.isalnum, comment.text))]
    for comment in worded[-1:]:
        bare = Block(path, comment.line, comment.text.lstrip().lstrip("#").lstrip())
        for header in (*split_records(bare, delimiter, strict=False), comment):  # or "#,T,Y"
            names = _split_names(header, delimiter, width, [header])
            as_named = header is not comment or (delimiter != BLANKS and names[:1] == ["#"])
            if as_named and all(map(is_word, names)) and len(set(names)) == width:
                return names
    return []


def _check_one_header(path: Path, title: Record, header: Record) -> None:
    """Of two full lines of words, the lower could as well be units as names."""
    full = len(title.fields) == len(header.fields) and _filled(title) >= max(_filled(header), 2)
    if full and title.line == header.line - 1:
        raise _two_headers(path, title, header)


def _two_headers(path: Path, upper: Record, lower: Record) -> ValueError:
    return ValueError(
        f"{path}, lines {upper.line} and {lower.line}: either could be the header; use "
        f"--skip-rows {upper.line} for the second, or --skip-rows {lower.line} with --names"
    )


def _filled(record: Record) -> int:
    return sum(bool(field.strip()) for field in record.fields)
