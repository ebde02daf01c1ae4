"""The table transformations as steps. Their classes, which import scikit-learn, are loaded late."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Annotated, Any

import pyarrow as pa

from flamefold._columns.convert import is_numeric, value_type
from flamefold._columns.names import numbered
from flamefold._core.errors import within
from flamefold._core.fitted import Fitted
from flamefold._core.options import as_given, of_type, table_of, text
from flamefold.jobs.data import SPARE, is_text
from flamefold.jobs.job import Job
from flamefold.jobs.memory import components_bytes
from flamefold.jobs.names import Names
from flamefold.jobs.options import Columns
from flamefold.jobs.registry import STEPS, Findings, Options, Step
from flamefold.jobs.steps.components import most_components
from flamefold.jobs.steps.table_batches import made_columns, result_schema

#: Each one's prefix for the columns that it changes without renaming them.
PREFIXES = {
    "AutoTransform": "auto_",
    "Binarize": "",
    "ClipOutliers": "clipped_",
    "Normalize": "normalized_",
    "PrincipalComponents": "",
    "ReplaceMissing": "filled_",
    "Standardize": "standardized_",
    "WeightOfEvidence": "woe_",
}
BY_COLUMN = ("usage", "methods", "custom", "redundant", "values")


@dataclass
class TableFit(Fitted):
    """A fitted transformation, and the kind of value that each of its columns held."""

    fit: Annotated[Any, of_type(Fitted, "a transformation")]
    held: Annotated[dict[str, str | None], table_of(as_given)]


def _class(name: str) -> Any:
    return getattr(import_module("flamefold.tables"), name)


@dataclass(frozen=True)
class TableStep(Step):
    """Takes its options from its class. By default it sees the analysed columns and all text."""

    def library_calls(self) -> Sequence[Callable[..., Any]]:
        return [_class(self.name)]

    def resolved(self, options: Options, names: Names) -> Options:
        """The columns that other options name join `columns`. New data may lack the target."""
        resolved, target = dict(options), None
        with within("columns"):
            columns = names.match(options["columns"])
        if options["columns"] is None:
            columns += names.text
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
    if is_numeric(type):
        return "numbers"
    return "text" if is_text(type) else str(type)


def _transform(
    kind: str, job: Job, columns: Columns, prefix: Annotated[str, text], **options: Any
) -> Findings | None:
    from flamefold.tables._frames.batched import BatchedFrame

    names = job.names
    if len(known := {names.bare(column): column for column in columns}) < len(columns):
        raise ValueError(
            "a new column has the name of one of the input's; choose one with `columns`"
        )
    table = BatchedFrame(job.data, known, here="target" in options)
    held = {name: _content(job.data.types[column]) for name, column in known.items()}

    def fit() -> TableFit:
        fitting = BatchedFrame(job.fitting.data, known, here="target" in options)
        return TableFit(_class(kind)(**options).fit(fitting), held)

    saved = job.fit_with(TableFit, columns, fit)
    fitted = saved.fit
    for name in fitted.columns_:
        now, then = held[name], saved.held[name]
        if now not in (None, then):
            raise ValueError(f"column {name!r} holds {now}, but the model was fitted with {then}")
    if not fitted.columns_:
        raise ValueError("none of its columns can be transformed; choose others with `columns`")
    removing = [name for name, how in getattr(fitted, "method_", {}).items() if how == "remove"]
    changed = [name for name in fitted.columns_ if name not in removing]
    copied = {*fitted.feature_names_in_} - {*changed}
    outputs = [name for name in fitted.get_feature_names_out() if name not in copied]

    unprefixed = set(outputs) - set(changed) if kind == "AutoTransform" else set()  # indicators
    added = names.add(name if name in unprefixed else prefix + name for name in outputs)
    schema = pa.schema(map(result_schema(fitted, table).field, outputs))
    job.data.extend(partial(made_columns, fitted, list(known), schema), columns, [*added, SPARE])
    old = [known[name] for name in changed]
    if kind == "PrincipalComponents":  # As with the step PCA, the variables stay the analysed ones.
        job.view.axes = [*added, *old][:2]
    else:
        carried = set(job.data.numeric) - set(names.analysed)  # whose results are carried too
        new = [c for name, c in zip(outputs, added, strict=True) if known.get(name) not in carried]
        names.replace(old, new, job.data.numeric)
    names.set_aside(dropped := [known[name] for name in fitted.dropped_])
    names.omitted.update(dropped)
    return job.keep(job.labels(SPARE)) if removing else None


for kind, prefix in PREFIXES.items():
    needs = components_bytes if kind == "PrincipalComponents" else None
    run = partial(_transform, kind, prefix=prefix)
    STEPS[kind] = TableStep(kind, run, plan=partial(_plan, kind), needs=needs)
