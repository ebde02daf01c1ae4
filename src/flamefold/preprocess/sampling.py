"""Splitting rows into training and test data."""

from collections.abc import Mapping
from typing import Annotated, NamedTuple

import numpy as np

from flamefold._core.options import Seed, one_of, whole
from flamefold._core.results import brief_repr
from flamefold._engine import (
    Array,
    ArrayLike,
    Rows,
    as_integers,
    count_labels,
    dispatched,
    integer,
    split,
)
from flamefold._summaries.draws import as_seed, draw, row_keys
from flamefold._summaries.labels import as_row_numbers, label_counts, relabel, restricted
from flamefold.preprocess.quotas import (
    as_share,
    level_out,
    part_of,
    require_room,
    warn_of_unsampled,
)

TestSelection = Annotated[int, whole(1, 2)]


def _one_cluster(labels: Array, out: Array) -> None:
    out[...] = 0


class _Pool(NamedTuple):
    """The rows that can be drawn; fixed test rows are labelled −1."""

    labels: Rows
    sizes: np.ndarray
    full: np.ndarray  # the clusters' sizes with those rows

    @property
    def has_fixed_test(self) -> bool:
        return bool((self.sizes < self.full).any())


class DataSampler:
    """Draws training and test rows, uniformly and without replacement, from each cluster.

    Each method returns the sorted row numbers `(idx_train, idx_test)`. With
    `test_selection_option=1` the test rows are all the others; with 2 they are a second draw.

    Args:
        idx: Each row's cluster. The labels are renumbered as by `degrade_clusters`.
        idx_test: Row numbers, or a mask, of test data that is fixed and never trained on.
        random_seed: The same seed gives the same rows on every back end.
        verbose: Print how many rows each cluster gives.

    All four can be set later.
    """

    @dispatched
    def __init__(
        self,
        idx: ArrayLike,
        idx_test: ArrayLike | None = None,
        random_seed: Seed = None,
        verbose: bool = False,
    ) -> None:
        self._idx_test: ArrayLike | None = None
        self.idx, self.idx_test = idx, idx_test
        self.random_seed, self.verbose = random_seed, verbose

    def __repr__(self) -> str:
        sizes = self._sizes.tolist()
        return brief_repr(self, populations=sizes, idx_test=self._idx_test, random_seed=self._seed)

    @property
    @dispatched
    def idx(self) -> Array:
        """A copy of the renumbered labels."""
        clusters = np.arange(len(self._sizes))
        return relabel(self._labels, clusters, clusters).result()

    @idx.setter
    @dispatched
    def idx(self, idx: ArrayLike) -> None:
        labels = as_integers(idx, "idx")
        found = label_counts(labels)
        if self._idx_test is not None:
            as_row_numbers(self._idx_test, "idx_test", len(labels))
        self._labels = relabel(labels, found.values, np.arange(len(found))).at_home()
        self._sizes = found.counts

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
        self._seed = None if seed is None else integer("random_seed", seed)

    @dispatched
    def number(self, perc: float, test_selection_option: TestSelection = 1) -> tuple[Array, Array]:
        """The same number of rows from each cluster, `perc` percent of all rows in total.

        Option 2 tests on as many rows of each cluster as the smallest cluster has left.
        """
        pool, clusters = self._pool(), len(self._sizes)
        train = np.full(clusters, self._total(perc) // clusters)
        require_room(train, pool.sizes, len(self._labels) / clusters)
        warn_of_unsampled(train, perc > 0)
        test = np.full(clusters, pool.sizes.min() - train[0])
        return self._draw(pool, train, test if test_selection_option == 2 else None)

    @dispatched
    def percentage(
        self, perc: float, test_selection_option: TestSelection = 1
    ) -> tuple[Array, Array]:
        """`perc` percent of each cluster. Option 2 tests on as many again."""
        share = as_share(perc)
        train = np.array([part_of(size, share) for size in self._sizes.tolist()])
        return self._draw_shares(self._pool(), train, test_selection_option, perc > 0)

    @dispatched
    def manual(
        self,
        sampling_dictionary: Mapping[int, float],
        sampling_type: Annotated[str, one_of("percentage", "number")] = "percentage",
        test_selection_option: TestSelection = 1,
    ) -> tuple[Array, Array]:
        """A "percentage" or a "number" of its own for each cluster. Option 2 does it twice."""
        by_number = sampling_type == "number"
        clusters = range(len(self._sizes))
        if not isinstance(sampling_dictionary, Mapping) or {*sampling_dictionary} != {*clusters}:
            raise ValueError(
                f"sampling_dictionary must have one key for each cluster from 0 to {clusters[-1]}."
            )
        asked, name = [sampling_dictionary[i] for i in clusters], "A value of sampling_dictionary"
        train = [
            integer(name, value, 0, 2**62) if by_number else part_of(size, as_share(value, name))
            for size, value in zip(self._sizes, asked, strict=True)
        ]
        expected = np.array(asked) > 0
        return self._draw_shares(self._pool(), np.array(train), test_selection_option, expected)

    @dispatched
    def random(self, perc: float, test_selection_option: TestSelection = 1) -> tuple[Array, Array]:
        """`perc` percent of all rows, whatever their clusters. Option 2 tests on as many again."""
        train = np.array([self._total(perc)])
        return self._draw_shares(self._pool(merged=True), train, test_selection_option, perc > 0)

    def balanced(self, perc: float) -> tuple[Array, Array]:
        """Like `number`, but a small cluster gives all it has and the others make up the rest."""
        pool, wanted = self._pool(), self._total(perc)
        require_room(wanted, pool.sizes.sum(), len(self._labels))
        warn_of_unsampled(train := level_out(wanted, pool.sizes), perc > 0)
        return self._draw(pool, train)

    def groups(self, perc: float) -> tuple[Array, Array]:
        """Whole clusters, such as flames or snapshots, with about `perc` percent of the rows.

        Neighbouring rows of one flame are nearly equal, so a split by rows tests on what it trained
        on. Here no cluster is on both sides, and neither side is empty.
        """
        pool, wanted = self._pool(), self._total(perc)
        whole = np.flatnonzero(pool.sizes == pool.full)  # Those with a fixed test row are out.
        most = min(len(whole), len(pool.sizes) - 1)
        if most == 0:
            raise ValueError("idx must have one cluster to train on and another to test on.")
        order = whole[np.argsort(row_keys(whole, 0, as_seed(self._seed)))][:most]
        chosen = order[: np.argmin(np.abs(np.cumsum(pool.sizes[order]) - wanted)) + 1]
        return self._draw(
            pool, np.where(np.isin(np.arange(len(pool.sizes)), chosen), pool.sizes, 0)
        )

    def _total(self, perc: float) -> int:
        return part_of(len(self._labels), as_share(perc))

    @dispatched
    def _pool(self, merged: bool = False) -> _Pool:
        labels, full = self._labels.resident(), self._sizes
        if merged:
            labels, full = labels.map(_one_cluster), full.sum(keepdims=True)
        fixed = as_row_numbers(
            [] if self._idx_test is None else self._idx_test, "idx_test", len(labels)
        )
        if not fixed.shape[0]:
            return _Pool(labels, full, full)
        labels = restricted(labels, fixed, keep=False)
        return _Pool(labels, labels.reduce(count_labels, len(full)), full)

    def _draw_shares(
        self, pool: _Pool, train: np.ndarray, option: int, expected: ArrayLike
    ) -> tuple[Array, Array]:
        twice = option == 2 and not pool.has_fixed_test
        require_room(train, pool.sizes, pool.full, twice)
        warn_of_unsampled(train, expected)
        return self._draw(pool, train, train if twice else None)

    @dispatched
    def _draw(
        self, pool: _Pool, train: np.ndarray, test: np.ndarray | None = None
    ) -> tuple[Array, Array]:
        """So many rows of each cluster; without `test`, the test rows are all the others."""
        test = pool.sizes - train if test is None else test
        counts = [train] if pool.has_fixed_test else [train, test]
        drawn = split(draw(pool.labels, pool.sizes, counts, as_seed(self._seed)), len(counts))[0]
        samples = list(map(pool.labels.caller.export, drawn))
        if pool.has_fixed_test:
            test, samples = pool.full - pool.sizes, [*samples, self._idx_test]
        if self.verbose:
            for i in range(len(train)):
                print(f"Cluster {i}: {train[i]} training and {test[i]} test rows")
        return samples[0], samples[1]
