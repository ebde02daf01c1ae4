"""The three stages of the fast Gauss transform: moments, translation, evaluation.

A value x lies in the cell `rint(x × per_unit)`. `cells` lists, in order, the cells that have a slot
in the tables; the cell numbered c usually has the slot `c − anchor`, which saves the search.
"""

import math

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel, inline
from flamefold_kernels.cpu.memory import aligned_zeros, load, prefetch, store
from flamefold_kernels.cpu.simd import LANES, fma, powers, series, splat

TERMS = 16
_WHOLE = 1.5 * 2.0**52
_STRETCH = 256  # values that are located at a time
_RUN = 1024  # Values summed before their sum is put aside, which bounds the round-off.


@inline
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


@inline
def _usual_cells(cells: Array, anchor: float) -> tuple[float, float]:
    """The first and the last of the cells, small enough to round, that have their usual slots."""
    first, last = np.inf, -np.inf
    for slot in range(len(cells)):
        if cells[slot] - slot == anchor and abs(cells[slot]) < 2.0**50:
            first, last = min(first, cells[slot]), cells[slot]
    return first, last


@inline
def _locate_all(
    x: Array,
    per_unit: float,
    cells: Array,
    anchor: float,
    usual: tuple[float, float],
    slots: Array,
    offsets: Array,
) -> None:
    """`locate` for a stretch of values, in vectors as far as their cells are the usual ones."""
    missed, hint = False, 0
    for row in range(len(x)):
        position = np.float64(x[row]) * per_unit
        cell = (position + _WHOLE) - _WHOLE
        inside = (cell >= usual[0]) & (cell <= usual[1])
        slots[row], offsets[row] = np.int32(cell - anchor if inside else -1.0), position - cell
        missed |= not inside
    if not missed:
        return
    for row in range(len(x)):
        if slots[row] < 0:
            hint, offsets[row] = locate(x[row], per_unit, cells, anchor, hint)
            slots[row] = hint


@cpu_kernel
def cell_moments(x: Array, moments: Array, per_unit: float, cells: Array, anchor: float) -> None:
    """Add each value's offset to the powers 0 to 15 to its cell's row of `moments`."""
    copies = 4 if len(cells) <= 1024 else 1  # Neighbours in a cell then need not wait in turn.
    recent, usual = aligned_zeros(len(cells) * copies, TERMS), _usual_cells(cells, anchor)
    slots, offsets = np.empty(_STRETCH, np.int32), np.empty(_STRETCH)
    for start in range(0, len(x), _STRETCH):
        some = x[start : start + _STRETCH]
        _locate_all(some, per_unit, cells, anchor, usual, slots, offsets)
        for row in range(len(some)):
            prefetch(some, (row + 2 * _STRETCH,))
            slot, offset = slots[row], offsets[row]
            own = np.uint64(slot * copies + (row & copies - 1))
            full = recent[own, 0] == _RUN
            for first in range(0, TERMS, LANES):
                terms = powers(offset) * offset**LANES if first else powers(offset)
                sums = load(recent, (own, first)) + terms
                if full:
                    store(moments, (slot, first), load(moments, (slot, first)) + sums)
                    sums = splat(0.0)
                store(recent, (own, first), sums)
    for copy in range(len(recent)):
        for term in range(TERMS):
            moments[copy // copies, term] += recent[copy, term]


@cpu_kernel
def translate(
    moments: Array, taylor: Array, cells: Array, operators: Array, slots: tuple[int, int]
) -> None:
    """Give the occupied cells in a range of slots the Taylor polynomial of the kernels in reach.

    `operators[reach + gap]` turns the moments of the cell that lies `gap` below into coefficients.
    """
    reach = len(operators) // 2
    nearest = max(slots[0] - reach, 0)
    for slot in range(slots[0], slots[1]):
        if not moments[slot, 0]:
            continue
        while cells[slot] - cells[nearest] > reach:
            nearest += 1
        for first in range(0, TERMS, LANES):
            coefficients = splat(0.0)
            for source in range(np.uint64(nearest), np.uint64(len(cells))):
                if cells[source] - cells[slot] > reach:
                    break
                if moments[source, 0]:
                    operator = operators[np.uint64(cells[slot] - cells[source] + reach)]
                    even = odd = splat(0.0)
                    for term in range(0, TERMS, 2):
                        even = fma(load(operator, (term, first)), moments[source, term], even)
                        odd = fma(load(operator, (term + 1, first)), moments[source, term + 1], odd)
                    coefficients = coefficients + (even + odd)
            store(taylor, (slot, first), coefficients)


@cpu_kernel
def evaluate(
    x: Array, out: Array, taylor: Array, per_unit: float, cells: Array, anchor: float
) -> None:
    """Write each value's kernel sum."""
    slots, offsets = np.empty(_STRETCH, np.int32), np.empty(_STRETCH)
    usual = _usual_cells(cells, anchor)
    for start in range(0, len(x), _STRETCH):
        some, sums = x[start : start + _STRETCH], out[start : start + _STRETCH]
        _locate_all(some, per_unit, cells, anchor, usual, slots, offsets)
        for row in range(len(some)):
            prefetch(some, (row + 2 * _STRETCH,))
            slot, offset = np.uint64(slots[row]), offsets[row]
            value = series(load(taylor, (slot, TERMS - LANES)), offset)
            if LANES < TERMS:
                value = value * offset**LANES + series(load(taylor, (slot, 0)), offset)
            sums[row] = value
