"""Steps that are particular to combustion."""

from typing import Annotated, Any

import numpy as np

from flamefold import combustion
from flamefold._core.options import either, one_of, real, table_of, text
from flamefold._core.wording import first_few
from flamefold._engine import warn
from flamefold.combustion.bilger import are_by_mole, composition_in
from flamefold.jobs.job import Job
from flamefold.jobs.names import Names
from flamefold.jobs.options import Name, some_columns
from flamefold.jobs.registry import Findings, Options, step
from flamefold.jobs.steps.local import decomposition

Stream = Annotated[str | dict[str, float], either(dict, table_of(real(0)), text)]


def _composition(names: Names, species: list[str] | None, fractions: str | None) -> tuple[Any, ...]:
    """The columns, their species, and whether they are "mass" or "mole" fractions."""
    roles = names.roles()
    columns = species or names.find(composition_in(roles))
    labels = [roles.species.get(column, names.bare(column)) for column in columns]
    return columns, labels, fractions or ("mole" if are_by_mole(columns, roles) else None)


def _plan(names: Names, options: Options) -> None:
    """One made-up row tries the mechanism, the streams and the species' names."""
    _, labels, fractions = _composition(names, options["species"], options["fractions"])
    streams = {key: options[key] for key in ("fuel", "oxidizer", "basis")}
    Y = np.full((1, len(labels)), 1 / len(labels))
    combustion.mixture_fraction(Y, labels, options["mechanism"], fractions=fractions, **streams)
    names.add([options["name"]])


@step(combustion.mixture_fraction, plan=_plan)
def mixture_fraction(
    job: Job,
    mechanism: Annotated[str, text],
    fuel: Stream,
    oxidizer: Stream,
    basis: str,
    fractions: str | None,
    species: Annotated[Any, some_columns] = None,
    name: Name = "Z",
) -> Findings:
    """Add Bilger's mixture fraction. Later bins take its stoichiometric value by default."""
    columns, labels, kind = _composition(job.names, species, fractions)
    streams: Options = {"fuel": fuel, "oxidizer": oxidizer, "basis": basis, "fractions": kind}
    Z, stoichiometric = combustion.mixture_fraction(job.rows(columns), labels, mechanism, **streams)
    job.add([name], Z)
    job.attributes["Z_stoich"] = stoichiometric
    message = f"Z_stoich is {stoichiometric:.6g}"
    if fractions is None and (bare := [c for c in job.names.roles().bare if c in columns]):
        message += (
            f"; took {first_few(bare, 3)} for {kind or 'mass'} fractions, which the option "
            "fractions can change"
        )
    return {"message": message, "Z_stoich": stoichiometric}


@step(combustion.reconstruction_quality, after=("LPCA", "VQPCA", "PCA"))
def reconstruction_quality(
    job: Job,
    mass_fractions: Annotated[list[str] | None, some_columns] = None,
    of: Annotated[str | None, one_of("PCA", "LPCA", "VQPCA")] = None,
    **options: Any,
) -> Findings:
    """Errors and unphysical rows when 1, 2, … components of the latest PCA rebuild its columns."""
    sound = job.sound
    pca, columns, clusters = decomposition(sound, of)
    named = mass_fractions or job.names.roles().mass_fractions
    fractions = [place for place, column in enumerate(columns) if column in named]
    if mass_fractions and not fractions:
        raise ValueError("mass_fractions: none of them is a column of the PCA")
    if not fractions:
        warn(
            "no column of the PCA is named as a mass fraction, so the rebuilt rows were not "
            "checked for unphysical mass fractions; name those with the option mass_fractions"
        )
    if options["max_components"] is not None:
        options["max_components"] = min(
            options["max_components"], len(pca.L) if clusters is None else pca.n_components
        )
    rows, arguments = sound.rows(columns, summarised=True), sound.arguments(options)
    quality = combustion.reconstruction_quality(
        pca, rows, mass_fractions=fractions or None, clusters=clusters, **arguments
    )
    last = min(pca.n_components, len(quality.r2)) - 1
    message = f"with {last + 1} of the components, the lowest R² is {quality.r2[last].min():.3g}"
    if quality.negative is not None:
        message += f" and {quality.negative[last]:.1%} of the rows get a negative mass fraction"
    labels = None if options["idx"] is None else sound.levels(options["idx"])
    return {"message": message, "columns": columns, "labels": labels, **quality._asdict()}
