"""Splitting rows into training and test data."""

import math
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from flamefold._engine import (
    Array,
    ArrayLike,
    as_integers,
    choice,
    count_labels,
    dispatched,
    integer,
    number,
    split,
    warn,
)
from flamefold._summaries.draws import as_seed, draw
from flamefold._summaries.labels import as_row_numbers, census, relabel, restricted


def percent_of(count: int, percentage: float, name: str = "perc") -> int:
    """Rounded down exactly, as the percentage was meant: 64.1% of 1,000 is 641."""
    exact = number(name, percentage, 0, 100)
    meant = float(str(percentage)) if isinstance(percentage, np.float32) else exact
    return math.floor(Fraction(meant).limit_denominator(10**11) * int(count) / 100)


def _merge(labels: Array, out: Array) -> None:
    out[...] = 0


class DataSampler:
    """Draws training and test rows, uniformly and without replacement, from each cluster.

    Each method returns the sorted row numbers `(idx_train, idx_test)`. With
    `test_selection_option=1` the test rows are all the others; with 2 they are a second draw.

    Args:
        idx: Each row's cluster. The labels are renumbered as by `degrade_clusters`.
        idx_test: Rows that are the test data, whatever the option, and are never trained on.
        random_seed: The same seed gives the same rows on every back end.
        verbose: Print how many rows each cluster gives.

    All four can be set later.
    """

    def __init__(
        self,
        idx: ArrayLike,
        idx_test: ArrayLike | None = None,
        random_seed: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._idx_test: ArrayLike | None = None
        self.idx, self.idx_test, self.random_seed, self.verbose = (
            idx,
            idx_test,
            random_seed,
            verbose,
        )

    @property
    def idx(self) -> Array:
        return self._labels.result()

    @idx.setter
    @dispatched
    def idx(self, idx: ArrayLike) -> None:
        labels = as_integers(idx, "idx")
        found = census(labels)
        if self._idx_test is not None:
            as_row_numbers(self._idx_test, "idx_test", len(labels))
        self._labels, self._sizes = (
            relabel(labels, found.labels, np.arange(len(found))),
            found.counts,
        )

    @property
    def idx_test(self) -> ArrayLike | None:
        return self._idx_test

    @idx_test.setter
    @dispatched
    def idx_test(self, idx_test: ArrayLike | None) -> None:
        if idx_test is not None:
            as_row_numbers(idx_test, "idx_test", len(self._labels))
        self._idx_test = idx_test

    @property
    def random_seed(self) -> int | None:
        return self._seed

    @random_seed.setter
    def random_seed(self, seed: int | None) -> None:
        self._seed = None if seed is None else as_seed(seed)

    def number(self, perc: float, test_selection_option: int = 1) -> tuple[Array, Array]:
        """The same number of rows from each cluster, `perc` percent of all rows in total.

        Option 2 tests on as many rows of each cluster as the smallest cluster has left.
        """
        clusters = len(self._sizes)
        train = np.full(clusters, percent_of(len(self._labels), perc) // clusters)
        test = np.full(clusters, max(self._sizes.min() - train[0], 0))
        bases = np.full(clusters, len(self._labels) / clusters)
        return self._draw(train, test, test_selection_option, bases, perc > 0)

    def percentage(self, perc: float, test_selection_option: int = 1) -> tuple[Array, Array]:
        """`perc` percent of each cluster. Option 2 tests on as many again."""
        train = np.array([percent_of(size, perc) for size in self._sizes])
        return self._draw(train, train, test_selection_option, self._sizes, perc > 0)

    def manual(
        self,
        sampling_dictionary: Mapping[int, float],
        sampling_type: str = "percentage",
        test_selection_option: int = 1,
    ) -> tuple[Array, Array]:
        """A "percentage" or a "number" of its own for each cluster. Option 2 does it twice."""
        by_number = choice("sampling_type", sampling_type, ("percentage", "number")) == "number"
        clusters = range(len(self._sizes))
        if not isinstance(sampling_dictionary, Mapping) or set(sampling_dictionary) != set(
            clusters
        ):
            raise ValueError(
                f"sampling_dictionary must have one key for each cluster from 0 to {clusters[-1]}."
            )
        asked, name = [sampling_dictionary[i] for i in clusters], "A value of sampling_dictionary"
        train = np.array(
            [
                integer(name, value, 0, 2**62) if by_number else percent_of(size, value, name)
                for size, value in zip(self._sizes, asked, strict=True)
            ]
        )
        return self._draw(train, train, test_selection_option, self._sizes, np.array(asked) > 0)

    def random(self, perc: float, test_selection_option: int = 1) -> tuple[Array, Array]:
        """`perc` percent of all rows, whatever their clusters. Option 2 tests on as many again."""
        size = np.array([len(self._labels)])
        train = np.array([percent_of(size[0], perc)])
        return self._draw(train, train, test_selection_option, size, perc > 0)

    @dispatched
    def _draw(
        self,
        train: np.ndarray,
        test: np.ndarray,
        option: int,
        bases: np.ndarray,
        expected: ArrayLike,
    ) -> tuple[Array, Array]:
        """`bases` is what a percentage is of, and `expected` where a training row is expected."""
        option, labels, sizes = (
            integer("test_selection_option", option, 1, 2),
            self._labels,
            self._sizes,
        )
        if len(train) < len(sizes):
            labels, sizes = labels.map(_merge), sizes.sum(keepdims=True)
        fixed = (
            None
            if self._idx_test is None
            else as_row_numbers(self._idx_test, "idx_test", len(labels))
        )
        if is_fixed := fixed is not None and fixed.shape[0] > 0:
            labels = restricted(labels, fixed, keep=False)
            sizes = labels.reduce(count_labels, len(sizes))
        twice = option == 2 and not is_fixed and test is train
        _require_room(train, sizes // 2 if twice else sizes, bases, twice)
        if len(bare := np.flatnonzero((train == 0) & expected)):
            warn(f"No training row comes from cluster {', '.join(map(str, bare[:20]))}.")
        counts = [train] if is_fixed else [train, test if option == 2 else sizes - train]
        drawn = split(draw(labels, sizes, counts, as_seed(self._seed)), len(counts))[0]
        samples = list(map(labels.caller.export, drawn))
        if self.verbose:
            tested = (
                self._sizes.sum(keepdims=True) - sizes if len(sizes) == 1 else self._sizes - sizes
            )
            for i, pair in enumerate(zip(train, tested if is_fixed else counts[1], strict=True)):
                print(f"Cluster {i}: {pair[0]} training and {pair[1]} test rows")
        return samples[0], self._idx_test if is_fixed else samples[1]


def _require_room(train: np.ndarray, room: np.ndarray, bases: np.ndarray, twice: bool) -> None:
    if (train > room).any():
        shares = np.where(train > room, room / bases, np.inf)
        worst = int(np.argmin(shares))
        raise ValueError(
            f"Cluster {worst} can give {room[worst]} training rows"
            f"{' and as many test rows' * twice}, not {train[worst]}. The largest percentage that "
            f"works is {math.floor(shares[worst] * 1e6 + 1e-6) / 1e4:g}."
        )
