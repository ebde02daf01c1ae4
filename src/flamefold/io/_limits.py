"""Sizes far beyond real use, past which an input is refused before it fills the memory or disk."""

MOST_COLUMNS = 100_000
LONGEST_LINE = 16_000_000  # characters
MOST_UNPACKED = 100 * 10**9  # bytes in the compressed arrays of one .npz
SWAPPED = "if rows and columns are swapped, save the transpose"


def check_width(width: int, place: object) -> None:
    if width > MOST_COLUMNS:
        raise ValueError(
            f"{place}: has {width:,} columns, over the limit of {MOST_COLUMNS:,}; {SWAPPED}"
        )
