"""Random draws that are the same for any blocks and any back end.

Each row gets a key that is a hash of the seed and of the row's number. A uniform sample of a group
is then the group's rows with the smallest keys.
"""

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


def _write_keys(block: Array, out: Array, first_row: int, seed: int) -> None:
    split_mix(out, first_row, np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])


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


def _by_label(labels: Array, values: np.ndarray) -> Array:
    """Each row's group's value, and 0 for a row labelled −1."""
    return namespace(labels).take(to_device(np.append(values, 0), like=labels), labels)


def _near(
    labels: Array, keys: Array, low: np.ndarray, high: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """How many keys of each group are under `low`, and the labels and keys from there to `high`."""
    xp, under = namespace(labels), keys < _by_label(labels, low)
    places = xp.nonzero((keys < _by_label(labels, high)) & ~under)[0]
    counts = count_labels((labels + 1) * xp.astype(under, xp.int64) - 1, len(low))
    return [(counts, to_host(xp.take(labels, places)), to_host(xp.take(keys, places)))]


def _limits(labels: Rows, keys: Rows, sizes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each group, the key under which exactly the wanted number of its rows lie.

    Keys are uniform, so that key is known to within a narrow window, which one pass then sorts.
    """
    limits = np.where(wanted < sizes, 0, KEYS)
    unknown, share = (wanted > 0) & (wanted < sizes), wanted / np.maximum(sizes, 1)
    margin = 3 / np.sqrt(np.maximum(sizes, 1))  # at least six standard deviations
    while unknown.any():
        low, high = (
            (np.clip(share + side * margin, 0, 1) * KEYS * unknown).astype(np.int64)
            for side in (-1, 1)
        )
        counts, near_labels, near_keys = zip(
            *labels.reduce(_near, keys, low, high, overhead=len(sizes)), strict=True
        )
        groups, found = np.concatenate(near_labels), np.concatenate(near_keys)
        caught, rank = np.bincount(groups, minlength=len(sizes)), wanted - sum(counts)
        hit = unknown & (rank >= 0) & (rank < caught)
        limits[hit] = found[np.lexsort((found, groups))][(np.cumsum(caught) - caught + rank)[hit]]
        unknown, margin = unknown & ~hit, margin * 4
    return limits


def _part(labels: Array, out: Array, keys: Array, limits: list[np.ndarray]) -> None:
    xp = namespace(labels)
    out[...] = -1
    for limit in limits:
        out += xp.astype(keys < _by_label(labels, limit), xp.int8)
    out[...] = xp.where(out < 0, out, len(limits) - 1 - out)


def draw(labels: Rows, sizes: np.ndarray, counts: list[np.ndarray], seed: int) -> Rows:
    """Draw disjoint samples, the i-th with `counts[i][g]` of the `sizes[g]` rows labelled g.

    Returns each row's sample, or −1 for none. Rows labelled −1 are never drawn.
    """
    keys = labels.map(_write_keys, FIRST_ROW, seed)
    limits = [_limits(labels, keys, sizes, wanted) for wanted in np.cumsum(counts, axis=0)]
    return labels.map(_part, keys, limits, dtype=np.int8)
