"""Why a row is flagged, and how much of a deviation is still noise."""

from enum import IntEnum

import numpy as np

COMMON = 1e-3  # Deviations of a size that this share of the rows has are noise, and not faults.


class Reason(IntEnum):
    """Why `screen` flagged a row. A row that fails several tests gets the first of them.

    Attributes:
        SOUND: It is not flagged.
        NOT_FINITE: It holds NaN, a missing or masked value, or an infinity.
        WILD_VALUE: It holds a fill value such as −9999, or another value far from all others.
        TEMPERATURE: No flame has its temperature.
        MASS_FRACTION: One of its mass fractions is outside [0, 1].
        MASS_SUM: Its mass fractions do not sum to what the other rows' do.
        LINEAR_LAW: It breaks a linear law that nearly all rows keep.
        OFF_MANIFOLD: It lies off the manifold by far more than its neighbours do.

    Examples:
        >>> import flamefold as ff
        >>> ff.Reason(2).words
        'wild value'
    """

    SOUND = 0
    NOT_FINITE = 1
    WILD_VALUE = 2
    TEMPERATURE = 3
    MASS_FRACTION = 4
    MASS_SUM = 5
    LINEAR_LAW = 6
    OFF_MANIFOLD = 7

    @property
    def words(self) -> str:
        """The reason as a job writes it."""
        return self.name.lower().replace("_", " ")


def allowance(deviations: np.ndarray, least: float) -> float:
    """The size up to which deviations are noise, which is at least `least`.

    Noise, round-off and smooth physics give deviations of every size up to their largest. Faults
    are either rare, or all alike with a gap below them. So the allowance grows for as long as
    deviations between a third of it and itself are common.
    """
    ordered, limit = np.sort(deviations), max(least, 4 * float(np.median(deviations)))
    while np.diff(np.searchsorted(ordered, [limit / 3, limit]))[0] > COMMON * len(ordered):
        limit *= 1.25
    return limit
