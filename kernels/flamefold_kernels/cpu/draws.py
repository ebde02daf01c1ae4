"""Random keys that depend on a row's number alone."""

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel


@cpu_kernel
def split_mix(out: Array, first_row: int, state: np.uint64) -> None:
    """Fill a vector with the top 62 bits of SplitMix64's values, from a row's number on."""
    for row in range(len(out)):
        key = np.uint64(first_row + row) * np.uint64(0x9E3779B97F4A7C15) + state
        key = (key ^ key >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        key = (key ^ key >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        out[row] = (key ^ key >> np.uint64(31)) >> np.uint64(2)


@cpu_kernel
def first_limit_over(labels: Array, out: Array, keys: Array, limits: Array) -> Array:
    """Write which of its group's limits is the first over each key, or −1 for none.

    Returns how many keys of each group are under its first limit.
    """
    under_first = np.zeros(limits.shape[1], np.int64)
    for row in range(len(labels)):
        group, passed = labels[row], 0
        if group < 0:
            out[row] = -1
            continue
        for limit in limits[:, group]:
            passed += keys[row] >= limit
        out[row] = passed if passed < len(limits) else -1
        under_first[group] += passed == 0
    return under_first
