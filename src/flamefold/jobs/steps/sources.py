"""Steps that compute chemical source terms, and project them on principal components."""

from typing import Annotated, Any

import numpy as np

from flamefold import combustion
from flamefold._columns.roles import recognise
from flamefold._core.options import either, real, text
from flamefold._core.wording import listing
from flamefold._engine import Rows, extremes
from flamefold._summaries.scales import Scaling
from flamefold.jobs.job import Job
from flamefold.jobs.names import Names
from flamefold.jobs.options import Name, one_column, some_columns
from flamefold.jobs.registry import Findings, Options, step
from flamefold.reduction import PCA

ColumnOrNumber = Annotated[str | float | None, either(str, text, real(0, strict=True))]
#: Each one's unit. A column that never reaches the value is in another unit, or is not absolute.
UNITS = {"density": ("kg/m³", 0.005), "pressure": ("Pa", 1000.0)}


def _state_columns(names: Names, options: Options) -> list[str]:
    """The temperature and then the mass fractions, as given or else as their names suggest."""
    roles = names.roles()
    if not (temperature := options["temperature"] or roles.temperature):
        raise ValueError("no column is named like a temperature in K; give the option temperature")
    if not (species := options["species"] or roles.mass_fractions):
        raise ValueError("no column is named like a mass fraction; give the option species")
    columns = [temperature, *species]
    names.require(columns)
    names.require_numbers(columns)
    return columns


def _third_variable(names: Names, options: Options) -> tuple[str, str | float]:
    """Whether the density or the pressure completes the state, and its column or its value."""
    roles = names.roles()
    given = [(key, options[key]) for key in UNITS if options[key] is not None]
    if not (found := given or [(key, getattr(roles, key)) for key in UNITS if getattr(roles, key)]):
        raise ValueError(
            "no column is named like a density or a pressure; give the option density or "
            "pressure, as a column or a number such as pressure = 101325"
        )
    key, value = found[0]
    if isinstance(value, str):
        value, *others = names.find([value])
        if others:
            raise ValueError(f"{key} must match only one column")
        names.require_numbers([value])
    return key, value


def _from_cantera(names: Names, columns: list[str], T: Any, Y: Any, **options: Any) -> Any:
    bare = list(map(names.bare, columns[1:]))
    species = recognise([names.bare(columns[0]), *bare]).species
    return combustion.source_terms(T, Y, [species.get(name, name) for name in bare], **options)


def _plan(names: Names, options: Options) -> None:
    """One made-up row tries the mechanism and the species' names."""
    if options["mechanism"] is None:
        wanted = names.prefixed(options["prefix"], names.analysed)
        if not {*wanted} & {*names.known}:
            raise ValueError(
                f"the input has no source terms such as {listing(wanted[:1])}; to compute them, "
                'give the option mechanism, such as mechanism = "gri30.yaml"'
            )
        return
    columns = _state_columns(names, options)
    _third_variable(names, options)
    Y = np.full((1, len(columns) - 1), 1 / (len(columns) - 1))
    _from_cantera(names, columns, [1000.0], Y, mechanism=options["mechanism"], pressure=1e5)
    names.add(names.prefixed(options["prefix"], columns))


def _not_both(options: Options) -> None:
    if options["density"] is not None and options["pressure"] is not None:
        raise ValueError("give the option density or pressure, and not both")


@step(plan=_plan, agree=_not_both)
def source_terms(
    job: Job,
    mechanism: Annotated[str | None, text] = None,
    temperature: Annotated[str | None, one_column] = None,
    species: Annotated[list[str] | None, some_columns] = None,
    density: ColumnOrNumber = None,
    pressure: ColumnOrNumber = None,
    weights: Annotated[str | None, one_column] = None,
    prefix: Name = "S_",
) -> Findings:
    """Add `S_T`, … from Cantera. Without a `mechanism`, the input must have them already."""
    if mechanism is None:
        return {"message": "the input's own are used"}
    columns = _state_columns(job.names, {"temperature": temperature, "species": species})
    key, third = _third_variable(job.names, {"density": density, "pressure": pressure})
    unit, least = UNITS[key]
    was_guessed = density is None and pressure is None
    if was_guessed and (most := extremes(job.sound.vector(str(third))).maximum) < least:
        raise ValueError(
            f"column {third!r} is at most {most:.3g}, which is too low for an absolute {key} in "
            f"{unit}; convert it with a derive step, and give the result as the option {key}"
        )
    given = {key: job.vector(third) if isinstance(third, str) else third}
    T, Y = job.vector(columns[0]), job.rows(columns[1:])
    wanted = job.weights_within(weights, job.sound_labels)
    found = _from_cantera(job.names, columns, T, Y, mechanism=mechanism, weights=wanted, **given)
    job.add(job.names.prefixed(prefix, columns), found)
    state = f"the {key} {third} in" if isinstance(third, str) else f"a {key} of {third:g}"
    message = f"from {columns[0]}, {len(columns) - 1} species and {state} {unit}"
    return {"message": message, "columns": columns, key: third}


def _lineage(names: Names, column: str) -> list[str]:
    """A column, the one that it was transformed from, and so on."""
    origin = names.origins.get(column)
    return [column] if origin is None else [column, *_lineage(names, origin)]


def _plan_projection(names: Names, options: Options) -> None:
    states = [each for column in names.decomposed for each in _lineage(names, column)[::-1]]
    wanted = names.prefixed(options["source_prefix"], states)
    if not {*wanted} & {*names.visible}:  # Those without one may yet be set aside.
        raise ValueError(f"source_prefix: there is no source term such as {wanted[0]!r}")
    names.add(names.prefixed(options["source_prefix"], names.find("@PCA")))


def _source_and_scale(job: Job, column: str, prefix: str) -> tuple[str, float]:
    """A column's source term is another column divided by the scales that the state was given."""
    names, scale = job.names, 1.0
    while prefix + names.bare(column) not in names.visible and column in job.scalings:
        scale, column = scale * job.scalings[column].scale, job.scalings[column].of
    return prefix + names.bare(column), scale


def sources_of(job: Job, columns: list[str], prefix: str) -> Rows | None:
    """The columns' source terms, or None if a model is applied to rows that have none."""
    found = [_source_and_scale(job, column, prefix) for column in columns]
    wanted = [job.names.made.get(name, name) for name, _ in found]
    absent = [name for name in wanted if not job.names.has(name)]
    if job.applies_model and absent == wanted:
        return None
    if absent:
        raise ValueError(
            f"every column of the PCA needs a source term; missing: {listing(sorted(absent))}. "
            "They follow a center_scale or PreProcessing step, but no other transformation"
        )
    job.names.require_numbers(wanted)
    rows, scales = job.rows(wanted), np.array([scale for _, scale in found])
    return rows if (scales == 1).all() else Scaling(np.zeros(len(scales)), scales).apply(rows)


@step(after=("PCA",), plan=_plan_projection)
def project_sources(job: Job, source_prefix: Name = "S_") -> Findings | None:
    """Add `S_PC1`, …: the source terms `S_T`, … projected with the fitted scales, not centred."""
    names = job.names
    if (terms := sources_of(job, names.decomposed, source_prefix)) is None:
        return {"message": "left out, since these rows have no source terms", "left_out": True}
    names.note_read(terms.names or ())
    scores = job.latest[PCA].transform(terms, nocenter=True)
    job.add(names.prefixed(source_prefix, names.find("@PCA")), scores)
    return None
