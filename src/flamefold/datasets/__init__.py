"""Real flame data that comes with the package."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flamefold._core.results import brief_repr

__all__ = ["H2_FLAMELETS_PATH", "Flames", "h2_flamelets"]

H2_FLAMELETS_PATH = Path(__file__).with_name("h2_flamelets.npz")


class Flames(NamedTuple):
    """Thermochemical states in SI units, one a row.

    Attributes:
        X: Temperature, then the mass fractions.
        names: The names of the columns of `X` and `S`.
        S: The chemical source terms, dX/dt.
        Z: Bilger's mixture fraction.
        Z_stoich: Its stoichiometric value.
        heat_release: The heat release rate, in W/m³.
    """

    X: NDArray[np.float64]
    names: list[str]
    S: NDArray[np.float64]
    Z: NDArray[np.float64]
    Z_stoich: float
    heat_release: NDArray[np.float64]

    def __repr__(self) -> str:
        return brief_repr(self, **self._asdict())


def h2_flamelets() -> Flames:
    """Load 77 H2/air counterflow diffusion flames at 1 atm, from low strain to extinction.

    The 20,020 × 11 states are as Cantera computed them: `AR` is round-off noise, some mass
    fractions are slightly negative, and rows near the inlets nearly coincide.
    """
    with np.load(H2_FLAMELETS_PATH) as file:
        return Flames(
            X=file["X"],
            names=file["names"].tolist(),
            S=file["S"],
            Z=file["Z"],
            Z_stoich=float(file["Z_stoich"]),
            heat_release=file["heat_release"],
        )


def __dir__() -> list[str]:
    return __all__
