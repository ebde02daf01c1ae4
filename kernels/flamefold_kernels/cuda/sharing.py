"""How a kernel's threads share the rows, and the tables that they add to."""

from typing import Any

import numpy as np

from flamefold_kernels.compiling import Array, inline
from flamefold_kernels.cuda import launching

#: How many threads go down each column, the number of columns, and 1 if rows are contiguous.
Layout = tuple[int, int, int]

BATCH = 8  # A thread asks for so many values before it waits for the first.


def blocks_for(tasks: int, per_block: int) -> int:
    """A block for every so many tasks, or as many as keep the card busy."""
    return min(-(-tasks // per_block), launching.BUSY // launching.THREADS)


def is_by_row(block: Array) -> bool:
    return len(block.shape) == 1 or bool(abs(block.strides[0]) >= abs(block.strides[1]))


def launch_over(function: Any, block: Array, columns: int, *arguments: Any) -> None:
    """Give each thread one column of every so-many-th row, as `rows_and_column` reads it."""
    lanes = max(min(-(-block.shape[0] // BATCH), launching.BUSY // columns), 1)
    layout, threads = (lanes, columns, int(is_by_row(block))), launching.THREADS
    launching.launch(function, -(-lanes * columns // threads), threads, layout, block, *arguments)


@inline
def lane_and_column(thread: int, lanes: int, columns: int, by_row: int) -> tuple[int, int]:
    """Neighbouring threads get neighbouring memory. A spare thread gets the lane `lanes`."""
    if thread >= lanes * columns:
        return lanes, 0
    if by_row:
        return thread // columns, thread % columns
    return thread % lanes, thread // lanes


@inline
def rows_and_column(thread: int, layout: Layout, rows: int) -> tuple[int, int, int]:
    """A thread's first row (past the last, for a spare thread), its step, and its column."""
    lanes, columns, by_row = layout
    lane, column = lane_and_column(thread, lanes, columns, by_row)
    return lane if lane < lanes else rows, lanes, column


@inline
def load_batch(values: Array, block: Array, first: int, step: int, column: int) -> None:
    """Fill `values` from every `step`-th row. Past the end, the last row repeats."""
    for k in range(BATCH):
        values[k] = block[np.uint64(min(first + k * step, len(block) - 1)), np.uint64(column)]


@inline
def load_vector_batch(values: Array, x: Array, first: int, step: int) -> None:
    for k in range(BATCH):
        values[k] = x[np.uint64(min(first + k * step, len(x) - 1))]


def or_empty(weights: Array | None) -> Array:
    """None cannot be a kernel's argument, so an empty vector stands for weights of 1."""
    return launching.scratch((0,)) if weights is None else weights


@inline
def weight_of(weights: Array, row: int) -> float:
    return weights[np.uint64(row)] if len(weights) else 1.0


def copies_of(size: int, most: int = 64) -> int:
    """How many copies of a table share the atomic updates, so that few threads wait for one."""
    return max(min(2**20 // size, most), 1)
