"""Logarithms without branches or calls, so that they vectorise.

They give NaN for all but the positive normal numbers, and leave subnormal ones to the caller.
"""

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel, inline
from flamefold_kernels.cpu.mapping import Settings, by_column

_ROOT_HALF = np.float64(0.5**0.5).view(np.int64)
# The logarithm of 2, in a part whose multiples are exact and the rest, and the logarithm of e.
_NATURAL = 0.6931471803691238, 1.9082149292705877e-10, 1.0
_DECIMAL = 0.30102999566361177, 3.694239077158931e-13, 0.4342944819032518
# (2 artanh s − 2s) / s³ in powers of s², shortened by Chebyshev economisation up to s² = 0.02944.
_SERIES = (
    0.666666666666667,
    0.3999999999989895,
    0.28571428626199113,
    0.22222211101879027,
    0.18182891314269,
    0.15331654528864494,
    0.14617220101703512,
)

_SINGLE_SERIES = tuple(np.array([0.666666852, 0.399887476, 0.295810951], np.float32))
_SINGLE_NATURAL = tuple(np.array([45426 / 2**16, np.log(2) - 45426 / 2**16, 1], np.float32))
_SINGLE_DECIMAL = tuple(
    np.array([19728 / 2**16, np.log10(2) - 19728 / 2**16, _DECIMAL[2]], np.float32)
)
_SINGLE_ROOT_HALF = np.float32(0.5**0.5).view(np.int32)


@inline
def _log(x: float, decimal: bool, correction: float) -> float:
    """With x = m × 2ᵉ and s = (m − 1) / (m + 1), ln m = 2 artanh s. `correction` adds to ln x."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_HALF) >> 52
    f = np.int64(bits - (exponent << 52)).view(np.float64) - 1
    e, s = np.float64(np.int32(exponent)), f / (2 + f)
    z, c = s * s, _SERIES
    w = z * z
    odd, even = ((w * c[6] + c[4]) * w + c[2]) * w + c[0], (w * c[5] + c[3]) * w + c[1]
    small = f - (s * (f - (odd * z + even * w)) - correction)
    high, low, factor = _DECIMAL if decimal else _NATURAL
    is_normal = np.uint64(bits - 2**52) < np.uint64(2046 * 2**52)
    return e * high + (e * low + small * factor) if is_normal else np.nan


@inline
def _single_log(x: np.float32, decimal: bool) -> np.float32:
    """The same in float32, of which a register holds twice as many."""
    bits = np.float32(x).view(np.int32)
    exponent = np.int32(bits - _SINGLE_ROOT_HALF) >> 23
    f = np.int32(bits - (exponent << 23)).view(np.float32) - np.float32(1)
    e, s = np.float32(np.int32(exponent)), f / (np.float32(2) + f)
    z, c = s * s, _SINGLE_SERIES
    small = f - s * (f - ((z * c[2] + c[1]) * z + c[0]) * z)
    high, low, factor = _SINGLE_DECIMAL if decimal else _SINGLE_NATURAL
    is_normal = np.uint32(bits - 2**23) < np.uint32(254 * 2**23)
    return e * high + (e * low + small * factor) if is_normal else np.float32(np.nan)


@inline
def _plain_log(x: float, _: Settings, decimal: bool) -> float | np.float32:
    return _single_log(x, decimal) if isinstance(x, np.float32) else _log(x, decimal, 0.0)


@inline
def _symlog(x: float, settings: Settings, continuous: bool) -> float:
    size, threshold = abs(np.float64(x)), settings[0]
    if continuous:
        ratio = size / threshold
        lost = (ratio - ((1 + ratio) - 1)) / (1 + ratio)  # in rounding 1 + ratio
        return np.copysign(_log(1 + ratio, True, lost), x)
    return _log(size, True, 0.0) * np.copysign(1.0, x) if size > threshold else x


@cpu_kernel
def logarithm(block: Array, out: Array, decimal: bool) -> bool:
    unused = np.zeros(block.shape[1])
    return by_column(_plain_log, block, out, (unused, unused, unused, unused), decimal)


@cpu_kernel
def symlog(block: Array, out: Array, threshold: float, continuous: bool) -> bool:
    same = np.full(block.shape[1], threshold)
    return by_column(_symlog, block, out, (same, same, same, same), continuous)
