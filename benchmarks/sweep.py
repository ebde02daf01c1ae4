"""Every call, through every interface, on inputs that nothing was tuned on: `make sweep`.

Prints each call's worst case beside its peer, which gets the same input.
Arguments choose calls by part of their name, or "job"; `--all` also prints every case.
"""

import shutil
import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple

import dask
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl

import flamefold as ff
from by_hand import FILES, by_hand
from inputs import manifold, size
from pairs import CALLS, GAS, MOST_ROWS, ONE_COLUMN

SHAPES = [(10**3, 3), (10**3, 50), (10**3, 500), (10**5, 3), (10**5, 50), (10**5, 500), (10**7, 3)]
INTERFACES = {
    "C order": lambda X: X,
    "Fortran order": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "pandas": pd.DataFrame,
    "Polars": lambda X: pl.DataFrame(np.asfortranarray(X), orient="row"),
    "Dask": lambda X: da.from_array(X, (max(len(X) // 4, 10**5), -1), name=False).persist(),
}
SUMMING = ("PCA", "PrincipalComponents", "karhunen_loeve", "mahalanobis", "outlier_detection")
KINDS = {
    "heavy tails": lambda X, rng: X * (1 + rng.pareto(1.5, (len(X), 1))),
    "sorted": lambda X, _: X[np.argsort(X[:, 0])],
    "90% duplicates": lambda X, rng: np.where(rng.random((len(X), 1)) < 0.9, X[0], X),
}


def is_swept(name, rows, width, case):
    """The peers of the neighbour searches, the plots, `screen` and `VQPCA` are too slow."""
    if rows > MOST_ROWS.get(name, rows):
        return False
    slow = name.startswith(("DensityEstimation", "NeighborScorer", "plot", "screen", "VQPCA"))
    if slow and rows * width > 5 * 10**5 and (case != "C order" or "500" in name):
        return False
    if name == "mixture_fraction":
        return width <= GAS.n_species
    return width == 3 or not name.startswith(ONE_COLUMN)


def lazy_parts(result):
    """The Dask arrays in a result. Dask's own search is slow over a list of borders."""
    if isinstance(result, tuple | list):
        return [lazy for part in result if not isinstance(part, float) for lazy in lazy_parts(part)]
    return [result] if isinstance(result, da.Array) else []


def seconds(call, X, patience=np.inf):
    """The best round. The first may compile, so there are more unless it tried the patience."""
    times = []
    while not times or (
        times[0] < patience and (sum(times[1:]) < 0.01 or (len(times) < 4 and sum(times) < 2))
    ):
        start = time.perf_counter()
        result = call(X)
        if isinstance(X, da.Array):
            dask.persist(*lazy_parts(result))
        times.append(time.perf_counter() - start)
    return min(times)


def noisy_manifold(rows, width):
    return manifold(rows, width) + np.random.default_rng(1).normal(1.5, 1e-3, (rows, width))


def cases():
    for rows, width in SHAPES:
        X = noisy_manifold(rows, width)
        for case, convert in INTERFACES.items():
            yield rows, width, case, convert(X)
        for case, change in KINDS.items() if rows * width < 5 * 10**7 else ():
            yield rows, width, case, change(X, np.random.default_rng(2))
    # Only in float32 do the peers' copies of this much fit in memory.
    X = (manifold(10**7, 50) + 1.5).astype(np.float32)
    X += np.random.default_rng(1).standard_normal(X.shape, np.float32) / 1000
    yield *X.shape, "float32", X


def growth(name):
    """How much the time and the peak memory grow from 2e6 rows to 2e7, both beyond the cache.

    A call in `MOST_ROWS` goes from 2e4 rows to 2e5.
    """
    call, most, found = CALLS[name][0], 2 * MOST_ROWS.get(name, 10**7), []
    for rows in (most // 10, most):
        X = manifold(rows, 3) + 1.5
        taken = seconds(call, X, patience=5)
        tracemalloc.start()
        call(X)
        found.append((taken, tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
    return np.divide(*found[::-1])


class Timing(NamedTuple):
    name: str
    rows: int
    width: int
    case: str
    ours: float
    theirs: float

    @property
    def ratio(self):
        return self.theirs / self.ours

    @property
    def where(self):
        return f"{size(self.rows, self.width)}, {self.case}"

    @property
    def excess(self):
        """Over 1 is too slow.

        Input checks and float64 sums cost a little. So a call may trail its peer by 2 ms, or by
        20 ms on a Dask array, and a table transformation may take 1.5 times as long as Polars.
        """
        allowed = self.theirs + (20e-3 if self.case == "Dask" else 2e-3)
        if self.case == "Polars" and self.name in ff.tables.__all__:
            allowed = max(allowed, 1.5 * self.theirs)
        return self.ours / allowed

    def __str__(self):
        return f"{self.where}; {self.ours * 1e3:.3f} ms; {self.ratio:.2f}×"


def race(ours, peer, X):
    """Both times. A loss is timed again after a pause, in which BLAS's threads stop spinning."""
    mine, theirs = seconds(ours, X), seconds(peer, X, patience=0.2)
    for _ in range(2):
        if mine > theirs:
            time.sleep(0.2)
            mine, theirs = min(mine, seconds(ours, X)), min(theirs, seconds(peer, X))
    return mine, theirs


def race_call(name, X):
    """A peer that would sum float32 in float32 is timed on float64, as flamefold sums in that."""
    ours, peer = CALLS[name]
    if name.startswith(SUMMING) and isinstance(X, np.ndarray) and X.dtype == np.float32:
        doubles = X.astype(np.float64)
        return race(ours, lambda _: peer(doubles), X)
    return race(ours, peer, X)


def time_calls(names, verbose):
    timings = {name: [] for name in names}
    for rows, width, case, X in cases():
        for name in (name for name in names if is_swept(name, rows, width, case)):
            timings[name].append(timing := Timing(name, rows, width, case, *race_call(name, X)))
            if verbose:
                print(f"{name}; {timing}", flush=True)
    return timings


def sweep_calls(names, verbose):
    timings = time_calls(names, verbose)
    print("| Call | Median ratio | Worst ratio | Worst on Dask | Worst at 1e3 rows | Growth |")
    print("|---|---|---|---|---|---|")
    for name, found in timings.items():
        large = [timing for timing in found if timing.rows > 10**3 and timing.case != "Dask"]
        lazy = [timing.ratio for timing in found if timing.rows > 10**3 and timing.case == "Dask"]
        small = [timing for timing in found if timing.rows == 10**3]
        worst, slow = (max(some, key=lambda timing: timing.excess) for some in (large, small))
        cells = (
            f"`{name}`",
            f"{np.median([timing.ratio for timing in large]):.1f}×",
            f"{worst.ratio:.2f}× ({worst.where})",
            f"{min(lazy):.2f}×",
            f"{slow.ours * 1e3:.3g} ms" + f" (over: {slow.where})" * (slow.excess > 1),
            "{:.0f}×, {:.0f}×".format(*growth(name)),
        )
        print(f"| {' | '.join(cells)} |", flush=True)
    every = [(name, timing) for name, found in timings.items() for timing in found]
    missed = [f"{name}; {timing}" for name, timing in every if timing.excess > 1]
    print(f"\nToo slow in {len(missed)} of {len(every):,} cases:", *missed, sep="\n")


def race_job(frame, format):
    (read, write), suffix = FILES[format], ff.io.FORMATS[format]
    with tempfile.TemporaryDirectory() as folder:
        write(frame, path := Path(folder, f"X{suffix}"))
        result = Path(folder, "result")

        def afresh(job):
            return lambda _: (shutil.rmtree(result, ignore_errors=True), job())

        ours = partial(ff.jobs.run, path, result, format=format)
        return race(afresh(ours), afresh(lambda: by_hand(read(path), result, format)), None)


def sweep_jobs():
    print("\n| The default job |", *(f"{format} |" for format in FILES))
    print("|---" * (len(FILES) + 1) + "|")
    for rows, width in SHAPES:
        frame = pd.DataFrame(noisy_manifold(rows, width)).add_prefix("v")
        times = (race_job(frame, format) for format in FILES)
        cells = (f"{mine:.2f} s, {theirs / mine:.1f}× |" for mine, theirs in times)
        print(f"| {size(rows, width)} |", *cells, flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    wanted = [word for word in sys.argv[1:] if word != "--all"]
    if names := [name for name in CALLS if not wanted or any(word in name for word in wanted)]:
        sweep_calls(names, "--all" in sys.argv)
    if not wanted or "job" in wanted:
        sweep_jobs()
