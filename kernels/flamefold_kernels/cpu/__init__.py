"""Serial loops over one block of NumPy rows."""

from flamefold_kernels.cpu.elementwise import copy_columns, multiply_rows, rescale
from flamefold_kernels.cpu.gauss import cell_moments, evaluate, translate
from flamefold_kernels.cpu.groups import count_labels, place_rows
from flamefold_kernels.cpu.linear import project, shifted_sums
from flamefold_kernels.cpu.neighbors import search
from flamefold_kernels.cpu.simd import LANES as LEAF
from flamefold_kernels.cpu.tree import grow, lay_out

__all__ = [
    "LEAF",
    "cell_moments",
    "copy_columns",
    "count_labels",
    "evaluate",
    "grow",
    "lay_out",
    "multiply_rows",
    "place_rows",
    "project",
    "rescale",
    "search",
    "shifted_sums",
    "translate",
]
