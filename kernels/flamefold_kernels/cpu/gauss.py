"""The three stages of the fast Gauss transform: moments, translation, evaluation.

A value x lies in the cell `rint(x × per_unit)`. `cells` lists, in order, the cells that have a slot
in the tables; the cell numbered c usually has the slot `c − anchor`, which saves the search.
"""

import math

import numpy as np

from flamefold_kernels.compiling import Array, loop, part
from flamefold_kernels.cpu.memory import aligned_zeros, load, store
from flamefold_kernels.cpu.simd import LANES, Vector, fma, series, splat, where

TERMS = 16
_BITS = np.array([[term >> bit & 1 for term in range(TERMS)] for bit in range(4)], np.float64)
_WHOLE = 1.5 * 2.0**52
_RUN = 1024  # Values summed before their sum is put aside, which bounds the round-off.


@part
def locate(
    value: float, per_unit: float, cells: Array, anchor: float, hint: int
) -> tuple[int, float]:
    """A value's slot, and its offset from the middle of the cell in cell widths."""
    position = np.float64(value) * per_unit
    cell = (position + _WHOLE) - _WHOLE  # This rounds as `rint` does, which CUDA lacks.
    guess = np.uint64(np.int64(cell - anchor)) if abs(position) < 2.0**51 else np.uint64(len(cells))
    if guess < np.uint64(len(cells)) and cells[guess] == cell:
        return int(np.int64(guess)), position - cell
    whole = math.copysign(2.0**52, position)  # The same for any size.
    cell = (position + whole) - whole if abs(position) < 2.0**52 else position
    low, high = 0, len(cells) - 1
    if cells[hint] <= cell <= cells[min(hint + 1, high)]:
        low, high = hint, min(hint + 1, high)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if cells[middle] < cell else (low, middle)
    return low, position - cell


@part
def _powers(x: float, first: int) -> Vector:
    """x to the power of `first`, `first + 1` and so on."""
    x2 = x * x
    x4 = x2 * x2
    low = where(load(_BITS, (0, first)), x, 1.0) * where(load(_BITS, (1, first)), x2, 1.0)
    high = where(load(_BITS, (2, first)), x4, 1.0) * where(load(_BITS, (3, first)), x4 * x4, 1.0)
    return low * high


@loop
def cell_moments(x: Array, moments: Array, per_unit: float, cells: Array, anchor: float) -> None:
    """Add each value's offset to the powers 0 to 15 to its cell's row of `moments`."""
    recent, slot = aligned_zeros(len(cells), TERMS), 0
    for row in range(len(x)):
        slot, offset = locate(x[row], per_unit, cells, anchor, slot)
        full = recent[slot, 0] == _RUN
        for first in range(0, TERMS, LANES):
            sums = load(recent, (slot, first)) + _powers(offset, first)
            if full:
                store(moments, (slot, first), load(moments, (slot, first)) + sums)
                sums = splat(0.0)
            store(recent, (slot, first), sums)
    for slot in range(len(cells)):
        for term in range(TERMS):
            moments[slot, term] += recent[slot, term]


@loop
def translate(
    moments: Array, taylor: Array, cells: Array, operators: Array, slots: tuple[int, int]
) -> None:
    """Give the occupied cells in a range of slots the Taylor polynomial of the kernels in reach.

    `operators[reach + gap]` turns the moments of the cell that lies `gap` below into coefficients.
    """
    reach = len(operators) // 2
    nearest = max(slots[0] - reach, 0)
    for slot in range(slots[0], slots[1]):
        while cells[slot] - cells[nearest] > reach:
            nearest += 1
        for first in range(0, TERMS if moments[slot, 0] else 0, LANES):
            coefficients, source = splat(0.0), nearest
            while source < len(cells) and cells[source] - cells[slot] <= reach:
                if moments[source, 0]:
                    gap, share = int(cells[slot] - cells[source]) + reach, splat(0.0)
                    for term in range(TERMS):
                        share = fma(
                            load(operators, (gap, term, first)), moments[source, term], share
                        )
                    coefficients = coefficients + share
                source += 1
            store(taylor, (slot, first), coefficients)


@loop
def evaluate(
    x: Array, out: Array, taylor: Array, per_unit: float, cells: Array, anchor: float
) -> None:
    """Write each value's kernel sum."""
    slot = 0
    for row in range(len(x)):
        slot, offset = locate(x[row], per_unit, cells, anchor, slot)
        value = series(load(taylor, (slot, TERMS - LANES)), offset)
        if LANES < TERMS:
            value = value * offset**LANES + series(load(taylor, (slot, 0)), offset)
        out[row] = value
