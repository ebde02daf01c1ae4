"""How numbers, units, missing values and guarded text are spelled, for `re` and for Arrow."""

import re
from collections.abc import Sequence

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None")
# What `str.strip` removes. To Arrow, \s is only a few of these.
BLANK = "[\\s\v\x1c-\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
_SIGN = "[-+−]?"
_EXPONENT = "[eEdD][-+−]?[0-9]+"
_SPECIAL = r"(?i:nan(?:\([a-z0-9_]*\))?|inf|infinity)"
_GROUPED = "[0-9]{1,3}(?:[,.' \u00a0\u202f][0-9]{3})+(?:[.,][0-9]*)?"
_ACCOUNTING = r"\([0-9]*\.[0-9]+\)|[0-9]*\.[0-9]+-"
_SYMBOL = r"(?:[nuµμmckMG]?(?:m|s|g|K|Pa|J|W|N|mol|Hz|bar)|atm|sec|min|deg|°?C|degC|rad|rpm|ppm|1)"
_POWER = rf"\(?{_SYMBOL}(?:\^?-?\d|[²³])?\)?"
UNIT = rf"{_POWER}(?:[-/*.· ]{_POWER}){{0,4}}"


def number(marks: str) -> str:
    """A number with one of the decimal `marks`. Fortran writes 1.5D+03, and 1.5-100 too."""
    fraction = f"(?:[0-9]+[{marks}][0-9]+|[0-9]+\\.|[{marks}][0-9]+)"
    return (
        f"{_SIGN}(?:(?:[0-9]+|{fraction})(?:{_EXPONENT})?|[0-9][{marks}][0-9]+[-+][1-3][0-9]{{2}}"
        f"|{_SPECIAL})"
    )


# What its writer meant as a number, even if it is then refused, as 1,234.5 and (0.4) are.
NUMBER_LIKE = f"(?:{number('.,')}|{_SIGN}{_GROUPED}|{_ACCOUNTING})"
_NUMBER_LIKE = re.compile(NUMBER_LIKE)
# A number with its unit. After a blank, any word may be one.
QUANTITY = f"{NUMBER_LIKE}(?:{UNIT}|{BLANK}+(?:{UNIT}|[^ ]+))"


def formatted(marks: str) -> str:
    """A number as a spreadsheet or a report shows it: (0.4), 0.4-, 5%, $3, <0.01 or 1.2×10^3."""
    sign, unit = "[-+−–]?", " ?(?:[$€£¥%‰] ?)?"
    digits = f"(?:{_GROUPED}|[0-9]*[{marks}]?[0-9]+(?:{_EXPONENT}| ?[×x*] ?10\\^?[-−]?[0-9]+)?)"
    amount = f"{unit}{sign}{digits}{unit}"
    return f"(?:{unit}\\({amount}\\){unit}|[<>≤≥~]?{sign}{amount}-?)"


# A spreadsheet runs text like this as a formula, or takes it for a number. An apostrophe in front
# prevents both, so the writer adds one and the reader takes one away.
_NEEDS_GUARD = rf"'*(?:{BLANK}*[-=+@]|[\t\r]|{BLANK}*(?:{NUMBER_LIKE}|{formatted('.,')}){BLANK}*$)"
GUARD = (f"^({_NEEDS_GUARD})", r"'\1")
UNGUARD = (f"^'({_NEEDS_GUARD})", r"\1")


def is_number(field: str) -> bool:
    return _NUMBER_LIKE.fullmatch(field.strip()) is not None


def is_word(field: str) -> bool:
    """Whether a field is neither a number nor missing."""
    return field.strip() not in MISSING and not is_number(field)


def mostly_numbers(fields: Sequence[str]) -> bool:
    return sum(map(is_number, fields)) >= max(sum(map(is_word, fields)), 1)
