"""Random draws that are the same for any blocks and any back end.

Each row gets a key that is a hash of the seed and of the row's number. A uniform sample of a group
is then the group's rows with the smallest keys.
"""

import functools

import numpy as np

from flamefold._engine import (
    FIRST_ROW,
    Array,
    Rows,
    accelerated,
    count_labels,
    device_of,
    integer,
    namespace,
    to_device,
    to_host,
)

KEYS = 2**62  # Keys run from 0 up to this.


def as_seed(seed: int | None, name: str = "random_seed") -> int:
    """A seed that NumPy takes, or a fresh one for None. A negative one counts down from 2⁶⁴."""
    if seed is None:
        return int(np.random.SeedSequence().generate_state(1, np.uint64)[0])
    seed = integer(name, seed)
    return seed % 2**64 if seed < 0 else seed


@accelerated(cpu="split_mix")
def split_mix(out: Array, first_row: int, state: np.uint64) -> None:
    """Fill a vector with the top 62 bits of SplitMix64's values, from a row's number on."""
    xp = namespace(out)
    keys = xp.arange(first_row, first_row + out.shape[0], dtype=xp.uint64, device=out.device)
    keys *= 0x9E3779B97F4A7C15
    keys += int(state)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> shift
        keys *= factor
    keys ^= keys >> 31
    keys >>= 2
    out[...] = xp.astype(keys, xp.int64)


@functools.lru_cache
def _state_of(seed: int) -> np.uint64:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]


def _write_keys(block: Array, out: Array, first_row: int, seed: int) -> None:
    split_mix(out, first_row, _state_of(seed))


def row_keys(block: Array, first_row: int, seed: int) -> Array:
    """An int64 for each row, uniform from 0 to `KEYS`."""
    xp = namespace(block)
    keys = xp.empty(block.shape[0], dtype=xp.int64, device=block.device)
    _write_keys(block, keys, first_row, seed)
    return keys


def shuffled(x: Array, count: int, seed: int) -> Array:
    """So many values of a vector, in the order of their keys.

    `sort` is quicker than `argsort`, so a row's number takes the place of its key's lowest bits.
    """
    xp, bits = namespace(x), (x.shape[0] - 1).bit_length()
    keys = row_keys(x, 0, seed)
    keys &= -(2**bits)
    keys |= xp.arange(x.shape[0], dtype=xp.int64, device=x.device)
    smallest = device_of(x).partition(keys, count - 1)[:count]
    return xp.take(x, xp.sort(smallest, stable=False) & 2**bits - 1)


@accelerated(cpu="first_limit_over")
def first_limit_over(labels: Array, out: Array, keys: Array, limits: np.ndarray) -> np.ndarray:
    """Write which of its group's limits, which ascend, is the first over each key, or −1 for none.

    Returns how many keys of each group are under its first limit.
    """
    xp = namespace(labels)
    out[...] = -1
    for number in reversed(range(len(limits))):
        limit = to_device(np.append(limits[number], 0), like=labels)  # The last serves label −1.
        out[keys < xp.take(limit, labels)] = number
    return count_labels(xp.where(out == 0, labels, -1), limits.shape[1])


def _near(labels: Array, keys: Array, window: np.ndarray) -> list[tuple[np.ndarray, ...]]:
    """How many keys of each group are under its window, and the labels and keys within it."""
    xp = namespace(labels)
    sides = xp.empty(labels.shape, dtype=xp.int8, device=labels.device)
    counts = first_limit_over(labels, sides, keys, window)
    places = xp.nonzero(sides == 1)[0]
    return [(counts, to_host(xp.take(labels, places)), to_host(xp.take(keys, places)))]


def _limits(labels: Rows, keys: Rows, sizes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each group, the key under which exactly the wanted number of its rows lie.

    Keys are uniform, so that key is known to within a narrow window, which one pass then sorts.
    """
    limits = np.where(wanted < sizes, 0, KEYS)
    unknown, share = (wanted > 0) & (wanted < sizes), wanted / np.maximum(sizes, 1)
    margin = 3 / np.sqrt(np.maximum(sizes, 1))  # at least six standard deviations
    while unknown.any():
        window = np.clip([share - margin, share + margin], 0, 1) * KEYS * unknown
        parts = labels.reduce(_near, keys, window.astype(np.int64), overhead=len(sizes))
        counts, near_labels, near_keys = zip(*parts, strict=True)
        groups, found = np.concatenate(near_labels), np.concatenate(near_keys)
        caught, rank = np.bincount(groups, minlength=len(sizes)), wanted - sum(counts)
        hit = unknown & (rank >= 0) & (rank < caught)
        limits[hit] = found[np.lexsort((found, groups))][(np.cumsum(caught) - caught + rank)[hit]]
        unknown, margin = unknown & ~hit, margin * 4
    return limits


def draw(labels: Rows, sizes: np.ndarray, counts: list[np.ndarray], seed: int) -> Rows:
    """Draw disjoint samples, the i-th with `counts[i][g]` of the `sizes[g]` rows labelled g.

    Returns each row's sample, or −1 for none. Rows labelled −1 are never drawn.
    """
    keys = labels.map(_write_keys, FIRST_ROW, seed)
    limits = [_limits(labels, keys, sizes, wanted) for wanted in np.cumsum(counts, axis=0)]
    return labels.map(first_limit_over, keys, np.array(limits), dtype=np.int8, overhead=len(sizes))
