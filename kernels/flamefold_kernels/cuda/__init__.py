"""CUDA kernels and their launches. This package holds every use of numba-cuda.

Row-sized arguments are device arrays. Small ones and returned summaries are NumPy arrays.
"""

from flamefold_kernels.cuda.bins import binned_sums
from flamefold_kernels.cuda.columns import column_sums, rescale
from flamefold_kernels.cuda.gauss import cell_moments, evaluate, translate
from flamefold_kernels.cuda.launching import launching_on
from flamefold_kernels.cuda.linear import crossed_sums, project
from flamefold_kernels.cuda.neighbors import search
from flamefold_kernels.cuda.tree import bound, cutting_keys

__all__ = [
    "binned_sums",
    "bound",
    "cell_moments",
    "column_sums",
    "crossed_sums",
    "cutting_keys",
    "evaluate",
    "launching_on",
    "project",
    "rescale",
    "search",
    "translate",
]
