"""The three stages of the fast Gauss transform. `cpu.gauss` describes them."""

from numba import cuda

from flamefold_kernels.compiling import Array
from flamefold_kernels.cpu.gauss import TERMS, locate
from flamefold_kernels.cuda.launching import copies_of, kernel, launch_over, rows_and_part, scratch
from flamefold_kernels.cuda.linear import Layout


@kernel
def _clear(layout: Layout, moments: Array, copies: Array) -> None:
    start, step, term = rows_and_part(cuda.grid(1), layout, len(moments))
    for slot in range(start, len(moments), step):
        for copy in range(len(copies)):
            copies[copy, slot, term] = 0.0


@kernel
def _cell_moments(
    layout: Layout, x: Array, copies: Array, per_unit: float, cells: Array, anchor: float
) -> None:
    """One thread for each term, so that a value's atomic additions are one memory transaction."""
    start, step, term = rows_and_part(cuda.grid(1), layout, len(x))
    copy, slot, run = start % len(copies), 0, 0.0
    for row in range(start, len(x), step):
        found, offset = locate(x[row], per_unit, cells, anchor, slot)
        if found != slot and run != 0.0:
            cuda.atomic.add(copies, (copy, slot, term), run)
            run = 0.0
        slot, power = found, 1.0
        for bit in range(4):
            power, offset = power * (offset if term >> bit & 1 else 1.0), offset * offset
        run += power
    if run != 0.0:
        cuda.atomic.add(copies, (copy, slot, term), run)


@kernel
def _collect(layout: Layout, moments: Array, copies: Array) -> None:
    start, step, term = rows_and_part(cuda.grid(1), layout, len(moments))
    for slot in range(start, len(moments), step):
        for copy in range(len(copies)):
            moments[slot, term] += copies[copy, slot, term]


def cell_moments(x: Array, moments: Array, per_unit: float, cells: Array, anchor: float) -> None:
    copies = scratch(copies_of(moments.shape[0], 256), *moments.shape)
    launch_over(_clear, moments, TERMS, copies)
    launch_over(_cell_moments, x, TERMS, copies, per_unit, cells, anchor)
    launch_over(_collect, moments, TERMS, copies)


@kernel
def _translate(
    layout: Layout,
    moments: Array,
    taylor: Array,
    cells: Array,
    operators: Array,
    slots: tuple[int, int],
) -> None:
    start, step, term = rows_and_part(cuda.grid(1), layout, len(cells))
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
    start, step, slot = rows_and_part(cuda.grid(1), layout, len(x))
    for row in range(start, len(x), step):
        slot, offset = locate(x[row], per_unit, cells, anchor, slot)
        value = 0.0
        for term in range(TERMS - 1, -1, -1):
            value = value * offset + taylor[slot, term]
        out[row] = value


def evaluate(
    x: Array, out: Array, taylor: Array, per_unit: float, cells: Array, anchor: float
) -> None:
    launch_over(_evaluate, x, 1, out, taylor, per_unit, cells, anchor)
