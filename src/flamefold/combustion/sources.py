"""Chemical source terms, which Cantera computes one row at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np

from flamefold._core import settings
from flamefold._core.errors import BadValues
from flamefold._engine import (
    Array,
    ArrayLike,
    Rows,
    as_rows,
    as_vector,
    as_weights,
    dispatched,
    namespace,
    number,
    require_finite,
    to_device,
    to_host,
    warn,
)
from flamefold._engine.devices import HOST, numpy_dtype
from flamefold._engine.rows import cluster_for
from flamefold.combustion.mechanisms import SUM_TOLERANCE, cause_of, import_cantera, load, places_of

#: Work is counted as rows times reactions, and a row costs as much as some reactions more.
ROW_WORK = 60
TASK_WORK = 10**7  # about half a second, which repays loading the mechanism
PROCESS_WORK = 2 * TASK_WORK  # which repays starting a process
TILE_ROWS = 256

_PROPERTIES = attrgetter("net_production_rates", "partial_molar_enthalpies", "cp_mass", "density")


@dataclass(frozen=True)
class _Chemistry:
    """A mechanism in a form that other processes can be sent.

    Attributes:
        yaml: The mechanism's text, so that they need not see its file.
        multipliers: The factor on each reaction's rate.
        places: Where each column of Y is among the mechanism's species.
        setter: "TP" if rows come with their pressure, and "TD" if with their density.
    """

    yaml: str
    multipliers: list[float]
    places: list[int]
    setter: str

    def gas(self) -> Any:
        gas = import_cantera("source_terms").Solution(yaml=self.yaml, transport_model=None)
        for reaction, factor in enumerate(self.multipliers):
            gas.set_multiplier(factor, reaction)
        return gas

    def sources(self, Y: np.ndarray, T: np.ndarray, third: Any, weights: Any) -> np.ndarray:
        """`third` is the pressure or the density, for each row or for all."""
        gas = self.gas()
        found = np.zeros((len(Y), 1 + len(self.places)))
        states = np.column_stack([T, np.broadcast_to(third, len(Y))])
        wanted = np.arange(len(Y)) if weights is None else np.flatnonzero(weights)
        for start in range(0, len(wanted), TILE_ROWS):
            rows = wanted[start : start + TILE_ROWS]
            found[rows] = self._of_tile(gas, Y[rows], states[rows])
        return found

    def _of_tile(self, gas: Any, Y: np.ndarray, states: np.ndarray) -> np.ndarray:
        """The loop only asks Cantera, and the arithmetic is done for all rows at once."""
        fractions, answers = np.zeros((len(Y), gas.n_species)), []
        fractions[:, self.places] = Y
        for own, state in zip(fractions, states.tolist(), strict=True):
            gas.set_unnormalized_mass_fractions(own)
            setattr(gas, self.setter, state)
            answers.append(_PROPERTIES(gas))
        rates, enthalpies, heat_capacity, density = map(np.array, zip(*answers, strict=True))
        heating = -np.vecdot(enthalpies, rates) / heat_capacity
        production = (rates * gas.molecular_weights)[:, self.places]
        return np.column_stack([heating, production]) / density[:, None]


def _refuse_not_positive(x: Array, weights: Array, reason: str) -> int:
    require_finite(x)
    wrong = x <= 0 if weights is None else (x <= 0) & (weights > 0)
    if namespace(x).any(wrong):
        raise BadValues(wrong, reason)
    return 0


def _positive(values: ArrayLike, name: str, length: int, weights: Rows | None) -> Rows:
    vector = replace(as_vector(values, name, length=length), dtype=np.dtype(np.float64))
    vector.reduce(_refuse_not_positive, weights, "It must be absolute, in SI units, and above 0.")
    return vector


def _total(Y: Array, out: Array) -> None:
    require_finite(Y)
    out[...] = namespace(Y).sum(Y, axis=1)


def _count_incomplete(totals: Array, weights: Array) -> int:
    xp = namespace(totals)
    _refuse_not_positive(totals, weights, "Mass fractions must sum to about 1.")
    off = xp.abs(totals - 1) > SUM_TOLERANCE
    return int(xp.count_nonzero(off if weights is None else off & (weights > 0)))


def _fill(Y: Array, out: Array, chemistry: _Chemistry, *others: Any) -> None:
    on_host = (to_host(each) if hasattr(each, "shape") else each for each in (Y, *others))
    found = chemistry.sources(*on_host)
    out[...] = to_device(found.astype(numpy_dtype(out)), like=out)


def _in_processes(chemistry: _Chemistry, given: list[Any], step: int, processes: int) -> np.ndarray:
    """Cantera holds the GIL, so threads would take turns."""
    from joblib import Parallel, delayed

    Y = given[0]

    def task(start: int) -> Any:
        span = HOST, start, min(start + step, len(Y))
        blocks = (each.block(*span) if isinstance(each, Rows) else each for each in given)
        return delayed(chemistry.sources)(*blocks)

    out, starts = HOST.empty((len(Y), 1 + Y.width), Y.dtype), range(0, len(Y), step)
    results = Parallel(processes, return_as="generator", max_nbytes=None)(map(task, starts))
    for start, found in zip(starts, results, strict=True):
        out[start : start + step] = found
    return np.asarray(out)


def _refuse_overflow(T: Array, sources: Array) -> int:
    xp = namespace(sources)
    if xp.any(wrong := ~xp.all(xp.isfinite(sources), axis=1)):
        raise BadValues(wrong, "Its source terms are not finite. Is the row a sound state?")
    return 0


@dispatched
def source_terms(
    T: ArrayLike,
    Y: ArrayLike,
    species: Sequence[str],
    mechanism: Any,
    *,
    density: ArrayLike | None = None,
    pressure: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Array:
    """The rates at which chemistry changes the temperature and the mass fractions of each row.

    With Cantera's molar production rates ω, molar masses W, partial molar enthalpies h, density ρ
    and heat capacity cp, they are those of a reactor at constant pressure::

        dT/dt   = −Σ h_k ω_k / (ρ cp)    in K/s
        dY_k/dt = W_k ω_k / ρ            in 1/s

    Project them on principal components with `PCA.transform(S, nocenter=True)`. The mass fractions
    are used as they are, without clipping or normalising them.

    This needs Cantera, and runs on the CPU. A large input is shared among as many processes as
    `flamefold.use` allows threads, and a Dask array among its workers.

    Args:
        T: The temperature in K, of shape (n,).
        Y: Mass fractions, of shape (n, s). Species that are left out count as zero, and a warning
            counts the rows whose sum is then more than 0.01 from 1.
        species: The s columns' names in the mechanism, in any order. A prefix `Y_` may be left on.
        mechanism: A Cantera YAML file such as "gri30.yaml", or a `cantera.Solution`.
        density: The density in kg/m³, as one number or of shape (n,).
        pressure: The absolute pressure in Pa, in the same way. Give either it or the density.
        weights: A mask or weights, of shape (n,). A row of weight 0, such as a corrupt one, is
            passed over and gets zeros.

    Returns:
        A matrix of shape (n, 1 + s): the source term of T, and then those of the columns of Y.

    Examples:
        >>> import flamefold as ff
        >>> flames = ff.datasets.h2_flamelets()
        >>> T, Y = flames.X[:200, 0], flames.X[:200, 1:]
        >>> S = ff.combustion.source_terms(T, Y, flames.names[1:], "h2o2.yaml", pressure=101325)
        >>> S.shape, f"{S[:, 0].max():.1e} K/s"
        ((200, 11), '4.7e+05 K/s')
    """
    if (density is None) == (pressure is None):
        raise ValueError("Give either density or pressure, and not both.")
    if isinstance(species, str):
        raise ValueError("species must be a list of names, one for each column of Y.")
    cantera = import_cantera("source_terms")
    rows = as_rows(Y, "Y", width=len(species))
    if not isinstance(gas := mechanism, cantera.Solution):
        gas = load(cantera.Solution, mechanism, transport_model=None)
    if not gas.n_reactions:
        raise ValueError("mechanism has no reactions.")
    factors = [gas.multiplier(reaction) for reaction in range(gas.n_reactions)]
    places = places_of(gas, species, rows.names)
    setter = "TP" if density is None else "TD"
    chemistry = _Chemistry(gas.write_yaml(precision=17), factors, places, setter)

    weights = as_weights(weights, rows)
    totals = replace(rows.map(_total, row=(), dtype=np.float64), name="The sum of Y")
    if incomplete := totals.reduce(_count_incomplete, weights):
        warn(
            f"The mass fractions of {incomplete} of {len(rows)} rows do not sum to one within "
            f"{SUM_TOLERANCE}. The source terms are wrong there if a species is missing from Y."
        )
    name = "pressure" if density is None else "density"
    third: Any = pressure if density is None else density
    if isinstance(third, Rows) or np.ndim(third):
        third = _positive(third, name, len(rows), weights)
    else:
        third = number(name, third, 0, strict=True)
    temperature = _positive(T, "T", len(rows), weights)
    given = [rows, temperature, third, weights]
    work = gas.n_reactions + ROW_WORK
    processes = min(settings.threads(), len(rows) * work // PROCESS_WORK)
    try:
        if processes > 1 and not cluster_for(*given):
            found = rows.holding(_in_processes(chemistry, given, TASK_WORK // work, processes))
        else:
            found = rows.map(_fill, chemistry, *given[1:], row=(1 + rows.width,))
        if found.lazy:  # The check would otherwise double the work.
            found = found.holding(found.data.persist())
        temperature.reduce(_refuse_overflow, found)
    except cantera.CanteraError as error:
        raise ValueError(f"Cantera refuses the state of a row: {cause_of(error)}") from error
    return found.result()
