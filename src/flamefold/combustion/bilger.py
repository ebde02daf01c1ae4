"""Bilger's mixture fraction."""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np

from flamefold._core.options import one_of
from flamefold._core.wording import nearest
from flamefold._engine import Array, ArrayLike, as_rows, dispatched, namespace, warn
from flamefold._summaries.elementwise import clip
from flamefold._summaries.projection import project

#: Atoms of oxygen that one atom of each element takes to burn completely.
OXYGEN_DEMAND = {"C": 2.0, "S": 2.0, "H": 0.5, "O": -1.0}
SUM_TOLERANCE = 0.01

Stream = str | Mapping[str, float]


def _gas(mechanism: Any) -> Any:
    """A thermodynamic phase of our own, so that the caller's keeps its state."""
    try:
        import cantera
    except ImportError as error:
        raise ImportError(
            "mixture_fraction needs Cantera: install flamefold[combustion]."
        ) from error
    try:
        if isinstance(mechanism, cantera.ThermoPhase):
            return cantera.ThermoPhase(thermo="ideal-gas", species=mechanism.species())
        return cantera.ThermoPhase(os.fspath(mechanism))
    except (cantera.CanteraError, TypeError) as error:
        raise ValueError(f"mechanism {mechanism!r} cannot be loaded: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    """Cantera's message without its frame of stars."""
    lines = [
        line for line in str(error).splitlines() if line.strip("* ") and " thrown by " not in line
    ]
    return " ".join(lines[:2])


def _stream(gas: Any, name: str, composition: Stream, by_mass: bool) -> np.ndarray:
    try:
        with np.errstate(all="ignore"):
            setattr(gas, "Y" if by_mass else "X", composition)
    except (RuntimeError, TypeError, ValueError) as error:
        raise ValueError(
            f"{name} is not a composition such as 'O2:0.21, N2:0.79': {_cause(error)}"
        ) from error
    return np.array(gas.Y)


def _places(gas: Any, species: Sequence[str], labels: Sequence[str] | None) -> list[int]:
    """Where each species is in the mechanism. Cantera's prefix `Y_` may be left on."""
    known = {name: place for place, name in enumerate(gas.species_names)}
    known = {f"Y_{name}": place for name, place in known.items()} | known
    places: list[int] = []
    for name, label in zip(map(str, species), labels or species, strict=True):
        if (place := known.get(name)) is None:
            hint = nearest(name, gas.species_names)
            raise ValueError(f"species has {name!r}, which is not in the mechanism; {hint}")
        if place in places:
            raise ValueError(f"species has {gas.species_name(place)!r} twice.")
        if known.get(label, place) != place:
            raise ValueError(f"Y has its column {label!r} where species has {name!r}.")
        places.append(place)
    return places


def _count_incomplete(both: Array) -> int:
    xp = namespace(both)
    return int(xp.count_nonzero(xp.abs(both[:, 1] - 1) > SUM_TOLERANCE))


def _clipped(both: Array, out: Array) -> None:
    clip(both[:, :1], out[:, None], np.zeros(1), np.ones(1))


@dispatched
def mixture_fraction(
    Y: ArrayLike,
    species: Sequence[str],
    mechanism: Any,
    *,
    fuel: Stream,
    oxidizer: Stream,
    basis: Annotated[str, one_of("mole", "mass")] = "mole",
) -> tuple[Array, float]:
    """Bilger's mixture fraction of each row, clipped to [0, 1], and its stoichiometric value.

    Args:
        Y: Mass fractions, one species in each column. Species that are left out count as zero.
        species: The columns' names in the mechanism, in any order.
        mechanism: A Cantera YAML file such as "gri30.yaml", or a `cantera.Solution`. It supplies
            the elements and the molar masses.
        fuel, oxidizer: The two streams, such as "CH4:1" and "O2:0.21, N2:0.79".
        basis: Whether the streams are given by "mole" or by "mass".
    """
    by_mass, gas = basis == "mass", _gas(mechanism)
    if isinstance(species, str):
        raise ValueError("species must be a list of names, one for each column of Y.")
    rows = as_rows(Y, "Y", width=len(species))
    places = _places(gas, species, rows.names)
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
    matrix = np.column_stack([beta[places] / (rich - lean), np.ones(rows.width)])
    stoichiometric = float(-lean / (rich - lean))
    both = project(rows, np.zeros(rows.width), matrix, np.array([stoichiometric, 0.0]))
    if incomplete := both.reduce(_count_incomplete):
        warn(
            f"The mass fractions of {incomplete} of {len(rows)} rows do not sum to one within "
            f"{SUM_TOLERANCE}. Z is wrong there if a species with C, H, O or S is missing from Y."
        )
    return both.map(_clipped, row=()).result(), stoichiometric
