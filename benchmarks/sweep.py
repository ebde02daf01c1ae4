"""Every call, through every interface, on inputs that nothing was tuned on: `make sweep`.

Prints each call's worst case beside its peer, which gets the same input.
Arguments choose calls by part of their name; `--all` also prints every case.
"""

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
from inputs import manifold, size
from pairs import CALLS, ONE_COLUMN

SHAPES = [(10**3, 3), (10**3, 50), (10**3, 500), (10**5, 3), (10**5, 50), (10**5, 500), (10**7, 3)]
INTERFACES = {
    "C order": lambda X: X,
    "Fortran order": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "pandas": pd.DataFrame,
    "Polars": lambda X: pl.DataFrame(np.asfortranarray(X), orient="row"),
    "Dask": lambda X: da.from_array(X, (max(len(X) // 4, 10**5), -1), name=False).persist(),
}
KINDS = {
    "heavy tails": lambda X, rng: X * (1 + rng.pareto(1.5, (len(X), 1))),
    "sorted": lambda X, _: X[np.argsort(X[:, 0])],
    "90% duplicates": lambda X, rng: np.where(rng.random((len(X), 1)) < 0.9, X[0], X),
}


def is_swept(name, rows, width, case):
    """The neighbour searches' peer would take hours on the rest."""
    if name.startswith(("DensityEstimation", "NeighborScorer")):
        return rows * width <= 5 * 10**5 or (
            rows * width <= 5 * 10**6 and case == "C order" and "500" not in name
        )
    return width == 3 or not name.startswith(ONE_COLUMN)


def lazy_parts(result):
    """The Dask arrays that still hold tasks. Dask's own search is slow over a list of borders."""
    if isinstance(result, tuple | list):
        return [lazy for part in result if not isinstance(part, float) for lazy in lazy_parts(part)]
    if not isinstance(result, da.Array):
        return []
    done = len(result.dask.layers) == 1 and all(type(v) is np.ndarray for v in result.dask.values())
    return [] if done else [result]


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


def cases():
    for rows, width in SHAPES:
        X = manifold(rows, width) + 1.5
        X += np.random.default_rng(1).normal(0, 1e-3, X.shape)
        for case, convert in INTERFACES.items():
            yield rows, width, case, convert(X)
        for case, change in KINDS.items() if rows * width < 5 * 10**7 else ():
            yield rows, width, case, change(X, np.random.default_rng(2))
    # Only in float32 do the peers' copies of this much fit in memory.
    X = (manifold(10**7, 50) + 1.5).astype(np.float32)
    X += np.random.default_rng(1).standard_normal(X.shape, np.float32) / 1000
    yield *X.shape, "float32", X


def growth(call):
    """How much the time and the peak memory grow from 2e6 rows to 2e7, both beyond the cache."""
    found = []
    for rows in (2 * 10**6, 2 * 10**7):
        X = manifold(rows, 3) + 1.5
        taken = seconds(call, X, patience=2)
        tracemalloc.start()
        call(X)
        found.append((taken, tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
    return np.divide(*found[::-1])


class Timing(NamedTuple):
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


def time_calls(names, verbose):
    timings = {name: [] for name in names}
    for rows, width, case, X in cases():
        for name in (name for name in names if is_swept(name, rows, width, case)):
            ours, peer = CALLS[name]
            mine, theirs = seconds(ours, X), seconds(peer, X, patience=0.2)
            timings[name].append(timing := Timing(rows, width, case, mine, theirs))
            if verbose:
                print(
                    f"{name}; {timing.where}; {mine * 1e3:.2f} ms; {timing.ratio:.2f}×", flush=True
                )
    return timings


def sweep_calls(names, verbose):
    timings = time_calls(names, verbose)
    print("| Call | Median ratio | Worst ratio | Worst on Dask | Worst at 1e3 rows | Growth |")
    print("|---|---|---|---|---|---|")
    for name, found in timings.items():
        large = [timing for timing in found if timing.rows > 10**3 and timing.case != "Dask"]
        lazy = [timing.ratio for timing in found if timing.rows > 10**3 and timing.case == "Dask"]
        small = [timing for timing in found if timing.rows == 10**3 and timing.case != "Dask"]
        worst, slow = min(large, key=lambda timing: timing.ratio), max(small, key=excess)
        cells = (
            f"`{name}`",
            f"{np.median([timing.ratio for timing in large]):.1f}×",
            f"{worst.ratio:.2f}× ({worst.where})",
            f"{min(lazy):.2f}×",
            f"{slow.ours * 1e3:.3g} ms" + f" (over: {slow.where})" * (excess(slow) > 1),
            "{:.0f}×, {:.0f}×".format(*growth(CALLS[name][0])),
        )
        print(f"| {' | '.join(cells)} |", flush=True)


def excess(timing):
    """A small call may take 2 ms or twice its peer's time, whichever is more."""
    return timing.ours / max(2e-3, 2 * timing.theirs)


def sweep_formats():
    print("\n| The default job | 1e3 × 14 | 1e5 × 14 | 1e6 × 14 |\n|---|---|---|---|")
    for format, suffix in ff.io.FORMATS.items():
        taken = []
        for rows in (10**3, 10**5, 10**6):
            with tempfile.TemporaryDirectory() as folder:
                columns = {f"v{j}": column for j, column in enumerate(manifold(rows, 14).T)}
                ff.io.write(
                    ff.io.Table.from_columns(columns), path := Path(folder, f"X{suffix}"), format
                )
                run = partial(
                    ff.jobs.run, path, Path(folder, "result"), format=format, overwrite=True
                )
                taken.append(min(seconds(lambda _, run=run: run(), None) for _ in range(2)))
        print(f"| {format} |", *(f"{time:.2f} s |" for time in taken))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    wanted = [word for word in sys.argv[1:] if word != "--all"]
    sweep_calls(
        [name for name in CALLS if not wanted or any(w in name for w in wanted)],
        "--all" in sys.argv,
    )
    if not wanted:
        sweep_formats()
