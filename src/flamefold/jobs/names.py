"""What a recipe's column names mean, as its steps add columns."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa

from flamefold._columns.convert import is_matrix_type
from flamefold._columns.names import select, split_patterns
from flamefold._columns.roles import Roles, recognise
from flamefold._core.errors import within
from flamefold._core.wording import listing, nearest
from flamefold.jobs.options import some_columns


class Start(NamedTuple):
    """The input's columns when the recipe was fitted, so that it means the same on new data."""

    known: list[str]
    analysed: list[str]
    text: list[str]


class Use(NamedTuple):
    """What a step did with the columns."""

    read: list[str]
    made: list[str]
    read_analysed: bool
    changed_analysed: bool


class Names:
    """A recipe calls a new column by its name without the job's prefix, ahead of any input's.

    Attributes:
        analysed: The columns that a step works on unless it is given others.
        text: The columns that table transformations also see.
        decomposed: The columns of the latest PCA.
        made: The new columns, by the names that the recipe knows them by.
        origins: For each transformed column, the one that it came from.
        uses: What each step so far has done.
        omitted: The columns that are not written.
        open_ended: In a plan, whether a step has made columns whose names depend on the data.
    """

    def __init__(self, inputs: pa.Schema, start: Start, prefix: str) -> None:
        self.inputs = {field.name: field.type for field in inputs}
        self.prefix = prefix
        self.known, self.analysed, self.text = map(list, start)
        self.decomposed: list[str] = []
        self.made: dict[str, str] = {}
        self.origins: dict[str, str] = {}
        self.uses: list[Use] = []
        self.omitted: set[str] = set()
        self.open_ended = False
        self._by_step: dict[str, list[str]] = {}
        self._latest: list[str] = []
        self._read: list[str] = []
        self._read_analysed = False
        self._analysed_before = list(self.analysed)

    @property
    def visible(self) -> list[str]:
        """The names that a recipe may use, whether or not new data has those columns."""
        return [*self.known, *self.made]

    def has(self, column: str) -> bool:
        return column in self.inputs or self.made.get(self.bare(column)) == column

    def find(self, wanted: str | Sequence[str] | None) -> list[str]:
        """What `match` gives, which must be some columns that are there."""
        if not (found := self.match(wanted)):
            raise ValueError("there is no column to analyse; choose some with --columns")
        self.require(found)
        return found

    def present(self, wanted: str | Sequence[str] | None) -> list[str]:
        """The columns that match and are there, which may be none."""
        if wanted is None:
            wanted = self.analysed
        visible, found = self.visible, []
        for pattern in split_patterns(wanted, visible) if isinstance(wanted, str) else wanted:
            with suppress(ValueError):
                found += self.match([pattern])
        return list(filter(self.has, found))

    def require(self, columns: Iterable[str]) -> None:
        if absent := [name for name in columns if not self.has(name) and name in self.known]:
            raise ValueError(f"the input lacks {listing(absent)}, which the model was fitted with")

    def require_numbers(self, columns: Iterable[str]) -> None:
        for column in columns:
            if not is_matrix_type(type := self.inputs.get(column, pa.null())):
                raise ValueError(f"column {column!r} holds {type}, not numbers; choose another")

    def match(self, wanted: str | Sequence[str] | None) -> list[str]:
        """Names, patterns and `@step`, for the columns that the latest such step made."""
        if wanted is None:
            self.note_read(self.analysed)
            self._read_analysed = True
            return list(self.analysed)
        visible, found = dict.fromkeys(self.visible), []
        for pattern in split_patterns(wanted, visible) if isinstance(wanted, str) else wanted:
            try:
                found += self._by_step.get(pattern.strip()) or [
                    self.made.get(name, name) for name in select(visible, [pattern])
                ]
            except ValueError:
                if self.open_ended:
                    found.append(pattern)
                elif pattern.startswith("@") and self._by_step:
                    hint = nearest(pattern, self._by_step)
                    raise ValueError(f"no earlier step is {pattern!r}; {hint}") from None
                else:
                    raise
        self.note_read(found)
        return list(dict.fromkeys(found))

    def note_read(self, columns: Iterable[str]) -> None:
        """Record that the current step needs these columns, so that `apply` must have them."""
        self._read += columns

    def written(self, keep: str | Sequence[str] | None, always: Collection[object]) -> list[str]:
        """The columns for the output: all that no step dropped, or those of them that `keep` picks.

        `keep` is as for `match`, and `@added` in it stands for every new column.
        """
        every = [name for name in (*self.inputs, *self.made.values()) if name not in self.omitted]
        if keep is None:
            return every
        self._by_step["@added"] = list(self.made.values())
        with within("--keep"):
            chosen = {*self.find(some_columns("it", keep)), *always}
        return [name for name in every if name in chosen]

    def roles(self) -> Roles:
        """What the input's columns meant when the recipe was fitted."""
        numeric = (n for n in self.known if is_matrix_type(self.inputs.get(n, pa.null())))
        return recognise(list(numeric))

    def bare(self, column: str) -> str:
        """A column's name without the job's prefix."""
        return column if column in self.inputs else column.removeprefix(self.prefix)

    def prefixed(self, prefix: str, columns: Iterable[str]) -> list[str]:
        """The names of what is made of some columns, or belongs to them, such as `S_T` for `T`."""
        return [prefix + self.bare(column) for column in columns]

    def add(self, names: Iterable[str]) -> list[str]:
        """Claim names for new columns, and return them with the job's prefix."""
        columns = []
        for name in names:
            if (column := self.prefix + name) in self.inputs:
                raise ValueError(
                    f"the input already has a column {column!r}, which is never replaced; "
                    f"{'choose another' if self.prefix else 'give new columns a'} --prefix"
                )
            if name in self.made:
                raise ValueError(
                    f"a column {name!r} is already made; give this step another name or prefix"
                )
            self.made[name] = column
            columns.append(column)
        self._latest += columns
        return columns

    def derive(self, columns: Sequence[str], prefix: str) -> list[str]:
        """Claim a name for each column's transformed values, which are analysed in its stead."""
        new = self.add(self.prefixed(prefix, columns))
        successors = dict(zip(columns, new, strict=True))
        self.origins |= dict(zip(new, columns, strict=True))
        self.analysed = [successors.get(column, column) for column in self.analysed]
        return new

    def set_aside(self, columns: Iterable[str]) -> None:
        gone = set(columns)
        self.analysed = [column for column in self.analysed if column not in gone]
        self.text = [column for column in self.text if column not in gone]

    def replace(self, old: Sequence[str], new: Sequence[str], numeric: Sequence[str]) -> None:
        """Work on the new columns in place of the old, which need not be as many."""
        places = [place for place, column in enumerate(self.analysed) if column in old]
        place = min(places, default=len(self.analysed))
        self.set_aside(old)
        self.analysed[place:place] = [column for column in new if column in numeric]
        self.text += [column for column in new if column not in numeric]

    def close(self, step: str) -> list[str]:
        """End a step, and return the columns that it made."""
        made, self._latest = self._latest, []
        changed = self.analysed != self._analysed_before
        self.uses.append(Use(self._read, made, self._read_analysed, changed))
        self._read, self._read_analysed = [], False
        self._analysed_before = list(self.analysed)
        if made:
            self._by_step[f"@{step}"] = made
        return made
