"""Bilger's mixture fraction."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np

from flamefold._columns.roles import Roles, recognise
from flamefold._core.options import one_of
from flamefold._engine import Array, ArrayLike, as_rows, dispatched, namespace, warn
from flamefold._summaries.elementwise import clip
from flamefold._summaries.projection import project
from flamefold.combustion.mechanisms import SUM_TOLERANCE, cause_of, import_cantera, load, places_of
from flamefold.preprocess.columns import take_columns

#: Atoms of oxygen that one atom of each element takes to burn completely.
OXYGEN_DEMAND = {"C": 2.0, "S": 2.0, "H": 0.5, "O": -1.0}

Stream = str | Mapping[str, float]


def _gas(mechanism: Any) -> Any:
    """A thermodynamic phase of our own, so that the caller's keeps its state."""
    cantera = import_cantera("mixture_fraction")
    if isinstance(mechanism, cantera.ThermoPhase):
        return cantera.ThermoPhase(thermo="ideal-gas", species=mechanism.species())
    return load(cantera.ThermoPhase, mechanism)


def _stream(gas: Any, name: str, composition: Stream, by_mass: bool) -> np.ndarray:
    try:
        with np.errstate(all="ignore"):
            setattr(gas, "Y" if by_mass else "X", composition)
    except (RuntimeError, TypeError, ValueError) as error:
        raise ValueError(
            f"{name} is not a composition such as 'O2:0.21, N2:0.79': {cause_of(error)}"
        ) from error
    return np.array(gas.Y)


def composition_in(roles: Roles) -> list[str]:
    """The columns that are named as mass fractions or, without any, as mole fractions."""
    if not (found := roles.mass_fractions or roles.mole_fractions):
        raise ValueError("no column is named as a species, such as Y_OH; give species")
    return found


def are_by_mole(columns: Sequence[str], roles: Roles) -> bool:
    """Whether the columns' names say that they hold mole fractions."""
    molar = [name for name in columns if name in roles.mole_fractions]
    if molar and (others := [name for name in columns if name in roles.mass_fractions]):
        raise ValueError(
            f"{molar[0]!r} is named as a mole fraction, and {others[0]!r} as a mass fraction; "
            "choose species of one kind"
        )
    return bool(molar)


def _count_incomplete(sums: Array) -> int:
    xp = namespace(sums)
    return int(xp.count_nonzero(xp.abs(sums[:, 1] - 1) > SUM_TOLERANCE))


def _clipped(sums: Array, out: Array, stoichiometric: float) -> None:
    """For mole fractions, a third sum is the mean molar mass."""
    excess = sums[:, :1]
    if sums.shape[1] > 2:
        xp = namespace(sums)
        excess = excess / xp.where(sums[:, 2:] > 0, sums[:, 2:], xp.ones_like(excess))
    clip(excess + stoichiometric, out[:, None], np.zeros(1), np.ones(1))


@dispatched
def mixture_fraction(
    Y: ArrayLike,
    species: Sequence[str] | None,
    mechanism: Any,
    *,
    fuel: Stream,
    oxidizer: Stream,
    basis: Annotated[str, one_of("mole", "mass")] = "mole",
    fractions: Annotated[str | None, one_of("mole", "mass")] = None,
) -> tuple[Array, float]:
    """Bilger's mixture fraction of each row, clipped to [0, 1], and its stoichiometric value.

    The mixture fraction is the share of a mixture's mass that came from the fuel stream. Reactions
    conserve the elements, so it is found from their mass fractions `Z_e` and molar masses `W_e`::

        β = 2 Z_C / W_C + 2 Z_S / W_S + Z_H / (2 W_H) − Z_O / W_O
        Z = (β − β_oxidizer) / (β_fuel − β_oxidizer)

    A stoichiometric mixture has β = 0. The elements and molar masses come from Cantera, which the
    extra `combustion` installs.

    Species that are left out count as zero. For mass fractions that is right only for those that
    neither need nor give oxygen, such as N2, and for mole fractions it is never right. So rows
    whose sum is more than 0.01 from one draw a warning.

    Args:
        Y: The composition, of shape (rows, species).
        species: The species in each column, such as `OH`, `Y_OH` or `X(OH)`, in any order. If it
            is None, `Y` is a data frame of numbers, whose species are found by their names.
            A frame whose names contradict the list is refused.
        mechanism: A Cantera YAML file such as "gri30.yaml", or a `cantera.Solution`. It supplies
            the elements and the molar masses.
        fuel: The fuel stream, such as "CH4:1".
        oxidizer: The oxidizer stream, such as "O2:0.21, N2:0.79".
        basis: Whether the streams are given by "mole" or by "mass".
        fractions: Whether `Y` holds "mass" or "mole" fractions. By default they are mass
            fractions, unless their names say otherwise, as `X_OH` does.

    Returns:
        The mixture fraction, of shape (rows,), and its stoichiometric value.

    References:
        R. W. Bilger, S. H. Stårner and R. J. Kee, "On reduced mechanisms for methane-air combustion
        in nonpremixed flames", Combustion and Flame 80 (1990), 135–149.

    Examples:
        >>> import flamefold as ff
        >>> Y = [[1.0, 0.0, 0.0], [0.5, 0.1165, 0.3835]]
        >>> streams = {"fuel": "H2:1", "oxidizer": "O2:0.21, N2:0.79"}
        >>> Z, Z_stoich = ff.combustion.mixture_fraction(
        ...     Y, ["H2", "O2", "N2"], "h2o2.yaml", **streams
        ... )
        >>> Z.round(3), round(Z_stoich, 4)
        (array([1. , 0.5]), 0.0285)
    """
    by_mass = basis == "mass"
    gas = _gas(mechanism)
    if isinstance(species, str):
        raise ValueError("species must be a list of names, one for each column of Y.")
    rows = as_rows(Y, "Y", width=None if species is None else len(species))
    labels = list(rows.names or [])
    roles = recognise(labels)
    if species is None:
        species = composition_in(roles)
        rows = take_columns(rows, np.array([labels.index(name) for name in species]))
    species = list(map(str, species))
    places = places_of(gas, species, rows.names)
    if fractions is None:
        by_mole = are_by_mole(species, recognise(species)) or are_by_mole(rows.names or [], roles)
    else:
        by_mole = fractions == "mole"
    atoms = [
        sum(OXYGEN_DEMAND.get(element, 0) * count for element, count in one.composition.items())
        for one in gas.species()
    ]
    beta = np.array(atoms) / gas.molecular_weights
    rich = beta @ _stream(gas, "fuel", fuel, by_mass)
    lean = beta @ _stream(gas, "oxidizer", oxidizer, by_mass)
    if not rich > 0 > lean:
        raise ValueError(
            "fuel must need oxygen and oxidizer must have some to spare; are they swapped?"
        )
    terms = [beta[places] / (rich - lean), np.ones(rows.width)]
    if by_mole:
        masses = gas.molecular_weights[places]
        terms = [terms[0] * masses, terms[1], masses]
    sums = project(rows, np.zeros(rows.width), np.column_stack(terms), np.zeros(len(terms)))
    if incomplete := sums.reduce(_count_incomplete):
        kind, needed = ("mole", "") if by_mole else ("mass", " with C, H, O or S")
        warn(
            f"The {kind} fractions of {incomplete} of {len(rows)} rows do not sum to one within "
            f"{SUM_TOLERANCE}. Z is wrong there if a species{needed} is missing from Y."
        )
    stoichiometric = float(-lean / (rich - lean))
    return sums.map(_clipped, stoichiometric, row=()).result(), stoichiometric
