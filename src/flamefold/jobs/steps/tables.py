"""The table transformations as steps. Their classes, which import scikit-learn, are loaded late."""

import inspect
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from typing import Any

import pyarrow as pa

from flamefold._columns.convert import is_numeric, value_type
from flamefold._columns.names import numbered
from flamefold.jobs import options as kinds
from flamefold.jobs.data import SPARE, is_text
from flamefold.jobs.job import Job
from flamefold.jobs.memory import components_bytes
from flamefold.jobs.names import Names
from flamefold.jobs.options import Check, one_of, real, table_of, whole, within
from flamefold.jobs.registry import STEPS, Findings, Option, Options, Step
from flamefold.jobs.steps.components import count_or_share, most_components
from flamefold.jobs.steps.table_batches import fitting_frame, made_columns, result_schema

#: Each one's prefix for the columns that it changes without renaming them, and its purpose.
KINDS = {
    "AutoTransform": ("auto_", "Fill gaps, binarize text and standardise numbers."),
    "Binarize": ("", "Add a column for each level of a column of text."),
    "ClipOutliers": ("clipped_", "Pull extreme values in to percentiles."),
    "Normalize": ("normalized_", "Map each column onto an interval."),
    "PrincipalComponents": ("", "Add principal components, of rows that may have gaps."),
    "ReplaceMissing": ("filled_", 'Fill missing values, or with "remove" drop their rows.'),
    "Standardize": ("standardized_", "Give each column the mean 0 and the spread 1."),
    "WeightOfEvidence": ("woe_", "Replace each level with its evidence for a target."),
}
BY_COLUMN = ("usage", "methods", "custom", "redundant", "values")


def _as_given(key: str, value: Any) -> Any:
    return value


_method = one_of("mean", "median", "modal", "distribution", "custom", "remove")
_polarity = one_of("unipolar", "bipolar")
CHECKS: dict[str, Check] = {
    **dict.fromkeys(["liberal", "standardize"], kinds.flag),
    **dict.fromkeys(["numerical", "categorical", "ordinal"], _method),
    **dict.fromkeys(["min_value", "max_value"], real()),
    **dict.fromkeys(["lower_percent", "upper_percent"], real(0, 100)),
    **dict.fromkeys(["cut_lower_percent", "cut_upper_percent"], real(0, 100)),
    **dict.fromkeys(["min_values", "seed"], whole(0)),
    **dict.fromkeys(["custom", "redundant"], table_of(_as_given)),
    "usage": table_of(one_of("auto", "copy", "drop", "transform")),
    "methods": table_of(_method),
    "values": kinds.either(dict, table_of(_polarity), _polarity),
    "criterion": one_of("number", "kaiser"),
    "n_components": count_or_share,
    "max_values": whole(1),
    "bins": whole(2),
    "target": kinds.one_column,
}


def _class(name: str) -> Any:
    return getattr(import_module("flamefold.tables"), name)


@dataclass(frozen=True)
class TableStep(Step):
    """Takes its options from its class. By default it sees the analysed columns and all text."""

    @cached_property
    def options(self) -> dict[str, Option]:
        own = inspect.signature(_class(self.name)).parameters.values()
        return {
            "columns": Option(kinds.some_columns, None),
            **{p.name: Option(CHECKS.get(p.name, _as_given), p.default) for p in own},
            "prefix": Option(kinds.text, KINDS[self.name][0]),
        }

    @property
    def purpose(self) -> str:
        return KINDS[self.name][1]

    def resolved(self, options: Options, names: Names) -> Options:
        """The columns that other options name join `columns`. New data may lack the target."""
        resolved, target = dict(options), None
        with within("columns"):
            columns = names.match(options["columns"]) + names.text * (options["columns"] is None)
        for key in (key for key in BY_COLUMN if isinstance(options.get(key), dict)):
            with within(key):
                own = {c: value for name, value in options[key].items() for c in names.find([name])}
            resolved[key] = {names.bare(column): value for column, value in own.items()}
            columns += own
        if "target" in options:
            with within("target"):
                columns.append(target := names.match([options["target"]])[0])
            resolved["target"] = names.bare(target)
        names.require(column for column in columns if column != target)
        return resolved | {"columns": [c for c in dict.fromkeys(columns) if names.has(c)]}

    def checked(self, given: Any) -> Options:
        if "target" in self.options and set(given) <= set(self.options) - {"target"}:
            raise ValueError("the option 'target' is missing")
        return super().checked(given)


def _plan(kind: str, names: Names, options: Options) -> None:
    if kind == "PrincipalComponents":
        kaiser = {"n_components": 0} if options["criterion"] == "kaiser" else {}
        names.add(numbered(most_components(options | kaiser), options["prefix"] + "PC"))
    elif options["prefix"]:
        names.derive(options["columns"], options["prefix"])
    names.open_ended |= kind in ("Binarize", "AutoTransform")


def _content(type: pa.DataType) -> str | None:
    """New data in which this differs would match none of the fitted levels."""
    if pa.types.is_null(type := value_type(type)):
        return None
    return "numbers" if is_numeric(type) else "text" if is_text(type) else str(type)


def _transform(
    kind: str, job: Job, columns: list[str], prefix: str, **options: Any
) -> Findings | None:
    names = job.names
    if len(known := {names.bare(column): column for column in columns}) < len(columns):
        raise ValueError(
            "a new column has the name of one of the input's; choose one with `columns`"
        )
    if "seed" in options:
        options["seed"] = job.seed(options["seed"])
    table = fitting_frame(job.data, known, "target" in options)
    held = {name: _content(job.data.types[column]) for name, column in known.items()}
    state = job.fitted(lambda: {"fit": _class(kind)(**options).fit(table), "held": held})
    fitted = state["fit"]
    for name in fitted.columns_:
        if (now := held[name]) not in (None, then := state["held"][name]):
            raise ValueError(f"column {name!r} holds {now}, but the model was fitted with {then}")
    if not fitted.columns_:
        raise ValueError("none of its columns can be transformed; choose others with `columns`")
    removing = [name for name, how in getattr(fitted, "method_", {}).items() if how == "remove"]
    changed = [name for name in fitted.columns_ if name not in removing]
    copied = {*fitted.feature_names_in_} - {*changed}
    outputs = [name for name in fitted.get_feature_names_out() if name not in copied]

    added = names.add(prefix * (n in changed or kind != "AutoTransform") + n for n in outputs)
    schema = pa.schema(map(result_schema(fitted, table).field, outputs))
    job.data.extend(partial(made_columns, fitted, list(known), schema), columns, [*added, SPARE])
    old = [known[name] for name in changed]
    if kind == "PrincipalComponents":  # As with the step PCA, the variables stay the analysed ones.
        job.view.axes = [*added, *old][:2]
    else:
        carried = set(job.data.numeric) - set(names.analysed)  # whose results are carried too
        new = [c for name, c in zip(outputs, added, strict=True) if known.get(name) not in carried]
        names.succeed(old, new, job.data.numeric)
    names.set_aside(dropped := [known[name] for name in fitted.dropped_])
    names.omitted.update(dropped)
    return job.keep(job.labels(SPARE)) if removing else None


for kind in KINDS:
    needs = components_bytes if kind == "PrincipalComponents" else None
    STEPS[kind] = TableStep(kind, partial(_transform, kind), partial(_plan, kind), needs=needs)
