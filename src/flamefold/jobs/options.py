"""The options that only recipes have, which give columns and labels by name."""

from typing import Annotated, Any

from flamefold._core.options import Check, integer, list_of, of_type, real, table_of, text, whole
from flamefold.preprocess.nonlinear import symlog_threshold

MOST_BINS = 100_000  # Each one has its entries in summary.json.

one_column = of_type(str, "a column's name")


def some_columns(key: str, value: Any) -> str | list[str]:
    if not value:
        raise ValueError(f"{key} must name at least one column")
    return value if isinstance(value, str) else list(list_of(one_column)(key, value))


def new_name(key: str, value: Any) -> str:
    if not text(key, value):
        raise ValueError(f"{key} must not be empty")
    return str(value)


def by_label(item: Check) -> Check:
    """A table whose keys are cluster labels, which TOML holds as text."""

    def label(key: str, name: Any) -> int:
        digits = isinstance(name, str) and name.removeprefix("-").isdecimal()
        return integer(f"A key of {key}", int(name) if digits else name)

    return lambda key, values: {
        label(key, name): value for name, value in table_of(item)(key, values).items()
    }


#: Columns are looked up before the step is called. The option `columns` defaults to the analysed.
Column = Annotated[str, one_column]
Columns = Annotated[list[str], some_columns]
Name = Annotated[str, new_name]

#: The library's arguments that a recipe gives as a column: of numbers, or of labels.
VECTORS, LABELS = ("conditioning_variable", "var", "weights", "Z"), ("idx",)
#: The library's arguments that a recipe checks in its own way.
IN_A_RECIPE: dict[str, Check] = {
    "threshold": symlog_threshold,
    **dict.fromkeys([*VECTORS, *LABELS, "idx_test", "target"], one_column),
    "k": whole(1, MOST_BINS),
    "split_values": list_of(real()),
}
