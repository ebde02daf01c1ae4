"""The tests that a sample sets up, and how they are applied to a block of rows."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from flamefold._engine import Array, BadValues, accelerated, namespace, to_device
from flamefold._summaries.projection import project_block, triangle_of
from flamefold.preprocess.screening import physics
from flamefold.preprocess.screening.columns import Bounds, Scales, robust_scales, tame_bounds
from flamefold.preprocess.screening.faults import Reason
from flamefold.preprocess.screening.laws import Laws, can_find_laws, find_laws
from flamefold.preprocess.screening.manifold import (
    Manifold,
    has_manifold,
    standardised,
    trace_manifold,
)

FEWEST_ROWS = 10  # Fewer cannot show what is usual.


@accelerated(cpu="mark_outside")
def _mark_outside(block: Array, marks: Array, low: np.ndarray, high: np.ndarray) -> None:
    xp = namespace(block)
    block = xp.astype(block, xp.float64, copy=False)
    is_inside = (block >= to_device(low, like=block)) & (block <= to_device(high, like=block))
    marks[...] = ~xp.all(is_inside, axis=1)


@dataclass
class Rules:
    """The tests that could be set up, in the order in which they are tried."""

    bounds: dict[Reason, Bounds] = field(default_factory=dict)
    mass_sum: physics.MassSum | None = None
    laws: Laws | None = None
    manifold: Manifold | None = None
    scales: Scales | None = None
    ran: list[Reason] = field(default_factory=lambda: [Reason.NOT_FINITE])

    def suspects(self, block: Array) -> Array:
        """A mask of the rows that may fail a test. It is quick, and runs where the block is."""
        xp = namespace(block)
        marks = xp.empty(block.shape[0], dtype=xp.bool, device=block.device)
        _mark_outside(block, marks, *self._tightest_bounds)
        for center, triangle, limit in self._linear_tests:
            lengths = xp.empty((block.shape[0], 1), dtype=xp.float64, device=block.device)
            with suppress(BadValues):  # Lengths that are not finite are marked with the rest.
                project_block(block, lengths, center, triangle, np.zeros(len(triangle)), True)
            marks |= ~(lengths[:, 0] < limit * (1 - 1e-6))
        if self.manifold is not None:
            self.manifold.mark_alone(block, marks)
        return marks

    @cached_property
    def _tightest_bounds(self) -> Bounds:
        low, high = np.stack(list(self.bounds.values()), axis=1)
        return Bounds(low.max(axis=0), high.min(axis=0))

    @cached_property
    def _linear_tests(self) -> list[tuple[np.ndarray, np.ndarray, float]]:
        """The centre, the triangle for `project_block` and the limit of each."""
        laws = [] if self.laws is None else [self.laws]
        if self.mass_sum is not None:
            laws.append(self.mass_sum.as_law(len(self._tightest_bounds.low)))
        return [(center, triangle_of(matrix), limit) for center, matrix, limit in laws]

    def _excesses(self, reason: Reason, X: np.ndarray) -> np.ndarray:
        """How far each row is beyond what a test allows, which is positive if it fails."""
        if reason is Reason.NOT_FINITE:
            return (~np.isfinite(X)).sum(axis=1)
        if reason in self.bounds:
            return self.bounds[reason].excess(X).max(axis=1)
        if reason is Reason.MASS_SUM and self.mass_sum is not None:
            return self.mass_sum.excess(X)
        if reason is Reason.LINEAR_LAW and self.laws is not None:
            return self.laws.breach(X) - self.laws.limit
        if reason is Reason.OFF_MANIFOLD and self.manifold is not None:
            return self.manifold.scores(standardised(X, self.manifold.scales)) - 1
        return np.zeros(len(X))

    def judge(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's reason, and by how much it fails that test."""
        reasons, excesses, left = np.zeros(len(X), np.int8), np.zeros(len(X)), np.arange(len(X))
        for reason in self.ran:
            found = self._excesses(reason, X[left])
            fails = ~(found <= 0)
            reasons[left[fails]], excesses[left[fails]] = reason, found[fails]
            left = left[~fails]
        return reasons, excesses

    def column_at_fault(self, row: np.ndarray, reason: Reason) -> int:
        """The column that is out of bounds, or else that agrees least with the row's others."""
        if reason is Reason.NOT_FINITE:
            return int(np.argmin(np.isfinite(row)))
        if reason in self.bounds or self.scales is None:
            return int(np.argmax(self.bounds[reason].excess(row)))
        Z = standardised(row[None], self.scales)
        blame = np.abs(Z[0]) if self.manifold is None else self.manifold.departures(Z)[0]
        if reason is Reason.MASS_SUM and self.mass_sum is not None:
            return self.mass_sum.columns[np.argmax(blame[self.mass_sum.columns])]
        return int(np.argmax(blame))

    def add(self, reason: Reason, sample: np.ndarray) -> np.ndarray:
        """Count a test as run, and return the rows that pass it."""
        self.ran.append(reason)
        return sample[self._excesses(reason, sample) <= 0]


def learn_rules(
    sample: np.ndarray,
    magnitudes: np.ndarray,
    fractions: list[int],
    temperature: int | None,
    is_sample: bool,
) -> Rules:
    """Set up each test in turn, from the rows that passed those before it."""
    rules = Rules({Reason.WILD_VALUE: tame_bounds(sample)})
    sample = rules.add(Reason.WILD_VALUE, sample)
    if temperature is not None and (bounds := physics.temperature_bounds(sample, temperature)):
        rules.bounds[Reason.TEMPERATURE] = bounds
        sample = rules.add(Reason.TEMPERATURE, sample)
    if len(sample) and fractions and (bounds := physics.fraction_bounds(sample, fractions)):
        rules.bounds[Reason.MASS_FRACTION] = bounds
        sample = rules.add(Reason.MASS_FRACTION, sample)
        if len(sample) >= FEWEST_ROWS and len(fractions) > 1:
            rules.mass_sum = physics.mass_sum(sample, fractions)
            sample = rules.add(Reason.MASS_SUM, sample)
    if len(sample) < FEWEST_ROWS:
        return rules
    rules.scales = scales = robust_scales(sample, magnitudes)
    if can_find_laws(len(sample), int(scales.varying.sum())):
        rules.laws = find_laws(sample, scales)
        sample = rules.add(Reason.LINEAR_LAW, sample)
    if has_manifold(Z := standardised(sample, scales)):
        rules.manifold = trace_manifold(Z, scales, is_sample)
        rules.ran.append(Reason.OFF_MANIFOLD)
    return rules
