"""The lines above a text table's first row: its header, units, and titles that are safe to skip."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from flamefold._columns.names import check_count, numbered, with_repeats_numbered
from flamefold._columns.roles import PLACES, recognise
from flamefold.io._text.blocks import BLANKS, Record
from flamefold.io._text.remarks import (
    is_bracketed,
    likeliest_header,
    names_in_comments,
    spellings,
    units_in,
)
from flamefold.io._text.spelling import UNGUARD, is_number, is_word, mostly_numbers
from flamefold.io._text.vectors import Vectors


@dataclass(frozen=True)
class Header:
    """What the lines above the rows say. See `Origin` for `unread` and `by_remark`."""

    names: list[str] = field(default_factory=list)  # empty where a column has none
    units: list[str] = field(default_factory=list)
    notes: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    by_remark: bool = False


@dataclass(frozen=True)
class Top:
    """A table's first rows, for which a header is sought."""

    path: Path
    rows: list[Record]
    delimiter: str
    width: int
    vectors: Vectors

    @property
    def widths(self) -> list[int]:
        """How many names a header may have: one for each number, or one for each vector."""
        sizes = self.vectors.sizes
        return [self.width, len(sizes)] if sum(sizes) == self.width else [self.width]

    @property
    def ends_blank(self) -> bool:
        """As after a separator at each line's end."""
        return self.delimiter != BLANKS and not any(row.fields[-1] for row in self.rows)


def read_header(
    top: Top, above: list[Record], comments: list[Record], given: tuple[str, ...] | None
) -> Header:
    """The header in the lines and the comments above the rows. `given` names replace its own."""
    comments = [comment for comment in comments if re.search(r"\w|[\[(]-|- +-", comment.text)]
    header = _with_units(top, above, comments) or _without_units(top, above, comments)
    if given is not None:
        names = [*given, ""] if top.ends_blank and len(given) == top.width - 1 else [*given]
        check_count(names, top.width, top.path)
        return replace(header, names=names, by_remark=False)
    if not header.names:
        return _unnamed(top, header, sorted([*above, *comments]))
    names = header.names if len(header.names) == top.width else top.vectors.expand(header.names)
    filled = [name or f"X{index + 1}" for index, name in enumerate(names)]
    distinct, notes = with_repeats_numbered(filled, top.path)
    names = [
        new if old or new != blank else ""
        for old, blank, new in zip(names, filled, distinct, strict=True)
    ]
    return replace(header, names=names, notes=(*header.notes, *notes))


def ragged(path: Path, record: Record, width: int, remedy: str) -> ValueError:
    return ValueError(
        f"{path}, line {record.line}: has {len(record.fields)} fields where the table has {width} "
        f"({record.text[:40]!r}); mend it or check --delimiter; {remedy}"
    )


def _with_units(top: Top, above: list[Record], comments: list[Record]) -> Header | None:
    """The header above the last line, if that is one of units."""
    last = max([*above, *comments], default=None)
    if last is None or not (units := units_in(last, top.delimiter)):
        return None
    if above == [last] and not is_bracketed(last):  # Below mere comments, `s m` are names.
        return None
    with suppress(ValueError):
        others = ([line for line in lines if line is not last] for lines in (above, comments))
        if (header := _without_units(top, *others)).names:
            if top.ends_blank and len(units) < top.width:
                units.append("")
            return replace(header, units=units if len(units) == top.width else [])
    return None


def _without_units(top: Top, above: list[Record], comments: list[Record]) -> Header:
    path, header, titles = top.path, Header(), above
    last_line = max((record.line for record in (*above, *comments)), default=0)
    widths = [*top.widths, top.width - 1] if top.ends_blank else top.widths
    if found := names_in_comments(path, comments, last_line, top.delimiter, widths):
        names, comment = found
        names = [_bare(name, "") for name in names]
        if len(names) not in top.widths:  # The rows end in a separator.
            names.append("")
        note = f"{path}: took the comment on line {comment.line} for the header"
        header = Header(names, notes=(note,) if comment.line < last_line else (), by_remark=True)
    if above and 2 * _filled(above[-1]) >= min(top.widths):  # a shorter line is a title
        if own := _split_names(top, above[-1]):
            header, titles = Header([_bare(name, above[-1].text) for name in own]), above[:-1]
            if titles:
                _check_one_header(path, titles[-1], above[-1])
        elif not (found and found[1].line > above[-1].line):
            raise ragged(path, above[-1], top.width, "if it is a title, skip it with --skip-rows")
    elif above and (full := [r for r in above if len(r.fields) == top.width <= 2 * _filled(r)]):
        raise _two_headers(path, full[-1], above[-1])  # the lower may hold a few units
    for title in titles:
        numbers, words = (sum(map(kind, title.fields)) for kind in (is_number, is_word))
        if numbers > words or (numbers and top.delimiter != BLANKS and _filled(title) == top.width):
            raise ValueError(
                f"{path}, line {title.line}: a line of numbers lies above the table's header or "
                "first row; mend it, or skip it with --skip-rows"
            )
    notes = [
        f"{path}: took the text down to line {title.line} for a title" for title in titles[-1:]
    ]
    return replace(header, notes=(*notes, *header.notes))


def _unnamed(top: Top, header: Header, lines: list[Record]) -> Header:
    """Numbered names, with a note if one of the lines could have been meant as a header."""
    names = [*numbered(top.width - 1), "" if top.ends_blank else f"X{top.width}"]
    if not (doubt := likeliest_header(lines, min(top.widths))):
        return replace(header, names=names)
    note = (
        f"{top.path}: line {doubt[0]} may be a header, but does not have a name for each of the "
        f"{top.width} columns; they are numbered, unless you give --names"
    )
    return Header(names, notes=(*header.notes, note), unread=tuple(doubt[1]))


def _bare(name: str, header: str) -> str:
    """A name without a guarding apostrophe, and without blanks around it unless it is in quotes."""
    if name != name.strip() and '"{}"'.format(name.replace('"', '""')) not in header:
        name = name.strip()
    return re.sub(*UNGUARD, name) if "'" in name else name


def _split_names(top: Top, header: Record) -> list[str]:
    """The header as names that fit the rows, or nothing."""
    if len(header.fields) != top.width and mostly_numbers(header.fields):
        return []
    ways = spellings(header, top.delimiter)
    if top.ends_blank:
        ways.append([*header.fields, ""])
    if _has_row_names(top.rows, header):
        ways.append(["", *header.fields])
    return next((names for names in ways if len(names) in top.widths), [])


def _has_row_names(rows: list[Record], header: Record) -> bool:
    """R starts each row with its name or number, for which the header has no entry."""
    first = header.fields[0]
    if recognise([first]).of.get(first) == "index" or not rows:
        return False
    if all(line.text.startswith('"') for line in (header, *rows)):
        return True
    counted = [row.fields[0] for row in rows] == [str(n + 1) for n in range(len(rows))]
    return counted and len(rows) > 2 and recognise([first]).of.get(first) not in PLACES


def _check_one_header(path: Path, title: Record, header: Record) -> None:
    """Of two full lines of words, either could be the names."""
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
