"""Maps in which each value depends on itself, its column and its row alone."""

import numpy as np

from flamefold_kernels.compiling import Array, loop, part

FOLD = 512  # Short rows are laid end to end until they are about this long.


@part
def rescaled(x: float, center: float, scale: float, invert: bool) -> float:
    return x * scale + center if invert else (x - center) / scale


@loop
def rescale(block: Array, out: Array, center: Array, scale: Array, invert: bool) -> bool:
    """Write (block − center) / scale, or undo it. Returns whether all that it wrote is finite."""
    rows, width = block.shape
    finite = True
    if block.flags.c_contiguous and out.flags.c_contiguous:
        length = width * -(-FOLD // width)
        centers, scales = np.empty(length), np.empty(length)
        for place in range(length):
            centers[place], scales[place] = center[place % width], scale[place % width]
        values, results = block.ravel(), out.ravel()
        for start in range(0, len(values), length):
            x, y = values[start : start + length], results[start : start + length]
            for place in range(len(x)):
                y[place] = rescaled(x[place], centers[place], scales[place], invert)
                finite &= np.isfinite(y[place])
        return finite
    for start in range(0, rows, FOLD):
        for column in range(width):
            x, y = block[start : start + FOLD, column], out[start : start + FOLD, column]
            shift, factor = center[column], scale[column]
            for row in range(len(x)):
                y[row] = rescaled(x[row], shift, factor, invert)
                finite &= np.isfinite(y[row])
    return finite


@loop
def multiply_rows(block: Array, out: Array, factors: Array) -> bool:
    """Write each row times its factor. Returns whether all that it wrote is finite."""
    finite = True
    if block.shape[1] < 4 or block.strides[0] <= block.strides[1]:
        for column in range(block.shape[1]):
            for row in range(len(block)):
                out[row, column] = block[row, column] * factors[row]
                finite &= np.isfinite(out[row, column])
    else:
        for row in range(len(block)):
            for column in range(block.shape[1]):
                out[row, column] = block[row, column] * factors[row]
                finite &= np.isfinite(out[row, column])
    return finite


@loop
def copy_columns(block: Array, out: Array, columns: Array) -> None:
    if block.strides[0] <= block.strides[1]:
        for place, column in enumerate(columns):
            for row in range(len(block)):
                out[row, place] = block[row, column]
    else:
        for row in range(len(block)):
            for place in range(len(columns)):
                out[row, place] = block[row, np.uint64(columns[place])]
