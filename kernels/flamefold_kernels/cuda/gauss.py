"""The three stages of the fast Gauss transform. `cpu.gauss` describes them."""

import numpy as np
from numba import cuda

from flamefold_kernels.compiling import Array
from flamefold_kernels.cpu.gauss import TERMS, locate
from flamefold_kernels.cuda import launching
from flamefold_kernels.cuda.launching import device_function, kernel, launch, scratch
from flamefold_kernels.cuda.sharing import (
    BATCH,
    Layout,
    launch_over,
    load_vector_batch,
    rows_and_column,
)

#: What `locate` needs: the cells in one unit, the cells that have a slot, and their anchor.
Grid = tuple[float, Array, float]

COUNTERS = 8192  # Cells beyond so many share counters, which costs time and changes no result.


@device_function
def _count_off(x: Array, grid: Grid, counters: Array, grouped: Array, place: bool) -> None:
    """Advance each value's counter, and if `place`, put the value where that pointed."""
    (per_unit, cells, anchor), threads = grid, cuda.blockDim.x
    values, slot = cuda.local.array(BATCH, np.float64), 0
    for first in range(cuda.threadIdx.x, len(x), threads * BATCH):
        load_vector_batch(values, x, first, threads)
        for k in range(BATCH):
            if first + k * threads < len(x):
                slot = locate(values[k], per_unit, cells, anchor, slot)[0]
                position = cuda.atomic.add(counters, slot & (COUNTERS - 1), 1)
                if place:
                    grouped[np.uint32(position)] = values[k]
    cuda.syncthreads()


@device_function
def _add_runs(x: Array, grid: Grid, moments: Array) -> None:
    """Sum the powers in registers for as long as the values stay in one cell."""
    per_unit, cells, anchor = grid
    values, sums = cuda.local.array(BATCH, np.float64), cuda.local.array(TERMS, np.float64)
    for term in range(TERMS):
        sums[term] = 0.0
    slot = 0
    for first in range(0, len(x), BATCH):
        load_vector_batch(values, x, first, 1)
        for k in range(BATCH):
            if first + k < len(x):
                found, offset = locate(values[k], per_unit, cells, anchor, slot)
                if found != slot and sums[0] > 0:
                    for term in range(TERMS):
                        cuda.atomic.add(moments, (slot, term), sums[term])
                        sums[term] = 0.0
                slot, power = found, 1.0
                for term in range(TERMS):
                    sums[term] += power
                    power *= offset
    if sums[0] > 0:
        for term in range(TERMS):
            cuda.atomic.add(moments, (slot, term), sums[term])


@kernel
def _cell_moments(
    x: Array, grouped: Array, moments: Array, per_unit: float, cells: Array, anchor: float
) -> None:
    """Each block groups its stretch of values by cell, with counters in shared memory.

    Each thread then meets long runs of one cell, and seldom has to add to `moments`.
    """
    counters = cuda.shared.array(COUNTERS, np.int32)
    thread, threads, grid = cuda.threadIdx.x, cuda.blockDim.x, (per_unit, cells, anchor)
    run = BATCH * -(-len(x) // (cuda.gridDim.x * threads * BATCH))
    start = cuda.blockIdx.x * threads * run
    if start >= len(x):
        return
    stop = min(start + threads * run, len(x))
    used, own = min(len(cells), COUNTERS), grouped[start:stop]
    for slot in range(thread, used, threads):
        counters[slot] = 0
    cuda.syncthreads()
    _count_off(x[start:stop], grid, counters, own, False)
    if thread == 0:
        before = 0
        for slot in range(used):
            counters[slot], before = before, before + counters[slot]
    cuda.syncthreads()
    _count_off(x[start:stop], grid, counters, own, True)
    _add_runs(own[thread * run : (thread + 1) * run], grid, moments)


def cell_moments(x: Array, moments: Array, per_unit: float, cells: Array, anchor: float) -> None:
    # With few blocks, all the places that they are filling stay in the cache.
    blocks, threads = 2 * launching.FEWEST_BLOCKS, 4 * launching.THREADS
    launch(_cell_moments, blocks, threads, x, scratch(x.shape), moments, per_unit, cells, anchor)


@kernel
def _translate(
    layout: Layout,
    moments: Array,
    taylor: Array,
    cells: Array,
    operators: Array,
    slots: tuple[int, int],
) -> None:
    start, step, term = rows_and_column(cuda.grid(1), layout, len(cells))
    reach = len(operators) // 2
    for slot in range(slots[0] + start, slots[1], step):
        coefficient, source = 0.0, slot
        while source > 0 and cells[slot] - cells[source - 1] <= reach:
            source -= 1
        while source < len(cells) and cells[source] - cells[slot] <= reach:
            gap = int(cells[slot] - cells[source]) + reach
            for order in range(TERMS):
                coefficient += moments[source, order] * operators[gap, order, term]
            source += 1
        taylor[slot, term] = coefficient


def translate(
    moments: Array, taylor: Array, cells: Array, operators: Array, slots: tuple[int, int]
) -> None:
    launch_over(_translate, moments, TERMS, taylor, cells, operators, slots)


@kernel
def _evaluate(
    layout: Layout,
    x: Array,
    out: Array,
    taylor: Array,
    per_unit: float,
    cells: Array,
    anchor: float,
) -> None:
    start, step, slot = rows_and_column(cuda.grid(1), layout, len(x))
    for row in range(start, len(x), step):
        slot, offset = locate(x[row], per_unit, cells, anchor, slot)
        value = 0.0
        for term in range(TERMS - 1, -1, -1):
            value = value * offset + taylor[np.uint64(slot), term]
        out[row] = value


def evaluate(
    x: Array, out: Array, taylor: Array, per_unit: float, cells: Array, anchor: float
) -> None:
    if isinstance(taylor, np.ndarray):
        taylor = np.asfortranarray(taylor)  # A warp reads one term of many cells at a time.
    launch_over(_evaluate, x, 1, out, taylor, per_unit, cells, anchor)
