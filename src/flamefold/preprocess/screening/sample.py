"""A sample of the distinct rows that depends neither on their order nor on the columns' units."""

import numpy as np

from flamefold._engine import Array, Rows, accelerated, namespace, to_device, to_host

KEYS = 2**31
SCRAMBLE = 2654435761  # odd, so that multiplying by it permutes the keys
RESOLUTION = 2**24  # Rows whose fingerprints are closer than one over this count as one.
FEW_ROWS = 1024  # A block hands over so many as they are.
AWKWARD = 0.7390851332151607  # Round numbers times this are not near a power of two.


@accelerated(cpu="finite_magnitudes")
def _finite_magnitudes(block: Array) -> np.ndarray:
    xp = namespace(block)
    largest = xp.max(xp.where(xp.isfinite(block), xp.abs(block), 0.0), axis=0)
    return to_host(largest).astype(np.float64)


def _magnitudes(block: Array) -> list[np.ndarray]:
    return [_finite_magnitudes(block)]


def finite_magnitudes(rows: Rows) -> np.ndarray:
    """The largest finite absolute value of each column."""
    return np.max(rows.reduce(_magnitudes), axis=0)


@accelerated(cpu="fingerprints")
def _fingerprints(block: Array, out: Array, factors: np.ndarray) -> None:
    """The sum of each row's mantissas, in which a small value counts as much as a large one."""
    xp = namespace(block)
    sizes = xp.abs(xp.astype(block, xp.float64) * to_device(factors, like=block))
    sizes = xp.where((sizes > 1e-300) & xp.isfinite(sizes), sizes, 1.0)
    out[...] = xp.sum(sizes / 2.0 ** xp.floor(xp.log2(sizes)), axis=1)


def _first_of_each(keys: np.ndarray, prints: np.ndarray, size: int) -> np.ndarray:
    """The places of the smallest keys. Of rows with one key, the least fingerprint stands."""
    order = np.lexsort((prints, keys))
    return order[np.diff(keys[order], prepend=-1) > 0][:size]


def _sample_block(
    block: Array, factors: np.ndarray, limit: int, size: int
) -> list[tuple[np.ndarray, ...]]:
    xp = namespace(block)
    prints = xp.empty(block.shape[0], dtype=xp.float64, device=block.device)
    _fingerprints(block, prints, factors)
    keys = xp.astype(prints * RESOLUTION + 0.5, xp.int64)
    keys &= KEYS - 1
    keys *= SCRAMBLE
    keys &= KEYS - 1
    places = xp.nonzero(keys < limit)[0]
    keys, prints = (to_host(xp.take(values, places)) for values in (keys, prints))
    if len(keys) > FEW_ROWS:  # They may be all of the block's, or copies of one.
        kept = _first_of_each(keys, prints, size)
        keys, prints = keys[kept], prints[kept]
        places = xp.take(places, to_device(kept, like=block))
    return [(keys, prints, to_host(xp.take(block, places, axis=0)))]


def distinct_sample(rows: Rows, magnitudes: np.ndarray, size: int) -> np.ndarray:
    """Up to `size` distinct rows, shuffled: those with the smallest hashes of their values."""
    factors = AWKWARD / np.maximum(np.frexp(magnitudes)[0], 0.5)
    share = 1.1 * size / len(rows)
    while True:
        parts = rows.reduce(_sample_block, factors, int(min(share, 1) * KEYS), size)
        keys, prints, sample = map(np.concatenate, zip(*parts, strict=True))
        kept = _first_of_each(keys, prints, size)
        if len(kept) == size or share >= 1:
            return sample[kept].astype(np.float64)
        share *= 1.1 * size / max(len(kept), 1)  # Many rows are duplicates.
