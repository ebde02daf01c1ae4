"""Steps that are particular to combustion."""

from typing import Annotated, Any

import numpy as np

from flamefold import combustion
from flamefold._engine import warn
from flamefold.jobs.job import Job
from flamefold.jobs.names import Names
from flamefold.jobs.options import (
    MaybeColumn,
    Name,
    Tolerance,
    either,
    one_of,
    real,
    some_columns,
    table_of,
    text,
    whole,
)
from flamefold.jobs.registry import Findings, Options, step

Stream = Annotated[str | dict[str, float], either(dict, table_of(real(0)), text)]


def _bilger(Y: Any, names: Names, species: list[str], mechanism: str, **streams: Any) -> Any:
    try:
        return combustion.mixture_fraction(Y, list(map(names.bare, species)), mechanism, **streams)
    except ImportError as error:
        raise ValueError(error) from None


def _plan(names: Names, options: Options) -> None:
    """One made-up row tries the mechanism, the streams and the species' names."""
    width = len(options["species"])
    _bilger(
        np.full((1, width), 1 / width), names, **{k: options[k] for k in options if k != "name"}
    )
    names.add([options["name"]])


@step(plan=_plan)
def mixture_fraction(
    job: Job,
    mechanism: Annotated[str, text],
    fuel: Stream,
    oxidizer: Stream,
    species: Annotated[Any, some_columns] = "Y_*",
    basis: Annotated[str, one_of("mole", "mass")] = "mole",
    name: Name = "Z",
) -> Findings:
    """Add Bilger's mixture fraction. Later bins take its stoichiometric value by default."""
    streams = {"fuel": fuel, "oxidizer": oxidizer, "basis": basis}
    Z, stoichiometric = _bilger(job.rows(species), job.names, species, mechanism, **streams)
    job.add([name], Z)
    job.attributes["Z_stoich"] = stoichiometric
    return {"message": f"Z_stoich is {stoichiometric:.6g}", "Z_stoich": stoichiometric}


@step(after=("PCA",))
def reconstruction_quality(
    job: Job,
    mass_fractions: Annotated[list[str] | None, some_columns] = None,
    idx: MaybeColumn = None,
    max_components: Annotated[int | None, whole(1)] = None,
    tolerance: Tolerance = 1e-6,
) -> Findings:
    """Errors and unphysical rows when 1, 2, … components of the latest PCA rebuild its columns."""
    pca, columns = job.earlier("PCA")["pca"], job.names.decomposed
    named = mass_fractions or [column for column in columns if column.startswith("Y_")]
    fractions = [place for place, column in enumerate(columns) if column in named]
    if mass_fractions and not fractions:
        raise ValueError("mass_fractions: none of them is a column of the PCA")
    if not fractions:
        warn(
            "no column of the PCA is named Y_*, so the rebuilt rows were not checked for "
            "unphysical mass fractions; name those columns with the option mass_fractions"
        )
    quality = combustion.reconstruction_quality(
        pca,
        job.rows(columns, summarised=True),
        mass_fractions=fractions or None,
        idx=None if idx is None else job.labels(idx),
        max_components=max_components and min(max_components, len(pca.L)),
        tolerance=tolerance,
    )
    last = min(pca.n_components, len(quality.r2)) - 1
    message = f"with {last + 1} of the components, the lowest R² is {quality.r2[last].min():.3g}"
    if quality.negative is not None:
        message += f" and {quality.negative[last]:.1%} of the rows get a negative mass fraction"
    labels = None if idx is None else job.levels(idx)
    return {"message": message, "columns": columns, "labels": labels, **quality._asdict()}
