"""Products of many columns. A vector holds some columns of one row."""

import numpy as np

from flamefold_kernels.compiling import Array, cpu_kernel
from flamefold_kernels.cpu.memory import aligned_zeros, load, load_across, store
from flamefold_kernels.cpu.panels import GROUP, add_multiples, zeros
from flamefold_kernels.cpu.simd import LANES, where

TILE = 128  # rows


@cpu_kernel
def wide_products(block: Array, weights: Array | None, origin: Array, unit: Array) -> Array:
    """The Σ w dᵀd of `crossed_sums` alone."""
    width = block.shape[1]
    panels = -(-width // LANES)
    tile = aligned_zeros(panels * (TILE + 1), LANES).reshape(panels, TILE + 1, LANES)
    products = aligned_zeros(panels * LANES, panels * LANES)
    for start in range(0, len(block), TILE):
        rows = min(TILE, len(block) - start)
        for some in range(0, rows, 8):  # whole cache lines, in either order of the block
            for panel in range(panels):
                first = panel * LANES
                shift, factor = load_across(origin, (first,)), load_across(unit, (first,))
                for row in range(some, min(some + 8, rows)):
                    d = (load_across(block, (start + row, first)) - shift) * factor
                    if weights is not None:
                        root = np.sqrt(np.float64(weights[start + row]))
                        d = where(root, d * root, 0.0)
                    store(tile, (panel, row, 0), d)
        for panel in range(panels):
            for i in range(0, min((panel + 1) * LANES, width), GROUP):
                sums = add_multiples(
                    zeros(GROUP), tile[i // LANES], i % LANES, tile[panel], range(rows)
                )
                for step in range(GROUP):
                    place = i + step, panel * LANES
                    store(products, place, load(products, place) + sums[step])
    for first in range(0, width, LANES):
        for column in range(first + 1, width):
            for other in range(first, min(first + LANES, column)):
                products[column, other] = products[other, column]
    return products[:width, :width]
