"""Logarithms without branches or calls, so that they vectorise."""

import numpy as np

from flamefold_kernels.compiling import Array, loop, part
from flamefold_kernels.cpu.mapping import Settings, by_column

_ROOT_HALF = np.float64(0.5**0.5).view(np.int64)
# The logarithm of 2, in a part whose multiples are exact and the rest, and the logarithm of e.
_NATURAL = 0.6931471803691238, 1.9082149292705877e-10, 1.0
_DECIMAL = 0.30102999566361177, 3.694239077158931e-13, 0.4342944819032518
_SINGLE_NATURAL = tuple(np.array([45426 / 2**16, np.log(2) - 45426 / 2**16, 1], np.float32))
_SINGLE_DECIMAL = tuple(
    np.array([19728 / 2**16, np.log10(2) - 19728 / 2**16, _DECIMAL[2]], np.float32)
)
_SINGLE_ROOT_HALF = np.float32(0.5**0.5).view(np.int32)


@part
def _log(x: float, decimal: bool, correction: float) -> float:
    """NaN unless x is positive and finite.

    With x = m × 2ᵉ and s = (m − 1) / (m + 1), ln m = 2 artanh s. `correction` is added to ln x.
    """
    subnormal = x < 2.0**-1000
    bits = np.float64(x * 2.0**100 if subnormal else x).view(np.int64)
    exponent = (bits - _ROOT_HALF) >> 52
    f = np.int64(bits - (exponent << 52)).view(np.float64) - 1
    e, s = np.float64(np.int32(exponent)) - (100.0 if subnormal else 0.0), f / (2 + f)
    z = s * s
    w = z * z
    odd = (((w * (2 / 19) + 2 / 15) * w + 2 / 11) * w + 2 / 7) * w + 2 / 3
    even = (((w * (2 / 21) + 2 / 17) * w + 2 / 13) * w + 2 / 9) * w + 2 / 5
    series = odd * z + even * w
    small = f - (s * (f - series) - correction)
    high, low, factor = _DECIMAL if decimal else _NATURAL
    return e * high + (e * low + small * factor) if 0 < x < np.inf else np.nan


@part
def _single_log(x: np.float32, decimal: bool) -> np.float32:
    """The same in float32, of which a register holds twice as many."""
    single, subnormal = np.float32, x < np.float32(2.0**-120)
    bits = single(x * single(2.0**30) if subnormal else x).view(np.int32)
    exponent = np.int32(bits - _SINGLE_ROOT_HALF) >> 23
    f = np.int32(bits - (exponent << 23)).view(np.float32) - single(1)
    e, s = single(np.int32(exponent - (30 if subnormal else 0))), f / (single(2) + f)
    z = s * s
    series = (((z * single(2 / 9) + single(2 / 7)) * z + single(2 / 5)) * z + single(2 / 3)) * z
    high, low, factor = _SINGLE_DECIMAL if decimal else _SINGLE_NATURAL
    value = e * high + (e * low + (f - s * (f - series)) * factor)
    return value if single(0) < x < single(np.inf) else single(np.nan)


@part
def _plain_log(x: float, _: Settings, decimal: bool) -> float | np.float32:
    return _single_log(x, decimal) if isinstance(x, np.float32) else _log(x, decimal, 0.0)


@part
def _symlog(x: float, settings: Settings, continuous: bool) -> float:
    size, threshold = abs(np.float64(x)), settings[0]
    if continuous:
        ratio = size / threshold
        lost = (ratio - ((1 + ratio) - 1)) / (1 + ratio)  # in rounding 1 + ratio
        return np.copysign(_log(1 + ratio, True, lost), x)
    return _log(size, True, 0.0) * np.copysign(1.0, x) if size > threshold else x


@loop
def logarithm(block: Array, out: Array, decimal: bool) -> bool:
    unused = np.zeros(block.shape[1])
    return by_column(_plain_log, block, out, (unused, unused, unused, unused), decimal)


@loop
def symlog(block: Array, out: Array, threshold: float, continuous: bool) -> bool:
    same = np.full(block.shape[1], threshold)
    return by_column(_symlog, block, out, (same, same, same, same), continuous)
