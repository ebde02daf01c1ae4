"""What a step is given: the data so far, and a place for what it fits and finds."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from flamefold._columns.convert import text_array
from flamefold._core.errors import within
from flamefold._core.fitted import Fitted, State
from flamefold._engine import (
    Array,
    NotFiniteError,
    Rows,
    as_integers,
    as_rows,
    as_vector,
    clipped,
    count_labels,
    extremes,
    namespace,
    to_device,
)
from flamefold._engine.callers import IN_PLACE
from flamefold._engine.groups import interleave
from flamefold._summaries.labels import label_counts
from flamefold._summaries.moments import Moments, moments
from flamefold._summaries.sums import WIDE
from flamefold.jobs.data import SPARE, Data, is_text
from flamefold.jobs.masks import having, masked, the_others
from flamefold.jobs.names import Names
from flamefold.jobs.options import LABELS, VECTORS

Fit = TypeVar("Fit", bound=Fitted)
ALTERED = "does not hold what its recipe fits; if it was altered, fit it again"


class NoRowsLeft(ValueError):
    """Steps have dropped all the rows that a later one may use."""


@dataclass
class View:
    """The columns that the figure of the manifold shows."""

    axes: list[str] = field(default_factory=list)
    colours: list[str] = field(default_factory=list)
    flags: str | None = None
    temperature: str | None = None
    sample: str | None = None


class Scaled(NamedTuple):
    """A column holds (`of` − `center`) / `scale`."""

    of: str
    center: float
    scale: float


@dataclass(eq=False)
class Subset:
    """Some of a job's rows: those with a 0 in a column of labels, which is never written."""

    column: str
    choice: Any = None  # what `Data.choose` makes of the labels, until rows are dropped


class Job:
    """Row-sized data leaves through `rows` and `vector`, and comes back through `add` or `derive`.

    Attributes:
        data: The input's columns and the new ones, less any rows that were dropped.
        attributes: What lay beside the input's columns, such as `Z_stoich`.
        states: What each step so far has fitted, as the model holds it.
        scalings: How each column that `center_scale` made follows from another.
        latest, fitted_columns: For each `Fitted` class, its latest object and that one's columns.
        limits: For columns in which flagged rows hold such values as 1e300, the size at which
            those are cut off before they are scored.
    """

    def __init__(self, data: Data, names: Names, seed: int, saved: Sequence[State] | None) -> None:
        self.data = data
        self.names = names
        self.view = View()
        self.attributes = dict(data.source.attributes)
        self.states: list[State] = []
        self.scalings: dict[str, Scaled] = {}
        self.latest: dict[type, Any] = {}
        self.fitted_columns: dict[type, list[str]] = {}
        self.limits: dict[str, float] = {}
        #: A long step calls this with the share of it that is done.
        self.advance: Callable[[float], object] = lambda share: None
        self._seed = seed
        self._saved = saved
        self._sound: Subset | None = None
        self._fitting: Subset | None = None
        #: The rows that this job sees, if it is one of the views that `sound` and `fitting` give.
        self._subset: Subset | None = None
        self._is_sound = False
        #: For all rows and for each subset, the latest crossed moments and their columns.
        self._summarised: dict[Subset | None, tuple[list[str], Moments]] = {}
        #: The columns that each matrix holds and the data that they are from, for errors.
        self._origins: dict[str, tuple[Sequence[str], Data]] = {}

    @property
    def applies_model(self) -> bool:
        return self._saved is not None

    @property
    def sound(self) -> "Job":
        """The job on the rows that `screen` did not flag, for densities and statistics."""
        return self._on(self._sound)

    @property
    def fitting(self) -> "Job":
        """The job on the rows that fits use: the sound ones, and of those the training rows."""
        return self._on(self._fitting)

    @property
    def sound_labels(self) -> Rows | None:
        """0 for each sound row and −1 for the others, unless all are sound."""
        return self._labels_of(self._sound)

    @property
    def fitting_labels(self) -> Rows | None:
        """The same for the rows that fits use."""
        return self._labels_of(self._fitting)

    @property
    def flagged(self) -> "Job | None":
        """The job on the rows that are not sound, if there are any."""
        if self._sound is None or len(self.sound.data) == len(self.data):
            return None
        labels = the_others(self._own_labels(self._sound.column))
        return self._on(Subset("", self.data.choose(labels)))

    def _labels_of(self, subset: Subset | None) -> Rows | None:
        return None if subset is None else self._own_labels(subset.column)

    def _own_labels(self, column: str) -> Rows:
        """One of the job's own columns of labels, which needs no check."""
        return replace(self.vector(column), dtype=np.dtype(np.int64))

    def _on(self, subset: Subset | None) -> "Job":
        """A view that shares all but its data with this job, and is only for reading."""
        if subset is None:
            return self
        if subset.choice is None:
            subset.choice = self.data.choose(self._own_labels(subset.column))
        view = copy(self)
        view.data = self.data.only(subset.choice)
        view._subset = subset
        if not len(view.data):
            kind = "sound" if subset is self._sound else "sound training"
            raise NoRowsLeft(f"it needs {kind} rows, and an earlier step has dropped them all")
        view._sound = view._fitting = None
        view._is_sound = subset in (self._sound, self._fitting)
        return view

    def fit_on(self, labels: Rows) -> None:
        """From now on, leave the rows labelled −1 out of every fit. They still get scores."""
        self._fitting = self._narrowed(self._fitting, labels)

    def set_unsound(self, labels: Rows) -> None:
        """Leave the rows labelled −1 out of fits, and out of densities and statistics too."""
        are_same = self._sound is self._fitting
        self._sound = self._narrowed(self._sound, labels)
        self._fitting = self._sound if are_same else self._narrowed(self._fitting, labels)

    def _narrowed(self, subset: Subset | None, labels: Rows) -> Subset | None:
        labels = self.held(masked(labels, self._labels_of(subset), -1))
        if not (count := int(labels.reduce(count_labels, 1)[0])):
            raise ValueError("no row is left to fit on")
        if count == len(labels):
            return None
        column = f"{SPARE}{len(self.data.types)}"
        self._put([column], labels)
        return Subset(column)

    def among_all(self, sound: Rows, flagged: Rows | None = None) -> Rows:
        """A vector for all rows, from one for the sound rows and one for the others, or else 0."""
        labels = self.sound_labels
        return sound if labels is None else sound.holding(interleave(labels, sound, flagged))

    def weights_within(self, column: str | None, labels: Rows | None) -> Rows | None:
        """A column's weights or else equal ones, with 0 at the rows that the labels leave out."""
        if column is not None:
            return masked(self.vector(column), labels)
        return None if labels is None else having(labels, 0, np.int8)

    def arguments(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """A step's options as the library takes them, with vectors in place of columns' names."""
        arguments = dict(options)
        for key, column in options.items():
            if column is not None and key in (*VECTORS, *LABELS):
                arguments[key] = self.labels(column) if key in LABELS else self.vector(column)
        return arguments

    def fit(
        self, kind: type[Fit], columns: list[str], options: Mapping[str, Any], **sharing: bool
    ) -> Fit:
        """`kind(rows, **options)` of the `fitting` rows, which share moments as in `rows`."""
        sharing = sharing if options.get("weights") is None else {}
        build: Callable[..., Fit] = kind

        def fitted() -> Fit:
            fitting = self.fitting
            return build(fitting.rows(columns, **sharing), **fitting.arguments(options))

        return self.fit_with(kind, columns, fitted)

    def fit_with(self, kind: type[Fit], columns: list[str], build: Callable[[], Fit]) -> Fit:
        """What the step fits: now, or in the run whose model is being applied."""
        if self._saved is None:
            fitted = build()
            self.states[-1].update(fitted._state())
        else:
            with within(f"the model {ALTERED}"):
                fitted = kind._restore(self._saved[len(self.states) - 1], columns=len(columns))
        self.latest[kind], self.fitted_columns[kind] = fitted, columns
        return fitted

    def seed(self, own: int | None) -> int:
        """A step's own seed, or else the job's, and one more for each later step that draws."""
        if own is None:
            own = self._seed
            self._seed += 1
        return own

    def rows(
        self, columns: Sequence[str], *, summarised: bool = False, crossed: bool = False
    ) -> Rows:
        """Columns as a matrix.

        If `summarised`, their moments come from a pass that steps share. For many columns that
        pays only if the step needs their products too, which `crossed` says.
        """
        name = f"column {columns[0]!r}" if len(columns) == 1 else "the data"
        rows = replace(_as_rows(self.data.matrix(columns), name), names=list(columns))
        self._origins[name] = columns, self.data
        if self.limits.keys() & set(columns) and not self._is_sound:
            rows = rows.map(_cut_off, np.array([self.limits.get(c, np.inf) for c in columns]))
        widest = max(WIDE, len(rows)) if crossed else WIDE
        if (summarised or crossed) and rows.width < widest:
            latest = self._summarised.get(self._subset)
            if latest is None or not set(columns) <= set(latest[0]):
                latest = self._summarised[self._subset] = list(columns), moments(rows, cross=True)
            among, summary = latest
            summary = _part(summary, [among.index(column) for column in columns])
            rows.known["moments", True] = summary
            rows.known["moments", False] = replace(summary, products=summary.products.diagonal())
        return rows

    def vector(self, column: str) -> Rows:
        return as_vector(self.rows([column]), column)

    def labels(self, column: str) -> Rows:
        """A column of whole numbers or flags; or of text, whose values are numbered in order."""
        if is_text(type := self.data.types[column]):
            self.data.extend(partial(_numbered, self.levels(column)), [column], [SPARE])
        matrix = self.data.matrix([SPARE if is_text(type) else column])
        vector = as_vector(_as_rows(matrix, f"column {column!r}"), column)
        self._origins[vector.name] = [column], self.data
        span = extremes(vector)
        if max(-span.minimum, span.maximum) >= 2**53:  # They were read as floats.
            raise ValueError(f"{vector.name} has labels of over 15 digits; save it as text")
        if pa.types.is_floating(type) or pa.types.is_decimal(type):
            return as_integers(vector, column)
        return replace(vector, dtype=np.dtype(np.int64))

    def levels(self, column: str) -> list[Any]:
        """The values that occur among a column's labels, in order."""
        if not is_text(self.data.types[column]):
            return list(label_counts(self.labels(column)).values.tolist())
        return sorted(set().union(*self.data.survey(_texts, [column])) - {None})

    def held(self, values: Rows | Array) -> Rows:
        """A result that is used more than once, and so must not be computed each time."""
        rows = values if isinstance(values, Rows) else _as_rows(values, "X")
        return replace(rows, data=self.data.hold(rows.data))

    def add(self, names: Sequence[str], values: Rows | Array) -> list[str]:
        """Add a vector, or the columns of a matrix. Returns their names in the output."""
        return self._put(self.names.add(names), values)

    def derive(self, columns: Sequence[str], prefix: str, values: Rows | Array) -> list[str]:
        """Add transformed columns, which are analysed in place of those that they came from."""
        return self._put(self.names.derive(columns, prefix), values)

    def _put(self, columns: list[str], values: Rows | Array) -> list[str]:
        array = values.result() if isinstance(values, Rows) else values
        self.data.add(columns, array[:, None] if array.ndim == 1 else array)
        return columns

    def keep(self, labels: Rows) -> dict[str, Any]:
        """Keep the rows labelled 0, and drop those labelled −1."""
        labels = self.held(labels)
        if not (kept := int(labels.reduce(count_labels, 1)[0])):
            raise ValueError("no row is left")
        if dropped := len(self.data) - kept:
            self.data.restrict(self.data.choose(labels))
            self._summarised.clear()
            for subset in filter(None, (self._sound, self._fitting)):
                subset.choice = None
        return {"message": f"dropped {dropped:,} rows and kept {kept:,}", "dropped": dropped}

    def explain(self, error: NotFiniteError) -> str:
        """The fault in terms of the user's files and recipe."""
        columns, data = self._origins.get(error.argument, (None, self.data))
        what = f"column {columns[error.column or 0]!r}" if columns else error.argument
        value, fill = f"has {error.value}", ""
        if error.value == "NaN":
            value, fill = "is missing or NaN", ", fill them with a ReplaceMissing step"
        return (
            f"{data.place(error.row)}: {what} {value}; drop such rows with a drop_missing "
            f"step in a --recipe{fill}, or leave the column out with --columns"
        )


def _as_rows(values: Array, name: str) -> Rows:
    """What is made of columns on the card stays there, except for the small results."""
    rows = as_rows(values, name)
    return rows if rows.caller.card is None else replace(rows, caller=IN_PLACE)


def _cut_off(block: Array, out: Array, limits: np.ndarray) -> None:
    xp, limit = namespace(block), to_device(limits, like=block)
    out[...] = xp.astype(clipped(xp.astype(block, xp.float64), -limit, limit), out.dtype)


def _texts(batch: pa.RecordBatch, first_row: int) -> set[str | None]:
    return set(batch.column(0).cast(pa.string()).unique().to_pylist())


def _numbered(levels: list[str], batch: pa.RecordBatch, first_row: int) -> list[pa.Array]:
    import pyarrow.compute as pc

    return [pc.index_in(batch.column(0).cast(pa.string()), text_array(levels))]


def _part(summary: Moments, places: list[int]) -> Moments:
    """The crossed moments of some of the columns."""
    vectors = ("origin", "offset", "unit", "minimum", "maximum")
    parts = {name: getattr(summary, name)[places] for name in vectors}
    return replace(summary, products=summary.products[np.ix_(places, places)], **parts)
