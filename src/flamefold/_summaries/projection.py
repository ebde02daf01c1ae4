"""Linear maps of centred rows."""

from typing import Any

import numpy as np

from flamefold._engine import Array, Kernel, Rows, device_of, namespace, require_finite, to_device
from flamefold._summaries.sums import WIDE

_project = Kernel("project")


def project_block(
    block: Array, out: Array, center: np.ndarray, matrix: np.ndarray, offset: np.ndarray, norm: bool
) -> None:
    """Write (block − center) @ matrix.T + offset, or the length of each row of that product.

    For lengths, the matrix must be zero under its diagonal.
    """
    small = min(matrix.shape) < WIDE or matrix.size < device_of(block).blas_width ** 2
    if small and max(matrix.shape) < 32 * WIDE:
        _project(block, out, center, matrix, offset, norm)
        return
    xp, matrix = namespace(block), to_device(matrix, like=block)
    deviations = block - to_device(center, like=block)
    if norm:
        squares = 0.0
        for first in range(0, matrix.shape[0], WIDE):
            panel = matrix[first : min(first + WIDE, matrix.shape[0]), first:]
            product = deviations[:, first:] @ panel.T
            squares = squares + device_of(block).squared_lengths(product)
        value = xp.sqrt(squares)[:, None]
    else:
        value = deviations @ matrix.T + to_device(offset, like=block)
    out[...] = xp.astype(value, out.dtype, copy=False)
    require_finite(out)


def _mapped(
    rows: Rows, center: np.ndarray, matrix: np.ndarray, offset: np.ndarray, norm: bool, dtype: Any
) -> Rows:
    return rows.map(
        project_block,
        center,
        np.ascontiguousarray(matrix.T),
        offset,
        norm,
        row=(1 if norm else matrix.shape[1],),
        dtype=dtype,
        overhead=min(*matrix.shape, 1024) * rows.width,  # Each block reads the whole matrix.
    )


def project(
    rows: Rows, center: np.ndarray, matrix: np.ndarray, offset: np.ndarray | None = None
) -> Rows:
    """(rows − center) @ matrix + offset"""
    offset = np.zeros(matrix.shape[1]) if offset is None else offset
    return _mapped(rows, center, matrix, offset, False, rows.dtype)


def triangle_of(matrix: np.ndarray) -> np.ndarray:
    """The transposed matrix, rotated so that half of it is zero. A rotation keeps lengths."""
    return np.ascontiguousarray(np.linalg.qr(matrix.T, mode="r"))


def projected_length(rows: Rows, center: np.ndarray, matrix: np.ndarray, dtype: Any) -> Rows:
    """The length of each row of (rows − center) @ matrix, as a matrix of one column."""
    triangle = triangle_of(matrix if matrix.size else np.zeros((rows.width, 1)))
    return _mapped(rows, center, triangle.T, np.zeros(len(triangle)), True, dtype)
