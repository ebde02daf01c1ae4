"""The stages of the fast Gauss transform, which `gauss` describes."""

import math
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flamefold._engine import Array, Kernel, device_of, namespace
from flamefold._engine.devices import aligned

TERMS = 16  # With cells at most WIDEST bandwidths wide, these leave a relative error under 1e-12.
WIDEST = 0.4
CUTOFF = 10  # Bandwidths; the kernel is 2e-22 there.

_cell_moments, _translate, evaluate = map(Kernel, ("cell_moments", "translate", "evaluate"))


def cells_of(x: Array, per_unit: float) -> Array:
    xp = namespace(x)
    return xp.round(xp.astype(x, xp.float64, copy=False) * per_unit)


def translations(ratio: float) -> np.ndarray:
    """For each gap between cells `ratio` bandwidths wide, the map from moments to coefficients."""
    reach = math.ceil(CUTOFF / ratio) + 1
    gap = np.arange(-reach, reach + 1) * ratio
    derivatives = np.empty((2 * TERMS - 1, len(gap)))
    derivatives[0] = np.exp(-0.5 * gap**2)
    derivatives[1] = -gap * derivatives[0]
    for order in range(1, 2 * TERMS - 2):
        derivatives[order + 1] = -gap * derivatives[order] - order * derivatives[order - 1]
    term = np.arange(TERMS)
    factor = ratio**term / np.cumprod(np.maximum(term, 1.0))
    signed = np.outer((-1.0) ** term * factor, factor)
    hankel = sliding_window_view(derivatives.T.copy(), TERMS, axis=1)
    return np.multiply(hankel, signed, out=aligned(hankel.shape))


def moments_of(x: Array, per_unit: float, cells: Array, anchor: float) -> Array:
    xp = namespace(x)
    moments = xp.zeros((cells.shape[0], TERMS), dtype=xp.float64, device=x.device)
    _cell_moments(x, moments, per_unit, cells, anchor)
    return moments


def polynomials(moments: Array, cells: Array, operators: np.ndarray) -> Array:
    device, count = device_of(moments), cells.shape[0]
    taylor = device.xp.zeros_like(moments)
    stretch = device.block_rows(count, TERMS * len(operators), TERMS * operators.size)
    spans = [(first, min(first + stretch, count)) for first in range(0, count, stretch)]
    for _ in device.each(partial(_translate, moments, taylor, cells, operators), spans):
        pass
    return taylor
