"""CUDA kernels and their launches. This package holds every use of numba-cuda.

Row-sized arguments are device arrays. Small ones and returned summaries are NumPy arrays.
"""

from flamefold_kernels.cuda.bins import binned_sums
from flamefold_kernels.cuda.columns import column_sums, rescale
from flamefold_kernels.cuda.gauss import cell_moments, evaluate, translate
from flamefold_kernels.cuda.gaussian_sums import box_moments, expanded_sums, paired_sums
from flamefold_kernels.cuda.launching import launching_on
from flamefold_kernels.cuda.linear import crossed_sums, project
from flamefold_kernels.cuda.neighbors import search
from flamefold_kernels.cuda.planes import nearest_plane, project_by_label
from flamefold_kernels.cuda.regression import local_sums
from flamefold_kernels.cuda.tree import bound, cutting_keys
